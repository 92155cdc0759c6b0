export default {
  title: "Bakery handbook",
  url: "http://site.invalid",
  baseUrl: "/",
  favicon: "loaf.svg",
  trailingSlash: true,
  presets: [["classic", { docs: { routeBasePath: "/" }, blog: false }]],
  themeConfig: { navbar: { title: "Bakery", logo: { alt: "A loaf", src: "loaf.svg" } } },
};
