"""Renders the pages that are due: those that are new, or have changed in themselves or in anything that they loaded."""

import asyncio
import hashlib
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from functools import partial

from playwright.async_api import Error

from harvester.archive.bodies import Stored
from harvester.archive.records import Derived, Notes, Rendering, Role
from harvester.archive.renderings import derived, renderings_of
from harvester.content.text import HTML
from harvester.errors import DamageError, Remark
from harvester.harvest.context import Harvest, StoppedError
from harvester.harvest.ledger import Known
from harvester.harvest.observation import Problem
from harvester.http.head import MessageError
from harvester.times import EPOCH, stamp, to_micros
from harvester.urls import Patterns
from spiders.client import Sending
from spiders.discovery import Discovery
from spiders.planner import Planner
from spiders.rendering.browser import Browsers
from spiders.rendering.resources import NO_ANSWER, Reply, Resources
from spiders.rendering.tab import Outcome, RenderError, Tab
from spiders.robots import Robots
from spiders.visitor import Visitor

_TABS = 3
_MOST_IN_A_RUN = 2


class Renderer:
    def __init__(
        self, harvest: Harvest, planner: Planner, discovery: Discovery, visitor: Visitor, robots: Robots
    ) -> None:
        self._harvest, self._discovery, self._robots, settings = harvest, discovery, robots, harvest.settings
        self.resources = Resources(harvest, planner, discovery, visitor)
        self._browsers = Browsers(settings)
        self._chosen, self._allowed = Patterns(settings.render_urls), Patterns(settings.render_allow)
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
        self._harvest.progress.phase = "rendering"
        self._harvest.progress.planned += len(queue)
        await asyncio.gather(*(self._work(queue) for _ in range(_TABS)))
        return True

    def _note_rules(self) -> datetime:
        """When the settings that decide what a page may load last changed."""
        harvest, settings = self._harvest, self._harvest.settings
        limits = [settings.limits.render_time, settings.limits.render_requests]
        rules = [harvest.scope.signature(), list(settings.render_allow), *limits]
        noted = harvest.ledger.site("rendering")
        if not noted or noted["rules"] != rules:
            noted = {"rules": rules, "since": stamp(harvest.run.clock.now() if noted else EPOCH)}
            harvest.ledger.note_site("rendering", noted)
        return datetime.fromisoformat(noted["since"])

    def _due(self) -> Iterator[Known]:
        for known in self._harvest.ledger:
            if (
                known.live
                and self._tries[known.url] < _MOST_IN_A_RUN
                and self._is_chosen(known)
                and self._is_stale(known)
            ):
                stored = self._harvest.ledger.stored(known)
                if stored and stored.entry.mime in HTML and not stored.entry.location:
                    yield known

    def _is_chosen(self, known: Known) -> bool:
        url = known.url
        is_allowed = (
            known.notes.role != Role.PLUMBING and self._harvest.scope.contains(url) and not self._robots.is_erased(url)
        )
        return is_allowed and (not self._chosen or self._chosen.match(url))

    def _is_stale(self, page: Known) -> bool:
        if page.url not in self._latest:
            self._latest[page.url] = next(reversed(renderings_of(self._harvest.index, page.url)), None)
        if (last := self._latest[page.url]) is None or last.time < (self._rules_changed or EPOCH):
            return True
        if not self._tries[page.url] and (
            last.unchecked or (self._harvest.settings.screenshots and not last.screenshot)
        ):
            return True
        sources = filter(None, map(self._harvest.ledger.get, (page.url, *last.loaded)))
        return any(each.standing and each.standing.captured > to_micros(last.time) for each in sources)

    async def _work(self, queue: deque[Known]) -> None:
        try:
            while queue and not self._harvest.stop:
                await self._render(queue.popleft())
                self._harvest.progress.done += 1
        except StoppedError:
            pass
        except Exception as error:
            self._harvest.stop.abort(error)

    async def _render(self, page: Known) -> None:
        harvest = self._harvest
        self._tries[page.url] += 1
        tab = Tab(harvest, page.url, partial(self.resources.reply, page), self._send)
        try:
            async with self._browsers.context() as context:
                outcome = await tab.render(context)
            if outage := min((each for each in outcome.shortfalls if each.is_outage), default=None):
                raise RenderError(f"it needs {outage.url}: {outage.reason}")
        except (RenderError, Error) as error:
            harvest.stop.check()
            self._tries[page.url] = _MOST_IN_A_RUN
            harvest.progress.counts["failed"] += 1
            harvest.progress.fail(page.url, reason := f"it could not be rendered: {str(error).splitlines()[0]}")
            harvest.run.log_unrendered(page.url, reason)
            return
        # Links go into the journal first, so that no kill leaves a rendering whose links are unknown.
        self._discovery.take_links(page, outcome.links, outcome.dom)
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
        harvest, last = self._harvest, self._latest[page.url]
        stored, time = harvest.ledger.stored(page), harvest.run.clock.now()
        assert stored
        async with harvest.writing:
            harvest.stop.check()
            dom = self._part(stored, outcome.dom, "text/html", last.dom if last else None)
            picture = outcome.screenshot
            screenshot = (
                self._part(stored, picture, "image/png", last.screenshot if last else None) if picture else None
            )
            loaded = tuple(sorted(outcome.loaded - {page.url}))
            rendering = Rendering(page.url, time, dom, screenshot, loaded, outcome.cut, outcome.unchecked)
            harvest.run.log_rendering(rendering)
            harvest.run.checkpoint()
        self._latest[page.url] = rendering
        harvest.evidence["rendered"] += 1

    def _part(self, page: Stored, body: bytes, mime: str, last: Derived | None) -> Derived:
        """What comes out as it did before is not stored again."""
        harvest, sha256 = self._harvest, hashlib.sha256(body).hexdigest()
        if last and last.sha256 == sha256:
            try:
                harvest.bodies.read(derived(harvest.index, page, last, mime))
            except DamageError:
                pass
            else:
                return last
        written = harvest.run.warcs.append_derived(page.entry, harvest.run.clock.now(), mime, body)
        harvest.run.log_derived(written)
        return Derived(written.record, sha256, len(body))

    async def _send(self, url: str, sending: Sending) -> Reply:
        """Its answer goes to the page, and is not stored: it is no version of any URL."""
        harvest = self._harvest
        if not self._allowed.match(url) or not harvest.scope.tracks(url, Notes(Role.EMBED)):
            return Reply.refusal(url, f"a script's {sending.method} is not sent; see --render-allow")
        if refusal := (await self._robots.rules(url)).refusal(url):
            return Reply(NO_ANSWER, url=url, problem=refusal)
        exchange = await self._robots.send(url, sending)
        if exchange is None:
            return Reply(NO_ANSWER, url=url, problem=Problem(f"a {sending.method} got no answer"))
        with closing(exchange):
            body = b""
            try:
                for chunk in exchange.decoded():
                    if len(body := body + chunk) > harvest.settings.limits.page_size:
                        return Reply.refusal(url, "it is too large (limits.page_size)")
            except MessageError as error:
                return Reply(NO_ANSWER, url=url, problem=Problem(str(error)))
            if exchange.head.location:
                return Reply.refusal(url, f"the redirect of a {sending.method} is not followed")
            reply = Reply.of(url, exchange.head, body)
            if reply.status >= 400:
                reply.problem = Problem(f"HTTP {reply.status}", status=reply.status)
            return reply

    def _tell(self, kind: str, message: str) -> None:
        if kind not in self._told:
            self._told.add(kind)
            self._harvest.warn(Remark(message))
