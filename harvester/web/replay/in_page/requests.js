// Requests, the clock and `location`. A worker is sent this as text, so it may use nothing from outside itself.
function install(settings, base, report) {
  const server = new URL(settings.keyed).origin;
  const roots = [settings.keyed, settings.open].flatMap((root) => [root, root.slice(server.length)]);
  const original = (value) => {
    const root = typeof value === "string" && roots.find((each) => value.startsWith(each));
    return root ? value.slice(root.length) : value;
  };
  const absolute = (value) => {
    const url = URL.parse(original(String(value)), base(original));
    const strayed = url?.origin === server;
    return strayed ? new URL(url.href.slice(server.length), settings.url) : url;
  };
  const archived = (value) => {
    const url = /^\s*(#|$)/.test(value ?? "") ? null : absolute(value);
    return url && /^https?:$/.test(url.protocol) ? settings.keyed + url.href : value;
  };
  const wrap = (owner, name, change) => {
    if (!owner?.[name]) return;
    owner[name] = new Proxy(owner[name], {
      apply: (real, self, given) => Reflect.apply(real, self, change.call(self, ...given)),
      construct: (real, given, kind) => Reflect.construct(real, change(...given), kind),
    });
  };
  const accessor = (owner, name, read, write) => {
    const real = owner && Object.getOwnPropertyDescriptor(owner, name);
    if (!real?.get) return;
    Object.defineProperty(owner, name, {
      ...real,
      get() { return read.call(this, real.get.call(this)); },
      set: real.set && function (value) { real.set.call(this, write ? write.call(this, value) : value); },
    });
  };

  const RealRequest = Request;
  const plainOptions = (options) => ({ ...options, credentials: "omit", mode: "cors", integrity: "" });
  wrap(self, "Request", (what, options) =>
    [what instanceof RealRequest ? what : archived(what), options instanceof RealRequest ? options : plainOptions(options)]);
  // The server can tell by itself what it holds of a GET. Of anything else, only the answer shows it.
  const posted = new Set(), isRead = (method) => /^(GET|HEAD)$/i.test(method);
  const asking = (method, url) => (isRead(method) ? report({ url }) : posted.add(url));
  const answered = (method, url, date) => isRead(method) || date || report({ url, method });
  self.fetch = new Proxy(fetch, {
    apply: async (real, owner, [what, options]) => {
      const request = new Request(what, options);
      asking(request.method, request.url);
      const answer = await real(request);
      answered(request.method, request.url, answer.headers.get("Memento-Datetime"));
      return answer;
    },
  });
  wrap(XMLHttpRequest.prototype, "open", function (method, url, ...rest) {
    const asked = absolute(url)?.href;
    asking(method, asked);
    this.addEventListener("load", () => answered(method, asked, this.getResponseHeader("Memento-Datetime")), { once: true });
    return [method, archived(url), ...rest];
  });
  new PerformanceObserver((seen) => {
    for (const { name } of seen.getEntries()) if (original(name) !== name && !posted.has(original(name))) report({ url: original(name) });
  }).observe({ type: "resource", buffered: true });
  wrap(self, "EventSource", (url) => [archived(url)]);
  wrap(self, "importScripts", (...urls) => urls.map(archived));
  accessor(XMLHttpRequest.prototype, "withCredentials", (value) => value, () => false);
  accessor(XMLHttpRequest.prototype, "responseURL", original);
  accessor(Response.prototype, "url", original);
  accessor(RealRequest.prototype, "url", original);

  // The clock runs on from the asked time, or animations and timeouts would never end.
  const RealDate = Date;
  settings.shift ??= settings.at * 1000 - RealDate.now();
  const realNow = RealDate.now;
  const now = () => realNow() + settings.shift;
  RealDate.now = now;
  self.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    apply: () => new RealDate(now()).toString(),
    construct: (real, given, kind) => Reflect.construct(real, given.length ? given : [now()], kind),
  });
  accessor(Intl.DateTimeFormat.prototype, "format", (format) => (date) => format(date ?? now()));
  wrap(Intl.DateTimeFormat.prototype, "formatToParts", (date) => [date ?? now()]);
  if (self.Temporal) {
    const instant = () => Temporal.Instant.fromEpochMilliseconds(now());
    const zoned = (zone) => instant().toZonedDateTimeISO(zone ?? Temporal.Now.timeZoneId());
    Object.assign(Temporal.Now, { instant, zonedDateTimeISO: zoned });
    for (const kind of ["DateTime", "Date", "Time"]) Temporal.Now[`plain${kind}ISO`] = (zone) => zoned(zone)[`toPlain${kind}`]();
  }

  accessor(Performance.prototype, "timeOrigin", (time) => time + settings.shift);

  // The server has put these around `location` and `top`: see scripts.py. To the page, the banner is not there.
  const place = () => settings.location ?? new URL(settings.url);
  const owner = { get location() { return place(); }, set location(url) { place().href = url; } };
  const isTop = (value) => settings.isTop && value === self.top;
  self.harvesterPlace = (value) => (value === self.location ? place() : isTop(value) ? self : value);
  self.harvesterOwner = (value) => (value && (value === self || value === self.document || isTop(value)) ? owner : value);
  self.harvesterAssigned = { set url(value) { settings.assigned?.(value); } };
  self.harvesterWhole = (value) =>
    harvesterOwner(value) === value ? value : new Proxy({}, { get: (none, name) => (name === "location" ? place() : value[name]) });
  return { original, absolute, archived, wrap, accessor };
}
