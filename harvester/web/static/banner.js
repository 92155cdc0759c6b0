// Keeps the banner, the address and the frame on the same page. The frame is not trusted: it can only name other URLs.
(() => {
  "use strict";
  const template = document.getElementById("frame");
  if (!template) return;
  const frame = document.importNode(template.content.firstElementChild);
  const { url: page, root } = frame.dataset;
  const { origin } = new URL(page);
  const withoutHash = (url) => url.split("#")[0];
  const onSite = (url) => (URL.parse(url, page)?.origin === origin ? new URL(url, page).href : page);
  const show = (id, isShown) => { document.getElementById(id).hidden = !isShown; };

  // A route that has no capture of its own is cited as a fragment of the page that can show it.
  const ROUTE = "#harvester-route=";
  const unheld = new Set();
  const addressOf = (url) => root + (unheld.has(withoutHash(url)) ? page + ROUTE + url.slice(origin.length) : url);
  const addressed = (url) => (location.hash.startsWith(ROUTE) ? onSite(origin + location.hash.slice(ROUTE.length)) : url + location.hash);
  let current = addressed(page);

  const loaded = new Set(), unanswered = new Set();
  let timer, asked = 0;
  function refreshSoon(wait) {
    if (!wait) timer = clearTimeout(timer);
    timer ??= setTimeout(refresh, wait);
  }
  async function refresh() {
    timer = undefined;
    const route = withoutHash(current), own = ++asked;
    const body = JSON.stringify({ page, loaded: [...loaded], unanswered: [...unanswered] });
    const text = await fetch(frame.dataset.banner + route, { method: "POST", body }).then((answer) => answer.ok && answer.text()).catch(() => null);
    if (own !== asked) return;
    show("stale", !text);
    if (!text) return;
    const banner = new DOMParser().parseFromString(text, "text/html").querySelector(".banner");
    if (banner.querySelector("#routed")) unheld.add(route);
    if (unheld.has(withoutHash(current))) history.replaceState(history.state, "", addressOf(current));
    // Only what differs, so that a click or an open list is not lost.
    for (const part of banner.children) {
      const old = document.querySelector(`.banner > .${part.className}`);
      if (old.querySelector("details[open]")) part.querySelector("details")?.toggleAttribute("open");
      keepFragment(part);
      if (!old.isEqualNode(part)) old.replaceWith(part.cloneNode(true));
    }
  }
  function keepFragment(within) {
    for (const link of within.querySelectorAll("a[rel=prev], a[rel=next]")) link.hash = location.hash;
  }
  function arrive(url) {
    if (withoutHash(url) !== withoutHash(current)) refreshSoon(0);
    current = url;
    keepFragment(document);
    show("posted", false);
  }
  addEventListener("popstate", ({ state }) => {
    const entry = state ?? { url: addressed(unheld.has(withoutHash(current)) ? page : withoutHash(current)), state: null };
    history.replaceState(entry, "");
    arrive(entry.url);
    frame.contentWindow.postMessage({ harvester: "traverse", ...entry }, "*");
    frame.focus();
  });

  const shelf = `${root} ${origin}`;
  const stored = JSON.parse(sessionStorage.getItem(shelf)) ?? {};
  let loads = 0, told = 0;

  // A sandboxed page gets a process of its own, and loses the keyboard on its way there.
  function giveKeys() {
    if ([frame, document.body].includes(document.activeElement)) frame.contentWindow.focus();
  }

  const ofTheFrame = {
    shown({ url }) {
      told += 1;
      giveKeys();
      if (withoutHash(url) !== page) location.replace(root + url);
    },
    assign: ({ url }) => location.assign(root + url),
    replace: ({ url }) => location.replace(root + url),
    reload: () => location.reload(),
    go: ({ by }) => history.go(by),
    step({ how, url, state }) {
      if (onSite(url) !== url) return;
      history[how === "push" ? "pushState" : "replaceState"]({ url, state, scroll: how === "push" ? null : history.state?.scroll }, "", url === current ? null : addressOf(url));
      arrive(url);
    },
    scrolled: ({ left, top }) => history.replaceState({ ...history.state, scroll: { left, top } }, ""),
    title({ title }) { if (title) document.title = `${title} (archived)`; },
    size({ width, height }) {
      for (const [name, value] of Object.entries({ width, height })) frame.style.setProperty(`--${name}`, Number(value));
    },
    stored({ name, items }) {
      try {
        sessionStorage.setItem(shelf, JSON.stringify(Object.assign(stored, { [name]: items })));
      } catch { /* It is full, and the page still has its own copy. */ }
    },
  };
  const ofAnyFrame = {
    tab: ({ url }) => open(root + url, "_blank", "noopener"),
    top: ({ url }) => location.assign(root + url),
    form: () => show("posted", true),
    asked({ url, method }) {
      const set = method ? unanswered : loaded;
      if (set.has(withoutHash(url)) || set.size >= 1000 || url.length > 2000) return;
      set.add(withoutHash(url));
      refreshSoon(300);
    },
  };
  addEventListener("message", ({ data, source }) => {
    const handlers = { ...(source?.top === window && ofAnyFrame), ...(source === frame.contentWindow && ofTheFrame) };
    if (!Object.hasOwn(handlers, data?.harvester)) return;
    const url = URL.parse(data.url);
    const needsUrl = /^(shown|assign|replace|step|tab|top|asked)$/.test(data.harvester);
    if (!needsUrl || /^https?:$/.test(url?.protocol)) handlers[data.harvester]({ ...data, url: url?.href });
  });

  frame.addEventListener("load", () => {
    if (!told) giveKeys();
    if (++loads > 1) setTimeout(() => show("strayed", told < loads), 300);
  });
  history.replaceState({ state: null, ...history.state, url: current }, "");
  frame.name = JSON.stringify({ harvester: true, page, stored, ...history.state });
  frame.src += new URL(current).hash;
  template.replaceWith(frame);
  keepFragment(document);
  if (withoutHash(current) !== page) refreshSoon(0);
})();
