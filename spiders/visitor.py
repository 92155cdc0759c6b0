"""One URL from task to record: ask, inspect, hand to the pipelines, and tell those who plan what came of it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from harvester.archive.categories import Category
from harvester.archive.records import How, Notes, Role
from harvester.changes.compare import REFUSED
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.observation import Observation
from harvester.harvest.stop import OverdueError
from spiders.fetch.robots import Robots
from spiders.fetch.task import Task
from spiders.inspect.block_pages import Suspect
from spiders.inspect.classify import Classifier
from spiders.inspect.observer import Observer
from spiders.inspect.renewal import Renewal
from spiders.inspect.validators import Validators
from spiders.plan.budget import Budget
from spiders.plan.hints.survey import Survey
from spiders.plan.seeds import UNWANTED
from spiders.recorder import Recorder

_MOST_SUSPECTS = 100


async def _in_step() -> None:
    """Lets other visits reach the same stage. One stage run for several URLs in a row takes less processor time."""
    await asyncio.sleep(0)


@dataclass(eq=False)
class Visitor:
    ledger: Ledger
    captures: Captures
    survey: Survey
    budget: Budget
    robots: Robots
    observer: Observer
    classifier: Classifier
    validators: Validators
    renewal: Renewal
    recorder: Recorder
    wants: Callable[[str], bool]
    recorded: Callable[[Known, Notes, Observation], Awaitable[None]]
    """Is told of each observation, with the URL's notes as they were before it."""

    def __post_init__(self) -> None:
        self.suspects: dict[str, Suspect] = {}
        self._judging = asyncio.Lock()
        self._under_way: dict[str, asyncio.Event] = {}

    async def visit(self, known: Known) -> None:
        """A URL that is already being asked for is waited for."""
        if known.url in self._under_way:
            await self._under_way[known.url].wait()
        elif known.url not in self.suspects:
            self._under_way[known.url] = asyncio.Event()
            try:
                await self._visit(known)
            finally:
                self._under_way.pop(known.url).set()

    async def _visit(self, known: Known) -> None:
        async with self._judging:
            if self._must_judge():
                await self.judge_suspects()
        if not self.wants(known.url):
            await self._record(self.observer.refusal(known.url, UNWANTED, How.EXCLUDED))
            return
        await self.robots.rules(known.url)
        if not known.settled:  # Otherwise it was that very robots.txt.
            with self._telling_if_overdue(known.url):
                observation = await self._observe(known)
            await _in_step()
            await self.settle(observation)

    async def _observe(self, known: Known) -> Observation:
        observation = await self.renewal.observe(known)
        if observation.problem and observation.problem.status in REFUSED and self._is_withdrawn(known):
            return await self.observer.observe(Task(known.url, conditional=False, withdrawn=True))
        return observation

    def _is_withdrawn(self, known: Known) -> bool:
        """Whether it is an alternate whose page is gone."""
        page = self.captures.stored(known.notes.of) if known.notes.category == Category.ALTERNATE else None
        return page is not None and (page.entry.kind == "deleted" or page.entry.location is not None)

    async def await_verdict(self, known: Known) -> None:
        """For an answer that is needed now, and cannot wait to be judged with others."""
        async with self._judging:
            if known.url in self.suspects:
                await self.judge_suspects()

    def _must_judge(self) -> bool:
        """Judging takes requests, so it has to come before a budget runs out."""
        if len(self.suspects) >= _MOST_SUSPECTS or not self.budget.settings.budget:
            return len(self.suspects) >= _MOST_SUSPECTS
        costly = sum(map(self.classifier.block_pages.probes.is_needed, self.suspects))
        return costly > 0 and self.budget.requests_left() <= 2 * costly + 2

    async def settle(self, observation: Observation) -> None:
        """Closes the observation, now or when it has been judged."""
        url, found = observation.url, None
        if self.ledger[url].notes.role == Role.PLUMBING and observation.has_body and observation.mime == "text/html":
            observation = observation.refused("it was a sitemap, and now answers with a page", How.EXCLUDED)
        try:
            with self._telling_if_overdue(url):
                if isinstance(found := await self.classifier.examine(observation), Suspect):
                    self.suspects[url] = found
                else:
                    await self._record(found)
        finally:
            if not isinstance(found, Suspect):
                observation.close()

    @contextmanager
    def _telling_if_overdue(self, url: str) -> Iterator[None]:
        try:
            yield
        except OverdueError:
            self.recorder.warn(f"the run had to stop while it was reading {url}; the next crawl takes it up")
            raise

    async def judge_suspects(self) -> bool:
        """Returns whether there were any."""
        suspects, self.suspects = list(self.suspects.values()), {}
        try:
            for observation in await self.classifier.block_pages.judge(suspects):
                await self._record(observation)
        finally:
            for suspect in suspects:
                suspect.observation.close()
        return bool(suspects)

    async def _record(self, observation: Observation) -> None:
        observation = await self.validators.weighed(self.observer.doubts.held_back(observation))
        observation, known = self.renewal.kept_if_outdated(observation), self.ledger[observation.url]
        if self.survey.is_redated(known) or known.hints != known.notes.hints:
            observation = replace(observation, has_news=True)
        await _in_step()
        before = known.notes
        if logged := await self.recorder.record(known, observation):
            await _in_step()
            await self.recorded(known, before, logged)
