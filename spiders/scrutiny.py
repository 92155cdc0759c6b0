"""Looks at an answer that differs from what is held: is it noise, a real version, or perhaps an impostor?"""

from contextlib import suppress

from harvester.archive.bodies import Stored
from harvester.changes import impostors
from harvester.changes.compare import TEMPORARY, compare
from harvester.changes.impostors import ADVICE
from harvester.changes.versions import CONTENT, NOISE, Version, extent_by_type
from harvester.errors import DamageError
from harvester.harvest.context import Harvest
from harvester.harvest.observation import Observation, Received
from harvester.urls import folder_of
from spiders.documents import has_body, received_gist, stored_gist, version_of
from spiders.inspect.doubts import LARGEST_IMPOSTOR
from spiders.inspect.signs import START
from spiders.robots import Robots
from spiders.second_look import SecondLook, comparable
from spiders.walls import Suspect, Walls

# Impostors come as pages or plain text.
_FORMS = ("text/html", "text/plain")
_NEW_PAGE_WORDS = 400


def refuse_if_gate(harvest: Harvest, observation: Observation) -> None:
    """A page that was open now sends visitors away, for the time being or in spite of their credentials."""
    held, location = observation.held, observation.location
    passing = observation.status in TEMPORARY or harvest.credentials
    was_open = held and not held.location and harvest.settings.detect_impostors
    if was_open and passing and location and impostors.is_gate(observation.url, location):
        observation.refuse(f"it now redirects to {location.partition('?')[0]}, a login or notice; {ADVICE}")


def _held_redirect(harvest: Harvest, stored: Stored) -> Version | None:
    if stored.entry.size <= harvest.settings.limits.page_size:
        with suppress(DamageError):
            return Version.stored(harvest.bodies, stored, harvest.noise)
    return None


class Scrutiny:
    def __init__(self, harvest: Harvest, robots: Robots) -> None:
        self._harvest = harvest
        self._second_look = SecondLook(harvest, robots)
        self.walls = Walls(harvest, robots)
        self._locked_out = False

    async def examine(self, observation: Observation) -> Suspect | None:
        """Marks the observation for the pipelines, or returns a suspect to be held back and judged with others."""
        harvest, held = self._harvest, observation.held
        ours = harvest.scope.is_ours(observation.url)
        if ours:
            self._check_login(observation)
        received = observation.received
        if received is None or observation.is_gone:
            return None
        if held and held.mime == "text/html":
            self.walls.answered[folder_of(observation.url)] += 1
        if not compare(held, received.answer).is_change:
            return None
        wary = ours and harvest.settings.detect_impostors
        if wary and self._is_plainly_a_wall(observation, received):
            return None
        if observation.doubt:
            return self._examine_doubtful(observation, wary=wary)
        may_lie = wary and (
            bool(received.location) or (observation.mime in _FORMS and received.digests.size < LARGEST_IMPOSTOR)
        )
        if held is None:
            return await self._examine_new(observation) if may_lie else None
        return await self._examine_change(observation, may_lie=may_lie)

    def _check_login(self, observation: Observation) -> None:
        harvest, text = self._harvest, self._harvest.settings.logged_in_text
        is_entrance = observation.url in harvest.scope.entrances
        version = (
            version_of(harvest, observation)
            if text and has_body(observation) and observation.mime == "text/html"
            else None
        )
        if (
            text
            and version
            and version.page
            and text not in version.page.source
            and text not in " ".join(version.page.all_blocks)
        ):
            observation.refuse("the page lacks logged_in_text, so the login seems to have lapsed")
        if is_entrance and observation.held and (harvest.credentials or text):
            self._locked_out |= observation.is_gone or observation.problem is not None
        # Many sites hide private pages behind a 404.
        if self._locked_out and observation.held and observation.is_gone:
            observation.refuse("it is not found while the seed fails too, so the login seems to have lapsed")

    def _is_plainly_a_wall(self, observation: Observation, received: Received) -> bool:
        if received.location:
            refuse_if_gate(self._harvest, observation)
        elif observation.mime == "text/html" and observation.held is None and received.digests.size <= START:
            small = b"".join(received.exchange.decoded())
            gist = received_gist(self._harvest, observation) if impostors.may_be_a_challenge(small) else None
            if gist and gist.certain_kind == "a bot challenge":
                observation.refuse(f"the answer is a bot challenge; {ADVICE}")
        return observation.problem is not None

    async def _examine_new(self, observation: Observation) -> Suspect | None:
        """On a first run there is no wall to compare with, and a site with proper errors needs no page parsed."""
        harvest = self._harvest
        was_deleted = harvest.ledger[observation.url].standing is not None
        if observation.url in harvest.scope.entrances or (observation.location and not was_deleted):
            return None
        probe = await self.walls.probes.beside(observation.url, thorough=was_deleted)
        gist = received_gist(harvest, observation) if probe.gist or harvest.held_before else None
        if gist and (
            probe.matches(gist, was_held=was_deleted) or (harvest.held_before and len(gist.words) < _NEW_PAGE_WORDS)
        ):
            return Suspect(observation, None, gist)
        return None

    def _examine_doubtful(self, observation: Observation, *, wary: bool) -> Suspect | None:
        """It may turn out to be the not-found page, or a wall before the whole site."""
        harvest = self._harvest
        observation.extent = CONTENT if observation.location else extent_by_type(observation.mime)
        stored = harvest.ledger.stored(harvest.ledger[observation.url]) if wary else None
        before, now = stored and stored_gist(harvest, stored), received_gist(harvest, observation)
        return Suspect(observation, before, now) if before and now else None

    async def _examine_change(self, observation: Observation, *, may_lie: bool) -> Suspect | None:
        harvest = self._harvest
        stored = harvest.ledger.stored(harvest.ledger[observation.url])
        new = comparable(harvest, observation)
        old: Version | None = harvest.version(stored) if stored and (new or may_lie) else None
        held = _held_redirect(harvest, stored) if stored and stored.entry.location else old
        if held and new:
            observation.extent = await self._second_look.extent(held, new)
            observation.equivalent = observation.extent == NOISE and not harvest.settings.keep_noise
        else:
            observation.extent = CONTENT if observation.location else extent_by_type(observation.mime)
        if not (may_lie and stored and observation.extent == CONTENT):
            return None
        before = impostors.gist_of(old) if old else stored_gist(harvest, stored)
        now = impostors.gist_of(new) if new and not observation.location else received_gist(harvest, observation)
        return (
            Suspect(observation, before, now) if before and now and impostors.has_lost_its_text(before, now) else None
        )
