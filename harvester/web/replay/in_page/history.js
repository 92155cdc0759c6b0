// Steps within a page. The banner's page keeps the history, since a browser forgets a frame's at a reload.
const realReplace = History.prototype.replaceState.bind(history);
const tellStep = (how) => tell("step", { how, url: here().href, state: history.state });
let isMoving = false;

// Only a real step to a fragment scrolls there and sets :target.
function showFragment(hash, how = "replace") {
  isMoving = true;
  location[how](location.href.split("#")[0] + (hash || "#"));
  isMoving = false;
}

function goToFragment(hash, how) {
  if (!banner) return showFragment(hash, how === "push" ? "assign" : "replace");
  const isNew = hash !== here().hash;
  showFragment(hash);
  if (!isNew) return;
  realReplace(null, "");
  tellStep(how);
  dispatchEvent(new PopStateEvent("popstate"));
}

function traverse({ url, state, scroll }) {
  const { hash } = new URL(url);
  if (hash !== here().hash) showFragment(hash);
  realReplace(state, "", settings.keyed + url);
  dispatchEvent(new PopStateEvent("popstate", { state }));
  if (scroll && history.scrollRestoration === "auto") scrollTo({ ...scroll, behavior: "instant" });
}

if (banner) {
  tell("shown", { url: here().href });
  if (handed.page === withoutHash(here())) {
    realReplace(handed.state, "", settings.keyed + handed.url);
    if (handed.scroll) addEventListener("load", () => history.scrollRestoration === "auto" && scrollTo({ ...handed.scroll, behavior: "instant" }));
  }
  for (const how of ["push", "replace"]) {
    History.prototype[`${how}State`] = (state, title, url) => (realReplace(state, title, url), tellStep(how));
  }
  Object.assign(History.prototype, {
    go: (by = 0) => tell("go", { by }), back: () => tell("go", { by: -1 }), forward: () => tell("go", { by: 1 }),
  });
  addEventListener("popstate", (event) => {
    if (!event.isTrusted) return;
    if (isMoving) event.stopImmediatePropagation();
    else tellStep("replace");
  });
  addEventListener("scrollend", () => tell("scrolled", { left: scrollX, top: scrollY }));
  listen("traverse", traverse);
}
for (const name of ["pushState", "replaceState"]) {
  wrap(History.prototype, name, (state, title, url) => [state, title, /^#/.test(url) ? location.href.split("#")[0] + url : archived(url)]);
}
for (const name of ["oldURL", "newURL"]) accessor(HashChangeEvent.prototype, name, original);
