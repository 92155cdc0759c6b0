"""Looks at an answer that differs from what is held: is it noise, a real version, or a page that lies?"""

from collections import defaultdict
from dataclasses import dataclass

from harvester.changes import impostors
from harvester.changes.compare import compare
from harvester.changes.versions import CONTENT, NOISE, extent_by_type
from harvester.content.links import forwards_to
from harvester.content.page import Page
from harvester.harvest.context import Harvest
from harvester.harvest.observation import Observation
from harvester.times import TICK
from harvester.urls import folder_of
from spiders.documents import version_of
from spiders.probes import Probe, Probes
from spiders.robots import Robots
from spiders.second_look import SecondLook

_ADVICE = "if that is the real page, crawl once with --no-detect-impostors"
_SURELY_A_WALL = 10
_FEWEST_WORDS = 3


@dataclass(frozen=True, eq=False)
class Suspect:
    """A short text has replaced an unrelated one. What that means depends on what other pages answer."""

    observation: Observation
    old: Page
    new: Page


def refuse_if_gate(observation: Observation) -> None:
    held, location = observation.held, observation.location
    if (
        held
        and not held.location
        and location
        and impostors.is_gate(observation.status or 0, observation.url, location)
    ):
        observation.refuse(f"it now redirects to {location.partition('?')[0]}, a login or notice; {_ADVICE}")


