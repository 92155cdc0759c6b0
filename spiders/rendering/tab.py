"""One page in the browser, from its first request to its DOM."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources import files

from playwright.async_api import BrowserContext, Error, Frame, Page

from harvester.browser.rest import Rest
from harvester.config.settings import Settings
from harvester.content.links import find_links
from harvester.content.references import Use
from harvester.content.text import decode_text
from harvester.harvest.stop import Stop
from harvester.urls import normalise
from spiders.rendering.traffic import OF_CONSENT, Traffic

_SCRIPTS = [files("spiders.rendering").joinpath(name).read_text("utf-8") for name in ("view.js", "controls.js")]
_STEP_SECONDS = 0.05
_GRACE_SECONDS = 5
_TALLEST_SCREENSHOT = 16_000


class RenderError(Exception):
    pass


@dataclass
class Outcome:
    dom: bytes = b""
    screenshot: bytes | None = None
    links: dict[str, Use] = field(default_factory=dict)
    cut: str | None = None
    """The limit at which it was still loading."""
    routes_cut: str | None = None
    """The limit at which some of its `#/routes` had not been visited."""
    is_blank: bool = False
    """Or it shows a placeholder."""


class Tab:
    """The page's time runs only while it is not waiting for us, so that politeness never counts against it."""

    def __init__(self, settings: Settings, stop: Stop, url: str, traffic: Traffic) -> None:
        self._settings, self._stop, self._url, self._traffic = settings, stop, url, traffic
        self._limits, self._now = settings.limits, asyncio.get_running_loop().time
        self._outcome = Outcome()
        self._spent, self._presses = 0.0, 0
        self._avoided: list[str] = []
        """The controls that led to another page."""

    async def render(self, context: BrowserContext) -> Outcome:
        """Raises RenderError if the page hangs or crashes."""
        traffic, work = self._traffic, asyncio.create_task(self._load(context))
        try:
            while not work.done():
                before, is_ours = self._now(), bool(traffic.waiting)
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
            traffic.stage = "closed"
            work.cancel()
            # A capture that is half written must be finished, whatever became of the page.
            await asyncio.gather(work, *traffic.waiting, return_exceptions=True)
        self._stop.check()
        self._outcome.links |= traffic.links
        return self._outcome

    async def _load(self, context: BrowserContext) -> None:
        outcome, traffic = self._outcome, self._traffic
        for script in _SCRIPTS:
            await context.add_init_script(script)
        self._page: Page = await context.new_page()
        self._rest = await Rest.watch(self._page)
        await context.route(lambda url: True, traffic.route)
        self._spent = 0.0  # A new tab is slow to open on a busy machine, and that is not the page's doing.
        await self._open()
        await self._reveal()
        traffic.stage, outcome.cut = "closed", traffic.cut
        # One that only sends its visitor on has nothing to show.
        outcome.is_blank = not traffic.links and bool(await self._rest.lack())
        outcome.dom = await self._read("dom")
        if self._settings.screenshots:
            outcome.screenshot = await self._page.screenshot(
                full_page=True,
                clip={"x": 0, "y": 0, "width": 1280, "height": _TALLEST_SCREENSHOT},
                animations="disabled",
                timeout=0,
            )
        if not traffic.cut:
            await self._tour()
        if self._settings.render_reveal and not traffic.cut:
            await self._touch_links()

    async def _open(self) -> None:
        self._traffic.stage = "arriving"
        await self._page.goto(self._url, wait_until="commit", timeout=0)
        await self._come_to_rest(is_new_view=True)

    async def _come_to_rest(self, *, is_new_view: bool) -> None:
        """After a limit on its requests, the page may still show those that it got."""
        traffic = self._traffic
        await self._rest.start_over(is_new_view=is_new_view)
        while await self._rest.pending(is_served=not traffic.waiting):
            if self._spent > self._limits.render_time:
                traffic.cut = traffic.cut or "limits.render_time"
                if not traffic.waiting:
                    return
            if traffic.waiting:
                await asyncio.sleep(_STEP_SECONDS)

    async def _reveal(self) -> None:
        traffic = self._traffic
        while not traffic.cut and (found := await self._next_control()):
            frame, kind = found
            if kind != "back" and self._presses >= self._limits.render_presses:
                traffic.cut = "limits.render_presses"
                return
            self._presses += 1
            traffic.stage = "consenting" if kind == "consent" else "pressing"
            if kind != "consent":
                await self._read("links")  # The press may take them away.
            await frame.evaluate("() => harvesterControls.press()")
            await self._come_to_rest(is_new_view=kind in ("consent", "tab"))
            if names := await self._page.evaluate("() => harvesterControls.strayed()"):
                self._avoided += names
                traffic.links |= dict.fromkeys(filter(None, [normalise(self._page.url)]), Use.LINK)
                await self._open()

    async def _next_control(self) -> tuple[Frame, str] | None:
        settings, main = self._settings, self._page.main_frame
        options = {"selectors": settings.render_press, "reveals": settings.render_reveal, "avoided": self._avoided}
        choose = "options => harvesterControls.next(options)"
        for frame in (each for each in main.child_frames if OF_CONSENT.search(each.url)):
            with suppress(Error):  # It may have gone meanwhile.
                if kind := await frame.evaluate(choose, options):
                    return frame, kind
        kind = await main.evaluate(choose, options)
        return (main, kind) if kind else None

    async def _read(self, what: str) -> bytes:
        """The page's `dom`, or only its `links`. Takes the links in either."""
        text: str = await self._page.evaluate(f"() => harvesterView.{what}()")
        if len(text) > self._limits.page_size:
            raise RenderError("the rendered page is too large (limits.page_size)")
        dom = text.encode(errors="replace")
        self._outcome.links |= find_links(self._url, decode_text(dom, "utf-8"), "html")
        return dom

    async def _tour(self) -> None:
        """A link such as `#/guide` leads to no other URL, so what it loads can be found only by going there."""
        traffic = self._traffic
        traffic.stage = "touring"
        while not traffic.cut and await self._page.evaluate("() => harvesterView.nextRoute()"):
            await self._come_to_rest(is_new_view=True)
            await self._read("dom")
            self._outcome.routes_cut = traffic.cut

    async def _touch_links(self) -> None:
        """A router may need data for a page only when a link leads there. Most fetch it once the link is touched."""
        self._traffic.stage, self._traffic.linked = "touching", set(self._outcome.links)
        if await self._page.evaluate("() => harvesterControls.touchLinks()"):
            await self._come_to_rest(is_new_view=False)
