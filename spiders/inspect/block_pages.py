"""Judges answers that may be impostors, by what the site's other pages and a probe have answered."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import datetime

from harvester.changes.compare import TEMPORARY
from harvester.changes.impostors import ADVICE, NOTICE_WORDS, PageSignature, share_lost
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Ledger
from harvester.harvest.observation import Observation
from harvester.harvest.scope import Scope
from harvester.times import TICK
from harvester.urls import folder_of, target_of
from spiders.fetch.task import Task
from spiders.inspect.doubts import is_believed
from spiders.inspect.not_found import Probe, Probes
from spiders.inspect.observer import Observer
from spiders.inspect.signatures import received_signature, stored_signature

_SURELY_A_WALL = 10


@dataclass(frozen=True, eq=False)
class Suspect:
    """A held page that has lost its text, or a new one that has little."""

    observation: Observation
    old: PageSignature | None
    new: PageSignature


@dataclass(eq=False)
class BlockPages:
    ledger: Ledger
    captures: Captures
    scope: Scope
    observer: Observer
    probes: Probes
    started: datetime
    is_alone: bool = False
    """The run does not ask for the seed, whose answer tells a deletion from trouble with the whole site."""

    def __post_init__(self) -> None:
        self.answered: Counter[str] = Counter()
        """How many held pages of each folder have answered."""
        self._walls: list[PageSignature] = []
        self._replaced: dict[str, set[str]] = defaultdict(set)
        """For each text of this run, the different ones whose place it took."""

    async def judge(self, suspects: list[Suspect]) -> list[Observation]:
        """Each comes back as a failure or a deletion, or as it was, to be a version."""
        groups: dict[str, list[Suspect]] = defaultdict(list)
        for each in suspects:
            groups[each.new.key].append(each)
            if each.old:
                self._replaced[each.new.key].add(each.old.key)
        judged: dict[Suspect, Observation] = {}
        for group in sorted(groups.values(), key=len, reverse=True):
            first = next((each for each in group if each.old), group[0])
            not_found = await self._as_not_found(first, group)
            if reason := self._why_a_wall(first, group, not_found):
                judged |= {each: each.observation.refused(f"{reason}; {ADVICE}") for each in group}
            elif not_found:
                self.probes.believe(not_found)
                judged |= {each: await self._confirmed_gone(each) for each in group}
        return [judged.get(each, each.observation) for each in suspects]

    async def _as_not_found(self, first: Suspect, group: list[Suspect]) -> Probe | None:
        """The probe that got the same answer, if that is the site's not-found page."""
        old, new = first.old, first.new
        probe = await self.probes.beside(new.url, thorough=old is not None)
        if not probe.matches(new, was_held=self._was_held(first)):
            return None
        if old and not new.says_not_found and "?" in probe.key and share_lost(old, new) <= 0.5:
            return None
        if self._may_be_the_fallback(first, probe) and not self._has_entrance(group):
            return None
        return None if probe.is_new and self._may_be_an_outage(first) else probe

    async def _confirmed_gone(self, suspect: Suspect) -> Observation:
        observation = suspect.observation
        # A site that shows its home page for unknown URLs also has real aliases of it.
        if observation.url in self.scope.entrances or self._is_home(
            suspect.old or suspect.new, before=bool(suspect.old)
        ):
            return observation
        if suspect.old:
            again = await self.observer.observe(Task(observation.url, conditional=False))
            signature = received_signature(self.captures, again)
            again.close()
            if not (again.is_gone or (signature and (signature.same_as(suspect.new) or signature.says_not_found))):
                return observation.refused("it answered with the not-found page, but not when asked again")
        return replace(observation, soft_gone=True)

    def _is_home(self, signature: PageSignature, *, before: bool) -> bool:
        """Whether the text is that of a seed, now or `before` this run. A deleted page stays deleted."""
        if not before and self.ledger[signature.url].standing is not None:
            return False
        for entrance in self.scope.entrances:
            stored = self.captures.index.at(entrance, self.started - TICK) if before else self.captures.stored(entrance)
            if stored and (home := stored_signature(self.captures, stored)) and signature.same_as(home):
                return True
        return False

    def _may_be_an_outage(self, first: Suspect) -> bool:
        """A server in trouble gives a probe the same error as a page."""
        is_doubtful = first.observation.doubt and not is_believed(self.ledger[first.new.url])
        return bool(is_doubtful) and not first.new.says_not_found

    def _may_be_the_fallback(self, first: Suspect, probe: Probe) -> bool:
        """Some sites answer unknown URLs with one of their real pages, and this may be that page."""
        signature = first.new
        if signature.says_not_found or len(self._replaced[signature.key]) > 1:
            return False
        if first.old:
            return probe.is_new and len(signature.words) > NOTICE_WORDS
        is_index = target_of(signature.url).endswith(("/", "/index.html", "/index.php"))
        return not self._was_held(first) and (is_index or len(signature.words) > NOTICE_WORDS)

    def _has_entrance(self, group: list[Suspect]) -> bool:
        return any(each.new.url in self.scope.entrances for each in group)

    def _was_held(self, suspect: Suspect) -> bool:
        return self.ledger[suspect.new.url].standing is not None

    def _why_a_wall(self, first: Suspect, group: list[Suspect], not_found: Probe | None) -> str | None:
        signature = first.new
        if any(signature.same_as(wall) for wall in self._walls) or self._is_shared(signature, group, not_found):
            self._walls += [signature] * (signature.key not in {wall.key for wall in self._walls})
            return (
                f"the answer is {signature.certain_kind}"
                if signature.certain_kind
                else "many pages now give one and the same answer"
            )
        if not_found and self.is_alone and first.old and (not_found.is_new or not signature.says_not_found):
            return "it answers as an unknown URL does, and only a harvest can tell whether the whole site does"
        if not_found and signature.says_not_found:
            return "the seed answers with the not-found page" if self._has_entrance(group) else None
        is_sudden = (
            first.old
            and not (first.old.has_password or first.old.certain_kind)
            and share_lost(first.old, signature) > 0.7
        )
        return f"the answer is {signature.certain_kind}" if is_sudden and signature.certain_kind else None

    def _is_shared(self, signature: PageSignature, group: list[Suspect], not_found: Probe | None) -> bool:
        """Whether enough different pages have turned into this one answer. Aliases of one page change together."""
        distinct, urls = len(self._replaced[signature.key]), [each.new.url for each in group if each.old]
        has_entrance = self._has_entrance(group)
        if not_found and has_entrance and not_found.was_honest:
            return True
        if distinct < 2 or (not_found and not has_entrance and (signature.says_not_found or not not_found.is_new)):
            return False
        if signature.is_worded_as_a_notice and not (not_found and has_entrance):
            return True
        # Retired pages are often sent to one place for good.
        if signature.leads_to and not all(each.observation.status in TEMPORARY for each in group):
            return False
        if len(signature.words) < 3 and distinct < 3:
            return False
        if has_entrance:
            return len(urls) * 2 > self.answered.total()
        nearby = sum(self.answered[folder] for folder in set(map(folder_of, urls)))
        return bool(not_found) or distinct >= _SURELY_A_WALL or (distinct >= 3 and len(urls) * 2 > nearby)
