// A page without an origin can start a worker only from a blob.
const toPage = `((channel) => (request) => channel.postMessage(request))(new BroadcastChannel("harvester"))`;
let fromWorkers;
wrap(window, "Worker", (url, options) => {
  fromWorkers ??= Object.assign(new BroadcastChannel("harvester"), { onmessage: ({ data }) => report(data) });
  const own = { ...settings, location: null, isTop: false, url: /^https?:/.test(absolute(url)) ? absolute(url).href : settings.url };
  const source = JSON.stringify(archived(String(url)));
  const start = options?.type === "module" ? `await import(${source})` : `importScripts(${source})`;
  const text = `((settings) => { "use strict"; (${install})(settings, () => settings.url, ${toPage}) })(${JSON.stringify(own)}); ${start}`;
  return [URL.createObjectURL(new Blob([text], { type: "text/javascript" })), options];
});
