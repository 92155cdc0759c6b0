"""Harvester, pywb and ReplayWeb.page, each showing one archive, and what a visitor gets from them."""

import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import ConsoleMessage, Error, FrameLocator, Page, Request

from benchmarks.journeys import Open, Step
from benchmarks.replay import TOOLS
from benchmarks.site import free_port, listening
from harvester import Archive
from tests.support.replaywebpage import archived_page, load_wacz, replaywebpage
from tests.support.serving import serving

PATIENCE, REST = 30, 1


@dataclass(frozen=True)
class Viewer:
    address: Callable[[str], str]
    page: Callable[[Page], Page | FrameLocator]
    depth: int  # How many frames of its own lie around the site's page.
    start: Callable[[Page], None] = lambda tab: None


@dataclass
class Seen:
    texts: list[str] = field(default_factory=list)
    missing: set[str] = field(default_factory=set)
    errors: set[str] = field(default_factory=set)
    requests: int = 0


LIVE = Viewer(str, lambda tab: tab, 0)


@contextmanager
def in_harvester(archive: Path) -> Iterator[Viewer]:
    with serving("-a", archive) as server:
        yield Viewer(lambda url: f"{server.origin}/web/latest/{url}", lambda tab: tab.frame_locator("iframe"), 1)


@contextmanager
def in_pywb(archive: Path, *, client_side: bool = False) -> Iterator[Viewer]:
    folder, port = archive.with_suffix(f".pywb{client_side:d}"), free_port()
    folder.mkdir()
    if client_side:
        (folder / "config.yaml").write_text("client_side_replay: true\n")
    Archive(archive).export(folder / "site.warc.gz")
    for step in (["init", "site"], ["add", "site", "site.warc.gz"]):
        subprocess.run([TOOLS / "wb-manager", *step], cwd=folder, check=True, capture_output=True)
    with listening([TOOLS / "wayback", "-b", "127.0.0.1", "-p", port], port, folder):
        yield Viewer(lambda url: f"http://127.0.0.1:{port}/site/{url}", lambda tab: tab.frame_locator("iframe"), 1)


@contextmanager
def in_replaywebpage(archive: Path) -> Iterator[Viewer]:
    Archive(archive).export(wacz := archive.with_suffix(".wacz"))
    with replaywebpage(wacz, archive.with_suffix(".replaywebpage")) as address:
        yield Viewer(address, archived_page, 2, lambda tab: load_wacz(tab, address))


VIEWERS: dict[str, Callable[[Path], AbstractContextManager[Viewer]]] = {
    "Harvester": in_harvester,
    "pywb": in_pywb,
    "pywb, client-side": partial(in_pywb, client_side=True),
    "ReplayWeb.page": in_replaywebpage,
}


def watch(tab: Page, depth: int, origin: str) -> Seen:
    seen = Seen()

    def lost(request: Request) -> None:
        frame, around = request.frame, 0
        while frame := frame.parent_frame:
            around += 1
        # pywb's page for "not found" asks the archive for pywb's own style sheets.
        if around >= depth and "/http://127.0.0.1:" not in request.url:
            seen.missing.add(urlsplit(request.url.rpartition(origin)[2]).path)

    def count(request: Request) -> None:
        seen.requests += 1

    def logged(message: ConsoleMessage) -> None:
        # What the browser itself logs, such as a failed request, has no arguments.
        if message.type == "error" and message.args:
            seen.errors.add(message.text.partition("\n")[0])

    tab.on("request", count)
    tab.on("requestfinished", count)
    # A page that is left cancels what it was loading.
    tab.on("requestfailed", lambda request: request.failure != "net::ERR_ABORTED" and lost(request))
    tab.on("response", lambda response: response.status >= 400 and lost(response.request))
    tab.on("pageerror", lambda error: seen.errors.add(str(error).partition("\n")[0]))
    tab.on("console", logged)
    return seen


def travel(tab: Page, viewer: Viewer, origin: str, steps: Sequence[Step]) -> Seen:
    tab.set_default_timeout(PATIENCE * 1000)
    viewer.start(tab)
    seen, page = watch(tab, viewer.depth, origin), viewer.page(tab)

    def text() -> str:
        return " ".join(page.locator("body").inner_text().split())

    for step in steps:
        try:
            if isinstance(step, Open):
                tab.goto("about:blank")
                tab.goto(viewer.address(origin + step.path))
            else:
                step.do(page)
            end = time.monotonic() + PATIENCE
            while time.monotonic() < end and step.shows not in text():
                tab.wait_for_timeout(100)
            # Until the page has asked for nothing and said nothing new for a while.
            before = None
            while time.monotonic() < end and before != (before := (text(), seen.requests)):
                tab.wait_for_timeout(REST * 1000)
            seen.texts.append(text())
        except Error as error:
            seen.texts.append(error.message.partition("\n")[0])
    return seen
