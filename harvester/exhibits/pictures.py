"""A view as it looked on a screen, cut into sheets.

Printing the page itself would lay it out anew, repeat its floating parts, and let its styles cover our captions.
"""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Self

from playwright.async_api import CDPSession, Error, Page

from harvester.browser.launch import Browsers
from harvester.browser.rest import Rest
from harvester.config.settings import Limits
from harvester.exhibits.embeds import Embeds
from harvester.exhibits.visiting import Visit

WIDTH, _HEIGHT = 1024, 768
"""The narrowest window in which sites keep their desktop layout, so that ordinary text prints at 8 points."""
MOST_SHEETS = 200
_WIDEST = 2 * WIDTH
_SHARPNESS = 1.5
_LARGEST_PNG = 600_000
_SECONDS_FOR_A_STEP = 30
_SCRIPT = files("harvester.exhibits").joinpath("layout.js").read_text(encoding="utf-8")


class Line(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    text: str


@dataclass(frozen=True)
class Sheet:
    file: str
    width: int
    top: int
    height: int
    lines: list[Line]

    @property
    def text(self) -> str:
        pairs = zip(self.lines, [*self.lines[1:], None], strict=False)
        return "".join(one.text + " " * (not other or abs(other.left - one.right) > 1) for one, other in pairs)


@dataclass
class Picture:
    sheets: list[Sheet] = field(default_factory=list)
    first_sight: Sheet | None = None
    """The top of the page with what floated over it, if that is left out of the sheets."""
    flaws: list[str] = field(default_factory=list)
    browser: str = ""


@dataclass(frozen=True)
class Camera:
    browsers: Browsers
    limits: Limits
    folder: Path
    shape: float
    """A sheet's height over its width."""

    async def picture(self, embeds: Embeds) -> Picture:
        picture, seconds = Picture(), self.limits.render_time
        async with self.browsers.context(window=(WIDTH, _HEIGHT), scale=_SHARPNESS) as context:
            page = await context.new_page()
            visit, picture.browser = (
                Visit(page, embeds, self.limits),
                context.browser.version if context.browser else "",
            )
            try:
                async with asyncio.timeout(seconds + _SECONDS_FOR_A_STEP) as deadline:
                    rest = await Rest.watch(page)
                    await visit.open()
                    if await rest.reach(seconds):
                        picture.flaws.append(
                            f"The page was still loading after {seconds:g} seconds, when it was drawn."
                        )
                    if await rest.lack():
                        picture.flaws.append("The page stayed blank, or still said that it was loading.")
                    await self._take(page, picture, embeds.view.label, deadline)
            except (TimeoutError, Error):
                extent = "all of the page" if picture.sheets else "the page"
                picture.flaws.append(f"The browser hung or failed, and could not draw {extent}.")
        if visit.sent_on_to:
            picture.flaws.append(f"The page sends its visitors on to {visit.sent_on_to}. That was not followed.")
        return picture

    async def _take(self, page: Page, picture: Picture, label: str, deadline: asyncio.Timeout) -> None:
        names, world = (f"{label}{n}" for n in count()), await _World.beside(page)

        async def sheet(width: int, top: int, bottom: int, lines: Sequence[Line]) -> Sheet:
            deadline.reschedule(asyncio.get_running_loop().time() + _SECONDS_FOR_A_STEP)
            area: Any = {"x": 0, "y": top, "width": width, "height": bottom - top}
            kind, image = "png", await page.screenshot(clip=area, full_page=True, timeout=0)
            if len(image) > _LARGEST_PNG:  # Courts limit a filing's size.
                photo = await page.screenshot(clip=area, full_page=True, timeout=0, type="jpeg", quality=80)
                kind, image = ("jpeg", photo) if len(photo) < len(image) * 0.8 else (kind, image)
            (path := self.folder / f"{next(names)}.{kind}").write_bytes(image)
            own = [each for each in lines if top <= (each.top + each.bottom) / 2 < bottom and each.left < width]
            return Sheet(path.name, width, top, bottom - top, own)

        hidden = await world.call("settle")
        if await world.call("overlays"):
            lines = [Line(*each) for each in (await world.call("measure"))["lines"]]
            picture.first_sight = await sheet(WIDTH, 0, _HEIGHT, lines)
            await world.call("hideOverlays")
            hidden = await world.call("settle")
        if hidden:
            await page.set_viewport_size({"width": WIDTH, "height": min(_HEIGHT + hidden, 16 * WIDTH)})
            await world.call("settle")
        found = await world.call("measure")
        lines = [Line(*each) for each in found["lines"]]
        spans = list(_spans(found["height"], self.shape, lines, found["wide"]))
        for span in spans:
            picture.sheets.append(await sheet(*span, lines))
        if spans[-1][2] < found["height"]:
            picture.flaws.append(f"The page is longer than {MOST_SHEETS} sheets. The rest is not pictured.")
        if any(right > _WIDEST for _, _, right in found["wide"]):
            picture.flaws.append("The page is too wide for a sheet. Its far side is not pictured.")
        if found["boxed"]:
            picture.flaws.append(
                "Some text lies in boxes that scroll by themselves. The picture has only what shows without scrolling."
            )


def _spans(
    height: int, shape: float, lines: Sequence[Line], wide: Sequence[tuple[float, float, float]]
) -> Iterator[tuple[int, int, int]]:
    """Each sheet's width, top and bottom. It ends where it cuts the fewest lines, and is as wide as what is on it."""
    top, room = 0, int(WIDTH * shape)
    for _ in range(MOST_SHEETS):
        places = range(top + room, top + room * 4 // 5, -1)
        near = [each for each in lines if each.bottom > places[-1] and each.top < places[0]]
        bottom = min(places, key=lambda y: sum(each.top + 1 < y < each.bottom - 1 for each in near))
        # The last is printed a little smaller, rather than leave a sliver for another.
        bottom = height if height - top <= room * 1.1 else bottom
        width = max([WIDTH, *(right for start, end, right in wide if start < bottom and end > top)])
        yield min(int(width), _WIDEST), top, bottom
        if (top := bottom) == height:
            return


@dataclass(frozen=True)
class _World:
    session: CDPSession
    context: int

    @classmethod
    async def beside(cls, page: Page) -> Self:
        session = await page.context.new_cdp_session(page)
        frame = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        world = cls(session, (await session.send("Page.createIsolatedWorld", {"frameId": frame}))["executionContextId"])
        await world._evaluate(_SCRIPT)
        return world

    async def call(self, name: str) -> Any:
        return await self._evaluate(f"exhibit.{name}()")

    async def _evaluate(self, expression: str) -> Any:
        call = {"expression": expression, "contextId": self.context, "awaitPromise": True, "returnByValue": True}
        found = await self.session.send("Runtime.evaluate", call)
        if "exceptionDetails" in found:
            raise Error(str(found["result"].get("description")))
        return found["result"].get("value")
