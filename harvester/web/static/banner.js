// Keeps the banner and the frame below it on the same page. The frame is not trusted: it can only name another URL.
(() => {
  "use strict";
  const template = document.getElementById("frame");
  if (!template) return;
  const frame = document.importNode(template.content.firstElementChild);
  const { url, root } = frame.dataset;
  let loads = 0;
  let told = 0;
  frame.addEventListener("load", () => {
    if (++loads > 1) setTimeout(() => { document.getElementById("strayed").hidden = told >= loads; }, 300);
  });
  frame.src += location.hash;
  template.replaceWith(frame);

  addEventListener("message", ({ data, source }) => {
    const isOwn = source === frame.contentWindow;
    const wanted = typeof data?.url === "string" && URL.parse(data.url);
    if (data?.harvester === "title" && isOwn && data.title) document.title = `${data.title} (archived)`;
    if (!wanted || !/^https?:$/.test(wanted.protocol) || source?.top !== window) return;
    const address = root + wanted.href;
    if (data.harvester === "tab") open(address, "_blank", "noopener");
    else if (data.harvester === "top" || (data.harvester === "assign" && isOwn)) location.assign(address);
    else if (data.harvester === "replace" && isOwn) location.replace(address);
    else if (data.harvester === "shown" && isOwn) {
      told += 1;
      if (wanted.href.split("#")[0] !== url) location.replace(address);
    }
  });
})();
