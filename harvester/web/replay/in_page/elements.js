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
// Svelte and Lit hand over their templates as TrustedHTML.
const isMarkup = (text) => typeof text === "string" || window.trustedTypes?.isHTML(text);
const inHtml = (text) => !isMarkup(text) ? text : String(text).replace(/<([a-z][\w-]*)(\s(?:[^<>"']|"[^"]*"|'[^']*')*)>/gi, (all, tag, rest) =>
  `<${tag}${rest.replace(/([\w:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))/g, (pair, name, ...forms) => {
    const value = forms.slice(0, 3).find((each) => each !== undefined);
    const moved = name === "style" ? value : changed(tag.toLowerCase(), name, value);
    return moved === value ? pair : `${name}="${moved}"`;
  })}>`);
// Loaders such as Turbopack's know their files by the attribute as it was written. The server notes that too.
const WRITTEN = "data-harvester-written", namesAFile = (element, name) => /^(script src|link href)$/i.test(`${element.localName} ${name}`);
function noted(element, name, value) {
  if (namesAFile(element, name)) setAttribute.call(element, WRITTEN, original(String(value)));
  return changed(element.localName, name, value);
}
wrap(Element.prototype, "setAttribute", function (name, value) { return [name, noted(this, name, value)]; });
wrap(Element.prototype, "setAttributeNS", function (space, name, value) { return [space, name, changed(this.localName, name, value)]; });
Element.prototype.getAttribute = function (name) {
  const value = getAttribute.call(this, name), plain = original(value);
  return plain !== value && namesAFile(this, name) ? getAttribute.call(this, WRITTEN) ?? plain : plain;
};
for (const kind of ["Image", "Script", "IFrame", "Frame", "Embed", "Source", "Track", "Media", "Video", "Input", "Link", "Base", "Object", "Form"]) {
  for (const name of ["src", "currentSrc", "href", "srcset", "imageSrcset", "poster", "data", "action", "integrity"]) {
    accessor(window[`HTML${kind}Element`].prototype, name, original, function (value) {
      if (this.localName === "img") this.crossOrigin = "anonymous";  // Or a canvas that shows it cannot be read.
      return noted(this, name, value);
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
wrap(Range.prototype, "createContextualFragment", (text) => [inHtml(text)]);
for (const owner of [Element, ShadowRoot]) wrap(owner.prototype, "setHTMLUnsafe", (text, ...rest) => [inHtml(text), ...rest]);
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
    const moved = noted(element, name, value);
    if (moved !== value) setAttribute.call(element, name, moved);
  }
  if (element.localName === "style" && inCss(element.textContent) !== element.textContent) element.textContent = inCss(element.textContent);
}
const MAY_LOAD = "[src], [srcset], [style], [poster], link, object, style, use";
// Routers parse the next page as a document of its own. Its nodes start to load the moment that they enter this one.
function entering(...given) {
  if ((this.ownerDocument ?? this) !== document) return given;
  for (const node of given) {
    if (!node?.querySelectorAll || node.ownerDocument === document) continue;
    if (node.nodeType === Node.ELEMENT_NODE) mend(node);
    for (const element of node.querySelectorAll(MAY_LOAD)) mend(element);
  }
  return given;
}
for (const name of ["appendChild", "insertBefore", "replaceChild"]) wrap(Node.prototype, name, entering);
for (const { prototype } of [Element, Document, DocumentFragment]) {
  const names = ["append", "prepend", "before", "after", "replaceWith", "replaceChildren", "insertAdjacentElement", "adoptNode", "importNode"];
  for (const name of names) wrap(prototype, name, entering);
}
new MutationObserver((records) => {
  for (const { type, target, addedNodes } of records) {
    if (type === "attributes") mend(target, ["style"]);
    else if (target.localName === "style") mend(target, []);
    for (const node of addedNodes) {
      if (node.nodeType !== Node.ELEMENT_NODE) continue;
      const within = document.readyState === "loading" ? [] : node.querySelectorAll(MAY_LOAD);
      for (const element of [node, ...within]) mend(element);
    }
  }
}).observe(document, { childList: true, subtree: true, attributeFilter: ["style"] });
