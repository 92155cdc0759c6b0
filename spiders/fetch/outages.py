"""Tells a broken section from a site that went down, which is given a while and then left in peace."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable

from harvester.config.settings import Settings
from harvester.harvest.observation import Received
from harvester.harvest.stop import Stop
from harvester.urls import origin_of
from spiders.fetch.failure import FetchError
from spiders.fetch.firewalls import BlockedError

_FAILURES_IN_A_ROW = 10


class Outages:
    """`sound` asks for a URL once, and raises FetchError if that fails."""

    def __init__(self, settings: Settings, stop: Stop, sound: Callable[[str], Awaitable[None]]) -> None:
        self._settings, self._stop, self._sound = settings, stop, sound
        self._failures: Counter[str] = Counter()
        self._locks = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._down: dict[str, str] = {}
        self._witnesses: dict[str, str] = {}

    def failed(self, url: str) -> None:
        self._failures[origin_of(url)] += 1

    def answered(self, url: str, received: Received) -> None:
        """The witness is a page, since a web server goes on serving files when the application behind it is dead."""
        origin = origin_of(url)
        self._failures[origin] = 0
        is_page = received.status == 200 and received.exchange.head.mime == "text/html"
        if origin not in self._witnesses and (is_page or url in self._settings.seeds):
            self._witnesses[origin] = url

    async def wait_if_doubtful(self, url: str) -> None:
        """Raises FetchError if the URL's host is down."""
        origin = origin_of(url)
        if self._failures[origin] >= _FAILURES_IN_A_ROW:
            async with self._locks[origin]:
                await self._examine(origin)
        if origin in self._down:
            raise FetchError(self._down[origin])

    async def _examine(self, origin: str) -> None:
        settings = self._settings
        seed = next((seed for seed in settings.seeds if origin_of(seed) == origin), f"{origin}/robots.txt")
        for tries in range(3 * min(settings.retries, 3), -1, -1):
            if origin in self._down or self._failures[origin] < _FAILURES_IN_A_ROW:
                return
            try:
                await self._sound(self._witnesses.get(origin, seed))
                self._failures[origin] = 0
            except BlockedError as error:
                self._down[origin] = f"the site blocks Harvester ({error})"
            except FetchError as error:
                if not error.passing:
                    self._failures[origin] = 0
                elif not tries:
                    self._down[origin] = f"the site went down ({error})"
                else:
                    await self._stop.sleep(1 + 5.0 * (settings.retries > 1))
