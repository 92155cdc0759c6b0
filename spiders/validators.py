"""Audits a server's 304s. One that stands for a changed body costs the server our trust."""

from collections.abc import Callable
from datetime import datetime
from heapq import nsmallest
from zlib import crc32

from harvester.archive.categories import Category
from harvester.archive.records import Notes, Role
from harvester.changes.compare import validators
from harvester.changes.versions import NOISE, differs_only_in_tokens
from harvester.harvest.context import Harvest, StoppedError
from harvester.harvest.ledger import Known
from harvester.harvest.observation import Observation
from harvester.times import stamp
from harvester.urls import origin_of
from spiders.documents import version_of
from spiders.robots import Robots
from spiders.second_look import differs_on_every_load

_SAMPLE = (8, 20)
_LARGEST_SAMPLED = 5_000_000
_MOST_TRIALS = 3


class Validators:
    def __init__(self, harvest: Harvest, robots: Robots) -> None:
        self._harvest, self._robots = harvest, robots
        self._sampled: set[str] = set()
        self._believed: list[Known] = []
        self._trials = 0
        now, longest = harvest.run.started, harvest.settings.max_age
        lies = harvest.ledger.site("false_304", {})
        harvest.distrusted |= {
            origin for origin, time in lies.items() if (now - datetime.fromisoformat(time)).total_seconds() < longest
        }

    def draw(self, planned: list[Known]) -> None:
        """Picks some of the URLs that will be asked for anyway, to be asked without conditions. No request is added."""
        ledger, salt = self._harvest.ledger, str(self._harvest.run.number)
        eligible = [known for known in planned if known.live and (known.notes.etag or known.notes.last_modified)]
        room = min(max(_SAMPLE[0], len(eligible) // 25), _SAMPLE[1] - len(self._sampled))
        for known in nsmallest(room, eligible, key=lambda known: crc32((salt + known.url).encode()[::-1])):
            stored = ledger.stored(known)
            if stored and stored.entry.size <= _LARGEST_SAMPLED and known.notes.role != Role.PLUMBING:
                self._sampled.add(known.url)

    async def observe(self, known: Known) -> Observation:
        # A feed's validators follow its newest item, and do not move when an older one is withdrawn.
        is_outdated = known.notes.due and known.notes.category == Category.ALTERNATE
        observation = await self._robots.observe(known.url, conditional=not (is_outdated or known.url in self._sampled))
        if observation.status == 304 and self._is_contradicted(known):
            observation.close()
            observation = await self._robots.observe(known.url, conditional=False)
            observation.after_304 = True
        return observation

    def saw(self, known: Known, before: Notes, observation: Observation) -> None:
        if observation.status == 304:
            self._believed.append(known)

    def _is_contradicted(self, known: Known) -> bool:
        """The sitemap says that the page has changed, and the server says that it has not."""
        moved = known.date is not None and known.notes.lastmod not in (None, known.date)
        return moved and not self._harvest.is_stamped and self._harvest.settings.lastmod == "audit"

    async def weigh(self, observation: Observation) -> None:
        """Call once the extent is known, and before the observation is recorded."""
        harvest, held, received = self._harvest, observation.held, observation.received
        if not (held and (held.etag or held.last_modified) and received and received.status == held.status == 200):
            return
        if observation.after_304 or observation.url in self._sampled:
            harvest.evidence["validators_checked"] += 1
        if received.digests.xxh3 == held.xxh3 or observation.extent in (NOISE, None):
            return
        etag, last_modified = validators(received.exchange.head)
        unmoved = etag == held.etag if held.etag else last_modified == held.last_modified
        origin = origin_of(observation.url)
        is_denied = observation.after_304 or (unmoved and origin in harvest.distrusted)
        if not (is_denied or observation.url in self._sampled):
            return
        stored, new = harvest.ledger.stored(harvest.ledger[observation.url]), version_of(harvest, observation)
        old = harvest.version(stored) if stored and new else None
        if old and new and differs_only_in_tokens(old, new):
            return
        if is_denied or await self._says_304(observation, unmoved):
            if old and new and await differs_on_every_load(harvest, self._robots, old, new):
                self._trials -= not is_denied  # Noise must not use up the trials that would catch a lie.
                return
            observation.after_304 = True
            harvest.evidence["validators_false"] += 1
            harvest.ledger.note_site(
                "false_304", harvest.ledger.site("false_304", {}) | {origin: stamp(harvest.run.started)}
            )
            if origin not in harvest.distrusted:
                harvest.distrusted.add(origin)
                harvest.warn(
                    f"{origin} answers 304 for {observation.url}, which has changed; fetching without conditions"
                )

    async def _says_304(self, observation: Observation, unmoved: bool) -> bool:
        if observation.url not in self._sampled or self._trials >= (_MOST_TRIALS if unmoved else 1):
            return False
        self._trials += 1
        try:
            again = await self._robots.observe(observation.url)
        except StoppedError:
            return False
        again.close()
        return again.status == 304

    def take_back(self, again: Callable[[Known], None]) -> bool:
        """Hands over the URLs whose 304 in this run came from a server that has since been caught. Returns if any."""
        doubted = [known for known in self._believed if origin_of(known.url) in self._harvest.distrusted]
        self._believed = [known for known in self._believed if origin_of(known.url) not in self._harvest.distrusted]
        for known in doubted:
            again(known)
        return bool(doubted)
