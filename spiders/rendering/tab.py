"""One page in the browser, from its first request to its DOM."""

import asyncio
import html
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources import files

from playwright.async_api import BrowserContext, Error, Page, Request, Route

from harvester.config.settings import Settings
from harvester.content.links import find_links
from harvester.content.references import Use
from harvester.content.text import decode_text
from harvester.harvest.scope import Scope
from harvester.harvest.stop import Stop, StoppedError
from harvester.urls import normalise, origin_of
from spiders.rendering.resources import NO_ANSWER, Reply
from spiders.rendering.shortfall import Shortfall, shortfall_of

Get = Callable[[str, set[str]], Awaitable[Reply]]
Send = Callable[[str, str, str | None, bytes], Awaitable[Reply]]

_WATCHER = files("spiders.rendering").joinpath("watcher.js").read_text()
_BRING_TEXT = ("script", "xhr", "fetch")
_STEP_SECONDS = 0.05
_QUIET_SECONDS = 0.3
_GRACE_SECONDS = 5
_TALLEST_SCREENSHOT = 16_000


class RenderError(Exception):
    pass


@dataclass
class Outcome:
    dom: bytes = b""
    screenshot: bytes | None = None
    loaded: set[str] = field(default_factory=set)
    links: dict[str, Use] = field(default_factory=dict)
    """Also where scripts tried to take the visitor."""
    cut: str | None = None
    routes_cut: str | None = None
    """The limit at which some of its `#/routes` had not been visited."""
    shortfalls: set[Shortfall] = field(default_factory=set)
    unchecked: bool = False


