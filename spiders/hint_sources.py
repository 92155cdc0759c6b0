"""Reads the platform's API and the site's feeds. An API's answers are not stored; what they said of each page is."""

import json
from datetime import timedelta
from typing import Any

from harvester.archive.categories import Category
from harvester.archive.records import How, Notes, Role
from harvester.changes.versions import NOISE, extent
from harvester.errors import Remark
from harvester.harvest.context import Harvest
from harvester.harvest.observation import Observation
from harvester.platforms.profile import HintSource
from harvester.times import EPOCH, stamp
from harvester.urls import Patterns, normalise, resolve, target_of
from spiders.documents import body_of, follow, has_body, may_be_noise, version_of
from spiders.listings import read_all
from spiders.plan.hints import Hints, Item, digest, first_page, items_in, next_page
from spiders.plan.rules import Rules
from spiders.recorder import Recorder
from spiders.robots import Robots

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


class HintSources:
    def __init__(self, harvest: Harvest, robots: Robots, recorder: Recorder) -> None:
        self._harvest, self._robots, self._recorder = harvest, robots, recorder
        self._before: dict[str, Any] = harvest.ledger.site(SOURCES) or {}
        self._now: dict[str, Any] = {}
        profile = harvest.platform.profile
        self.hints = Hints(Patterns(profile.listings if profile else ()))
        self.whole = True
        """A page that no source lists is really unlisted."""
        self.is_as_before = True
        """The sources that list pages are those of the last run."""

    async def read(self) -> None:
        harvest, platform = self._harvest, self._harvest.platform
        rules = Rules(harvest.settings.categories, platform.profile)
        if platform.profile and platform.api:
            for source in platform.profile.hints:
                await self._read_source(source, platform.api)
        for url in platform.feeds:
            ruling = rules(url)
            is_wanted = harvest.scope.contains(url) and not (ruling and ruling.category is Category.TOOL)
            if is_wanted and harvest.settings.depth != 0:
                await self._read_feed(url)
        harvest.ledger.note_site(SOURCES, self._now or None)
        working = [
            {name for name, each in states.items() if not each["problem"]} for states in (self._before, self._now)
        ]
        harvest.sources |= {name: self._now[name]["complete"] for name in working[0] & working[1]}
        listing = [{name for name in states if self._is_listing(states, name)} for states in (self._before, self._now)]
        self.is_as_before = listing[0] <= listing[1] and not self.hints.is_blind

    def add_index(self) -> None:
        """For a site that lists its pages nowhere, but has a page that links to them all."""
        harvest, profile, api = self._harvest, self._harvest.platform.profile, self._harvest.platform.api
        url = resolve(api, profile.index) if profile and profile.index and api else None
        if url and harvest.ledger.get(url) is None and harvest.scope.tracks(url, Notes(depth=1)):
            harvest.ledger.add(url, Notes(depth=1))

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
                self._harvest.warn(Remark(f"no hints from {source.name}, so more pages are asked for: {problem}"))
        self.hints.take(source.name, items, complete=source.complete, may_list=source.may_list)
        self._now[source.name] = {"complete": source.complete, "problem": problem}

    async def _read_pages(self, source: HintSource, api: str, items: list[Item]) -> None:
        scope, number, horizon = self._harvest.scope, 0, self._horizon()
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
        if self._harvest.run.number == 1:
            return None
        good = (run.started - timedelta(hours=1) for run in self._harvest.index.runs(_RECENT_RUNS) if run.is_good)
        return stamp(max(good, default=EPOCH))

    async def _document(self, url: str, source: HintSource) -> tuple[Any, str | None]:
        harvest, budget = self._harvest, self._harvest.settings.budget
        if not harvest.scope.is_ours(url) or harvest.scope.excludes(url):
            raise _UnreadError("it is out of scope", is_off=True)
        if budget and harvest.progress.requests >= budget // 2:
            raise _UnreadError("the budget has no room for it")
        chain = await follow(url, self._observe_within, _HOPS)
        try:
            last, problem = chain[-1], chain[-1].problem
            if problem:
                is_off = problem.how is How.EXCLUDED or problem.status in (400, 401, 403, 405)
                raise _UnreadError(problem.reason, is_off=is_off)
            if not (last.received and has_body(last)) or last.received.digests.size > harvest.settings.limits.page_size:
                raise _UnreadError("it is not there", is_off=True)
            total = last.received.exchange.head.get((source.total_pages or "").lower())
            return json.loads(b"".join(last.received.exchange.decoded())), total
        except (ValueError, RecursionError):
            raise _UnreadError("its answer is not JSON") from None
        finally:
            for hop in chain:
                hop.close()

    async def _observe_within(self, url: str) -> Observation:
        if self._harvest.scope.is_ours(url):
            return await self._robots.observe(url, conditional=False)
        refused = Observation(url, self._harvest.run.clock.now(), None)
        refused.refuse("it leads to another site", How.EXCLUDED)
        return refused

    async def _read_feed(self, url: str) -> None:
        """What is no feed, or cannot be had, is left to be an alternate like any other."""
        harvest, name = self._harvest, f"feed {target_of(url)}"
        known, budget = harvest.ledger.get(url), harvest.settings.budget
        if (known and known.settled) or (budget and harvest.progress.requests >= budget // 2):
            return
        if known and not known.live and (known.notes.dead_since or known.notes.refused):
            return
        observation = await self._robots.observe(url, conditional=False)  # Its validators follow its newest item.
        limit = harvest.settings.limits.sitemap_size
        reading = read_all(body_of(harvest, observation), url, limit) if has_body(observation) else None
        if reading is None or reading.error:
            observation.close()
            if known and known.notes.role == Role.PLUMBING:
                harvest.ledger.note(known, role=Role.PAGE, category=Category.ALTERNATE, due=True)
            self._now[name] = {"complete": False, "problem": "it cannot be read"}
            return
        links = ((normalise(entry.url), str(entry.lastmod)) for entry in reading.entries)
        self.hints.take(name, (Item(link, None, digest(date)) for link, date in links if link))
        self._now[name] = {"complete": False, "problem": None}
        self._mark_if_equivalent(observation)
        await self._recorder.record_plumbing(observation)

    def _mark_if_equivalent(self, observation: Observation) -> None:
        harvest = self._harvest
        stored = harvest.ledger.stored(harvest.ledger[observation.url]) if may_be_noise(harvest, observation) else None
        if stored and (old := harvest.version(stored)) and (new := version_of(harvest, observation)):
            observation.equivalent = extent(old, new) == NOISE
