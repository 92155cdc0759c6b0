"""Loads one page in the browser, and notes what it asks for and what goes wrong."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from playwright.async_api import BrowserContext, Error, Request, Response, Route, WebError

from harvester.archive.near_matches import hops
from harvester.archive.reader import Reader
from harvester.archive.renderings import unstamped
from harvester.browser.launch import Browsers
from harvester.browser.rest import Rest
from harvester.browser.script_headers import harmless
from harvester.config.settings import Limits
from harvester.errors import DamageError
from harvester.http.head import sendable
from harvester.urls import normalise, origin_of
from harvester.web.addresses import Addresses

_KINDS = {
    "document": "frame",
    "script": "script",
    "stylesheet": "style sheet",
    "fetch": "data",
    "xhr": "data",
    "image": "picture",
    "media": "sound or video",
    "font": "font",
    "ping": "beacon",
}
_REPLAYED = re.compile(r"(?:http://127\.0\.0\.1:\d+)?(?:/key/\w+)?/web/\d{14,20}/(?=https?:)")
# The page gave up the request, or the site had labelled its answer wrongly.
_NOT_OUR_DOING = ("net::ERR_ABORTED", "net::ERR_BLOCKED_BY_ORB")
_LINKS = "[...document.querySelectorAll('a[href]:not([rel~=nofollow])')].slice(0, 5000).map((a) => String(a.href))"
_GRACE_SECONDS = 10
_MOST_ERRORS, _LONGEST_ERROR = 10, 300


@dataclass
class Asked:
    url: str
    method: str
    kind: str
    headers: dict[str, str]
    is_answered: bool = False
    """From the archive."""
    failure: str | None = None


@dataclass
class Load:
    asked: dict[tuple[str, str], Asked] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    """Where it leads once its scripts have run."""
    is_blank: bool = False
    """Or it still says "Loading"."""
    failure: str | None = None
    """Why it could not be watched to its end."""


@dataclass(frozen=True)
class Loader:
    browsers: Browsers
    reader: Reader
    to: Addresses
    at: datetime
    limits: Limits

    async def replayed(self, url: str) -> Load:
        load = Load()

        def asked(request: Request) -> Asked | None:
            its = self._original(request.url, url)
            if its is None or len(load.asked) > 10 * self.limits.render_requests:
                return None
            kind, method = _KINDS.get(request.resource_type, "file"), request.method.replace("HEAD", "GET")
            kind = "page" if kind == "frame" and request.frame.parent_frame is None else kind
            headers = harmless(request.headers) if kind == "data" else {}
            return load.asked.setdefault((method, unstamped(its)), Asked(its, method, kind, headers))

        def began(request: Request) -> None:
            asked(request)

        def answered(response: Response) -> None:
            if each := asked(response.request):
                each.is_answered |= "memento-datetime" in response.headers
                each.failure = None

        def failed(request: Request) -> None:
            if (each := asked(request)) and request.failure not in _NOT_OUR_DOING:
                if request.url.startswith(self.to.origin + self.to.keyed):
                    each.failure = each.failure or f"the browser did not get it whole ({request.failure})"
                elif not each.is_answered:
                    each.failure = "it is asked for in a way that replay cannot lead to the archive"

        async with self.browsers.context() as context:
            context.on("request", began)
            context.on("response", answered)
            context.on("requestfailed", failed)
            await self._load(context, self.to.origin + self.to.framed(self.at, url), load)
        load.links = [each for link in load.links if (each := self._original(link, url))]
        return load

    async def as_it_was(self, url: str) -> Load:
        """At its own address and with nothing rewritten, but still from the archive. It notes no requests."""
        load = Load()
        async with self.browsers.context() as context:
            await context.route(lambda url: True, self._give)
            await self._load(context, url, load)
        return load

    async def _give(self, route: Route, request: Request) -> None:
        url = normalise(request.url) if request.method == "GET" else None
        row = hops(self.reader.index, url, self.at)[-1][1] if url else None
        with suppress(Error):  # The page may have gone meanwhile.
            with suppress(DamageError):
                if row and row.entry.kind != "deleted" and row.entry.size <= self.limits.page_size:
                    head, body = self.reader.bodies.response(row)
                    kind = sendable(head.fields.get("content-type", [""])[-1])
                    headers = {"content-type": kind, "access-control-allow-origin": "*"}
                    return await route.fulfill(status=head.status, headers=headers, body=body)
            await route.fulfill(status=404)
        return None

    async def _load(self, context: BrowserContext, address: str, load: Load) -> None:
        def erred(event: WebError) -> None:
            said = ": ".join(filter(None, (event.error.name, event.error.message.partition("\n")[0])))
            said = _REPLAYED.sub("", said)[:_LONGEST_ERROR]
            if said not in load.errors and len(load.errors) < _MOST_ERRORS:
                load.errors.append(said)

        seconds, page = self.limits.render_time, await context.new_page()
        context.on("weberror", erred)
        try:
            rest = await Rest.watch(page)
            async with asyncio.timeout(seconds + _GRACE_SECONDS):
                await page.goto(address, wait_until="commit", timeout=0)
                if pending := await rest.reach(seconds):
                    load.failure = f"it was still waiting for {pending} after {seconds:g} s (limits.render_time)"
                load.is_blank = bool(await rest.lack())
                with suppress(Error):  # It may be on its way to another page.
                    load.links = await page.evaluate(_LINKS)
        except TimeoutError:
            load.failure = f"it hung for more than {seconds:g} s (limits.render_time)"
        except Error as error:
            said = _REPLAYED.sub("", error.message.splitlines()[0])
            load.failure = "it crashed" if "crash" in said.lower() else f"it could not be loaded: {said}"

    def _original(self, address: str, page: str) -> str | None:
        """A path that nothing rewrote was meant for the site."""
        if address == f"{self.to.origin}/static/replay.js":
            return None
        if replayed := _REPLAYED.match(address):
            address = address[replayed.end() :]
        elif address.startswith(f"{self.to.origin}/"):
            address = origin_of(page) + address.removeprefix(self.to.origin)
        return normalise(address)
