"""How fast one host is asked."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from email.utils import parsedate_to_datetime

from harvester.config.settings import Settings
from harvester.harvest.stop import Stop
from harvester.http.head import Head
from harvester.urls import site_of
from spiders.fetch.failure import FetchError

DEFAULT_CONCURRENCY = 2
TOO_LONG_A_PAUSE = "the host asked for a longer pause than limits.retry_after allows"
_LEAST_DELAY = 0.1
_MOST_DELAY = 5.0


class Pace:
    """With no `delay` given, a host gets about as much rest as it takes to answer, and more when it struggles."""

    def __init__(self, concurrency: int | None, delay: float | None, stop: Stop) -> None:
        self._slots = asyncio.Semaphore(concurrency or DEFAULT_CONCURRENCY)
        self._share = DEFAULT_CONCURRENCY / (concurrency or DEFAULT_CONCURRENCY)
        self._adapts = delay is None
        self._delay = _LEAST_DELAY * self._share if delay is None else delay
        self._stop = stop
        self._alone = asyncio.Lock()
        self._started = self._ended = self._paused_until = -float("inf")
        self.crawl_delay = 0.0
        self.given_up: str | None = None
        """Why the host is not asked again in this run."""

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._slots:
            # Crawl-delay is counted from the last response, with one request at a time, so that it is never undercut.
            if alone := self.crawl_delay > 0:
                await self._alone.acquire()
            try:
                while not self.given_up and (wait := self._earliest() - time.monotonic()) > 0:
                    await self._stop.sleep(wait)
                if self.given_up:
                    raise FetchError(self.given_up)
                self._started = time.monotonic()
                yield
            finally:
                self._ended = time.monotonic()
                if alone:
                    self._alone.release()

    def _earliest(self) -> float:
        return max(self._started + self._delay, self._ended + self.crawl_delay, self._paused_until)

    def answered(self, seconds: float, *, struggling: bool) -> None:
        if self._adapts:
            aim = max(min(seconds, 5.0), _LEAST_DELAY) * self._share
            self._delay = min(_MOST_DELAY, max(2 * self._delay, aim) if struggling else (self._delay + aim) / 2)

    def recover(self) -> None:
        """The host has proved healthy, so the failures were those of single pages."""
        if self._adapts:
            self._delay = _LEAST_DELAY * self._share

    @property
    def is_paused(self) -> bool:
        return time.monotonic() < self._paused_until

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def give_up(self, seconds: float) -> None:
        """For a pause that is too long to wait for."""
        self.given_up = TOO_LONG_A_PAUSE


class Paces:
    def __init__(self, settings: Settings, stop: Stop) -> None:
        self._settings, self._stop = settings, stop
        self._paces: dict[str, Pace] = {}

    def of(self, url: str) -> Pace:
        if (site := site_of(url)) not in self._paces:
            self._paces[site] = self._new(site)
        return self._paces[site]

    def _new(self, site: str) -> Pace:
        return Pace(self._settings.concurrency, self._settings.delay, self._stop)

    def close(self) -> None:
        pass


def retry_after(head: Head) -> float:
    """The seconds that a response asks us to wait. A date is read against the server's own clock."""
    value = head.get("retry-after")
    if not value or not (head.status in (429, 503) or 300 <= head.status < 400):
        return 0.0
    if value.isascii() and value.isdigit():
        return float(value[:15])
    try:
        until, date = parsedate_to_datetime(value).timestamp(), head.get("date")
        return max(0.0, until - (parsedate_to_datetime(date).timestamp() if date else time.time()))
    except (ValueError, OverflowError):
        return 0.0
