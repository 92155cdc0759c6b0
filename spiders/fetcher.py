"""Makes one request, politely and with retries."""

import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import cast

from scrapy import Request
from scrapy.http import Response

from harvester.changes.compare import REFUSED, describe, unusable
from harvester.errors import Remark
from harvester.harvest.context import Harvest, StoppedError
from harvester.harvest.loop import sized
from harvester.harvest.observation import Received
from harvester.http.exchange import Exchange
from harvester.http.head import MessageError
from harvester.urls import site_of
from spiders.client import Sending, request_headers
from spiders.door import Door
from spiders.failure import NOT_NOW, FetchError
from spiders.fetch.cookies import Offer
from spiders.handler import WireRequest, WireResponse
from spiders.inspect.blocks import BlockedError, block_in
from spiders.outages import Outages
from spiders.pace import Pace, retry_after

_LONG_WAIT = 60


class Fetcher:
    def __init__(self, harvest: Harvest, download: Callable[[Request], Awaitable[Response]]) -> None:
        self._harvest, self._download = harvest, download
        settings = self._settings = harvest.settings
        self._headers = request_headers(settings.contact)
        self.agent = self._headers["User-Agent"]
        self.door = Door(settings, harvest.credentials)
        self._paces: dict[str, Pace] = defaultdict(lambda: Pace(settings.concurrency, settings.delay, harvest.stop))
        self._told_of_echo = False
        self._told_of_waits: set[str] = set()
        self._outages = Outages(harvest, self._sound)

    def pace(self, url: str) -> Pace:
        return self._paces[site_of(url)]

    async def fetch(
        self, url: str, headers: dict[str, str], offers: list[Offer], *, withdrawn: bool = False, insists: bool = False
    ) -> Received:
        """Raises FetchError, or StoppedError if the run ends first. With `insists`, a challenge is tried again too."""
        tries, last = 0, None
        while True:
            try:
                if last:
                    await self._harvest.stop.sleep(min(30.0, 0.25 * 4 ** (tries - 1)))
                await self._outages.wait_if_doubtful(url)
                received = await self.once(url, headers, offers, withdrawn=withdrawn)
            except StoppedError:
                if last and self.pace(url).is_paused:  # The site has had its say, and it was no.
                    raise last from None
                raise
            except FetchError as error:
                is_blocked = isinstance(error, BlockedError)
                if error.passing or is_blocked:
                    self._outages.failed(url)
                may_pass = error.passing or (is_blocked and insists and (error.problem.status or 0) < 300)
                if not may_pass or tries == self._settings.retries:
                    raise
                tries, last = tries + 1, error
            else:
                self._outages.answered(url, received)
                return received

    async def _sound(self, url: str) -> None:
        (await self.once(url, {}, [])).exchange.close()
        self.pace(url).recover()

    async def once(
        self, url: str, headers: dict[str, str], offers: list[Offer], *, withdrawn: bool = False
    ) -> Received:
        exchange = await self.exchange(url, headers, offers=offers)
        head = exchange.head
        try:
            passing = head.status >= 500 or head.status in NOT_NOW
            if self._settings.detect_impostors and (block := block_in(head)):
                raise BlockedError(block, passing=passing, status=head.status)
            reason = unusable(head, conditional=any(name.startswith("If-") for name in headers))
            if reason and not (withdrawn and head.status in REFUSED):
                raise FetchError(reason, passing=passing, status=head.status)
            weight = exchange.length * (50 if head.codings else 1)
            return Received(
                exchange, await sized(weight, lambda: exchange.digests(self._settings.limits.inflated_size))
            )
        except (FetchError, MessageError) as error:
            exchange.close()
            raise (
                error if isinstance(error, FetchError) else FetchError(str(error), passing="cut" in str(error))
            ) from None

    async def exchange(
        self, url: str, headers: dict[str, str], sending: Sending | None = None, offers: list[Offer] | None = None
    ) -> Exchange:
        """The cookies in `offers` are sent, and those of the answer are added to them."""
        harvest, pace, offers = self._harvest, self.pace(url), [] if offers is None else offers
        async with pace.turn():
            if harvest.progress.requests == self._settings.budget:
                harvest.stop.request("the budget", gently=True)
            harvest.stop.check()
            harvest.progress.requests += 1
            started, (public, secret) = time.monotonic(), self.door.headers(url, offers)
            response = await self._download(WireRequest(url, self._headers | headers | public, secret, sending))
            outcome = cast("WireResponse", response).outcome
            if isinstance(outcome, FetchError):
                harvest.stop.check()
                pace.answered(time.monotonic() - started, struggling=outcome.passing)
                raise outcome
            pace.answered(time.monotonic() - started, struggling=outcome.head.status in (429, 502, 503, 504))
            if (wait := retry_after(outcome.head)) > self._settings.limits.retry_after:
                pace.given_up = "the host asked for a longer pause than limits.retry_after allows"
            elif wait:
                self._wait(url, outcome.head.status, wait)
        harvest.progress.downloaded += len(outcome.head.raw) + outcome.length
        cleaned = self.door.cleaned(outcome, secret.get("Cookie", ""), offers)
        if "body" in cleaned.removed and not self._told_of_echo:
            self._told_of_echo = True
            harvest.warn(Remark(f'{url} repeats a secret; there and elsewhere it is stored as "withheld"'))
        return cleaned

    def _wait(self, url: str, status: int, seconds: float) -> None:
        harvest, pace, site = self._harvest, self.pace(url), site_of(url)
        if not pace.is_paused:
            reason = f"{describe(status)}, asking for a pause of {seconds:,.0f} s"
            harvest.run.log_wait(url, reason)
            if seconds >= _LONG_WAIT or site not in self._told_of_waits:
                self._told_of_waits.add(site)
                harvest.warn((str if seconds >= _LONG_WAIT else Remark)(f"{url}: {reason} (Retry-After); waiting"))
        pace.pause(seconds)
