// Shows the fallback's notice in an open page, once an answer to one of its scripts has come from the archive.
// notice.py calls this with the notice's markup.
((markup) => {
  "use strict";
  const own = document.currentScript, known = Symbol.for("harvester-notice");
  window[known] ??= watch();
  if (own.dataset.words) window[known](own.dataset.words);
  own.remove();

  function watch() {
    const find = () => document.getElementById("harvester-notice");
    const made = () => Object.assign(document.createElement("div"), { innerHTML: markup }).firstChild;
    let shownAt, isClosed = false;
    addEventListener("close", ({ target }) => { isClosed ||= target === find(); }, true);

    function show(words) {
      if (isClosed) return find()?.remove();
      const notice = find() ?? document.documentElement.appendChild(made()), text = notice.firstChild;
      // The first answer at an address is the page's own, and what follows is only its parts.
      if (shownAt !== location.pathname || !text.textContent) text.textContent = words;
      shownAt = location.pathname;
      // A site's policy may forbid styles in markup, but not these.
      for (const each of [notice, ...notice.querySelectorAll("*")]) each.style.cssText = each.getAttribute("style");
    }
    new PerformanceObserver((seen) => {
      for (const { name, serverTiming, initiatorType, responseStatus, transferSize } of seen.getEntries()) {
        if (!name.startsWith(`${location.origin}/`) || !serverTiming) continue;
        const mark = serverTiming.find((each) => each.name === "harvester-fallback");
        const isLive = /^(fetch|xmlhttprequest)$/.test(initiatorType) && responseStatus === 200 && transferSize > 0;
        if (mark) show(decodeURIComponent(mark.description));
        else if (isLive && shownAt !== location.pathname) find()?.remove();
      }
    }).observe({ type: "resource", buffered: true });
    return show;
  }
})
