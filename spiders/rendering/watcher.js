// Runs first in a page that is being rendered: tells when it has come to rest, scrolls it, and gives its DOM.
(() => {
  "use strict";
  const LONGEST_TIMER = 3000, DEEPEST_TIMER = 2;
  const { setTimeout: realSet, setInterval: realRepeat, clearTimeout: realClear } = window;
  const timers = new Set(), routes = new Map();
  let depth = 0, most = 0, reached = new WeakMap();

  // Content often comes on a timer. One that keeps setting itself is a clock or a carousel, and is not waited for.
  window.setTimeout = (action, delay, ...rest) => {
    if (typeof action !== "function") return realSet(action, delay);
    const own = depth + 1;
    const id = realSet(() => {
      timers.delete(id);
      depth = own;
      realSet(() => { depth = 0; });
      action.apply(window, rest);
    }, delay);
    if (own <= DEEPEST_TIMER && !(delay > LONGEST_TIMER) && performance.now() < 2 * LONGEST_TIMER) timers.add(id);
    return id;
  };
  // An interval is waited for until its first turn.
  window.setInterval = (action, delay, ...rest) => {
    const id = realRepeat(action, delay, ...rest);
    if (depth < DEEPEST_TIMER && !(delay > LONGEST_TIMER) && performance.now() < 2 * LONGEST_TIMER) timers.add(id);
    realSet(() => timers.delete(id), delay);
    return id;
  };
  window.clearTimeout = window.clearInterval = (id) => { timers.delete(id); realClear(id); };
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport", "SharedWorker"]) delete window[name];

  const everything = (root) => [...root.querySelectorAll("*")].flatMap((each) => each.shadowRoot ? [each, ...everything(each.shadowRoot)] : each);
  function scrolled(box) {
    const from = box.scrollTop;
    box.scrollBy({ top: box.clientHeight * 0.9, behavior: "instant" });
    const isFurther = box.scrollTop > Math.max(from, reached.get(box) ?? 0);
    if (isFurther) reached.set(box, box.scrollTop);
    return isFurther;
  }
  const isPane = (box) => box.clientHeight > 200 && box.scrollHeight > box.clientHeight && /auto|scroll/.test(getComputedStyle(box).overflowY);

  Object.defineProperty(window, "harvesterWatcher", { value: {
    step(mayScroll) {
      const count = document.getElementsByTagName("*").length, hasGrown = count > most;
      most = Math.max(most, count);
      if (document.readyState === "loading") return true;
      const hasMoved = mayScroll && (scrolled(document.scrollingElement ?? document.documentElement) || everything(document).filter(isPane).some(scrolled));
      return hasMoved || hasGrown || timers.size > 0;
    },
    nextRoute() {
      routes.set(location.hash, true);
      for (const link of everything(document).filter((each) => each instanceof HTMLAnchorElement)) {
        const isRoute = /^#[/!]/.test(link.hash) && link.href.split("#")[0] === location.href.split("#")[0];
        // Some routers write a heading of the view that is shown as `#/guide?id=heading`.
        const [view, heading] = link.hash.split("?id=");
        const isHeading = heading && view === location.hash.split("?")[0] && document.getElementById(new URLSearchParams(`id=${heading}`).get("id"));
        if (isRoute && !isHeading && !routes.has(link.hash)) routes.set(link.hash, false);
      }
      const left = [...routes.keys()].filter((each) => !routes.get(each));
      const next = left.find((each) => !each.includes("?")) ?? left[0];
      if (!next) return false;
      routes.set(next, true);
      [most, reached] = [0, new WeakMap()];
      location.hash = next;
      return true;
    },
    dom() {
      scrollTo({ top: 0, behavior: "instant" });
      const root = document.documentElement, shadowRoots = everything(document).flatMap((each) => each.shadowRoot ?? []);
      return `<!doctype html>${root.cloneNode().outerHTML.replace(/<\/[^<]*$/, "")}${root.getHTML({ shadowRoots })}</html>`;
    },
  } });
})();
