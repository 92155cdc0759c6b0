"""Which answers are asked for again, and how long a capture is kept against one that stays the same."""

import re
from dataclasses import dataclass, replace

from harvester.archive.categories import Category
from harvester.archive.records import Role
from harvester.changes.compare import TEMPORARY, Held
from harvester.changes.impostors import NOTICE_WORDS, has_lost_its_text, signature_of
from harvester.config.settings import Settings
from harvester.content.text import HTML
from harvester.errors import Remark
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.observation import Observation, Received
from harvester.harvest.progress import Warn
from spiders.fetch.errand import Errand
from spiders.fetch.headers import is_a_file, type_by_name
from spiders.fetch.round_trips import MOST_HOPS, leads_to
from spiders.inspect.formats import kind_of
from spiders.inspect.losses import is_a_notice, loss_in, may_have_lost
from spiders.inspect.signatures import received_signature
from spiders.inspect.signs import (
    START,
    Sign,
    carries_the_way_back,
    hints_at_trouble,
    is_a_file_type,
    is_an_asset_type,
    is_an_error_address,
    sign_in,
)

RUNS_TO_BELIEVE = 3
LARGEST_IMPOSTOR = 500_000
_NOISE_BYTES = 64
_MARKUP = re.compile(rb"<(script|style)\b(?:[^<]++|<(?!/\1))*+|<[^<>]*+>", re.IGNORECASE)


def is_certain(sign: Sign, held: Held | None, mime: str | None) -> bool:
    """Whether it can never be the resource. A log may well hold a crash, and an API may report on maintenance."""
    before = held.mime if held else None
    if sign is Sign.CRASH:
        return is_an_asset_type(before or mime) or before in HTML
    return sign is Sign.CHALLENGE or (sign is Sign.OUTAGE and not _is_json(before))


def _is_json(mime: str | None) -> bool:
    return (mime or "").endswith("json")


def _start(received: Received, size: int) -> bytes:
    body, chunks = b"", received.exchange.decoded()
    while len(body) < size and (chunk := next(chunks, None)) is not None:
        body += chunk
    return body[:size]


