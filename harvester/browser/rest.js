// Runs first in a page: keeps count of the work that it has pending, and scrolls it. rest.py counts its requests.
(() => {
  "use strict";
  const LONGEST_TIMER = 3000, ALLOWANCE = 1500, SHORTEST_TURN = 50, POLLS = 3;
  const { setTimeout: realSet, setInterval: realRepeat, clearTimeout: realClear } = window;
  const { requestAnimationFrame: nextFrame, requestIdleCallback: whenIdle, Promise: RealPromise } = window;
  const timers = new Map(), spent = new Map(), work = new Map(), reads = new Map(), scripts = new Set();
  let most = [0, 0], reached = new WeakMap(), begun = 0;

  // Content often comes on a timer. Code that keeps setting one while the page gains nothing is a clock or a carousel.
  const spend = (code, time) => spent.set(code, (spent.get(code) ?? 0) + Math.max(time, SHORTEST_TURN));
  const isRoutine = (code) => spent.get(code) >= ALLOWANCE;
  function timed(real, isOnce) {
    return (action, delay, ...rest) => {
      if (delay > LONGEST_TIMER) return real(action, delay, ...rest);
      const code = String(action), id = real(() => {
        if (isOnce) timers.delete(id);
        spend(code, Number(delay) || 0);
        return typeof action === "function" ? action.apply(window, rest) : (0, eval)(code);
      }, delay);
      timers.set(id, code);
      return id;
    };
  }
  window.setTimeout = timed(realSet, true);
  window.setInterval = timed(realRepeat, false);
  window.clearTimeout = window.clearInterval = (id) => { timers.delete(id); realClear(id); };

  // Work off the page's own thread, which may be routine too. `patience` is for what need never end.
  function begin(what, patience) {
    if (what !== "a request" && isRoutine(what)) return () => {};
    const token = {}, end = (cost) => work.delete(token) && spend(what, cost);
    work.set(token, what);
    begun += 1;
    if (patience) realSet(end, patience, patience);
    return () => end(0);
  }
  function wrap(owner, names, around) {
    for (const name of names.split(" ")) {
      if (typeof owner?.[name] === "function") {
        owner[name] = new Proxy(owner[name], { apply: (real, self, given) => around(Reflect.apply(real, self, given), self) });
      }
    }
  }
  const awaited = (what, patience) => (promise) => promise.finally(begin(what, patience));
  const until = (target, events, end) => events.split(" ").forEach((name) => target.addEventListener(name, end, { once: true }));
  wrap(Response.prototype, "json text blob bytes arrayBuffer formData", (promise, response) => {
    const unstamped = response.url.replace(/\d{10,}/g, ""), count = (reads.get(unstamped) ?? 0) + 1;
    return count > POLLS ? promise : awaited("a request")(promise).finally(() => reads.set(unstamped, count));
  });
  wrap(Blob.prototype, "text bytes arrayBuffer", awaited("a file"));
  wrap(ReadableStreamDefaultReader.prototype, "read", awaited("a stream", LONGEST_TIMER));
  wrap(WebAssembly, "compile compileStreaming instantiate instantiateStreaming", awaited("WebAssembly"));
  wrap(window.SubtleCrypto?.prototype, "decrypt digest importKey deriveKey deriveBits verify", awaited("a cipher"));
  wrap(window.CacheStorage?.prototype, "open match has keys", awaited("storage"));
  wrap(window.Cache?.prototype, "match put add addAll", awaited("storage"));
  wrap(window.Scheduler?.prototype, "postTask", awaited("a task", LONGEST_TIMER));
  wrap(IDBFactory.prototype, "open", (request) => (until(request, "success error blocked", begin("storage")), request));
  wrap(IDBDatabase.prototype, "transaction", (made) => (until(made, "complete abort", begin("storage")), made));
  wrap(FileReader.prototype, "readAsText readAsArrayBuffer readAsDataURL", (_, reader) => until(reader, "loadend", begin("a file")));
  const heard = (worker) => until(worker, "message error", begin("a worker", LONGEST_TIMER));
  wrap(Worker.prototype, "postMessage", (_, worker) => heard(worker));
  window.Worker = new Proxy(Worker, { construct(...given) {
    const worker = Reflect.construct(...given);
    heard(worker);
    return worker;
  } });

  // A script that has arrived may still be being compiled. Those in the markup hold up the load event.
  wrap(Document.prototype, "createElement", (element) => {
    if (element instanceof HTMLScriptElement) {
      scripts.add(element);
      until(element, "load error", () => scripts.delete(element));
    }
    return element;
  });
  const isToRun = (script) => script.isConnected && script.src && !script.text && !script.noModule && /^(|module|\w+\/(java|ecma)script)$/.test(script.type);

  const everything = (root) => [...root.querySelectorAll("*")].flatMap((each) => each.shadowRoot ? [each, ...everything(each.shadowRoot)] : each);
  const isShown = (element) => element.checkVisibility({ visibilityProperty: true, opacityProperty: true }) && element.offsetWidth !== 1;
  const ownText = (element) => [...element.childNodes].filter((each) => each.nodeType === Node.TEXT_NODE).map((each) => each.data).join("").trim();
  function scrolled(box) {
    const from = box.scrollTop;
    box.scrollBy({ top: box.clientHeight * 0.9, behavior: "instant" });
    const isFurther = box.scrollTop > Math.max(from, reached.get(box) ?? 0);
    if (isFurther) reached.set(box, box.scrollTop);
    return isFurther;
  }
  const isPane = (box) => box.clientHeight > 200 && box.scrollHeight > box.clientHeight && /auto|scroll/.test(getComputedStyle(box).overflowY);
  const isEnding = (animation) => animation.playState === "running" && animation.effect.getComputedTiming().endTime <= 1000;

  let lastBegun = 0, animated = 0;
  function pending(mayScroll) {
    const elements = everything(document), size = [elements.length, document.documentElement?.textContent.length ?? 0];
    const hasGrown = size.some((each, n) => each > most[n]), hasWorked = begun > lastBegun;
    [most, lastBegun] = [size.map((each, n) => Math.max(each, most[n])), begun];
    if (hasGrown) spent.clear();
    if (document.readyState !== "complete") return "the page itself";
    if ([...scripts].some(isToRun)) return "a script";
    if (work.size || hasWorked) return work.values().next().value ?? "a task";
    if (mayScroll && (scrolled(document.scrollingElement ?? document.documentElement) || elements.filter(isPane).some(scrolled))) {
      spent.clear();
      return "scrolling";
    }
    if (hasGrown) return "more content";
    if (![...timers.values()].every(isRoutine)) return "a timer";
    // A view is often put in when the one before has faded. A page that is always in motion is waited for only so often.
    return document.getAnimations().some(isEnding) && animated++ < 30 ? "an animation" : null;
  }

  Object.defineProperty(window, "harvesterRest", { value: {
    everything, isShown, ownText,
    // A browser is idle only when it has no task queued, however slow the machine is.
    async look(mayScroll, hasNews) {
      if (hasNews) spent.clear();
      if (document.readyState !== "loading") await new RealPromise((done) => { nextFrame(done); realSet(done, 1000); });
      const isIdle = await new RealPromise((done) => whenIdle((idle) => done(!idle.didTimeout), { timeout: 500 }));
      return pending(mayScroll) ?? (isIdle ? null : "a task");
    },
    startOver({ isNewView }) {
      spent.clear();
      reads.clear();
      [most, animated] = [[0, 0], 0];
      if (isNewView) reached = new WeakMap();
    },
    lack(loading) {
      const pattern = new RegExp(`^${loading}$`, "i"), elements = document.body ? [document.body, ...everything(document.body)] : [];
      const textOf = (each) => ownText(each) + (each.shadowRoot ? ownText(each.shadowRoot) : "");
      const isQuoted = (each) => each.closest("a, code, pre, nav, label, option, dt, th, [data-harvester]") || (/^(H\d|LI|TD|BUTTON)$/.test(each.tagName) && !/[.…]$/.test(textOf(each)));
      const isPlaceholder = (each) => each.ariaBusy === "true" || (pattern.test(textOf(each)) && !isQuoted(each));
      const isPicture = (each) => each.matches("img, canvas, video, audio, iframe, frame, object, embed, input, textarea, svg") && !/loader|loading|spinner|splash/i.test(`${each.getAttribute("class")} ${each.parentElement?.className} ${each.id} ${each.src}`) && each.getBoundingClientRect().width > (each.matches("svg") ? 200 : 1);
      if (elements.some((each) => isPlaceholder(each) && isShown(each))) return "loading";
      // Text that is about to fade in is there.
      const isContent = (each) => (isPicture(each) || (textOf(each) && !each.matches("noscript") && !pattern.test(textOf(each)))) && each.checkVisibility();
      return document.scripts.length && !elements.some(isContent) ? "blank" : null;
    },
  } });
})();
