"""Asks for URLs that cannot exist, to learn what the site's not-found page looks like. Probes are never stored."""

import asyncio
import secrets
from collections import Counter
from dataclasses import dataclass

from harvester.changes.impostors import NOTICE_WORDS, PageSignature, probe_for, share_lost
from harvester.changes.similarity import resemblance, shingles, sketch
from harvester.config.settings import Settings
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Ledger
from harvester.harvest.scope import Scope
from harvester.urls import origin_of, target_of
from spiders.fetch.task import Task
from spiders.inspect.observer import Observer
from spiders.inspect.signatures import received_signature

# A site that has answered this many probes with a proper error is not probed for each further section that it adds.
_ENOUGH_HONEST = 10
_SIGNATURES = "not_found"


@dataclass(frozen=True)
class Probe:
    key: str
    signature: PageSignature | None = None
    """What came in place of an error, unless that was the shell of an app."""
    is_new: bool = False
    """The last probe here got an error, or another text."""
    was_honest: bool = False

    def matches(self, signature: PageSignature, *, was_held: bool) -> bool:
        if self.signature is None:
            return False
        if signature.leads_to:  # A redirect to the home page or a new section is a fact worth keeping as it is.
            return signature.says_not_found and signature.same_as(self.signature)
        # A page that ignores its query answers the probe with itself.
        if "?" in self.key and not signature.says_not_found and (self.is_new or not was_held):
            return False
        both_say_so = signature.says_not_found and self.signature.says_not_found
        # Suggestions on the page may vary, and a wiki words "no longer exists" otherwise than "does not exist yet".
        mostly = (
            share_lost(self.signature, signature) < 0.5
            and len(signature.words) < 2 * len(self.signature.words) + NOTICE_WORDS
        )
        reworded = mostly or (was_held and len(signature.words) <= NOTICE_WORDS)
        return (bool(signature.words) and signature.same_as(self.signature)) or (both_say_so and reworded)


@dataclass(eq=False)
class Probes:
    settings: Settings
    ledger: Ledger
    captures: Captures
    scope: Scope
    observer: Observer
    is_first_run: bool

    def __post_init__(self) -> None:
        self._probes: dict[str, Probe] = {}
        self._honest: Counter[str] = Counter()
        self._turn = asyncio.Lock()

    def is_needed(self, url: str) -> bool:
        """With no request to spare, a site is taken at its last word that it has proper errors."""
        noted = self.ledger.site(_SIGNATURES, {}).get(self._address(url, "")[1])
        return not self.settings.budget or noted != [] or url in self.scope.entrances

    async def beside(self, url: str, *, thorough: bool) -> Probe:
        key = self._address(url, "")[1]
        if (
            key not in self._probes
            and (thorough or self._honest[origin_of(url)] < _ENOUGH_HONEST)
            and self.is_needed(url)
        ):
            async with self._turn:
                if key not in self._probes:
                    address = self._address(url, f"harvester-probe-{secrets.token_hex(6)}")[0]
                    self._probes[key] = await self._probe(address, key, url)
        return self._probes.get(key) or Probe(key)

    def _address(self, url: str, nonsense: str) -> tuple[str, str]:
        roots = [target_of(root) for root in self.scope.roots if target_of(url).startswith(target_of(root))]
        return probe_for(url, max(roots, key=len, default="/"), nonsense)

    async def _probe(self, url: str, key: str, like: str) -> Probe:
        if self.scope.excludes(url):
            return Probe(key)
        observation = await self.observer.observe(Task(url, like=like))
        signature = received_signature(self.captures, observation)
        observation.close()
        if signature is None or signature.is_shell or (signature.leads_to and not signature.says_not_found):
            self._honest[origin_of(url)] += 1
            if observation.is_gone:
                self._note(key, [])
            return Probe(key)
        sketches = self.ledger.site(_SIGNATURES, {})
        before = [sketches[key]] if key in sketches else list(sketches.values()) * (not self.is_first_run)
        is_new = bool(before) and all(resemblance(set(each), _sketch_of(signature)) < 0.9 for each in before)
        probe = Probe(key, signature, is_new, was_honest=bool(before) and not any(before))
        if not probe.is_new:
            self.believe(probe)
        return probe

    def believe(self, probe: Probe) -> None:
        """Takes the probe's text for the not-found page from now on."""
        if probe.signature and (probe.is_new or probe.key not in self.ledger.site(_SIGNATURES, {})):
            self._note(probe.key, sorted(_sketch_of(probe.signature)))

    def _note(self, key: str, noted: list[int]) -> None:
        self.ledger.note_site(_SIGNATURES, self.ledger.site(_SIGNATURES, {}) | {key: noted})


def _sketch_of(signature: PageSignature) -> frozenset[int]:
    return sketch(shingles(signature.words or [signature.key]))
