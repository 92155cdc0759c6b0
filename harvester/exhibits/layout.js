// Measures a page for its picture. It runs in a world of its own, which the page's scripts cannot reach.
(() => {
  const nodes = (root) => [...root.childNodes].flatMap((each) => [each, ...(each.shadowRoot ? nodes(each.shadowRoot) : []), ...nodes(each)]);
  const elements = () => nodes(document).filter((each) => each instanceof Element);
  const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host;
  const root = () => document.scrollingElement ?? document.documentElement;
  const isRoot = (element) => element === document.documentElement || (element === document.body && getComputedStyle(document.documentElement).overflow === "visible");
  const isShown = (element) => getComputedStyle(element).display === "contents" ? isShown(parentOf(element)) : element.checkVisibility({ visibilityProperty: true, opacityProperty: true });
  const isWithin = (node, box) => Boolean(node) && (node === box || isWithin(parentOf(node), box));
  const EVERYWHERE = { left: 0, top: 0, right: Infinity, bottom: Infinity };

  // The part of the page in which an element's content can be seen.
  function clipOf(element, known) {
    if (!element || isRoot(element)) return EVERYWHERE;
    if (!known.has(element)) {
      const style = getComputedStyle(element), box = element.getBoundingClientRect();
      const holder = style.position === "fixed" ? null : style.position === "absolute" ? element.offsetParent : parentOf(element);
      const clip = { ...clipOf(holder, known) };
      const cuts = (overflow) => overflow !== "visible" && !["inline", "contents"].includes(style.display);
      if (cuts(style.overflowX)) [clip.left, clip.right] = [Math.max(clip.left, box.left), Math.min(clip.right, box.right)];
      if (cuts(style.overflowY)) [clip.top, clip.bottom] = [Math.max(clip.top, box.top), Math.min(clip.bottom, box.bottom)];
      clip.scrolls ||= /auto|scroll/.test(style.overflow) && box.width > 50 && box.height > 10 && box.right > 0;
      known.set(element, clip);
    }
    return known.get(element);
  }

  // Each stretch of visible text on one line, and how many words lie out of sight in boxes that scroll.
  function text() {
    const lines = [], known = new Map(), range = document.createRange();
    let boxed = 0;
    for (const node of nodes(document)) {
      const parent = node instanceof Text && node.data.trim() && parentOf(node);
      if (!parent || !isShown(parent)) continue;
      const clip = clipOf(parent, known);
      let line = null;
      for (const word of node.data.matchAll(/([\u2e80-\ud7af\uff00-\uffef]|[^\s\u2e80-\ud7af\uff00-\uffef]+)(\s*)/gu)) {
        range.setStart(node, word.index);
        range.setEnd(node, word.index + word[1].length);
        const box = range.getClientRects()[0];
        if (!box?.width) continue;
        const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
        if (x < clip.left || x > clip.right || y < clip.top || y > clip.bottom) {
          boxed += clip.scrolls ? 1 : 0;
          continue;
        }
        if (!line || Math.abs(line.top - box.top) > box.height / 2) {
          lines.push(line = { node, left: box.left, right: box.right, top: box.top, bottom: box.bottom, text: /\s/.test(node.data[word.index - 1] ?? "") ? " " : "" });
        }
        Object.assign(line, { left: Math.min(line.left, box.left), right: Math.max(line.right, box.right), text: line.text + word[1] + (word[2] && " ") });
      }
    }
    return { lines, boxed };
  }

  globalThis.exhibit = {
    // Back to the top and at rest. Returns how much of a pane that fills the window, as in an application, is out of sight.
    async settle() {
      const all = elements();
      for (const each of all) {
        if (each.scrollTop || each.scrollLeft) each.scrollTo({ top: 0, left: 0, behavior: "instant" });
        if (getComputedStyle(each).contentVisibility === "auto") each.style.contentVisibility = "visible";
      }
      await document.fonts.ready;
      await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
      for (const each of document.getAnimations()) if (each.effect.getComputedTiming().endTime < Infinity) each.finish();
      const fills = (each) => !isRoot(each) && each.clientWidth > innerWidth / 2 && each.clientHeight > innerHeight / 2;
      const panes = all.filter((each) => fills(each) && /auto|scroll/.test(getComputedStyle(each).overflowY) && isShown(each));
      return root().scrollHeight > innerHeight * 1.2 ? 0 : Math.max(0, ...panes.map((each) => each.scrollHeight - each.clientHeight));
    },
    // What floats over the page's text, as a cookie notice does.
    overlays() {
      const lines = text().lines.filter((line) => line.top < innerHeight);
      const covers = (box) => lines.some((line) => !isWithin(line.node, box) && isWithin(document.elementFromPoint((line.left + line.right) / 2, (line.top + line.bottom) / 2), box));
      this.found = elements().filter((each) => getComputedStyle(each).position === "fixed" && isShown(each) && covers(each));
      return this.found.length;
    },
    hideOverlays() {
      for (const each of this.found) each.style.setProperty("display", "none", "important");
    },
    measure() {
      const { lines, boxed } = text();
      const isCut = /hidden|clip/.test(getComputedStyle(document.documentElement).overflowX + (document.body ? getComputedStyle(document.body).overflowX : ""));
      const known = new Map(), farthest = isCut ? innerWidth : root().scrollWidth;
      const boxes = farthest <= innerWidth ? [] : elements().filter(isShown).map((each) => {
        const { top, bottom, right } = each.getBoundingClientRect();
        return { top, bottom, right: Math.min(right, clipOf(parentOf(each), known).right) };
      });
      return {
        wide: [...boxes, ...lines].map((box) => [box.top, box.bottom, Math.min(box.right + 8, farthest)]).filter((box) => box[2] > innerWidth + 8),
        height: Math.max(innerHeight, root().scrollHeight),
        lines: lines.map((line) => [line.left, line.top, line.right, line.bottom, line.text.toWellFormed()]),
        boxed,
      };
    },
  };
})();
