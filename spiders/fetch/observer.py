"""Asks for one URL until its answer can be judged: through a cookie round trip, and again where it is doubtful."""

import re
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from urllib.parse import unquote

from harvester.archive.records import Role
from harvester.changes.compare import GONE, REFUSED, Held, conditions, contradicts
from harvester.changes.impostors import ADVICE
from harvester.content.references import changes_the_site
from harvester.harvest.context import Harvest
from harvester.harvest.observation import Observation, Problem
from harvester.urls import host_of, origin_of, site_of, target_of
from spiders.failure import FetchError
from spiders.fetch.cookies import Offer
from spiders.fetch.headers import BrowserHeaders
from spiders.fetch.round_trips import RoundTrips
from spiders.fetcher import Fetcher
from spiders.inspect.blocks import BlockedError, Blocks
from spiders.inspect.doubts import Doubts, hold_back, is_certain
from spiders.inspect.signs import Sign

PAUSE_SECONDS = 1.0
# A site that is in trouble throughout is not asked for everything twice.
_MOST_IN_VAIN = 20
_AFRESH = {"Cache-Control": "no-cache"}
_LOGOUT = re.compile(r"\b(?:log|sign)[_-]?(?:out|off)\b", re.IGNORECASE)

Allows = Callable[[str], Awaitable[bool]]


@dataclass
class _Errand:
    harvest: Harvest
    fetcher: Fetcher
    url: str
    held: Held | None
    headers: dict[str, str]
    conditions: dict[str, str]
    allows: Allows | None
    withdrawn: bool
    insists: bool
    offers: list[Offer] = field(default_factory=list)
    is_blocked: bool = False

    async def ask(self) -> Observation:
        url, held = self.url, self.held
        try:
            received = await self.fetcher.fetch(
                url, self.headers | self.conditions, self.offers, withdrawn=self.withdrawn, insists=self.insists
            )
            if held and (
                received.status in GONE or (received.status == 304 and contradicts(held, received.exchange.head))
            ):
                received.exchange.close()
                received = await self.fetcher.fetch(url, self.headers | _AFRESH, self.offers)
        except FetchError as error:
            self.is_blocked = isinstance(error, BlockedError)
            return Observation(url, self.harvest.run.clock.now(), held, problem=error.problem)
        return Observation(url, received.exchange.time, held, received, soft_gone=received.status in REFUSED)

    async def look_at(self, url: str) -> Observation | None:
        if not self._may_follow(url) or (self.allows and not await self.allows(url)):
            return None
        headers = {name: value for name, value in self.headers.items() if name == "Accept"}
        try:
            received = await self.fetcher.once(url, headers, self.offers)
        except FetchError as error:
            return Observation(url, self.harvest.run.clock.now(), None, problem=error.problem)
        return Observation(url, received.exchange.time, None, received)

    def _may_follow(self, url: str) -> bool:
        """Outside the scope, only a hop that knows the way back."""
        scope, query = self.harvest.scope, unquote(url.partition("?")[2])
        if scope.excludes(url) or changes_the_site(url) or _LOGOUT.search(target_of(url)):
            return False
        if site_of(url) == site_of(self.url) or scope.is_ours(url):
            return bool(scope.contains(url) or query or self.offers or self.held or self.url in scope.entrances)
        return self.harvest.settings.external and host_of(self.url) in query


class Observer:
    def __init__(self, harvest: Harvest, fetcher: Fetcher) -> None:
        self._harvest, self._fetcher = harvest, fetcher
        self._headers, self._doubts = BrowserHeaders(harvest), Doubts(harvest)
        self._trips = RoundTrips(harvest, fetcher.door, self._is_harvested)
        self._blocks = Blocks(harvest, fetcher.agent)
        self._in_vain: Counter[tuple[str, Sign]] = Counter()

    async def observe(
        self,
        url: str,
        *,
        conditional: bool = True,
        withdrawn: bool = False,
        like: str | None = None,
        allows: Allows | None = None,
    ) -> Observation:
        """Raises StoppedError if the run ends first. Of what is `withdrawn`, a refusal too means that it is gone.

        `like` is a known URL whose headers are sent in place of this one's. `allows` is asked about any other URL.
        """
        harvest = self._harvest
        held, known = await harvest.ledger.held(url), harvest.ledger.get(url)
        trusting = conditional and not harvest.settings.full and origin_of(url) not in harvest.distrusted
        headers = self._headers.of(like or url, await harvest.ledger.held(like) if like else held)
        insists = self._is_harvested(url) and not (known and known.notes.doubted)
        asked = conditions(held) if held and trusting else {}
        errand = _Errand(harvest, self._fetcher, url, held, headers, asked, allows, withdrawn, insists)
        observation = await self._trips.answer(errand)
        if self._minds_the_referer(observation) and "Referer" in headers:
            del errand.headers["Referer"]
            observation = await self._trips.answer(errand)
        if harvest.settings.detect_impostors and self._is_harvested(url):
            observation = await self._confirmed(observation, errand)
        if observation.problem:
            self._blocks.saw(observation, is_challenge=errand.is_blocked)
            if errand.is_blocked and known:
                harvest.ledger.note(known, doubted=1)
        return observation

    def _is_harvested(self, url: str) -> bool:
        """Unlike a probe, or a guess at a sitemap."""
        return bool(self._harvest.ledger.get(url)) or url in self._harvest.scope.entrances or _is_robots(url)

    def _minds_the_referer(self, observation: Observation) -> bool:
        """Another host that gave us an asset before may serve only those who name no foreign page."""
        is_forbidden = observation.problem is not None and observation.problem.status == 403
        return is_forbidden and observation.held is not None and not self._harvest.scope.is_ours(observation.url)

    async def _confirmed(self, observation: Observation, errand: _Errand) -> Observation:
        harvest, url, held = self._harvest, errand.url, errand.held
        if (sign := await self._sign(observation, errand)) is None:
            return observation
        is_news = errand.insists or not is_certain(sign, held, observation.mime)
        if is_news and self._in_vain[site_of(url), sign] < _MOST_IN_VAIN:
            observation.close()
            await harvest.stop.sleep(PAUSE_SECONDS)
            errand.conditions, errand.offers = _AFRESH, []
            observation = await self._trips.answer(errand)
            if (sign := await self._sign(observation, errand)) is None:
                return observation
            self._in_vain[site_of(url), sign] += 1
        if sign is Sign.SUDDEN:
            return observation
        known = harvest.ledger.get(url)
        reason = f"{sign.value}, {observation.location.partition('?')[0]}" if observation.location else sign.value
        # A seed's redirect is followed at once, and would make the error page an entrance.
        if is_certain(sign, held, observation.mime) or (sign is Sign.ERROR_REDIRECT and url in harvest.scope.entrances):
            errand.is_blocked, status = sign is Sign.CHALLENGE, observation.status
            observation.refuse(reason)
            observation.problem = Problem(f"{reason}; {ADVICE}", status=status)
            if known:
                harvest.ledger.note(known, doubted=1)
        elif held and known and not (sign is Sign.EMPTY and _is_robots(url)):  # That is how rules are lifted.
            observation.doubt = reason
            if known.notes.role == Role.PLUMBING:  # It is read at once, and not judged with the pages.
                hold_back(harvest, observation)
        return observation

    async def _sign(self, observation: Observation, errand: _Errand) -> Sign | None:
        try:
            return await self._doubts.sign(observation, errand)
        except BaseException:
            observation.close()
            raise


def _is_robots(url: str) -> bool:
    return target_of(url) == "/robots.txt"
