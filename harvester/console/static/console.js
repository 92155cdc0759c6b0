// Every screen works without this. It keeps a job's progress fresh without taking the keyboard's place.
"use strict";

async function refresh() {
  const shown = document.querySelector("[data-live]");
  if (!shown) return;
  try {
    const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
    const fresh = page.getElementById(shown.id);
    if (!fresh) return location.reload();
    if (fresh.outerHTML !== shown.outerHTML && !shown.querySelector(":active")) {
      const controls = (part) => [...part.querySelectorAll("a, button")];
      const focused = controls(shown).includes(document.activeElement) && document.activeElement.outerHTML;
      shown.replaceWith(fresh);
      controls(fresh).find((each) => each.outerHTML === focused)?.focus();
    }
  } catch {
    // The server may be starting again.
  }
  setTimeout(refresh, document.hidden ? 10000 : 1000);
}

setTimeout(refresh, 500);
addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
