"""One URL from request to record: ask, scrutinise, hand to the pipelines, follow its links."""

import asyncio
from collections.abc import Callable

from harvester.archive.categories import Category
from harvester.archive.records import How, Notes, Role
from harvester.changes.compare import REFUSED
from harvester.changes.versions import CONTENT
from harvester.harvest.context import Harvest, OverdueError
from harvester.harvest.ledger import Known
from harvester.harvest.observation import Observation
from spiders.documents import has_body
from spiders.inspect.doubts import hold_back
from spiders.recorder import Recorder
from spiders.renewal import Renewal
from spiders.robots import Robots
from spiders.scrutiny import Scrutiny
from spiders.validators import Validators
from spiders.walls import Suspect

_MOST_SUSPECTS = 100

Listener = Callable[[Known, Notes, Observation], None]
"""Is told of each recorded observation, with the URL's notes as they were before it."""


class Visitor:
    def __init__(self, harvest: Harvest, robots: Robots, recorder: Recorder) -> None:
        self._harvest, self._robots, self._recorder = harvest, robots, recorder
        self._scrutiny = Scrutiny(harvest, robots)
        self.validators = Validators(harvest, robots)
        self.renewal = Renewal(harvest, robots, self.validators.observe)
        self.suspects: list[Suspect] = []
        self._judging = asyncio.Lock()
        self.listeners: list[Listener] = []

    async def visit(self, known: Known) -> None:
        async with self._judging:
            if self._must_judge():
                await self.judge_suspects()
        await self._robots.rules(known.url)
        if not known.settled:  # Otherwise it was that very robots.txt.
            await self.settle(known, await self._observe(known))

    async def _observe(self, known: Known) -> Observation:
        observation = await self.renewal.observe(known)
        if observation.problem and observation.problem.status in REFUSED and self._is_withdrawn(known):
            return await self._robots.observe(known.url, conditional=False, withdrawn=True)
        return observation

    def _is_withdrawn(self, known: Known) -> bool:
        """Whether it is an alternate whose page is gone."""
        ledger = self._harvest.ledger
        page = ledger.get(known.notes.of or "") if known.notes.category == Category.ALTERNATE else None
        stored = ledger.stored(page) if page else None
        return stored is not None and (stored.entry.kind == "deleted" or stored.entry.location is not None)

    def is_suspect(self, known: Known) -> bool:
        return any(each.observation.url == known.url for each in self.suspects)

    async def await_verdict(self, known: Known) -> None:
        """For an answer that is needed now, and cannot wait to be judged with others."""
        async with self._judging:
            if self.is_suspect(known):
                await self.judge_suspects()

    def _must_judge(self) -> bool:
        """Judging takes requests, so it has to come before a budget runs out."""
        if len(self.suspects) >= _MOST_SUSPECTS or not self._harvest.settings.budget:
            return len(self.suspects) >= _MOST_SUSPECTS
        costly = sum(self._scrutiny.walls.probes.is_needed(each.new.url) for each in self.suspects)
        return costly > 0 and self._harvest.settings.budget - self._harvest.progress.requests <= 2 * costly + 2

    async def settle(self, known: Known, observation: Observation) -> None:
        """Closes the observation, now or when it has been judged."""
        suspect = None
        try:
            if known.notes.role == Role.PLUMBING and has_body(observation) and observation.mime == "text/html":
                observation.refuse("it was a sitemap, and now answers with a page", How.EXCLUDED)
            if suspect := await self._scrutiny.examine(observation):
                self.suspects.append(suspect)
            else:
                await self._record(known, observation)
        except OverdueError:
            self._harvest.warn(f"the run had to stop while it was reading {known.url}; the next crawl takes it up")
            raise
        finally:
            if suspect is None:
                observation.close()

    async def judge_suspects(self) -> bool:
        """Returns whether there were any."""
        suspects, self.suspects = self.suspects, []
        try:
            await self._scrutiny.walls.judge(suspects)
            for suspect in suspects:
                await self._record(self._harvest.ledger[suspect.observation.url], suspect.observation)
        finally:
            for suspect in suspects:
                suspect.observation.close()
        return bool(suspects)

    async def _record(self, known: Known, observation: Observation) -> None:
        hold_back(self._harvest, observation)
        await self.validators.weigh(observation)
        if observation.equivalent and known.url in self.renewal.outdated:
            observation.equivalent, observation.extent = False, CONTENT
        if not known.settled:
            known.settled, before = True, known.notes
            await self._recorder.record(observation)
            for listener in self.listeners:
                listener(known, before, observation)
