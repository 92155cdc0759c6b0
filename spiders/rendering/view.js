// Runs first in a page that is being rendered: goes to its #/routes, and gives its DOM.
(() => {
  "use strict";
  const INLINE = "a, abbr, b, bdi, cite, code, del, em, i, ins, kbd, mark, q, s, small, span, strong, sub, sup, time, u";
  const routes = new Map(), earlier = new Map(), everything = (root) => harvesterRest.everything(root);
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport", "SharedWorker"]) delete window[name];

  // Each run of text, and the element that has it.
  function passages() {
    const found = new Map();
    function walk(node, block) {
      for (const child of [...node.shadowRoot?.childNodes ?? [], ...node.childNodes]) {
        if (child.nodeType === Node.TEXT_NODE) found.set(block, (found.get(block) ?? "") + child.data);
        else if (child.nodeType !== Node.ELEMENT_NODE || child.matches("script, style, noscript, svg, button")) continue;
        else if (child.matches(INLINE)) walk(child, block);
        else if (walk(child, child), found.has(block)) found.set(block, `${found.get(block)} `);
      }
    }
    if (document.body) walk(document.body, document.body);
    return new Map([...found].map(([block, text]) => [text.replace(/\s+/g, " ").trim(), block]).filter(([text]) => text));
  }
  const ancestors = (node) => node ? [node, ...ancestors(node.parentElement)] : [];
  const added = (tag, what, text) => {
    const element = Object.assign(document.createElement(tag), { textContent: text });
    element.dataset.harvester = what;
    return element;
  };

  // Pressing one tab takes another's text out of the page, and the page still said it.
  function* displaced() {
    const present = passages();
    for (const [text, line] of earlier) {
      const home = line.slice(1).find((each) => each.isConnected && !each.matches("html")) ?? document.body;
      if (!present.has(text)) yield home.appendChild(added("p", "displaced", text));
    }
  }
  // Style sheets that scripts have built rule by rule are in no element's text.
  function* builtSheets(roots) {
    const css = (sheet) => added("style", "built", [...sheet.cssRules].map((rule) => rule.cssText).join("\n").replaceAll("</", "<\\/"));
    for (const root of roots) {
      const built = [...root.styleSheets].filter(({ ownerNode: owner }) => owner.matches?.("style") && !owner.textContent.trim());
      for (const sheet of built.filter((each) => each.cssRules.length)) yield sheet.ownerNode.insertAdjacentElement("afterend", css(sheet));
      for (const sheet of root.adoptedStyleSheets) yield (root.head ?? root).appendChild(css(sheet));
    }
  }

  Object.defineProperty(window, "harvesterView", { value: {
    remember() {
      for (const [text, block] of passages()) if (!earlier.has(text)) earlier.set(text, ancestors(block));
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
      location.hash = next;
      return true;
    },
    links: () => [...document.querySelectorAll("base, a[href]")].map((each) => each.cloneNode().outerHTML).join(""),
    dom() {
      scrollTo({ top: 0, behavior: "instant" });
      const root = document.documentElement, shadowRoots = everything(document).flatMap((each) => each.shadowRoot ?? []);
      const ours = [...displaced(), ...builtSheets([document, ...shadowRoots])];
      const dom = `<!doctype html>${root.cloneNode().outerHTML.replace(/<\/[^<]*$/, "")}${root.getHTML({ shadowRoots })}</html>`;
      ours.forEach((each) => each.remove());
      earlier.clear();
      return dom;
    },
  } });
})();
