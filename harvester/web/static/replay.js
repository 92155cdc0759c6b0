// Runs first in every replayed page. It is for fidelity only: the sandbox and the policy keep the page in without it.
(() => {
  "use strict";
  const settings = JSON.parse(document.currentScript.dataset.replay);
  document.currentScript.remove();
  for (const name of ["keyed", "open"]) settings[name] = new URL(settings[name], location.protocol === "about:" ? document.baseURI : location.href).href;

  // What a worker needs too. It is sent there as text, so it may use nothing from outside itself.
  function install(settings, base) {
    const server = new URL(settings.keyed).origin;
    const roots = [settings.keyed, settings.open].flatMap((root) => [root, root.slice(server.length)]);
    const original = (value) => {
      const root = typeof value === "string" && roots.find((each) => value.startsWith(each));
      return root ? value.slice(root.length) : value;
    };
    const absolute = (value) => {
      const url = URL.parse(original(String(value)), base(original));
      const strayed = url?.origin === server;
      return strayed ? new URL(url.href.slice(server.length), settings.url) : url;
    };
    const archived = (value) => {
      const url = /^\s*(#|$)/.test(value ?? "") ? null : absolute(value);
      return url && /^https?:$/.test(url.protocol) ? settings.keyed + url.href : value;
    };
    const wrap = (owner, name, change) => {
      if (!owner?.[name]) return;
      owner[name] = new Proxy(owner[name], {
        apply: (real, self, given) => Reflect.apply(real, self, change.call(self, ...given)),
        construct: (real, given, kind) => Reflect.construct(real, change(...given), kind),
      });
    };
    const accessor = (owner, name, read, write) => {
      const real = owner && Object.getOwnPropertyDescriptor(owner, name);
      if (!real?.get) return;
      Object.defineProperty(owner, name, {
        ...real,
        get() { return read.call(this, real.get.call(this)); },
        set: real.set && function (value) { real.set.call(this, write ? write.call(this, value) : value); },
      });
    };

    const RealRequest = Request;
    const plainOptions = (options) => ({ ...options, credentials: "omit", mode: "cors", integrity: "" });
    wrap(self, "Request", (what, options) =>
      [what instanceof RealRequest ? what : archived(what), options instanceof RealRequest ? options : plainOptions(options)]);
    wrap(self, "fetch", (what, options) => [new Request(what, options)]);
    wrap(XMLHttpRequest.prototype, "open", (method, url, ...rest) => [method, archived(url), ...rest]);
    wrap(self, "EventSource", (url) => [archived(url)]);
    wrap(self, "importScripts", (...urls) => urls.map(archived));
    accessor(XMLHttpRequest.prototype, "withCredentials", (value) => value, () => false);
    accessor(XMLHttpRequest.prototype, "responseURL", original);
    accessor(Response.prototype, "url", original);
    accessor(RealRequest.prototype, "url", original);

    // The clock runs on from the asked time, or animations and timeouts would never end.
    const RealDate = Date;
    settings.shift ??= settings.at * 1000 - RealDate.now();
    const realNow = RealDate.now;
    const now = () => realNow() + settings.shift;
    RealDate.now = now;
    self.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
      apply: () => new RealDate(now()).toString(),
      construct: (real, given, kind) => Reflect.construct(real, given.length ? given : [now()], kind),
    });
    accessor(Intl.DateTimeFormat.prototype, "format", (format) => (date) => format(date ?? now()));
    wrap(Intl.DateTimeFormat.prototype, "formatToParts", (date) => [date ?? now()]);
    if (self.Temporal) {
      const instant = () => Temporal.Instant.fromEpochMilliseconds(now());
      const zoned = (zone) => instant().toZonedDateTimeISO(zone ?? Temporal.Now.timeZoneId());
      Object.assign(Temporal.Now, { instant, zonedDateTimeISO: zoned });
      for (const kind of ["DateTime", "Date", "Time"]) Temporal.Now[`plain${kind}ISO`] = (zone) => zoned(zone)[`toPlain${kind}`]();
    }

    accessor(Performance.prototype, "timeOrigin", (time) => time + settings.shift);

    // The server has put these around `location` and `top`: see scripts.py. To the page, the banner is not there.
    const place = () => settings.location ?? new URL(settings.url);
    const owner = { get location() { return place(); }, set location(url) { place().href = url; } };
    const isTop = (value) => settings.isTop && value === self.top;
    self.harvesterPlace = (value) => (value === self.location ? place() : isTop(value) ? self : value);
    self.harvesterOwner = (value) => (value && (value === self || value === self.document || isTop(value)) ? owner : value);
    self.harvesterWhole = (value) =>
      harvesterOwner(value) === value ? value : new Proxy({}, { get: (none, name) => (name === "location" ? place() : value[name]) });
    return { original, absolute, archived, wrap, accessor };
  }

  const realBase = Object.getOwnPropertyDescriptor(Node.prototype, "baseURI").get;
  const { original, absolute, archived, wrap, accessor } = install(settings, (original) => {
    const base = realBase.call(document);
    return original(base) === base ? settings.url : original(base);
  });
  const { getAttribute, setAttribute } = Element.prototype;
  const here = () => new URL(original(location.href) === location.href ? settings.url : original(location.href));
  const PARTS = ["href", "origin", "protocol", "host", "hostname", "port", "pathname", "search", "hash"];

  // Going elsewhere. The frame under the banner asks the banner's page to go, so that the two always agree.
  const above = parent;
  const banner = above !== window && above === top ? above : null;
  settings.isTop = Boolean(banner);
  const withoutHash = (url) => url.href.split("#")[0];
  function go(value, how) {
    const url = absolute(value);
    if (!url || !/^https?:$/.test(url.protocol)) return;
    const isHere = url.href.includes("#") && withoutHash(url) === withoutHash(here()) && how !== "tab";
    if (isHere) location[how === "replace" ? "replace" : "assign"](location.href.split("#")[0] + (url.hash || "#"));
    else if (banner || how === "tab" || how === "top") top.postMessage({ harvester: how, url: url.href }, "*");
    else location[how](settings.keyed + url.href);
  }
  settings.location = { assign: (url) => go(url, "assign"), replace: (url) => go(url, "replace") };
  Object.assign(settings.location, { reload: () => location.reload(), toString: () => here().href });
  for (const part of PARTS) {
    Object.defineProperty(settings.location, part, {
      enumerable: true,
      get: () => here()[part],
      set: (value) => go(part === "href" ? value : Object.assign(here(), { [part]: value }).href, "assign"),
    });
  }
  window.open = (url) => (url && go(url, "tab"), null);
  for (const name of ["pushState", "replaceState"]) {
    wrap(History.prototype, name, (state, title, url) => [state, title, /^#/.test(url) ? url : archived(url)]);
    wrap(History.prototype, name, (...given) => (queueMicrotask(tellRoute), given));
  }
  function tellRoute() { banner?.postMessage({ harvester: "routed", url: here().href }, "*"); }
  addEventListener("popstate", tellRoute);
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
  function follow(event, link) {
    const url = absolute(getAttribute.call(link, "href") ?? getAttribute.call(link, "xlink:href") ?? "about:blank");
    if (event.defaultPrevented || event.button > 1 || !/^https?:$/.test(url?.protocol)) return;
    event.preventDefault();
    const target = getAttribute.call(link, "target") ?? document.querySelector("base[target]")?.target ?? "";
    if (event.button || event.ctrlKey || event.metaKey || event.shiftKey) go(url, "tab");
    else if (/^[^_]/.test(target)) goInFrame(url.href, target);
    else go(url, /^(_self)?$/.test(target) ? "assign" : "top");
  }
  const linkOf = (event) => event.composedPath().find((node) => /^(a|area)$/.test(node.localName));
  for (const type of ["click", "auxclick"]) {
    addEventListener(type, (event) => {
      // The page's own handlers come first, wherever the last of them stops the event.
      const link = linkOf(event), done = new AbortController();
      for (const node of link ? event.composedPath() : []) {
        node.addEventListener(type, (seen) => {
          if (seen === event && (event.cancelBubble || node === window)) follow(event, link);
        }, { signal: done.signal });
      }
      setTimeout(() => done.abort());
    }, true);
  }
  addEventListener("contextmenu", (event) => {
    const link = linkOf(event), url = link?.hasAttribute("href") && absolute(getAttribute.call(link, "href"));
    if (/^https?:$/.test(url?.protocol)) setAttribute.call(link, "href", settings.open + url.href);
  }, true);
  if (banner) {
    window.parent = window;
    banner.postMessage({ harvester: "shown", url: here().href }, "*");
    addEventListener("DOMContentLoaded", () => banner.postMessage({ harvester: "title", title: document.title }, "*"));
  }

  // What scripts put into the page. Links stay as they were written, since a click on one is caught above.
  const inCss = (text) => String(text).replace(/(\burl\(\s*|@import\s+(?=["']))(?:"([^"]*)"|'([^']*)'|([^)\s"']+))/gi, (all, lead, ...forms) => {
    const url = forms.slice(0, 3).find((each) => each !== undefined), moved = archived(url);
    return moved === url || original(url) !== url ? all : lead + JSON.stringify(moved);
  });
  const inSet = (text) => String(text).replace(/([^\s,]\S*?)(,*(?=\s|$)(?:(?<!,)[^,]*)?)/g, (all, url, rest) => archived(url) + rest);
  const LOADS = /^(?:(?:img|script|iframe|frame|embed|source|track|audio|video|input) src|(?:link|base|image|use) (?:xlink:)?href|video poster|object data|form action|\w+ background)$/;
  function changed(tag, name, value) {
    name = String(name).toLowerCase();
    if (name === "integrity") return "";
    if (name === "style") return inCss(value);
    if (/^(image)?srcset$/.test(name)) return inSet(value);
    return LOADS.test(`${tag} ${name}`) ? archived(value) : value;
  }
  const inHtml = (text) => typeof text !== "string" ? text : text.replace(/<([a-z][\w-]*)(\s(?:[^<>"']|"[^"]*"|'[^']*')*)>/gi, (all, tag, rest) =>
    `<${tag}${rest.replace(/([\w:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))/g, (pair, name, ...forms) => {
      const value = forms.slice(0, 3).find((each) => each !== undefined);
      const moved = name === "style" ? value : changed(tag.toLowerCase(), name, value);
      return moved === value ? pair : `${name}="${moved}"`;
    })}>`);
  wrap(Element.prototype, "setAttribute", function (name, value) { return [name, changed(this.localName, name, value)]; });
  wrap(Element.prototype, "setAttributeNS", function (space, name, value) { return [space, name, changed(this.localName, name, value)]; });
  Element.prototype.getAttribute = function (name) { return original(getAttribute.call(this, name)); };
  for (const kind of ["Image", "Script", "IFrame", "Frame", "Embed", "Source", "Track", "Media", "Video", "Input", "Link", "Base", "Object", "Form"]) {
    for (const name of ["src", "currentSrc", "href", "srcset", "imageSrcset", "poster", "data", "action", "integrity"]) {
      accessor(window[`HTML${kind}Element`].prototype, name, original, function (value) {
        if (this.localName === "img") this.crossOrigin = "anonymous";  // Or a canvas that shows it cannot be read.
        return changed(this.localName, name, value);
      });
    }
  }
  for (const kind of [HTMLAnchorElement, HTMLAreaElement]) {
    for (const part of PARTS) {
      accessor(kind.prototype, part, function (value) {
        return this.hasAttribute("href") ? absolute(getAttribute.call(this, "href"))?.[part] ?? value : value;
      });
    }
  }
  for (const owner of [Element.prototype, ShadowRoot.prototype]) {
    for (const name of ["innerHTML", "outerHTML"]) {
      accessor(owner, name, (value) => value, function (text) { return /^(script|style|textarea)$/.test(this.localName) ? text : inHtml(text); });
    }
  }
  wrap(Element.prototype, "insertAdjacentHTML", (where, text) => [where, inHtml(text)]);
  for (const name of ["write", "writeln"]) wrap(Document.prototype, name, (...texts) => [inHtml(texts.join(""))]);
  for (const name of ["insertRule", "replace", "replaceSync"]) wrap(CSSStyleSheet.prototype, name, (text, ...rest) => [inCss(text), ...rest]);
  wrap(window, "FontFace", (family, source, ...rest) => [family, typeof source === "string" ? inCss(source) : source, ...rest]);
  wrap(window, "Audio", (...given) => given.map(archived));
  // A sprite must have the page's origin, which no file has, so it is brought into the page.
  const sprites = new Map();
  async function bringSprite(use) {
    const [file, id] = use.href.baseVal.split("#");
    if (!file || !id) return;
    if (!sprites.has(file)) sprites.set(file, fetch(file).then((answer) => answer.text()).then((text) => {
      const sprite = new DOMParser().parseFromString(text, "image/svg+xml").querySelector("svg");
      sprite?.setAttribute("style", "position:absolute;width:0;height:0;overflow:hidden");
      if (sprite) document.documentElement.append(sprite);
    }));
    await sprites.get(file);
    setAttribute.call(use, "href", `#${id}`);
  }
  function mend(element, names = element.getAttributeNames()) {
    if (element.localName === "use") return void bringSprite(element);
    for (const name of names) {
      const value = getAttribute.call(element, name);
      if (value === null || original(value) !== value || /srcset$/.test(name) && value.includes(new URL(settings.keyed).pathname)) continue;
      const moved = changed(element.localName, name, value);
      if (moved !== value) setAttribute.call(element, name, moved);
    }
    if (element.localName === "style" && inCss(element.textContent) !== element.textContent) element.textContent = inCss(element.textContent);
  }
  new MutationObserver((records) => {
    for (const { type, target, addedNodes } of records) {
      if (type === "attributes") mend(target, ["style"]);
      else if (target.localName === "style") mend(target, []);
      for (const node of addedNodes) {
        if (node.nodeType !== Node.ELEMENT_NODE) continue;
        const within = document.readyState === "loading" ? [] : node.querySelectorAll("[src], [srcset], [style], style, use");
        for (const element of [node, ...within]) mend(element);
      }
    }
  }).observe(document, { childList: true, subtree: true, attributeFilter: ["style"] });

  // A page without an origin can start a worker only from a blob.
  wrap(window, "Worker", (url, options) => {
    const own = { ...settings, location: null, isTop: false, url: /^https?:/.test(absolute(url)) ? absolute(url).href : settings.url };
    const source = JSON.stringify(archived(String(url)));
    const start = options?.type === "module" ? `await import(${source})` : `importScripts(${source})`;
    const text = `((settings) => { "use strict"; (${install})(settings, () => settings.url) })(${JSON.stringify(own)}); ${start}`;
    return [URL.createObjectURL(new Blob([text], { type: "text/javascript" })), options];
  });

  // The sandbox refuses all storage. These last as long as the page.
  const cookies = new Map();
  const storage = (items = new Map()) => new Proxy({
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
  });
  for (const name of ["localStorage", "sessionStorage"]) Object.defineProperty(window, name, { value: storage(), configurable: true });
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
})();
