"""Looks at an answer that differs from what is held: is it noise, a real version, or perhaps an impostor?"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from harvester.changes import impostors
from harvester.changes.compare import TEMPORARY
from harvester.changes.impostors import ADVICE
from harvester.changes.versions import CONTENT, NOISE, extent_by_type
from harvester.config.settings import Settings
from harvester.content.text import HTML
from harvester.harvest.captures import Captures
from harvester.harvest.observation import Observation, Received
from harvester.harvest.scope import Scope
from harvester.urls import folder_of
from spiders.inspect.block_pages import BlockPages, Suspect
from spiders.inspect.doubts import LARGEST_IMPOSTOR
from spiders.inspect.second_look import SecondLook, comparable
from spiders.inspect.signatures import received_signature, stored_signature
from spiders.inspect.signs import START

# Impostors come as pages or plain text, and in place of a page as anything.
_FORMS = (*HTML, "text/plain")
_NEW_PAGE_WORDS = 400


@dataclass(eq=False)
class Classifier:
    settings: Settings
    captures: Captures
    scope: Scope
    second_look: SecondLook
    block_pages: BlockPages
    has_login: Callable[[], bool]

    def __post_init__(self) -> None:
        self._is_locked_out = False
        self._held_anything = any(map(self.scope.is_ours, self.captures.index.live_urls()))

    async def examine(self, observation: Observation) -> Observation | Suspect:
        """A suspect has to be held back, and judged with others."""
        is_ours, held = self.scope.is_ours(observation.url), observation.held
        if is_ours and (lapse := self._lapse_of_login(observation)):
            return observation.refused(f"{lapse}, so the login seems to have lapsed")
        if is_ours and held and observation.is_gone and self.block_pages.is_alone and self._may_lapse():
            return observation.refused("it is not found, and only a harvest can tell whether the login has lapsed")
        if (received := observation.received) is None or observation.is_gone:
            return observation
        if held and held.mime == "text/html":
            self.block_pages.answered[folder_of(observation.url)] += 1
        if not observation.differs:
            return observation
        wary = is_ours and self.settings.detect_impostors
        if wary and (observation := self._refused_if_blocked(observation, received)).problem:
            return observation
        if observation.doubt:
            return self._examine_doubtful(observation, wary=wary)
        has_the_form = observation.mime in _FORMS or (held is not None and held.mime in HTML)
        may_lie = wary and (bool(received.location) or (has_the_form and received.digests.size < LARGEST_IMPOSTOR))
        if held is None:
            return await self._examine_new(observation) if may_lie else observation
        return await self._examine_change(observation, may_lie=may_lie)

    def _may_lapse(self) -> bool:
        return bool(self.has_login() or self.settings.logged_in_text)

    def _lapse_of_login(self, observation: Observation) -> str | None:
        text = self.settings.logged_in_text
        version = self.captures.received(observation) if text and observation.mime == "text/html" else None
        page = version and version.page
        lacks_text = bool(text and page and text not in page.source and text not in " ".join(page.all_blocks))
        if observation.url in self.scope.entrances and observation.held and self._may_lapse():
            self._is_locked_out |= lacks_text or observation.is_gone or observation.problem is not None
        if lacks_text:
            return "the page lacks logged_in_text"
        # Many sites hide private pages behind a 404.
        is_hidden = self._is_locked_out and observation.held and observation.is_gone
        return "it is not found while the seed fails too" if is_hidden else None

    def _refused_if_blocked(self, observation: Observation, received: Received) -> Observation:
        if received.location:
            return refused_if_gate(observation, has_login=self.has_login())
        if observation.mime == "text/html" and observation.held is None and received.digests.size <= START:
            small = b"".join(received.exchange.decoded())
            signature = received_signature(self.captures, observation) if impostors.may_be_a_challenge(small) else None
            if signature and signature.certain_kind == "a bot challenge":
                return observation.refused(f"the answer is a bot challenge; {ADVICE}")
        return observation

    async def _examine_new(self, observation: Observation) -> Observation | Suspect:
        """On a first run there is no wall to compare with, and a site with proper errors needs no page parsed."""
        was_deleted = self.captures.stored(observation.url) is not None
        if observation.url in self.scope.entrances or (observation.location and not was_deleted):
            return observation
        probe = await self.block_pages.probes.beside(observation.url, thorough=was_deleted)
        signature = received_signature(self.captures, observation) if probe.signature or self._held_anything else None
        if signature and (
            probe.matches(signature, was_held=was_deleted)
            or (self._held_anything and len(signature.words) < _NEW_PAGE_WORDS)
        ):
            return Suspect(observation, None, signature)
        return observation

    def _examine_doubtful(self, observation: Observation, *, wary: bool) -> Observation | Suspect:
        """It may turn out to be the not-found page, or a wall before the whole site."""
        observation = replace(observation, extent=_extent_unread(observation))
        stored = self.captures.stored(observation.url) if wary else None
        before, now = stored and stored_signature(self.captures, stored), received_signature(self.captures, observation)
        return Suspect(observation, before, now) if before and now else observation

    async def _examine_change(self, observation: Observation, *, may_lie: bool) -> Observation | Suspect:
        captures = self.captures
        stored, new = captures.stored(observation.url), comparable(captures, observation)
        old = captures.comparable(stored) if stored and (new or may_lie) else None
        extent = await self.second_look.extent(old, new) if old and new else _extent_unread(observation)
        observation = replace(observation, extent=extent, equivalent=extent == NOISE and not self.settings.keep_noise)
        if not (may_lie and stored and extent == CONTENT):
            return observation
        before = (
            impostors.signature_of(old) if old and not stored.entry.location else stored_signature(captures, stored)
        )
        now = (
            impostors.signature_of(new)
            if new and not observation.location
            else received_signature(captures, observation)
        )
        is_suspect = before and now and impostors.has_lost_its_text(before, now)
        return Suspect(observation, before, now) if before and now and is_suspect else observation


def _extent_unread(observation: Observation) -> str:
    return CONTENT if observation.location else extent_by_type(observation.mime)


def refused_if_gate(observation: Observation, *, has_login: bool) -> Observation:
    """A page that was open now sends visitors away, for the time being or in spite of their credentials."""
    held, location, is_passing = observation.held, observation.location, observation.status in TEMPORARY or has_login
    if held and not held.location and is_passing and location and impostors.is_gate(observation.url, location):
        return observation.refused(f"it now redirects to {location.partition('?')[0]}, a login or notice; {ADVICE}")
    return observation
