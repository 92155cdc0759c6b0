export default {
  title: "Bakery handbook",
  outDir: "dist",
  themeConfig: {
    search: { provider: "local" },
    sidebar: [{ text: "Guide", link: "/guide" }, { text: "Reference", link: "/reference" }],
  },
};
