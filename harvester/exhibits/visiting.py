"""Opens a view in the browser at its own address, and answers all that it asks for from the archive, unaltered."""

import json
from contextlib import suppress
from html import escape

from playwright.async_api import Error, Page, Request, Route

from harvester.archive.bodies import Stored
from harvester.config.settings import Limits
from harvester.exhibits.embeds import Embeds
from harvester.http.head import sendable
from harvester.urls import normalise

_KINDS = {"image": "image", "script": "script", "stylesheet": "style sheet", "font": "font", "document": "frame"}
# Or a script would write the day of printing into the page.
_CLOCK = """(() => {
  const shift = %d - Date.now(), Real = Date, real = Date.now, now = () => real() + shift;
  Real.now = now;
  globalThis.Date = new Proxy(Real, {
    construct: (_, given, kind) => Reflect.construct(Real, given.length ? given : [now()], kind),
    apply: () => String(new Real(now())),
  });
})()"""


class Visit:
    def __init__(self, page: Page, embeds: Embeds, limits: Limits) -> None:
        self._page, self._embeds, self._limits = page, embeds, limits
        self._is_open, self._requests = False, 0
        self.sent_on_to: str | None = None
        """Where the page tried to take its visitor. Another page must not be pictured under this one's hash."""

    async def open(self) -> None:
        entry = self._embeds.view.row.entry
        await self._page.context.route(lambda url: True, self._answer)
        await self._page.add_init_script(_CLOCK % (entry.time.timestamp() * 1000))
        await self._page.goto(entry.url, wait_until="commit", timeout=0)

    async def _answer(self, route: Route, request: Request) -> None:
        with suppress(Error):  # The page may have gone meanwhile.
            if request.frame != self._page.main_frame or not request.is_navigation_request():
                await self._give_file(route, request)
            elif self._is_open:
                self.sent_on_to = request.url
                await route.fulfill(status=204)
            else:
                self._is_open = True
                await self._give(route, request, self._embeds.view.row, 200)

    async def _give_file(self, route: Route, request: Request) -> None:
        embeds, url = self._embeds, normalise(request.url)
        self._requests += 1
        # A window that it opens, and a page that it loads ahead, are other pages.
        is_other = request.frame.page != self._page or {"purpose", "sec-purpose"} & request.headers.keys()
        if not url or is_other or request.resource_type == "prefetch":
            return await route.abort()
        if self._requests > 10 * self._limits.render_requests:
            embeds.missing.setdefault("Further files", "the page asked for too many (limits.render_requests)")
            return await route.abort()
        embeds.kinds[url] = _KINDS.get(request.resource_type, "file")
        found: Stored | None
        if request.method in ("GET", "HEAD"):
            found = embeds.get(url)
        else:
            sent = request.post_data_buffer or b""
            found = embeds.send(request.method, url, sent, request.headers.get("content-type"))
        if found and found.entry.size > self._limits.page_size:
            embeds.missing[url], found = "it is in the exhibit, but too large to be drawn (limits.page_size)", None
        if found is None:
            return await route.fulfill(status=404, content_type="text/plain", body=" ")
        if onward := _onward(request.resource_type, url, found.entry.url):
            return await route.fulfill(content_type=onward[0], body=onward[1])
        return await self._give(route, request, found, found.entry.status)

    async def _give(self, route: Route, request: Request, stored: Stored, status: int) -> None:
        head, body = self._embeds.reader.bodies.response(stored)
        headers = {
            "content-type": sendable(head.get("content-type") or ""),
            "access-control-allow-origin": request.headers.get("origin", "*"),
            "access-control-allow-credentials": "true",
        }
        await route.fulfill(status=status, headers=headers, body=body)


def _onward(kind: str, asked: str, held: str) -> tuple[str, str] | None:
    """Playwright cannot route a redirect, and these files' own references depend on where they lie."""
    if asked.partition("?")[0] == held.partition("?")[0]:
        return None
    return {
        "stylesheet": ("text/css", f"@import url({json.dumps(held)});"),
        "document": ("text/html", f'<meta http-equiv="refresh" content="0;url={escape(held)}">'),
    }.get(kind)
