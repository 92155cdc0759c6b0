"""Asks for one URL, politely and with retries, and says what came of it."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from typing import cast

from scrapy import Request
from scrapy.http import Response

from harvester.changes.compare import Held, unusable
from harvester.harvest.context import Harvest, sized
from harvester.harvest.observation import Observation, Received
from harvester.http.exchange import Exchange
from harvester.http.head import MessageError
from harvester.urls import origin_of, site_of
from spiders.client import request_headers
from spiders.cookies import Cookies
from spiders.failure import FetchError
from spiders.handler import WireRequest, WireResponse
from spiders.pace import Pace, retry_after

_PASSING = (408, 425, 429)
_FAILURES_IN_A_ROW = 10


class Fetcher:
    def __init__(self, harvest: Harvest, download: Callable[[Request], Awaitable[Response]]) -> None:
        self._harvest, self._download = harvest, download
        settings = self._settings = harvest.settings
        self._headers = request_headers(settings.contact)
        self._cookies = Cookies() if settings.cookies else None
        self._paces: dict[str, Pace] = defaultdict(lambda: Pace(settings.concurrency, settings.delay, harvest.stop))
        self._failures: Counter[str] = Counter()
        self._sounding = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._down: dict[str, str] = {}

    def pace(self, url: str) -> Pace:
        return self._paces[site_of(url)]

    async def observe(self, url: str, *, conditional: bool = True) -> Observation:
        """Raises StoppedError if the run ends first."""
        held = await self._harvest.ledger.held(url)
        conditions = _conditions(held) if held and conditional and not self._settings.full else {}
        try:
            received = await self._fetch(url, conditions)
            if held and received.status in (404, 410):
                received.exchange.close()
                received = await self._fetch(url, {"Cache-Control": "no-cache"})
        except FetchError as error:
            return Observation(url, self._harvest.run.clock.now(), held, problem=error.problem)
        return Observation(url, received.exchange.time, held, received)

    async def _fetch(self, url: str, conditions: dict[str, str]) -> Received:
        origin, tries = origin_of(url), 0
        if self._failures[origin] >= _FAILURES_IN_A_ROW:
            await self._sound(origin)
        while True:
            try:
                received = await self._once(url, conditions)
            except FetchError as error:
                if not error.passing or tries == self._settings.retries:
                    self._failures[origin] += error.passing
                    raise
                await self._harvest.stop.sleep(min(30.0, 0.25 * 4**tries))
                tries += 1
            else:
                self._failures[origin] = 0
                return received

    async def _sound(self, origin: str) -> None:
        """Tells a broken section from a host that went down, which is given a while and then left in peace."""
        async with self._sounding[origin]:
            for tries in range(3 * min(self._settings.retries, 3), -1, -1):
                if origin in self._down or self._failures[origin] < _FAILURES_IN_A_ROW:
                    break
                try:
                    (await self._once(f"{origin}/robots.txt", {})).exchange.close()
                    self._failures[origin] = 0
                except FetchError as error:
                    if not error.passing:
                        self._failures[origin] = 0
                    elif not tries:
                        self._down[origin] = f"the host went down ({error})"
                    else:
                        await self._harvest.stop.sleep(5.0 * (self._settings.retries > 1) + 1)
        if origin in self._down:
            raise FetchError(self._down[origin])

    async def _once(self, url: str, conditions: dict[str, str]) -> Received:
        exchange = await self._exchange(url, conditions)
        head = exchange.head
        try:
            if reason := unusable(head, conditional=any(name.startswith("If-") for name in conditions)):
                raise FetchError(reason, passing=head.status >= 500 or head.status in _PASSING, status=head.status)
            weight = exchange.length * (50 if head.codings else 1)
            return Received(
                exchange, await sized(weight, lambda: exchange.digests(self._settings.limits.inflated_size))
            )
        except (FetchError, MessageError) as error:
            exchange.close()
            raise (
                error if isinstance(error, FetchError) else FetchError(str(error), passing="cut" in str(error))
            ) from None

    async def _exchange(self, url: str, conditions: dict[str, str]) -> Exchange:
        harvest, pace = self._harvest, self.pace(url)
        async with pace.turn():
            harvest.stop.check()
            harvest.progress.requests += 1
            started, secret = time.monotonic(), self._cookies.header(url) if self._cookies else {}
            response = await self._download(WireRequest(url, self._headers | conditions, secret))
            outcome = cast("WireResponse", response).outcome
            if isinstance(outcome, FetchError):
                harvest.stop.check()
                pace.answered(time.monotonic() - started, struggling=outcome.passing)
                raise outcome
            pace.answered(time.monotonic() - started, struggling=outcome.head.status in (429, 502, 503, 504))
            if (wait := retry_after(outcome.head)) > self._settings.limits.retry_after:
                pace.given_up = "the host asked for a longer pause than limits.retry_after allows"
            elif wait:
                pace.pause(wait)
        if self._cookies:
            self._cookies.take(outcome)
        return outcome


def _conditions(held: Held) -> dict[str, str]:
    conditions = {"If-None-Match": held.etag, "If-Modified-Since": held.last_modified}
    return {name: value for name, value in conditions.items() if value}
