// Keeps the banner and the frame below it on the same page. The frame is not trusted: it can only name another URL.
(() => {
  "use strict";
  const template = document.getElementById("frame");
  if (!template) return;
  const frame = document.importNode(template.content.firstElementChild);
  const { url, root } = frame.dataset;
  let described = url;
  let loads = 0;
  let told = 0;
  frame.addEventListener("load", () => {
    if (++loads > 1) setTimeout(() => { document.getElementById("strayed").hidden = told >= loads; }, 300);
  });
  frame.src += location.hash;
  template.replaceWith(frame);

  // A script has changed the page's address without loading another.
  async function follow(route) {
    if (route === described) return;
    described = route;
    const answer = await fetch(frame.dataset.banner + route).catch(() => null);
    const text = answer?.ok && await answer.text();
    if (route !== described) return;
    if (text) document.querySelector(".banner").outerHTML = text;
    if (text) history.replaceState(null, "", root + route);
    document.querySelector("#routed span").textContent = route;
    document.getElementById("routed").hidden = Boolean(text);
  }

  addEventListener("message", ({ data, source }) => {
    const isOwn = source === frame.contentWindow;
    const wanted = typeof data?.url === "string" && URL.parse(data.url);
    if (data?.harvester === "title" && isOwn && data.title) document.title = `${data.title} (archived)`;
    if (!wanted || !/^https?:$/.test(wanted.protocol) || source?.top !== window) return;
    const address = root + wanted.href;
    if (data.harvester === "tab") open(address, "_blank", "noopener");
    else if (data.harvester === "top" || (data.harvester === "assign" && isOwn)) location.assign(address);
    else if (data.harvester === "replace" && isOwn) location.replace(address);
    else if (data.harvester === "routed" && isOwn) follow(wanted.href.split("#")[0]);
    else if (data.harvester === "shown" && isOwn) {
      told += 1;
      if (wanted.href.split("#")[0] !== url) location.replace(address);
    }
  });
})();
