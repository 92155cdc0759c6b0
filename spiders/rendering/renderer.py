"""Renders the pages that are due: those that are new, or have changed in themselves or in anything that they loaded."""

import asyncio
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from playwright.async_api import Error

from harvester.archive.records import Rendering, Role
from harvester.archive.renderings import BLANK, renderings_of
from harvester.archive.run import RunWriter
from harvester.blank import is_unfinished
from harvester.browser.launch import Browsers
from harvester.config.settings import Settings
from harvester.content.text import HTML
from harvester.errors import Remark
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.progress import Warn
from harvester.harvest.scope import Scope
from harvester.harvest.stop import Stop
from harvester.harvest.tally import Tally
from harvester.times import EPOCH, stamp, to_micros
from harvester.urls import Patterns
from spiders.errors import ends_the_run
from spiders.fetch.client import request_headers
from spiders.fetch.robots import Robots
from spiders.plan.links.discovery import Discovery
from spiders.rendering.parts import Parts
from spiders.rendering.resources import Resources
from spiders.rendering.tab import Outcome, RenderError, Tab
from spiders.rendering.traffic import Traffic

_TABS = 3
_MOST_IN_A_RUN = 2
_MOST_IN_VAIN, _PAUSE = 3, timedelta(days=7)
_EDITION = 2
"""Raise it when renderings come out better, so that all pages are rendered again."""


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
    only: Callable[[], list[Known]] | None = None
    """The pages to render in place of those that are due, however fresh their last renderings."""

    def __post_init__(self) -> None:
        self._browsers, self._chosen = Browsers(self.settings), Patterns(self.settings.render_urls)
        self._latest: dict[str, list[Rendering]] = {}
        self._flawed: set[str] = set()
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
        limits = [settings.limits.render_time, settings.limits.render_requests, settings.limits.render_presses]
        pressed = [settings.render_reveal, list(settings.render_press)]
        rules = [self.scope.signature(), list(settings.render_allow), *limits, *pressed]
        noted = self.ledger.site("rendering")
        if not noted or noted["rules"] != rules:
            noted = {"rules": rules, "since": stamp(self.run.clock.now() if noted else EPOCH)}
            self.ledger.note_site("rendering", noted)
        return datetime.fromisoformat(noted["since"])

    def _due(self) -> Iterator[Known]:
        for known in self.only() if self.only else self.ledger:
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
            self._latest[page.url] = renderings_of(self.captures.index, page.url)[-_MOST_IN_VAIN:]
        recent = self._latest[page.url]
        if not recent or (last := recent[-1]).edition < _EDITION or last.time < (self._rules_changed or EPOCH):
            return True
        lacks_picture = self.settings.screenshots and not last.screenshot
        if not self._tries[page.url] and (self.only or last.unchecked or lacks_picture or self._may_mend(recent)):
            return True
        sources = filter(None, map(self.ledger.get, (page.url, *last.loaded)))
        return any(each.standing and each.standing.captured > to_micros(last.time) for each in sources)

    def _may_mend(self, recent: list[Rendering]) -> bool:
        """A page that is always poor costs its whole time, and so is tried less often."""
        is_always = sum(each.may_pass for each in recent) >= _MOST_IN_VAIN
        return recent[-1].may_pass and (not is_always or self.run.started - recent[-1].time > _PAUSE)

    async def _work(self, queue: deque[Known]) -> None:
        with ends_the_run(self.stop):
            while queue and not self.stop:
                await self._render(queue.popleft())
                self.tally.progress.done += 1

    async def _render(self, page: Known) -> None:
        self._tries[page.url] += 1
        asking = partial(self.resources.reply, page), self.resources.send
        traffic = Traffic(self.settings.limits, self.stop, self.scope, self.has_login(), page.url, *asking)
        try:
            async with self._browsers.context(request_headers(self.settings.contact)["User-Agent"]) as context:
                outcome = await Tab(self.settings, self.stop, page.url, traffic).render(context)
            if outage := min((each for each in traffic.shortfalls if each.is_outage), default=None):
                raise RenderError(f"it needs {outage.url}: {outage.reason}")
        except (RenderError, Error) as error:
            self.stop.check()
            self._fail(page.url, reason := f"it could not be rendered: {str(error).splitlines()[0]}")
            self.run.log_unrendered(page.url, reason)
            return
        # Links go into the journal first, so that no kill leaves a rendering whose links are unknown.
        self.discovery.take_links(page, outcome.links, outcome.dom)
        if outcome.routes_cut:
            self._tell("routes", f"{page.url} has more #/routes than could be visited within {outcome.routes_cut}")
        await self._store(page, outcome, traffic, *self._flaw(page.url, outcome, traffic))
        await self.resources.release(outcome.links)

    def _flaw(self, url: str, outcome: Outcome, traffic: Traffic) -> tuple[str | None, bool]:
        """Why the rendering is not whole, and whether another try may mend that."""
        may_pass = outcome.cut == "limits.render_time" or any(each.may_pass for each in traffic.shortfalls)
        if outcome.is_blank and not traffic.shortfalls and is_unfinished(outcome.dom):
            self._fail(url, f"its rendering is not whole: {BLANK}")
            return outcome.cut or BLANK, True
        if outcome.cut:
            self._tell(outcome.cut, f"{url} was still loading when it reached {outcome.cut}; it is kept as it was")
            return outcome.cut, may_pass or outcome.is_blank
        if lack := min(traffic.shortfalls, default=None):
            self._tell(lack.reason, f"{url} was rendered without {lack.url}, so text may be missing: {lack.reason}")
            return f"{lack.url.partition('?')[0]}, which it never got: {lack.reason}", may_pass
        if outcome.is_blank:
            self._tell(BLANK, f"a part of {url} was still loading, so text may be missing; a later run tries again")
            return BLANK, True
        return None, False

    async def _store(self, page: Known, outcome: Outcome, traffic: Traffic, cut: str | None, may_pass: bool) -> None:
        recent, stored, time = self._latest[page.url], self.captures.stored(page.url), self.run.clock.now()
        assert stored
        async with self.writing:
            self.stop.check()
            parts = Parts(self.run, self.captures, stored, recent[-1] if recent else None)
            rendering = Rendering(
                page.url,
                time,
                dom := parts.dom(outcome.dom),
                parts.screenshot(outcome.screenshot) if outcome.screenshot else None,
                tuple(sorted(traffic.loaded - {page.url})),
                cut,
                unchecked=bool(traffic.answered),
                answers=tuple(parts.answer(key, *each, dom) for key, each in sorted(traffic.answered.items())),
                may_pass=may_pass,
                edition=_EDITION,
            )
            self.run.log_rendering(rendering)
            self.run.checkpoint()
        self._latest[page.url] = [rendering]
        self.tally.evidence["rendered"] += 1
        self.tally.evidence["answered_otherwise"] += bool(recent and rendering.has_new_answers(recent[-1]))
        (self._flawed.add if cut else self._flawed.discard)(page.url)
        self.tally.evidence["rendered_in_part"] = len(self._flawed)

    def _fail(self, url: str, reason: str) -> None:
        self._tries[url] = _MOST_IN_A_RUN
        self.tally.progress.counts["failed"] += 1
        self.tally.progress.fail(url, reason)

    def _tell(self, kind: str, message: str) -> None:
        if kind not in self._told:
            self._told.add(kind)
            self.warn(Remark(message))
