// A browser prints a frame only as tall as it is. So the banner's page is kept told of the height that this needs.
if (banner) {
  const measure = () => tell("size", { width: innerWidth, height: document.documentElement.scrollHeight });
  addEventListener("DOMContentLoaded", () => {
    const observer = new ResizeObserver(measure);
    for (const element of [document.documentElement, ...document.body?.children ?? []]) observer.observe(element);
    addEventListener("load", measure);
  });

  // On paper a page may be longer, as when its tabs unfold. By then the frame cannot grow, so the page shrinks to fit.
  let zoom;
  matchMedia("print").addEventListener("change", ({ matches }) => {
    const root = document.documentElement, box = document.scrollingElement ?? root;
    if (!matches) return void (root.style.zoom = zoom ?? root.style.zoom);
    zoom = root.style.zoom;
    // A body as high as its window, with a margin, never fits.
    for (let scale = 1, last = Infinity; box.scrollHeight > innerHeight + 1 && box.scrollHeight < last * 0.98; ) {
      last = box.scrollHeight;
      root.style.zoom = scale *= 0.93;
    }
  });
}
