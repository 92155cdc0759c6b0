"""Renders the pages that are due: those that are new, or have changed in themselves or in anything that they loaded."""

import asyncio
import hashlib
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from playwright.async_api import Error

from harvester.archive.bodies import Stored
from harvester.archive.records import Derived, Rendering, Role
from harvester.archive.renderings import derived, renderings_of
from harvester.archive.run import RunWriter
from harvester.config.settings import Settings
from harvester.content.text import HTML
from harvester.errors import DamageError, Remark
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.progress import Warn
from harvester.harvest.scope import Scope
from harvester.harvest.stop import Stop
from harvester.harvest.tally import Tally
from harvester.times import EPOCH, stamp, to_micros
from harvester.urls import Patterns
from spiders.errors import ends_the_run
from spiders.fetch.robots import Robots
from spiders.plan.links.discovery import Discovery
from spiders.rendering.browser import Browsers
from spiders.rendering.resources import Resources
from spiders.rendering.tab import Outcome, RenderError, Tab

_TABS = 3
_MOST_IN_A_RUN = 2


@dataclass(eq=False)
class Renderer:
    settings: Settings
    stop: Stop
    ledger: Ledger
    captures: Captures
    scope: Scope
    run: RunWriter
    writing: asyncio.Lock
    tally: Tally
    warn: Warn
    discovery: Discovery
    robots: Robots
    resources: Resources
    has_login: Callable[[], bool]

    def __post_init__(self) -> None:
        self._browsers, self._chosen = Browsers(self.settings), Patterns(self.settings.render_urls)
        self._latest: dict[str, Rendering | None] = {}
        self._tries: Counter[str] = Counter()
        self._told: set[str] = set()
        self._rules_changed: datetime | None = None

    async def close(self) -> None:
        await self._browsers.close()

    async def render_due(self) -> bool:
        """Call when everything known has been checked. Returns whether any was due."""
        self._rules_changed = self._rules_changed or self._note_rules()
        queue = deque(self._due())
        if not queue:
            return False
        self.tally.progress.phase = "rendering"
        self.tally.progress.planned += len(queue)
        await asyncio.gather(*(self._work(queue) for _ in range(_TABS)))
        return True

    def _note_rules(self) -> datetime:
        """When the settings that decide what a page may load last changed."""
        settings = self.settings
        limits = [settings.limits.render_time, settings.limits.render_requests]
        rules = [self.scope.signature(), list(settings.render_allow), *limits]
        noted = self.ledger.site("rendering")
        if not noted or noted["rules"] != rules:
            noted = {"rules": rules, "since": stamp(self.run.clock.now() if noted else EPOCH)}
            self.ledger.note_site("rendering", noted)
        return datetime.fromisoformat(noted["since"])

    def _due(self) -> Iterator[Known]:
        for known in self.ledger:
            if (
                known.live
                and self._tries[known.url] < _MOST_IN_A_RUN
                and self._is_chosen(known)
                and self._is_stale(known)
            ):
                stored = self.captures.stored(known.url)
                if stored and stored.entry.mime in HTML and not stored.entry.location:
                    yield known

    def _is_chosen(self, known: Known) -> bool:
        url = known.url
        is_allowed = known.notes.role != Role.PLUMBING and self.scope.contains(url) and not self.robots.is_erased(url)
        return is_allowed and (not self._chosen or self._chosen.match(url))

    def _is_stale(self, page: Known) -> bool:
        if page.url not in self._latest:
            self._latest[page.url] = next(reversed(renderings_of(self.captures.index, page.url)), None)
        if (last := self._latest[page.url]) is None or last.time < (self._rules_changed or EPOCH):
            return True
        if not self._tries[page.url] and (last.unchecked or (self.settings.screenshots and not last.screenshot)):
            return True
        sources = filter(None, map(self.ledger.get, (page.url, *last.loaded)))
        return any(each.standing and each.standing.captured > to_micros(last.time) for each in sources)

    async def _work(self, queue: deque[Known]) -> None:
        with ends_the_run(self.stop):
            while queue and not self.stop:
                await self._render(queue.popleft())
                self.tally.progress.done += 1

    async def _render(self, page: Known) -> None:
        self._tries[page.url] += 1
        tab = Tab(
            self.settings,
            self.stop,
            self.scope,
            self.has_login(),
            page.url,
            partial(self.resources.reply, page),
            self.resources.send,
        )
        try:
            async with self._browsers.context() as context:
                outcome = await tab.render(context)
            if outage := min((each for each in outcome.shortfalls if each.is_outage), default=None):
                raise RenderError(f"it needs {outage.url}: {outage.reason}")
        except (RenderError, Error) as error:
            self.stop.check()
            self._tries[page.url] = _MOST_IN_A_RUN
            self.tally.progress.counts["failed"] += 1
            self.tally.progress.fail(page.url, reason := f"it could not be rendered: {str(error).splitlines()[0]}")
            self.run.log_unrendered(page.url, reason)
            return
        # Links go into the journal first, so that no kill leaves a rendering whose links are unknown.
        self.discovery.take_links(page, outcome.links, outcome.dom)
        if outcome.cut:
            self._tell(outcome.cut, f"{page.url} was still loading when it reached {outcome.cut}; it is kept as it was")
        elif lack := min(outcome.shortfalls, default=None):
            outcome.cut = f"{lack.url.partition('?')[0]}, which it never got: {lack.reason}"
            self._tell(
                lack.reason, f"{page.url} was rendered without {lack.url}, so text may be missing: {lack.reason}"
            )
        if outcome.routes_cut:
            self._tell("routes", f"{page.url} has more #/routes than could be visited within {outcome.routes_cut}")
        await self._store(page, outcome)

    async def _store(self, page: Known, outcome: Outcome) -> None:
        last = self._latest[page.url]
        stored, time = self.captures.stored(page.url), self.run.clock.now()
        assert stored
        async with self.writing:
            self.stop.check()
            dom = self._part(stored, outcome.dom, "text/html", last.dom if last else None)
            picture = outcome.screenshot
            screenshot = (
                self._part(stored, picture, "image/png", last.screenshot if last else None) if picture else None
            )
            loaded = tuple(sorted(outcome.loaded - {page.url}))
            rendering = Rendering(page.url, time, dom, screenshot, loaded, outcome.cut, outcome.unchecked)
            self.run.log_rendering(rendering)
            self.run.checkpoint()
        self._latest[page.url] = rendering
        self.tally.evidence["rendered"] += 1

    def _part(self, page: Stored, body: bytes, mime: str, last: Derived | None) -> Derived:
        """What comes out as it did before is not stored again."""
        sha256 = hashlib.sha256(body).hexdigest()
        if last and last.sha256 == sha256:
            try:
                self.captures.bodies.read(derived(self.captures.index, page, last, mime))
            except DamageError:
                pass
            else:
                return last
        written = self.run.warcs.append_derived(page.entry, self.run.clock.now(), mime, body)
        self.run.log_derived(written)
        return Derived(written.record, sha256, len(body))

    def _tell(self, kind: str, message: str) -> None:
        if kind not in self._told:
            self._told.add(kind)
            self.warn(Remark(message))
