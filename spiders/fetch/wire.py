"""Sends one request: in its host's turn, within the budget, and with its credentials.

These are no middlewares, so that none of a user's can go around them or see a secret.
"""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass

from scrapy import Request
from scrapy.statscollectors import StatsCollector
from scrapy.utils.python import to_unicode

from harvester.archive.run import RunWriter
from harvester.changes.compare import describe
from harvester.config.secrets import is_secret_header
from harvester.config.settings import Settings
from harvester.errors import HarvesterError, Remark
from harvester.harvest.progress import Progress, Warn
from harvester.harvest.stop import Stop
from harvester.urls import site_of
from spiders.fetch.client import Sending, Transport
from spiders.fetch.cookies import Offer
from spiders.fetch.credentials import Authentication
from spiders.fetch.failure import FetchError
from spiders.fetch.pace import Paces, retry_after
from spiders.fetch.proxy_login import PROXY_LOGIN, proxy_of
from spiders.fetch.response import WireResponse, response_to

OFFERS = "harvester_offers"
"""In a request's meta: the cookies to send, to which those of the answer are added."""
_LONG_WAIT = 60
_SENDABLE = re.compile(r"[\w!#$%&'*+.^`|~-]+: [^\0\r\n]*", re.ASCII)


@dataclass(eq=False)
class Wire:
    settings: Settings
    run: RunWriter
    progress: Progress
    stop: Stop
    warn: Warn
    stats: StatsCollector | None
    paces: Paces
    authentication: Authentication
    client_for: Callable[[str | None], Transport]
    """By the proxy that a request names."""

    def __post_init__(self) -> None:
        self._told_of_echo = False
        self._told_of_waits: set[str] = set()

    async def send(self, request: Request) -> WireResponse:
        url, pace, offers = request.url, self.paces.of(request.url), request.meta.get(OFFERS, [])
        async with pace.turn():
            if self.progress.requests == self.settings.budget:
                self.stop.request("the budget", gently=True)
            self.stop.check()
            self.progress.requests += 1
            started, (public, secret) = time.monotonic(), self._headers(request, offers)
            self._count("request_count", f"request_method_count/{request.method}")
            sending = None if request.method == "GET" else Sending(request.method, request.body)
            try:
                client = self.client_for(proxy_of(request))
                exchange = await client.get(url, self.run.clock.now(), public, secret, sending)
            except FetchError as error:
                self.stop.check()
                self._count("exception_count")
                pace.answered(time.monotonic() - started, struggling=error.passing)
                raise
            request.meta["download_latency"] = seconds = time.monotonic() - started
            pace.answered(seconds, struggling=exchange.head.status in (429, 502, 503, 504))
            if (wait := retry_after(exchange.head)) > self.settings.limits.retry_after:
                pace.give_up(wait)
            elif wait:
                self._wait(url, exchange.head.status, wait)
        self.progress.downloaded += (size := len(exchange.head.raw) + exchange.length)
        self._count(
            "response_count",
            f"response_status_count/{exchange.head.status}",
            request_bytes=len(exchange.request),
            response_bytes=size,
        )
        cleaned = self.authentication.cleaned(exchange, secret.get("Cookie", ""), offers)
        if "body" in cleaned.removed and not self._told_of_echo:
            self._told_of_echo = True
            self.warn(Remark(f'{url} repeats a secret; there and elsewhere it is stored as "withheld"'))
        return response_to(request, cleaned, self.settings.limits.inflated_size)

    def _headers(self, request: Request, offers: list[Offer]) -> tuple[dict[str, str], dict[str, str]]:
        """Those that may be stored, and those that may not."""
        given = {name.decode(): b", ".join(each).decode("latin-1") for name, each in request.headers.items() if each}
        given.pop(PROXY_LOGIN, None)
        if request.cookies:
            given["Cookie"] = "; ".join(filter(None, (given.get("Cookie"), *_cookies(request))))
        for name, value in given.items():
            if not _SENDABLE.fullmatch(f"{name}: {value}"):
                raise HarvesterError(f"a middleware has set the header {name!r} to what no header may hold")
        theirs = {name: given.pop(name) for name in list(given) if is_secret_header(name)}
        self.authentication.learn(theirs)
        public, secret = self.authentication.headers(request.url, offers)
        if "Cookie" in theirs and "Cookie" in secret:
            secret["Cookie"] = f"{theirs['Cookie']}; {secret['Cookie']}"
        return given | public, theirs | secret

    def _count(self, *names: str, **amounts: int) -> None:
        if self.stats:
            for name, amount in (dict.fromkeys(names, 1) | amounts).items():
                self.stats.inc_value(f"downloader/{name}", amount)

    def _wait(self, url: str, status: int, seconds: float) -> None:
        pace, site = self.paces.of(url), site_of(url)
        if not pace.is_paused:
            reason = f"{describe(status)}, asking for a pause of {seconds:,.0f} s"
            self.run.log_wait(url, reason)
            if seconds >= _LONG_WAIT or site not in self._told_of_waits:
                self._told_of_waits.add(site)
                self.warn((str if seconds >= _LONG_WAIT else Remark)(f"{url}: {reason} (Retry-After); waiting"))
        pace.pause(seconds)


def _cookies(request: Request) -> list[str]:
    given = request.cookies
    pairs = given.items() if isinstance(given, dict) else [(each["name"], each["value"]) for each in given]
    return [f"{to_unicode(name)}={value.decode() if isinstance(value, bytes) else value}" for name, value in pairs]