class Scrutiny:
    def __init__(self, harvest: Harvest, robots: Robots) -> None:
        self._harvest, self._robots = harvest, robots
        self._second_look = SecondLook(harvest, robots)
        self._probes = Probes(harvest, robots)
        self._answered: dict[str, int] = defaultdict(int)
        self._walls: list[Suspect] = []

    async def examine(self, observation: Observation) -> Suspect | None:
        """Marks the observation for the pipelines, or returns a suspect to be held back for `judge`."""
        received, held = observation.received, observation.held
        if received is None or observation.is_gone:
            return None
        if held and held.mime == "text/html":
            self._answered[folder_of(observation.url)] += 1
        if not compare(held, received.answer).is_change:
            return None
        if self._harvest.settings.detect_impostors and self._harvest.scope.is_ours(observation.url):
            await self._unmask(observation)
        if observation.held is None or observation.received is None or observation.is_gone:
            return None
        return await self._compare(observation)

    async def _unmask(self, observation: Observation) -> None:
        """What shows without comparing versions."""
        received, held = observation.received, observation.held
        assert received
        if received.location:
            refuse_if_gate(observation)
        elif observation.mime != "text/html":
            return
        elif impostors.is_known_challenge(received.exchange.head, next(received.exchange.decoded(), b"")[:4096]):
            observation.refuse(f"the answer is a bot challenge; {_ADVICE}")
        elif held is None and not self._is_entrance(observation.url):
            probe = await self._probes.beside(observation.url, thorough=False)
            version = version_of(self._harvest, observation) if probe and probe.page else None
            if probe and version and version.page and self._is_not_found(observation.url, version.page, probe):
                # A site that shows its home page for unknown URLs also has real aliases of it.
                observation.soft_gone = not self._is_home(version.page, observation.url)

    async def _compare(self, observation: Observation) -> Suspect | None:
        harvest = self._harvest
        stored = harvest.ledger.stored(harvest.ledger[observation.url])
        new = version_of(harvest, observation)
        old = harvest.version(stored) if stored and new else None
        if old is None or new is None:
            observation.extent = CONTENT if observation.location else extent_by_type(observation.mime)
            return None
        observation.extent = await self._second_look.extent(old, new)
        observation.equivalent = observation.extent == NOISE and not harvest.settings.keep_noise
        wanted = observation.extent == CONTENT and harvest.settings.detect_impostors and harvest.scope.is_ours(old.url)
        if not (wanted and old.page and new.page and impostors.is_replaced(old.page, new.page)):
            return None
        if kind := impostors.notice_kind(old.page, new.page):
            observation.refuse(f"the answer is {kind}; {_ADVICE}")
            return None
        return None if forwards_to(new.url, new.page.source) else Suspect(observation, old.page, new.page)

    async def judge(self, suspects: list[Suspect]) -> None:
        """Marks each as a failure or a deletion, or leaves it to be a version."""
        groups: dict[tuple[str, ...], list[Suspect]] = defaultdict(list)
        every_url = " ".join(each.observation.url for each in suspects)
        for each in suspects:
            words = impostors.telling_words(each.new, every_url if len(suspects) < 50 else each.observation.url)
            # A few words are too little to go by, unless the whole page is the same.
            groups[tuple(words) if len(words) >= _FEWEST_WORDS else (each.new.source,)].append(each)
        for group in groups.values():
            first = group[0]
            probe = await self._probes.beside(first.observation.url, thorough=True)
            not_found = probe is not None and self._is_not_found(first.observation.url, first.new, probe)
            if self._is_wall(group, probe if not_found else None):
                self._walls.append(first)
                for each in group:
                    each.observation.refuse(f"many pages now give one and the same text, as behind a wall; {_ADVICE}")
            elif not_found and probe:
                self._probes.believe(probe)
                for each in group:
                    await self._confirm_gone(each)

    def _is_wall(self, group: list[Suspect], not_found: Probe | None) -> bool:
        """`not_found` is the probe, if it got the same text."""
        first, urls = group[0], [each.observation.url for each in group]
        if any(impostors.is_same(first.new, urls[0], wall.new, wall.observation.url) for wall in self._walls):
            return True
        # Aliases of one page change together, and an app's shell may take the place of pages for good.
        distinct = len({tuple(impostors.telling_words(each.old, each.observation.url)) for each in group})
        if distinct < (2 if len(first.new.words) >= _FEWEST_WORDS else 5):
            return False
        if impostors.is_shell(first.new) and len(first.new.words) < _FEWEST_WORDS:
            return False
        if any(map(self._is_entrance, urls)):
            return len(group) * 2 > sum(self._answered.values())
        if not_found:
            return not_found.is_new and not impostors.says_not_found(first.new)
        answered = sum(self._answered[folder] for folder in set(map(folder_of, urls)))
        return distinct >= _SURELY_A_WALL or (distinct >= 3 and len(group) * 2 > answered)

    def _is_not_found(self, url: str, page: Page, probe: Probe) -> bool:
        if probe.page is None:
            return False
        # A wiki words "no longer exists" otherwise than "does not exist yet".
        both_say_so = impostors.says_not_found(page) and impostors.says_not_found(probe.page) and len(page.words) < 80
        return impostors.is_same(page, url, probe.page, probe.url) or both_say_so

    async def _confirm_gone(self, suspect: Suspect) -> None:
        observation = suspect.observation
        if self._is_entrance(observation.url) or self._is_home(suspect.old, observation.url, before=True):
            return
        again = await self._robots.observe(observation.url, conditional=False)
        version = version_of(self._harvest, again)
        again.close()
        if again.is_gone or (
            version and version.page and impostors.is_same(version.page, again.url, suspect.new, again.url)
        ):
            observation.soft_gone = True
        else:
            observation.refuse("it answered with the not-found page, but not when asked again")

    def _is_entrance(self, url: str) -> bool:
        return url in self._harvest.scope.entrances

    def _is_home(self, page: Page, url: str, *, before: bool = False) -> bool:
        """Whether the text is that of a seed, now or `before` this run."""
        harvest = self._harvest
        for entrance in harvest.scope.entrances:
            known = harvest.ledger.get(entrance)
            stored = (
                harvest.index.at(entrance, harvest.run.started - TICK)
                if before
                else known and harvest.ledger.stored(known)
            )
            home = harvest.version(stored) if stored else None
            if home and home.page and impostors.is_same(page, url, home.page, entrance):
                return True
        return False