class Tab:
    """The page's time runs only while it is not waiting for us, so that politeness never counts against it."""

    def __init__(
        self, settings: Settings, stop: Stop, scope: Scope, has_login: bool, url: str, get: Get, send: Send
    ) -> None:
        self._settings, self._stop, self._scope, self._has_login = settings, stop, scope, has_login
        self._url, self._get, self._send = url, get, send
        self._limits, self._now = settings.limits, asyncio.get_running_loop().time
        self.outcome = Outcome()
        self._asked: set[str] = set()
        self._requests, self._spent, self._stirred = 0, 0.0, self._now()
        self._waiting: set[asyncio.Task[Reply | None]] = set()
        self._is_open, self._is_touring = True, False
        self._cut: str | None = None

    async def render(self, context: BrowserContext) -> Outcome:
        """Raises RenderError if the page hangs or crashes."""
        work = asyncio.create_task(self._load(context))
        try:
            while not work.done():
                before, is_ours = self._now(), bool(self._waiting)
                await asyncio.wait([work], timeout=_STEP_SECONDS)
                self._spent += 0 if is_ours else self._now() - before
                self._stop.check()
                if self._spent > self._limits.render_time + _GRACE_SECONDS and not work.done():
                    raise RenderError(
                        f"the page hung for more than {self._limits.render_time:g} s (limits.render_time)"
                    )
            work.result()
        except Error as error:
            raise RenderError(
                "the page crashed" if "crash" in error.message.lower() else error.message.splitlines()[0]
            ) from None
        finally:
            self._is_open = False
            work.cancel()
            # A capture that is half written must be finished, whatever became of the page.
            await asyncio.gather(work, *self._waiting, return_exceptions=True)
        self._stop.check()
        return self.outcome

    async def _load(self, context: BrowserContext) -> None:
        await context.add_init_script(_WATCHER)
        self._page: Page = await context.new_page()
        await context.route(lambda url: True, self._route)
        await self._page.goto(self._url, wait_until="commit", timeout=0)
        await self._come_to_rest()
        self._is_open, self.outcome.cut = False, self._cut
        self.outcome.dom = await self._dom()
        if self._settings.screenshots:
            self.outcome.screenshot = await self._page.screenshot(
                full_page=True,
                clip={"x": 0, "y": 0, "width": 1280, "height": _TALLEST_SCREENSHOT},
                animations="disabled",
                timeout=0,
            )
        if not self._cut:
            await self._tour()

    async def _come_to_rest(self) -> None:
        self._stirred = self._now()
        while True:
            is_busy = await self._page.evaluate("scroll => harvesterWatcher.step(scroll)", not self._waiting)
            if is_busy or self._waiting:
                self._stirred = self._now()
            if self._spent > self._limits.render_time:
                self._cut = "limits.render_time"
            if (self._cut and not self._waiting) or self._now() - self._stirred > _QUIET_SECONDS:
                return
            await asyncio.sleep(_STEP_SECONDS)

    async def _dom(self) -> bytes:
        """Takes its links too."""
        text: str = await self._page.evaluate("() => harvesterWatcher.dom()")
        if len(text) > self._limits.page_size:
            raise RenderError("the rendered page is too large (limits.page_size)")
        dom = text.encode(errors="replace")
        self.outcome.links |= find_links(self._url, decode_text(dom, "utf-8"), "html")
        return dom

    async def _tour(self) -> None:
        """A link such as `#/guide` leads to no other URL, so what it loads can be found only by going there."""
        self._is_open = self._is_touring = True
        while not self._cut and await self._page.evaluate("() => harvesterWatcher.nextRoute()"):
            await self._come_to_rest()
            await self._dom()
            self.outcome.routes_cut = self._cut

    async def _route(self, route: Route, request: Request) -> None:
        with suppress(Error):  # The page may have gone meanwhile.
            reply = await self._reply(request)
            if reply is None or reply.status == NO_ANSWER:
                await route.abort()
                return
            asker = request.headers.get("origin")
            if asker and self._has_login and asker != origin_of(self._url):
                # Playwright would open every answer to every origin, those for members too.
                reply.headers.setdefault("access-control-allow-origin", origin_of(self._url))
            await route.fulfill(status=reply.status, headers=reply.headers, body=reply.body)

    async def _reply(self, request: Request) -> Reply | None:
        url, is_get = normalise(request.url), request.method in ("GET", "HEAD")
        if url is None or not self._is_open or request.resource_type in ("eventsource", "ping"):
            return None
        if self._asked and request.is_navigation_request() and self._is_a_window(request):
            if is_get:
                self.outcome.links.setdefault(url, Use.LINK)
            return Reply(204)  # The one answer that leaves the page as it is.
        if self._is_touring and not is_get:  # A route can be a button, and the answer would be kept nowhere.
            return None
        # A page that polls is at rest, and gets the same answer each time.
        is_new = not is_get or url not in self._asked
        if is_new and (self._cut or self._requests >= self._limits.render_requests):
            self._cut = self._cut or "limits.render_requests"
            return None
        self._asked.add(url)
        self._requests += is_new
        task = asyncio.create_task(self._fetched(url, request, is_get))
        if is_new:
            self._waiting.add(task)
            task.add_done_callback(self._arrived)
        reply = await asyncio.shield(task)
        if reply and not self._is_touring and (url == self._url or request.resource_type in _BRING_TEXT):
            self.outcome.shortfalls.update(filter(None, [shortfall_of(request, reply, self._scope)]))
        if reply and reply.status != NO_ANSWER and reply.url not in ("", url) and request.is_navigation_request():
            forward = f'<meta http-equiv="refresh" content="0; url={html.escape(reply.url)}">'
            return Reply(200, forward.encode(), {"content-type": "text/html"})
        return reply

    async def _fetched(self, url: str, request: Request, is_get: bool) -> Reply | None:
        try:
            if is_get:
                return await self._get(url, self.outcome.loaded)
            reply = await self._send(
                url, request.method, request.headers.get("content-type"), request.post_data_buffer or b""
            )
            self.outcome.unchecked |= reply.status != NO_ANSWER
            return reply
        except StoppedError:
            return None
        except Exception as error:  # Playwright would only log it, and a full disk has to end the run.
            self._stop.abort(error)
            return None

    def _arrived(self, task: "asyncio.Task[Reply | None]") -> None:
        self._waiting.discard(task)
        self._stirred = self._now()

    def _is_a_window(self, request: Request) -> bool:
        try:
            return request.frame.parent_frame is None
        except Error:  # A pop-up's first request comes before its frame.
            return True
