// Runs first in a page that is being rendered: tells when it has come to rest, scrolls it, and gives its DOM.
(() => {
  "use strict";
  const LONGEST_TIMER = 3000, DEEPEST_TIMER = 2;
  const { setTimeout: realSet, clearTimeout: realClear } = window;
  const timers = new Set(), reached = new WeakMap();
  let depth = 0, most = 0;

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
  window.clearTimeout = (id) => { timers.delete(id); realClear(id); };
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
    dom() {
      scrollTo({ top: 0, behavior: "instant" });
      const root = document.documentElement, shadowRoots = everything(document).flatMap((each) => each.shadowRoot ?? []);
      return `<!doctype html>${root.cloneNode().outerHTML.replace(/<\/[^<]*$/, "")}${root.getHTML({ shadowRoots })}</html>`;
    },
  } });
})();