@dataclass(eq=False)
class Doubts:
    settings: Settings
    ledger: Ledger
    captures: Captures
    warn: Warn

    def __post_init__(self) -> None:
        self._landings: dict[str, bool] = {}

    def held_back(self, observation: Observation) -> Observation:
        """Makes a doubtful answer a failure, unless enough runs in a row have met it."""
        if not (observation.doubt and observation.received) or observation.is_gone:
            return observation
        known, doubt = self.ledger[observation.url], observation.doubt
        if is_believed(known):
            self.warn(Remark(f"{known.url}: {doubt}; after {RUNS_TO_BELIEVE} runs in a row, that is stored"))
            return replace(observation, doubt=None)
        self.ledger.note(known, doubted=known.notes.doubted + 1)
        return observation.refused(f"{doubt}; it is stored if {RUNS_TO_BELIEVE} runs in a row find that")

    async def sign(self, observation: Observation, errand: Errand) -> Sign | None:
        """Only an answer that would be stored is looked at."""
        held, received = observation.held, observation.received
        if received is None or not observation.differs:
            return None
        if held is None:
            return None if received.location else self._on_first_sight(observation, received)
        target, is_passing = leads_to(received), received.status in TEMPORARY and not held.location
        if target and is_passing and carries_the_way_back(observation.url, target) and not is_an_error_address(target):
            return Sign.DETOUR
        if target and await self._leads_to_an_error(observation, target, errand):
            return Sign.ERROR_REDIRECT
        sign = (
            None if received.location else self._against(held, observation, received) or self._loss(held, observation)
        )
        is_sudden = not self.settings.budget and (is_passing or self._has_shrunk(observation, received))
        return sign or (Sign.SUDDEN if is_sudden else None)

    def _has_shrunk(self, observation: Observation, received: Received) -> bool:
        if received.location or received.digests.size > START:
            return False
        stored = self.captures.stored(observation.url)
        return stored is not None and received.digests.size * 4 < stored.entry.size

    def _on_first_sight(self, observation: Observation, received: Received) -> Sign | None:
        """With no capture at stake, only what is plain counts."""
        mime, known = observation.mime, self.ledger.get(observation.url)
        sign = sign_in(mime, _start(received, START), is_whole=received.digests.size <= START)
        if sign is Sign.OUTAGE:
            is_data = known and (known.notes.role == Role.EMBED or known.notes.category == Category.ALTERNATE)
            return None if is_data or observation.url.endswith(".json") else sign
        wanted = (Sign.CHALLENGE, Sign.EMPTY) if mime in HTML else (Sign.CRASH,) if is_an_asset_type(mime) else ()
        return sign if sign in wanted else None

    def _against(self, held: Held, observation: Observation, received: Received) -> Sign | None:
        mime, is_whole = observation.mime, received.digests.size <= LARGEST_IMPOSTOR
        sign = sign_in(mime, _start(received, LARGEST_IMPOSTOR if is_whole else START), is_whole=is_whole)
        if sign is Sign.CHALLENGE:
            return sign
        if sign is Sign.JSON and (_is_json(held.mime) or held.location):
            return None
        if sign in (None, Sign.PAGE):
            is_a_page = sign or mime in HTML
            is_named_so = kind_of(held.mime) in ("json", "xml") and kind_of(type_by_name(observation.url)) in (
                "json",
                "xml",
            )
            was_a_file = is_a_file_type(held.mime) or is_named_so
            sign = Sign.PAGE if is_a_page and was_a_file and not held.location else None
        if sign is None or held.xxh3 == received.digests.xxh3:
            return sign if held.location else None
        return sign if held.location or self._is_new(sign, observation) else None

    def _loss(self, held: Held, observation: Observation) -> Sign | None:
        """What needs no wording, or only a hint of one."""
        assert observation.received
        digests = observation.received.digests
        if held.location or digests.size > LARGEST_IMPOSTOR or digests.xxh3 == held.xxh3:
            return None
        stored, new = self.captures.stored(observation.url), self.captures.received(observation)
        if not (stored and new):
            return None
        # Some sites change a token in every page each night, and those are not all parsed for it.
        is_as_long = (
            held.mime == observation.mime == "text/html" and abs(digests.size - stored.entry.size) < _NOISE_BYTES
        )
        if is_as_long and len(_MARKUP.sub(b" ", new.body).split()) > 2 * NOTICE_WORDS:
            return None
        old = self.captures.version(stored) if may_have_lost(new) else None
        return loss_in(old, new) if old else None

    def _is_new(self, sign: Sign, observation: Observation) -> bool:
        """What the held capture shows too is the nature of this resource."""
        if (old := self.captures.version(self.captures.stored(observation.url))) is None:
            return True
        if sign is Sign.ERROR_PAGE:
            new = received_signature(self.captures, observation)
            if not (new and has_lost_its_text(signature_of(old), new)):
                return False
        before = sign_in(old.head.mime, old.body)
        return before is not sign and not (sign is Sign.JSON and before in (Sign.JSON_ERROR, Sign.OUTAGE))

    async def _leads_to_an_error(self, observation: Observation, target: str, errand: Errand) -> bool:
        """A redirect for good needs both the address and the words, since a manual may move to /errors/."""
        assert observation.held
        url, before = observation.url, observation.held.location
        if is_an_error_address(url) or (before and is_an_error_address(before)):
            return False
        is_passing = observation.status in TEMPORARY
        if not is_an_error_address(target):
            return is_passing and not before and await self._lands_on_an_error(target, errand)
        return is_passing or "aspxerrorpath=" in target or await self._lands_on_an_error(target, errand)

    async def _lands_on_an_error(self, target: str, errand: Errand) -> bool:
        if target not in self._landings:
            self._landings[target] = await self._follow(target, errand)
        return self._landings[target]

    async def _follow(self, target: str, errand: Errand) -> bool:
        for _ in range(MOST_HOPS):
            if is_a_file(target) or (hop := await errand.look_at(target)) is None:
                break
            try:
                if further := leads_to(hop.received):
                    target = further
                elif hop.problem or not hop.has_body:
                    return hop.problem is not None
                else:
                    return self._is_an_error_page(hop)
            finally:
                hop.close()
        return is_an_error_address(target)

    def _is_an_error_page(self, hop: Observation) -> bool:
        assert hop.received
        if hop.received.digests.size > LARGEST_IMPOSTOR:
            return False
        if sign_in(hop.mime, _start(hop.received, LARGEST_IMPOSTOR)) in (Sign.ERROR_PAGE, Sign.CRASH, Sign.OUTAGE):
            return True
        if (version := self.captures.received(hop)) is None:
            return False
        if version.page is None:
            return len(version.body) <= START and hints_at_trouble(version.body.decode("utf-8", "replace"))
        return is_a_notice(version.page) or signature_of(version).certain_kind in (
            "a maintenance page",
            "a bot challenge",
        )


def is_believed(known: Known) -> bool:
    return known.notes.doubted + 1 >= RUNS_TO_BELIEVE
