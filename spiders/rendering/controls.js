// Finds the controls of a page that only reveal, and presses them one at a time.
(() => {
  "use strict";
  const CONSENT = /cookie|consent|gdpr|privacy|datenschutz|einwilligung|traceurs|onetrust|didomi|usercentrics/i;
  const REFUSE = /^(?:i |tout |alle |alles )?(?:reject|refuse|decline|deny|disagree|do not (?:accept|agree|consent)|no,? thank|ablehnen|refuser|rechazar|rifiuta|weiger|rejeitar|recusar)|\b(?:necessary|essential|required)\b.*\bonly$|\bonly\b.*\b(?:necessary|essential|required)|^(?:accept|allow|use) (?:strictly )?(?:necessary|essential|required)|^continuer? (?:without|sans) accept|^nur (?:notwendige|erforderliche|essen[zt]ielle)|ablehnen$|^no$/;
  const CLOSE = /^(?:close|dismiss|hide|×|✕|x|schließen|fermer|cerrar|chiudi|sluiten)(?: \S+){0,3}$/;
  const ACCEPT = /^(?:yes,? )?(?:i |tout |alle |alles |j')?(?:accept|agree|allow|ok(?:ay)?\b|got it|understand|continue$|akzeptieren|zustimmen|einverstanden|aceptar|accetta|aceitar|akkoord)/;
  const MORE = /^(?:(?:load|show|see|view) (?:\d+ )?(?:more|older|all)(?: \S+){0,2}|more (?:results|posts|items|articles|stories|comments|products|news)|(?:mehr|weitere)(?: \S+)? (?:laden|anzeigen)|(?:voir|afficher|charger) plus(?: \S+){0,2}|(?:cargar|ver|mostrar|carregar) (?:más|mais)(?: \S+)?|(?:carica|mostra) altr[oie](?: \S+)?|(?:laad|toon) meer|meer (?:laden|tonen))$/;
  const ACTS = /^(?:delete|remove|buy|pay|order now|check ?out|add to|subscribe|unsubscribe|send|submit|save|vote|like|report|(?:log|sign) ?(?:in|out|off|up))\b[^?]*$/;
  const BUTTONS = "button, a, [role=button], [onclick], input[type=button], input[type=submit]";
  const TABS = "[role=tab], [data-toggle=tab], [data-bs-toggle=tab], [data-toggle=pill], [data-bs-toggle=pill]";
  const AROUND = "nav, [role=navigation], [role=banner], [role=menu], [role=menubar], [role=tree], [role=search], header:not(:is(main, article, section) *)";

  const pressed = new WeakSet(), presses = new Map(), alike = new Map(), firstTabs = new Map();
  let chosen = null, last = null, hasAnswered = false;

  const elements = (selector) => harvesterRest.everything(document).filter((each) => each.matches(selector));
  const label = (control) => (control.textContent.trim() || control.value || control.ariaLabel || "").toString().toLowerCase().replace(/\s+/g, " ").replace(/\s*\([^)]*\)$|[\s.!…›»→↓▼▾+]+$|^[\s+]+/g, "").slice(0, 200);
  const parentOf = (node) => node.parentElement ?? node.getRootNode().host;
  const place = () => location.pathname + (/^#[/!]/.test(location.hash) ? location.hash.split("?")[0] : "");
  const size = () => [harvesterRest.everything(document).length, document.body.textContent.length];
  const leadsAway = (control) => control.matches("a[href]") && !/^(?:#(?![/!].)|javascript:|$)/i.test(control.getAttribute("href"));
  function mayPress(control) {
    const button = control.closest("button, input") ?? control.closest("label")?.control;
    const submits = button?.form && /^(?:submit|image|reset)$/.test(button.type);
    return !submits && !control.matches(":disabled, [aria-disabled=true]") && !control.closest("a[download], a[target=_blank]");
  }

  function isInBanner(button, isFramed) {
    let isSetApart = isFramed, isAboutConsent = false;
    for (let box = parentOf(button); box && (isFramed || !box.matches("body, main")); box = parentOf(box)) {
      const text = box.innerText + (box.shadowRoot?.textContent ?? ""), isNamed = CONSENT.test(`${box.id} ${box.className} ${box.ariaLabel}`);
      if (box.innerText?.length > 5000 || box.querySelector("main, input[type=email], input[type=password]")) break;
      isAboutConsent ||= isNamed || /cookie|consent|einwilligung|traceurs/i.test(text);
      isSetApart ||= isNamed || box.matches("dialog, [role=dialog], [role=alertdialog]") || /fixed|sticky/.test(getComputedStyle(box).position);
    }
    return isSetApart && isAboutConsent;
  }
  // Where a refusal is offered and cannot be pressed, nothing is accepted in its place.
  function consent() {
    const buttons = hasAnswered ? [] : elements(BUTTONS).filter((each) => label(each).length < 60 && harvesterRest.isShown(each));
    for (const words of [REFUSE, CLOSE, ACCEPT]) {
      const found = buttons.filter((each) => words.test(label(each)) && isInBanner(each, window !== top));
      if (found.length) return found.filter((each) => mayPress(each) && !leadsAway(each)).slice(0, 1);
    }
    return [];
  }

  // A page that draws itself anew has new elements, so presses are counted by label too.
  function fresh(kind, controls, avoided) {
    const open = controls.filter((each) => mayPress(each) && harvesterRest.isShown(each)).map((each) => [each, `${kind} ${label(each)}`]);
    for (const [name, same] of Map.groupBy(open, ([, name]) => name)) alike.set(name, Math.max(alike.get(name) ?? 0, same.length));
    return open.filter(([each, name]) => !pressed.has(each) && !avoided.includes(name) && (presses.get(name) ?? 0) < alike.get(name)).map(([each]) => each);
  }
  const isOfThePage = (control) => !control.closest(AROUND) && !ACTS.test(label(control)) && !isInBanner(control, false);
  const more = () => elements(BUTTONS).filter((each) => MORE.test(label(each)) && !each.querySelector(BUTTONS) && (!leadsAway(each) || /load|laden|charger|cargar/.test(label(each))) && !isInBanner(each, false));
  const accordions = () => elements("details:not([open]) > summary, [aria-expanded=false], .collapsed:is([data-toggle=collapse], [data-bs-toggle=collapse])")
    .filter((each) => !each.matches(`${TABS}, input, select, [role=combobox], [aria-haspopup]:not([aria-haspopup=false])`) && !leadsAway(each) && isOfThePage(each));
  const isSelected = (tab) => tab.ariaSelected === "true" || tab.matches(".active");
  const tabs = () => elements(TABS).filter((each) => !ACTS.test(label(each)) && !isInBanner(each, false));
  const isFilled = (control) => (control.matches("summary") ? control.nextElementSibling : control.ariaControlsElements?.[0])?.textContent.trim().length > 40;

  function choose({ selectors, reveals, avoided }) {
    const banner = reveals ? consent().filter((each) => !avoided.includes(`consent ${label(each)}`)) : [];
    if (banner.length || window !== top) return ["consent", banner];
    const own = fresh("own", selectors.flatMap(elements), avoided);
    if (own.length || !reveals) return ["own", own.slice(0, 1)];
    const loaders = fresh("more", more(), avoided);
    if (loaders.length) return ["more", loaders.slice(0, 1)];
    // Those whose text is there already are opened together, or a long list of questions would use up the page's time.
    const closed = fresh("accordion", accordions(), avoided), filled = closed.filter(isFilled);
    if (closed.length) return ["accordion", filled.length ? filled : closed.slice(0, 1)];
    const all = tabs(), others = fresh("tab", all.filter((each) => !isSelected(each) && !firstTabs.has(label(each))), avoided);
    for (const tab of all.filter((each) => isSelected(each) && !presses.has(`tab ${label(each)}`))) firstTabs.set(label(tab), true);
    // Tabs within a panel come later in the page, and are gone once that is left.
    const list = others.at(-1)?.closest("[role=tablist], ul, nav");
    if (others.length) return ["tab", [others.find((each) => list?.contains(each)) ?? others[0]]];
    return ["back", fresh("back", all.filter((each) => firstTabs.has(label(each)) && !isSelected(each)), avoided)];
  }

  function click(control) {
    const how = { bubbles: true, cancelable: true, composed: true, view: window, pointerType: "mouse", isPrimary: true };
    for (const name of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) control.dispatchEvent(new PointerEvent(name, how));
  }
  addEventListener("submit", (event) => last && (event.preventDefault(), event.stopImmediatePropagation()), true);
  const { submit } = HTMLFormElement.prototype;
  HTMLFormElement.prototype.submit = function () { if (!last) submit.call(this); };

  Object.defineProperty(window, "harvesterControls", { value: {
    // The names of the controls that were last pressed, if they have led to another page.
    strayed: () => last && last.place !== place() ? last.names : null,
    // The kind of control that is next, if any is.
    next(options) {
      if (last?.size) {
        const [count, length] = size(), [control] = last.controls, [name] = last.names;
        const hasGained = count > last.size[0] || length > last.size[1] + 10;
        if (hasGained && control.ariaExpanded !== "true") {
          pressed.delete(control);
          presses.set(name, presses.get(name) - 1);
        }
        last.size = null;
      }
      chosen = document.body && choose(options);
      return chosen?.[1].length ? chosen[0] : null;
    },
    // Whether there was a link to touch. A touch that does not end follows no link.
    touchLinks() {
      const isOwn = (link) => link.origin === location.origin && link.pathname + link.search !== location.pathname + location.search;
      const links = elements("a[href]").filter((each) => isOwn(each) && mayPress(each) && !ACTS.test(label(each)));
      for (const link of links) link.dispatchEvent(new TouchEvent("touchstart", { bubbles: true, composed: true }));
      return links.length > 0;
    },
    press() {
      const [kind, controls] = chosen, names = controls.map((each) => `${kind} ${label(each)}`);
      last = { controls, names, place: place(), size: kind === "more" || kind === "own" ? size() : null };
      if (kind === "consent") hasAnswered = true;
      else harvesterView.remember();
      // Another panel has its own.
      if (kind === "tab") [...presses.keys()].filter((name) => /^(?:more|accordion) /.test(name)).forEach((name) => presses.delete(name));
      names.forEach((name) => presses.set(name, (presses.get(name) ?? 0) + 1));
      for (const control of controls) {
        pressed.add(control);
        click(control);
      }
    },
  } });
})();
