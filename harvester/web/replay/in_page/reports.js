// What the banner's page cannot see for itself.
addEventListener("securitypolicyviolation", ({ blockedURI }) => /^https?:/.test(blockedURI) && report({ url: absolute(blockedURI).href }));

if (banner) {
  let title = "";
  new MutationObserver(() => {
    if (title !== document.title) tell("title", { title: title = document.title });
  }).observe(document, { childList: true, characterData: true, subtree: true });
}
