"""robots.txt, as RFC 9309 has it."""

import asyncio
import io
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from harvester.archive.records import How
from harvester.archive.restrictions import in_force
from harvester.errors import DamageError, Remark
from harvester.files import as_text
from harvester.harvest.context import Harvest
from harvester.harvest.observation import Observation, Problem
from harvester.http.exchange import Exchange
from harvester.times import stamp
from harvester.urls import origin_of, resolve, target_of
from spiders.client import Sending
from spiders.documents import body_of, follow, has_body, held_body, is_due_in_full, may_be_noise
from spiders.failure import FetchError
from spiders.fetch.observer import Observer
from spiders.fetcher import Fetcher
from spiders.recorder import Recorder
from spiders.robots_rules import AGENT as AGENT
from spiders.robots_rules import RobotsFile

_MOST_BYTES = 1 << 20
_MOST_HOPS = 10
_FRESH_SECONDS = 24 * 3600
_PATIENCE = timedelta(days=30)
_ERASED = Problem("it was erased from the archive", How.EXCLUDED)
_FORBIDDEN = Problem("robots.txt forbids it", How.EXCLUDED)


@dataclass(frozen=True)
class Rules:
    parser: RobotsFile | None = None
    blanket: Problem | None = None
    """Why nothing at all may be asked for."""

    def refusal(self, url: str) -> Problem | None:
        return self.blanket or (_FORBIDDEN if self.parser and not self.parser.allows(target_of(url)) else None)

    @property
    def crawl_delay(self) -> float:
        return self.parser.crawl_delay if self.parser else 0.0

    def sitemaps(self, base: str) -> list[str]:
        return [url for each in (self.parser.sitemaps if self.parser else ()) if (url := resolve(base, each))]


def rule_lines(body: Iterator[bytes]) -> list[str]:
    """The lines without comments and blanks."""
    data = b""
    while len(data) <= _MOST_BYTES and (chunk := next(body, None)) is not None:
        data += chunk
    if len(data) > _MOST_BYTES:
        data = data[:_MOST_BYTES].rpartition(b"\n")[0]
    text = as_text(io.BytesIO(data)).read()
    lines = (line.partition("#")[0].replace("\ufeff", "").strip() for line in re.split(r"[\r\n]", text))
    return [line for line in lines if line]


def parse_rules(lines: list[str]) -> Rules:
    return Rules(RobotsFile(lines))


class Robots:
    def __init__(self, harvest: Harvest, fetcher: Fetcher, recorder: Recorder) -> None:
        self._harvest, self._fetcher, self._recorder = harvest, fetcher, recorder
        self._observer = Observer(harvest, fetcher)
        self._rules: dict[str, tuple[float, Rules]] = {}
        self._erasures = in_force(harvest.index.site(), "erasure")
        self._locks = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def observe(
        self, url: str, *, conditional: bool = True, withdrawn: bool = False, like: str | None = None
    ) -> Observation:
        """Asks for a URL, if that is allowed."""
        if refusal := _ERASED if self.is_erased(url) else (await self.rules(url)).refusal(url):
            return Observation(url, self._harvest.run.clock.now(), None, problem=refusal)
        return await self._observer.observe(
            url, conditional=conditional, withdrawn=withdrawn, like=like, allows=self._allows
        )

    async def _allows(self, url: str) -> bool:
        return not self.is_erased(url) and not (await self.rules(url)).refusal(url)

    def is_erased(self, url: str) -> bool:
        return any(order.names(url) for order in self._erasures)

    async def send(self, url: str, sending: Sending) -> Exchange | None:
        """Once, since it may change the site. None if it is not allowed, or gets no answer."""
        if await self._allows(url):
            with suppress(FetchError):
                return await self._fetcher.exchange(url, {}, sending)
        return None

    async def rules(self, url: str) -> Rules:
        origin = origin_of(url)
        if origin not in self._rules or self._rules[origin][0] < time.monotonic():
            async with self._locks[origin]:
                if origin not in self._rules or self._rules[origin][0] < time.monotonic():
                    rules = await self._read(origin)
                    self._rules[origin] = time.monotonic() + _FRESH_SECONDS, rules
                    pace = self._fetcher.pace(url)
                    pace.crawl_delay = max(pace.crawl_delay, rules.crawl_delay)
                    if rules.crawl_delay >= 10:
                        self._harvest.warn(Remark(f"{origin} asks for {rules.crawl_delay:g} s between requests"))
        return self._rules[origin][1]

    async def _read(self, origin: str) -> Rules:
        chain = await follow(f"{origin}/robots.txt", self._observe_hop, _MOST_HOPS)
        if chain[-1].received and chain[-1].received.status == 304 and self._held_lines(chain[-1].url) is None:
            chain[-1] = await self._observer.observe(chain[-1].url, conditional=False)
        last, rules = chain[-1], Rules()
        if has_body(last):
            lines = rule_lines(body_of(self._harvest, last))
            last.equivalent = may_be_noise(self._harvest, last) and lines == self._held_lines(last.url)
            rules = parse_rules(lines)
        elif last.doubt and (kept := self._held_lines(last.url)) is not None:
            rules = parse_rules(kept)
        elif last.problem and not _is_refusal(last.problem):
            rules = self._when_unreachable(origin, last, last.problem)
        if not last.problem or _is_refusal(last.problem):
            self._note_outage(origin, None)
        for hop in chain:
            # A hop may be any page at all, which is then the frontier's business. A failure shows on the pages.
            if hop.url.partition("?")[0].endswith("/robots.txt") and (hop.held or not (hop.is_gone or hop.problem)):
                await self._recorder.record_plumbing(hop)
            hop.close()
        return rules

    async def _observe_hop(self, url: str) -> Observation:
        return await self._observer.observe(url, conditional=not is_due_in_full(self._harvest, url))

    def _when_unreachable(self, origin: str, last: Observation, problem: Problem) -> Rules:
        since = self._harvest.ledger.site("robots_down", {}).get(origin) or stamp(last.time)
        self._note_outage(origin, since)
        if problem.how is How.EXCLUDED:
            return Rules(blanket=problem)
        if last.time - datetime.fromisoformat(since) > _PATIENCE:
            return parse_rules((last.held and self._held_lines(last.url)) or [])
        return Rules(blanket=Problem(f"{problem.reason} (at robots.txt, so nothing else was asked for)"))

    def _note_outage(self, origin: str, since: str | None) -> None:
        ledger = self._harvest.ledger
        before = ledger.site("robots_down", {})
        if before.get(origin) != since:
            ledger.note_site("robots_down", {key: value for key, value in (before | {origin: since}).items() if value})

    def _held_lines(self, url: str) -> list[str] | None:
        with suppress(DamageError):
            return rule_lines(held_body(self._harvest, url))
        return None


def _is_refusal(problem: Problem) -> bool:
    """A 4xx means that there are no rules. 429 means only "not now"."""
    return problem.status is not None and 400 <= problem.status < 500 and problem.status != 429
