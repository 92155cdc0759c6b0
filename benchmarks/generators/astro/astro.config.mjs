export default { site: "http://site.invalid", build: { inlineStylesheets: "never" } };
