"""Reads the platform's API and the site's feeds. An API's answers are not stored; what they said of each page is."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from harvester.archive.categories import Category
from harvester.archive.records import How, Notes, Role
from harvester.changes.versions import NOISE, extent
from harvester.config.settings import Settings
from harvester.errors import Remark
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Ledger
from harvester.harvest.observation import Observation
from harvester.harvest.platform import Platform
from harvester.harvest.progress import Progress, Warn
from harvester.harvest.scope import Scope
from harvester.platforms.profile import HintSource
from harvester.times import EPOCH, stamp
from harvester.urls import Patterns, normalise, resolve, target_of
from spiders.fetch.redirects import follow
from spiders.fetch.task import Task
from spiders.inspect.observer import Observer
from spiders.plan.categories.rules import Rules
from spiders.plan.hints.sitemaps import read_all
from spiders.plan.hints.tokens import Hints, Item, digest, first_page, items_in, next_page

SOURCES = "hint_sources"
_HOPS = 3
# A source is worth this many requests, and one more for every so many of our pages that it names.
_FREE_REQUESTS, _PAGES_A_REQUEST = 10, 10
_MOST_NEWS_REQUESTS = 20
_RECENT_RUNS = 50


class _UnreadError(Exception):
    """`is_off`: the site does not offer this source, as against failing tonight."""

    def __init__(self, reason: str, *, is_off: bool = False) -> None:
        super().__init__(reason)
        self.is_off = is_off


@dataclass(eq=False)
class HintSources:
    settings: Settings
    ledger: Ledger
    captures: Captures
    scope: Scope
    platform: Platform
    progress: Progress
    warn: Warn
    observer: Observer
    record: Callable[[Observation], Awaitable[None]]

    def __post_init__(self) -> None:
        self._before: dict[str, Any] = self.ledger.site(SOURCES) or {}
        self._now: dict[str, Any] = {}
        self.hints = Hints(Patterns(self.platform.profile.listings if self.platform.profile else ()))
        self.steady: dict[str, bool] = {}
        """Those that answered in this run and the last, and whether each is complete."""
        self.whole = True
        """A page that no source lists is really unlisted."""
        self.is_as_before = True
        """The sources that list pages are those of the last run."""

    async def read(self) -> None:
        platform = self.platform
        rules = Rules(self.settings.categories, platform.profile)
        if platform.profile and platform.api:
            for source in platform.profile.hints:
                await self._read_source(source, platform.api)
        for url in platform.feeds:
            ruling = rules(url)
            is_wanted = self.scope.contains(url) and not (ruling and ruling.category is Category.TOOL)
            if is_wanted and self.settings.depth != 0:
                await self._read_feed(url)
        self.ledger.note_site(SOURCES, self._now or None)
        working = [
            {name for name, each in states.items() if not each["problem"]} for states in (self._before, self._now)
        ]
        self.steady = {name: self._now[name]["complete"] for name in working[0] & working[1]}
        listing = [{name for name in states if self._is_listing(states, name)} for states in (self._before, self._now)]
        self.is_as_before = listing[0] <= listing[1] and not self.hints.is_blind

    def add_index(self) -> None:
        """For a site that lists its pages nowhere, but has a page that links to them all."""
        profile, api = self.platform.profile, self.platform.api
        url = resolve(api, profile.index) if profile and profile.index and api else None
        if url and self.ledger.get(url) is None and self.scope.tracks(url, Notes(depth=1)):
            self.ledger.add(url, Notes(depth=1))

    @staticmethod
    def _is_listing(states: dict[str, Any], name: str) -> bool:
        return name in states and states[name]["complete"] and not states[name]["problem"]

    async def _read_source(self, source: HintSource, api: str) -> None:
        items: list[Item] = []
        problem = None
        try:
            await self._read_pages(source, api, items)
        except _UnreadError as error:
            problem = str(error)
            if not error.is_off:
                self.hints.is_blind = True
                self.whole &= not self._is_listing(self._before, source.name)
            if problem != self._before.get(source.name, {}).get("problem"):
                self.warn(Remark(f"no hints from {source.name}, so more pages are asked for: {problem}"))
        self.hints.take(source.name, items, complete=source.complete, may_list=source.may_list)
        self._now[source.name] = {"complete": source.complete, "problem": problem}

    async def _read_pages(self, source: HintSource, api: str, items: list[Item]) -> None:
        scope, number, horizon = self.scope, 0, self._horizon()
        url = first = first_page(source, api)
        while url and first:
            if number >= (_FREE_REQUESTS + len(items) // _PAGES_A_REQUEST if source.complete else _MOST_NEWS_REQUESTS):
                raise _UnreadError("it is too long to be worth reading", is_off=source.complete)
            document, total = await self._document(url, source)
            try:
                found = list(items_in(source, document, url))
            except ValueError as error:
                raise _UnreadError(str(error), is_off=not number) from None
            items += [item for item in found if scope.contains(item.url)]
            number += 1
            # News comes newest first, and is read back to the last harvest.
            is_done = not source.complete and (not horizon or all((item.date or "") < horizon for item in found[-1:]))
            url = None if is_done else next_page(source, first, number, total, document)

    def _horizon(self) -> str | None:
        runs = self.captures.index.runs(_RECENT_RUNS)
        good = (run.started - timedelta(hours=1) for run in runs if run.is_good)
        return stamp(max(good, default=EPOCH)) if runs else None

    async def _document(self, url: str, source: HintSource) -> tuple[Any, str | None]:
        budget = self.settings.budget
        if not self.scope.is_ours(url) or self.scope.excludes(url):
            raise _UnreadError("it is out of scope", is_off=True)
        if budget and self.progress.requests >= budget // 2:
            raise _UnreadError("the budget has no room for it")
        chain = await follow(url, self._observe_within, _HOPS)
        try:
            last, problem = chain[-1], chain[-1].problem
            if problem:
                is_off = problem.how is How.EXCLUDED or problem.status in (400, 401, 403, 405)
                raise _UnreadError(problem.reason, is_off=is_off)
            if not (last.received and last.has_body) or last.received.digests.size > self.settings.limits.page_size:
                raise _UnreadError("it is not there", is_off=True)
            total = last.received.exchange.head.get((source.total_pages or "").lower())
            return json.loads(b"".join(last.received.exchange.decoded())), total
        except (ValueError, RecursionError):
            raise _UnreadError("its answer is not JSON") from None
        finally:
            for hop in chain:
                hop.close()

    async def _observe_within(self, url: str) -> Observation:
        if self.scope.is_ours(url):
            return await self.observer.observe(Task(url, conditional=False))
        return self.observer.refusal(url, "it leads to another site", How.EXCLUDED)

    def _is_noise(self, observation: Observation) -> bool:
        captures = self.captures
        old = captures.version(captures.stored(observation.url)) if captures.may_be_noise(observation) else None
        return bool(old and (new := captures.received(observation)) and extent(old, new) == NOISE)

    async def _read_feed(self, url: str) -> None:
        """What is no feed, or cannot be had, is left to be an alternate like any other."""
        name = f"feed {target_of(url)}"
        known, budget = self.ledger.get(url), self.settings.budget
        if (known and known.settled) or (budget and self.progress.requests >= budget // 2):
            return
        if known and not known.live and (known.notes.dead_since or known.notes.refused):
            return
        observation = await self.observer.observe(
            Task(url, conditional=False)
        )  # Its validators follow its newest item.
        limit = self.settings.limits.sitemap_size
        reading = read_all(self.captures.body_of(observation), url, limit) if observation.has_body else None
        if reading is None or reading.error:
            observation.close()
            if known and known.notes.role == Role.PLUMBING:
                self.ledger.note(known, role=Role.PAGE, category=Category.ALTERNATE, due=True)
            self._now[name] = {"complete": False, "problem": "it cannot be read"}
            return
        links = ((normalise(entry.url), str(entry.lastmod)) for entry in reading.entries)
        self.hints.take(name, (Item(link, None, digest(date)) for link, date in links if link))
        self._now[name] = {"complete": False, "problem": None}
        await self.record(replace(observation, equivalent=self._is_noise(observation)))
