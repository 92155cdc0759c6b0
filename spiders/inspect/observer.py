"""Turns a task into an observation: through a cookie round trip, and by asking again where the answer is doubtful."""

from collections import Counter
from dataclasses import dataclass, replace

from harvester.archive.records import How, Role
from harvester.changes.compare import conditions
from harvester.changes.impostors import ADVICE
from harvester.config.settings import Settings
from harvester.content.text import HTML
from harvester.harvest.held import HeldHashes
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.observation import Observation, Problem
from harvester.harvest.scope import Scope
from harvester.harvest.stop import Stop
from harvester.times import Clock
from harvester.urls import normalise, site_of, target_of
from spiders.fetch.errand import AFRESH, Errand
from spiders.fetch.fetcher import Fetcher
from spiders.fetch.firewalls import Firewalls
from spiders.fetch.headers import BrowserHeaders, own_referer, type_by_name
from spiders.fetch.round_trips import RoundTrips
from spiders.fetch.task import Task
from spiders.inspect.doubts import Doubts, is_certain
from spiders.inspect.false_304s import False304s
from spiders.inspect.formats import kind_of
from spiders.inspect.signs import Sign

PAUSE_SECONDS = 1.0
# A site that is in trouble throughout is not asked for everything twice.
_MOST_IN_VAIN = 20


@dataclass(eq=False)
class Observer:
    settings: Settings
    clock: Clock
    stop: Stop
    ledger: Ledger
    hashes: HeldHashes
    scope: Scope
    fetcher: Fetcher
    headers: BrowserHeaders
    trips: RoundTrips
    doubts: Doubts
    firewalls: Firewalls
    false_304s: False304s

    def __post_init__(self) -> None:
        self._in_vain: Counter[tuple[str, Sign]] = Counter()

    async def observe(self, task: Task) -> Observation:
        """Raises StoppedError if the run ends first."""
        url, known, held = task.url, self.ledger.get(task.url), await self.hashes.get(task.url)
        headers = self.headers.of(task.like or url, await self.hashes.get(task.like) if task.like else held)
        is_trusting = task.conditional and not self.settings.full and url not in self.false_304s
        asked = conditions(held) if held and is_trusting else {}
        is_harvested = bool(known) or url in self.scope.entrances or _is_robots(url)
        insists = is_harvested and not (known and known.notes.doubted)
        errand = Errand(self.fetcher, self.scope, self.clock, task, held, headers, asked, is_harvested, insists)
        observation = await self.trips.answer(errand)
        if self._minds_the_referer(observation) and "Referer" in headers:
            del errand.headers["Referer"]
            observation = await self.trips.answer(errand)
        elif known and "Referer" not in headers and self._may_need_a_referer(observation, errand, known):
            observation = await self._with_a_referer(observation, errand, known)
        if self.settings.detect_impostors and is_harvested:
            observation = await self._confirmed(observation, errand)
        if observation.problem:
            self.firewalls.saw(observation, is_challenge=errand.is_blocked)
            if errand.is_blocked and known:
                self.ledger.note(known, doubted=1)
        return observation

    def refusal(self, url: str, reason: str, how: How = How.FAILED) -> Observation:
        """For a URL that is not asked for."""
        return Observation(url, self.clock.now(), problem=Problem(reason, how))

    def _minds_the_referer(self, observation: Observation) -> bool:
        """Another host that gave us an asset before may serve only those who name no foreign page."""
        is_forbidden = observation.problem is not None and observation.problem.status == 403
        return is_forbidden and observation.held is not None and not self.scope.is_ours(observation.url)

    def _may_need_a_referer(self, observation: Observation, errand: Errand, known: Known) -> bool:
        """A download whose address does not show it to be one. The same answer is put to the test only once."""
        held, notes, refusal = errand.held, known.notes, _as_to_a_hotlink(observation)
        if not refusal or errand.is_blocked or notes.role != Role.PAGE or known.url in self.scope.entrances:
            return False
        if observation.problem:
            is_a_page = held is not None and held.mime in HTML and not held.location
            return not is_a_page and (notes.referer is None or not notes.refused)
        return notes.referer is None or refusal != _image_at(held.location if held else None)

    async def _with_a_referer(self, first: Observation, errand: Errand, known: Known) -> Observation:
        first.close()
        errand.headers |= own_referer(known.url)
        second = await self.trips.answer(errand)
        if (is_alike := _as_to_a_hotlink(second) == _as_to_a_hotlink(first)) or second.received:
            self.ledger.note(known, referer=not is_alike)
        return second

    async def _confirmed(self, observation: Observation, errand: Errand) -> Observation:
        url, held = observation.url, errand.held
        if (sign := await self._sign(observation, errand)) is None:
            return observation
        is_news = errand.insists or not is_certain(sign, held, observation.mime)
        if is_news and self._in_vain[site_of(url), sign] < _MOST_IN_VAIN:
            observation.close()
            await self.stop.sleep(PAUSE_SECONDS)
            errand.conditions, errand.offers = AFRESH, []
            observation = await self.trips.answer(errand)
            if (sign := await self._sign(observation, errand)) is None:
                return observation
            self._in_vain[site_of(url), sign] += 1
        if sign is Sign.SUDDEN:
            return observation
        known = self.ledger.get(url)
        reason = f"{sign.value}, {observation.location.partition('?')[0]}" if observation.location else sign.value
        # A seed's redirect is followed at once, and would make the error page an entrance.
        if is_certain(sign, held, observation.mime) or (sign is Sign.ERROR_REDIRECT and url in self.scope.entrances):
            errand.is_blocked = sign is Sign.CHALLENGE
            if known:
                self.ledger.note(known, doubted=1)
            return observation.refused(f"{reason}; {ADVICE}", status=observation.status)
        if not (held and known) or (sign is Sign.EMPTY and _is_robots(url)):  # That is how rules are lifted.
            return observation
        observation = replace(observation, doubt=reason)
        # Plumbing is read at once, and not judged with the pages.
        return self.doubts.held_back(observation) if known.notes.role == Role.PLUMBING else observation

    async def _sign(self, observation: Observation, errand: Errand) -> Sign | None:
        try:
            return await self.doubts.sign(observation, errand)
        except BaseException:
            observation.close()
            raise


def _as_to_a_hotlink(observation: Observation) -> str | None:
    """The answer, if it is one that hotlink rules give: a 403, or a redirect to an image."""
    if observation.problem:
        return "403" if observation.problem.status == 403 else None
    return _image_at(observation.location)


def _image_at(location: str | None) -> str | None:
    url = normalise(location) if location else None
    return url.partition("?")[0] if url and kind_of(type_by_name(url)) == "image" else None


def _is_robots(url: str) -> bool:
    return target_of(url) == "/robots.txt"
