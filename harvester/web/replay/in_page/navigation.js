// Going to another page. The frame under the banner asks the banner's page to go, so that the two always agree.
function go(value, how) {
  const url = absolute(value);
  if (!url || !/^https?:$/.test(url.protocol)) return;
  const isHere = url.href.includes("#") && withoutHash(url) === withoutHash(here()) && how !== "tab";
  if (isHere) goToFragment(url.hash, how === "replace" ? "replace" : "push");
  else if (banner || how === "tab" || how === "top") top.postMessage({ harvester: how, url: url.href }, "*");
  else location[how](settings.keyed + url.href);
}
settings.location = {
  assign: (url) => go(url, "assign"),
  replace: (url) => go(url, "replace"),
  reload: () => (banner && handed.url ? tell("reload") : location.reload()),
  toString: () => here().href,
};
for (const part of PARTS) {
  Object.defineProperty(settings.location, part, {
    enumerable: true,
    get: () => here()[part],
    set(value) {
      const url = part === "href" ? value : Object.assign(here(), { [part]: value }).href;
      if (part !== "hash") go(url, "assign");
      else if (new URL(url).hash !== here().hash) goToFragment(new URL(url).hash, "push");
    },
  });
}
window.open = (url, name = "") => (url && go(url, { _self: "assign", _top: "top", _parent: "top" }[name] ?? "tab"), null);

// In `location = url`, the word may be anybody's variable. It was the real one if the page now starts to leave.
let assigned;
settings.assigned = (value) => {
  assigned = value;
  queueMicrotask(() => { assigned = undefined; });
};
addEventListener("beforeunload", () => {
  const url = assigned;
  if (url === undefined) return;
  assigned = undefined;
  setTimeout(() => { if (banner) window.stop(); else go(url, "assign"); });
  if (banner) go(url, "assign");
});

// Frames cannot reach each other, so a link to a named one is handed up until some page has it.
function goInFrame(url, name) {
  const frame = [...document.querySelectorAll("iframe, frame")].find((each) => each.name === name);
  if (frame) frame.src = url;
  else if (name === window.name) go(url, "assign");
  else if (banner || above === window) go(url, "top");
  else above.postMessage({ harvester: "frame", url: String(url), name }, "*");
}
addEventListener("message", (event) => {
  if (event.data?.harvester !== "frame") return;
  event.stopImmediatePropagation();
  goInFrame(event.data.url, event.data.name);
});
function goTo(url, target) {
  target ??= document.querySelector("base[target]")?.target ?? "";
  if (/^[^_]/.test(target)) goInFrame(url.href, target);
  else go(url, /^(_self)?$/.test(target) ? "assign" : "top");
}

// The page's own handlers come first, wherever the last of them stops the event.
function afterThePage(event, act) {
  const done = new AbortController();
  for (const node of event.composedPath()) {
    node.addEventListener(event.type, (seen) => {
      if (seen === event && (event.cancelBubble || node === window) && !event.defaultPrevented) act();
    }, { signal: done.signal });
  }
  setTimeout(() => done.abort());
}

function follow(event, link) {
  const url = absolute(getAttribute.call(link, "href") ?? getAttribute.call(link, "xlink:href") ?? "about:blank");
  if (event.button > 1 || !/^https?:$/.test(url?.protocol)) return;
  event.preventDefault();
  if (event.button || event.ctrlKey || event.metaKey || event.shiftKey) go(url, "tab");
  else goTo(url, getAttribute.call(link, "target"));
}
const linkOf = (event) => event.composedPath().find((node) => /^(a|area)$/.test(node.localName));
for (const type of ["click", "auxclick"]) {
  addEventListener(type, (event) => {
    const link = linkOf(event);
    if (link) afterThePage(event, () => follow(event, link));
  }, true);
}
addEventListener("contextmenu", (event) => {
  const link = linkOf(event), url = link?.hasAttribute("href") && absolute(getAttribute.call(link, "href"));
  if (/^https?:$/.test(url?.protocol)) setAttribute.call(link, "href", settings.open + url.href);
}, true);

// Returns whether the browser has nothing left to do.
function submit(form, button) {
  const given = (name) => (button && getAttribute.call(button, `form${name}`)) ?? getAttribute.call(form, name);
  const method = given("method")?.toUpperCase(), url = given("action") ? absolute(given("action")) : here();
  if (method === "DIALOG" || !/^https?:$/.test(url?.protocol)) return false;
  if (method === "POST") top.postMessage({ harvester: "form" }, "*");
  else goTo(Object.assign(url, { search: new URLSearchParams(new FormData(form, button)) }), given("target"));
  return true;
}
addEventListener("submit", (event) => afterThePage(event, () => submit(event.target, event.submitter) && event.preventDefault()), true);
const realSubmit = HTMLFormElement.prototype.submit;
HTMLFormElement.prototype.submit = function () { if (!submit(this)) realSubmit.call(this); };
