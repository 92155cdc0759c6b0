"""robots.txt, as RFC 9309 has it."""

import asyncio
import io
import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, cast

from scrapy import Request
from scrapy.crawler import Crawler

from harvester.archive.records import How
from harvester.errors import DamageError, Remark
from harvester.files import as_text
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Ledger
from harvester.harvest.observation import Observation, Problem
from harvester.harvest.progress import Warn
from harvester.times import stamp
from harvester.urls import origin_of, resolve, target_of
from spiders.fetch.failure import RefusedError
from spiders.fetch.pace import Paces
from spiders.fetch.redirects import follow
from spiders.fetch.robots_rules import RobotsFile
from spiders.fetch.task import TASK, Task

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


@dataclass(eq=False)
class Robots:
    ledger: Ledger
    captures: Captures
    paces: Paces
    warn: Warn
    observe: Callable[[Task], Awaitable[Observation]]
    record: Callable[[Observation], Awaitable[None]]

    def __post_init__(self) -> None:
        self._rules: dict[str, tuple[float, Rules]] = {}
        self._locks = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def refusal(self, url: str) -> Problem | None:
        return _ERASED if self.is_erased(url) else (await self.rules(url)).refusal(url)

    def is_erased(self, url: str) -> bool:
        return any(order.names(url) for order in self.captures.erasures)

    async def rules(self, url: str) -> Rules:
        origin = origin_of(url)
        if origin not in self._rules or self._rules[origin][0] < time.monotonic():
            async with self._locks[origin]:
                if origin not in self._rules or self._rules[origin][0] < time.monotonic():
                    rules = await self._read(origin)
                    self._rules[origin] = time.monotonic() + _FRESH_SECONDS, rules
                    pace = self.paces.of(url)
                    pace.crawl_delay = max(pace.crawl_delay, rules.crawl_delay)
                    if rules.crawl_delay >= 10:
                        self.warn(Remark(f"{origin} asks for {rules.crawl_delay:g} s between requests"))
        return self._rules[origin][1]

    async def _read(self, origin: str) -> Rules:
        chain = await follow(f"{origin}/robots.txt", self._observe_hop, _MOST_HOPS)
        if chain[-1].received and chain[-1].received.status == 304 and self._held_lines(chain[-1].url) is None:
            chain[-1] = await self.observe(Task(chain[-1].url, conditional=False, is_exempt=True))
        last, rules = chain[-1], Rules()
        if last.has_body:
            lines = rule_lines(self.captures.body_of(last))
            if self.captures.may_be_noise(last) and lines == self._held_lines(last.url):
                chain[-1] = replace(last, equivalent=True)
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
                await self.record(hop)
            hop.close()
        return rules

    async def _observe_hop(self, url: str) -> Observation:
        return await self.observe(Task(url, conditional=not self.captures.is_due_in_full(url), is_exempt=True))

    def _when_unreachable(self, origin: str, last: Observation, problem: Problem) -> Rules:
        since = self.ledger.site("robots_down", {}).get(origin) or stamp(last.time)
        self._note_outage(origin, since)
        if problem.how is How.EXCLUDED:
            return Rules(blanket=replace(problem, reason=f"{problem.reason} (at robots.txt)"))
        if last.time - datetime.fromisoformat(since) > _PATIENCE:
            return parse_rules((last.held and self._held_lines(last.url)) or [])
        return Rules(blanket=Problem(f"{problem.reason} (at robots.txt, so nothing else was asked for)"))

    def _note_outage(self, origin: str, since: str | None) -> None:
        ledger = self.ledger
        before = ledger.site("robots_down", {})
        if before.get(origin) != since:
            ledger.note_site("robots_down", {key: value for key, value in (before | {origin: since}).items() if value})

    def _held_lines(self, url: str) -> list[str] | None:
        with suppress(DamageError):
            return rule_lines(self.captures.held_body(url))
        return None


class ObeyRobots:
    """A downloader middleware. Scrapy's own allows everything when robots.txt fails. It also keeps erased URLs out."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> "ObeyRobots":
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        task, robots = request.meta.get(TASK), cast("Any", self._crawler.spider).crawl.robots
        if not (task and task.is_exempt) and (problem := await robots.refusal(request.url)):
            raise RefusedError(problem)


def _is_refusal(problem: Problem) -> bool:
    """A 4xx means that there are no rules. 429 means only "not now"."""
    return problem.status is not None and 400 <= problem.status < 500 and problem.status != 429
