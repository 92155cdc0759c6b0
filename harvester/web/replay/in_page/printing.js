// A browser prints a frame only as tall as it is. So the banner's page is kept told of the height that this needs.
if (banner) {
  const measure = () => tell("size", { width: innerWidth, height: document.documentElement.scrollHeight });
  addEventListener("DOMContentLoaded", () => {
    const observer = new ResizeObserver(measure);
    for (const element of [document.documentElement, ...document.body?.children ?? []]) observer.observe(element);
    addEventListener("load", measure);
  });
}
