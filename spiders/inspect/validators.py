"""Audits a server's 304s. One that stands for a changed body costs the server our trust."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from heapq import nsmallest
from itertools import count
from zlib import crc32

from harvester.archive.categories import Category
from harvester.archive.records import Role
from harvester.changes.compare import validators
from harvester.changes.versions import NOISE, differs_only_in_tokens
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.observation import Observation
from harvester.harvest.stop import StoppedError
from harvester.urls import origin_of
from spiders.fetch.task import Task
from spiders.inspect.observer import Observer
from spiders.inspect.second_look import SecondLook

_SAMPLE = (8, 20)
_LARGEST_SAMPLED = 5_000_000
_MOST_TRIALS = 3


@dataclass(eq=False)
class Validators:
    ledger: Ledger
    captures: Captures
    evidence: Counter[str]
    observer: Observer
    second_look: SecondLook
    is_contradicted: Callable[[Known], bool]
    """Whether a sitemap says that the page has changed."""
    salt: str

    def __post_init__(self) -> None:
        self._sampled: set[str] = set()
        self._denied: set[str] = set()
        """Those whose 304 was followed by a request without conditions."""
        self._believed: dict[str, array[int]] = defaultdict(lambda: array("q"))
        self._trials = 0

    def draw(self, planned: Iterable[Known]) -> None:
        """Picks some of the URLs that will be asked for anyway, to be asked without conditions. No request is added."""
        eligible = (known for known in planned if known.live and (known.notes.etag or known.notes.last_modified))
        ranked = zip(
            ((crc32((self.salt + each.url).encode()[::-1]), each.url) for each in eligible),
            counter := count(),
            strict=False,
        )
        drawn = nsmallest(_SAMPLE[1] - len(self._sampled), ranked)
        for (_, url), _ in drawn[: max(_SAMPLE[0], next(counter) // 25)]:
            stored = self.captures.stored(url)
            if stored and stored.entry.size <= _LARGEST_SAMPLED and self.ledger[url].notes.role != Role.PLUMBING:
                self._sampled.add(url)

    async def observe(self, known: Known) -> Observation:
        # A feed's validators follow its newest item, and do not move when an older one is withdrawn.
        is_outdated = known.notes.due and known.notes.category == Category.ALTERNATE
        observation = await self.observer.observe(Task(known.url, not (is_outdated or known.url in self._sampled)))
        if observation.status == 304 and self.is_contradicted(known):
            observation.close()
            observation = await self.observer.observe(Task(known.url, conditional=False))
            self._denied.add(known.url)
        return observation

    async def weighed(self, observation: Observation) -> Observation:
        """Call once the extent is known, and before the observation is recorded."""
        if observation.status == 304:
            self._believed[origin_of(observation.url)].append(self.ledger[observation.url].id)
        elif await self._shows_a_lie(observation):
            self.evidence["validators_false"] += 1
            self.observer.false_304s.add(observation.url)
        self._denied.discard(observation.url)
        return replace(observation, distrusted=True) if observation.url in self.observer.false_304s else observation

    async def _shows_a_lie(self, observation: Observation) -> bool:
        url, held, received = observation.url, observation.held, observation.received
        if not (held and (held.etag or held.last_modified) and received and received.status == held.status == 200):
            return False
        if url in self._denied or url in self._sampled:
            self.evidence["validators_checked"] += 1
        if received.digests.xxh3 == held.xxh3 or observation.extent in (NOISE, None):
            return False
        etag, last_modified = validators(received.exchange.head)
        unmoved = etag == held.etag if held.etag else last_modified == held.last_modified
        is_denied = url in self._denied or (unmoved and url in self.observer.false_304s)
        if not (is_denied or url in self._sampled):
            return False
        new = self.captures.received(observation)
        old = new and self.captures.version(self.captures.stored(url))
        if (old and new and differs_only_in_tokens(old, new)) or not (is_denied or await self._says_304(url, unmoved)):
            return False
        is_noise = bool(old and new and await self.second_look.differs_on_every_load(old, new))
        self._trials -= is_noise and not is_denied  # Noise must not use up the trials that would catch a lie.
        return not is_noise

    async def _says_304(self, url: str, unmoved: bool) -> bool:
        if url not in self._sampled or self._trials >= (_MOST_TRIALS if unmoved else 1):
            return False
        self._trials += 1
        try:
            again = await self.observer.observe(Task(url))
        except StoppedError:
            return False
        again.close()
        return again.status == 304

    def take_back(self) -> list[int]:
        """The ids of the URLs whose 304 in this run came from a server that has since been caught."""
        return [each for origin in self.observer.false_304s.origins for each in self._believed.pop(origin, ())]
