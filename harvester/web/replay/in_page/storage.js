// The sandbox refuses all storage. The banner's page keeps it for this tab, site and time.
function kept(name) {
  const items = new Map(handed.stored?.[name]);
  let isDue = false;
  const save = () => { isDue = false; tell("stored", { name, items: [...items] }); };
  for (const change of ["set", "delete", "clear"]) {
    wrap(items, change, (...given) => { if (!isDue) queueMicrotask(save); isDue = true; return given; });
  }
  return items;
}
const cookies = kept("cookie");
const storage = (items) => new Proxy({
  getItem: (key) => items.get(String(key)) ?? null,
  setItem: (key, value) => void items.set(String(key), String(value)),
  removeItem: (key) => void items.delete(String(key)),
  clear: () => items.clear(),
  key: (index) => [...items.keys()][index] ?? null,
  get length() { return items.size; },
}, {
  get: (own, key) => (key in own ? own[key] : items.get(key)),
  set: (own, key, value) => Boolean(items.set(key, String(value))),
  deleteProperty: (own, key) => (items.delete(key), true),
  has: (own, key) => key in own || items.has(key),
  ownKeys: () => [...items.keys()],
  getOwnPropertyDescriptor: (own, key) => (items.has(key) ? { value: items.get(key), enumerable: true, configurable: true } : undefined),
});
for (const name of ["localStorage", "sessionStorage"]) Object.defineProperty(window, name, { value: storage(kept(name)), configurable: true });
Object.defineProperties(document, {
  cookie: {
    configurable: true,
    get: () => [...cookies].map((pair) => pair.join("=")).join("; "),
    set(text) {
      const [, name, value] = /^\s*([^=;]*)=?([^;]*)/.exec(text);
      const ends = Date.parse(/;\s*expires=([^;]*)/i.exec(text)?.[1]);
      if (ends < Date.now() || /;\s*max-age=(0|-)/i.test(text)) cookies.delete(name);
      else cookies.set(name, value);
    },
  },
  lastModified: {
    configurable: true,
    get: () => new Date(Date.parse(settings.modified) || Date.now()).toLocaleString("en-US", {
      hourCycle: "h23", year: "numeric", ...Object.fromEntries(["month", "day", "hour", "minute", "second"].map((part) => [part, "2-digit"])),
    }).replace(",", ""),
  },
  URL: { configurable: true, get: () => here().href },
  documentURI: { configurable: true, get: () => here().href },
  domain: { configurable: true, get: () => here().hostname, set() {} },
});
accessor(Node.prototype, "baseURI", original);
window.origin = here().origin;
Navigator.prototype.sendBeacon = () => true;
delete Navigator.prototype.serviceWorker;
for (const name of ["caches", "RTCPeerConnection", "webkitRTCPeerConnection"]) delete window[name];
