// What the other parts share.
const settings = JSON.parse(document.currentScript.dataset.replay);
document.currentScript.remove();
for (const name of ["keyed", "open"]) settings[name] = new URL(settings[name], location.protocol === "about:" ? document.baseURI : location.href).href;

const above = parent;
const banner = above !== window && above === top ? above : null;
settings.isTop = Boolean(banner);
const tell = (harvester, more) => banner?.postMessage({ harvester, ...more }, "*");
const report = (request) => top !== window && top.postMessage({ harvester: "asked", ...request }, "*");

// A frame's name is all that the banner's page can hand over before the first script runs.
const handed = banner && window.name.startsWith('{"harvester"') ? JSON.parse(window.name) : {};
if (banner) Object.assign(window, { name: "", parent: window });

const realBase = Object.getOwnPropertyDescriptor(Node.prototype, "baseURI").get;
const { original, absolute, archived, wrap, accessor } = install(settings, (original) => {
  const base = realBase.call(document);
  return original(base) === base ? settings.url : original(base);
}, report);
const { getAttribute, setAttribute } = Element.prototype;
const here = () => new URL(original(location.href) === location.href ? settings.url : original(location.href));
const withoutHash = (url) => url.href.split("#")[0];
const PARTS = ["href", "origin", "protocol", "host", "hostname", "port", "pathname", "search", "hash"];
const listen = (kind, act) => addEventListener("message", (event) => {
  if (event.source !== banner || event.data?.harvester !== kind) return;
  event.stopImmediatePropagation();
  act(event.data);
});
