"""Whether a page has come to rest, by what it has pending. No clock says so: a busy machine only makes it later."""

import asyncio
import json
import re
from collections import Counter
from importlib.resources import files
from typing import Any, Self

from playwright.async_api import CDPSession, Error, Page

from harvester.archive.renderings import unstamped
from harvester.blank import LOADING

_SCRIPT = files("harvester.browser").joinpath("rest.js").read_text(encoding="utf-8")
_AWAITED = ("Script", "Stylesheet", "Image", "XHR", "Fetch")
"""The browser tells the page of their end. A frame holds up the load event, and sound and video need not end."""
_NAVIGATED = re.compile(r"navigated|execution context|was collected", re.IGNORECASE)
_POLLS = 3
_CALM_LOOKS = 3
_PATIENCE_SECONDS = 3.0


class Rest:
    def __init__(self, page: Page, session: CDPSession) -> None:
        self._page, self._session = page, session
        self._requests: dict[str, str] = {}
        self._answered: Counter[str] = Counter()
        self._paths: set[str] = set()
        self._calm, self._has_stirred, self._has_news = 0, False, False
        self._calm_since, self._has_waited = 0.0, False
        self._workers_turn: asyncio.Future[Any] | None = None

    @classmethod
    async def watch(cls, page: Page) -> Self:
        """Call before the page is loaded. It watches the main frame."""
        await page.add_init_script(_SCRIPT)
        # Playwright tells of a request only once it is routed. On this session it comes before the next look's result.
        rest = cls(page, session := await page.context.new_cdp_session(page))
        session.on("Network.requestWillBeSent", rest._asked)
        session.on("Network.responseReceived", lambda event: rest._ended(event) if event["type"] == "Fetch" else None)
        session.on("Network.loadingFinished", rest._ended)
        session.on("Network.loadingFailed", rest._ended)
        session.on("Page.frameNavigated", rest._navigated)
        await session.send("Network.enable", {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0})
        await session.send("Page.enable")
        return rest

    async def reach(self, seconds: float) -> str | None:
        """Scrolls the page until it is at rest. If it is not by then, returns what is pending."""
        now = asyncio.get_running_loop().time
        end = now() + seconds
        while (pending := await self.pending()) and now() < end:
            pass
        return pending

    async def pending(self, *, is_served: bool = True) -> str | None:
        """Looks once. `is_served` is false while the caller still owes the page or one of its frames an answer."""
        now = asyncio.get_running_loop().time
        has_news, self._has_news, self._has_stirred = self._has_news, False, False
        found: str | None = await self._call("look", is_served and not self._requests, has_news)
        if self._requests or self._has_stirred or not is_served:
            found = "a request"
        if found := found or self._busy_worker():
            self._calm, self._calm_since = 0, now()
            return found
        self._calm += 1
        if self._calm < _CALM_LOOKS:
            return "a task"
        # Something that cannot be seen pending may yet fill a page that shows nothing.
        if not self._has_waited and await self.lack():
            self._has_waited = now() - self._calm_since > _PATIENCE_SECONDS
            return "its content"
        return None

    async def start_over(self, *, is_new_view: bool = False) -> None:
        """Call after doing something to the page."""
        self._calm, self._calm_since = 0, asyncio.get_running_loop().time()
        self._answered.clear()
        await self._call("startOver", {"isNewView": is_new_view})

    async def lack(self) -> str | None:
        """`blank` if it has scripts and shows nothing, and `loading` if it shows a placeholder."""
        found: str | None = await self._call("lack", LOADING)
        return found

    async def _call(self, name: str, *arguments: object) -> Any:
        call = {"expression": f"harvesterRest.{name}(...{json.dumps(arguments)})"}
        try:
            found = await self._session.send("Runtime.evaluate", call | {"awaitPromise": True, "returnByValue": True})
        except Error as error:
            if self._page.is_closed() or not _NAVIGATED.search(error.message):
                raise
            return "the page itself" if name == "look" else None
        if "exceptionDetails" in found:
            raise Error(f"it cannot be watched: {found['result'].get('description')}")
        return found["result"].get("value")

    def _busy_worker(self) -> str | None:
        """A worker answers only between its tasks."""
        if self._workers_turn and not self._workers_turn.done():
            return "a worker"
        if workers := self._page.workers:
            self._workers_turn = asyncio.gather(*(each.evaluate("0") for each in workers), return_exceptions=True)
        return None

    def _navigated(self, event: dict[str, Any]) -> None:
        if "parentId" not in event["frame"]:
            self._requests.clear()

    def _asked(self, event: dict[str, Any]) -> None:
        request = event["request"]
        asked = f"{unstamped(request['url'])} {request.get('postData', '')}"
        # A page that polls is at rest. A worker's own script has no loader, and ends elsewhere.
        if event.get("type") in _AWAITED and event["loaderId"] and self._answered[asked] < _POLLS:
            self._requests[event["requestId"]], self._has_stirred = asked, True

    def _ended(self, event: dict[str, Any]) -> None:
        if asked := self._requests.pop(event["requestId"], None):
            self._answered[asked] += 1
            path = asked.partition(" ")[0].partition("?")[0]
            self._has_stirred, self._has_news = True, self._has_news or path not in self._paths
            self._paths.add(path)
