"""Loads a changed page again, to tell an edit from what differs on every load."""

import asyncio
import shlex
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from harvester.changes.noise.learned import Found, Rule
from harvester.changes.noise.learning import differ_only_unseen, learn, suggest, varying_places
from harvester.changes.noise.rules import Quiet
from harvester.changes.versions import NOISE, Version, extent
from harvester.config.settings import Settings
from harvester.errors import Remark
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Ledger
from harvester.harvest.observation import Observation
from harvester.harvest.progress import Warn
from harvester.harvest.stop import Stop, StoppedError
from spiders.fetch.task import Task
from spiders.inspect.observer import Observer

# Long enough for a clock in whole seconds to move.
PAUSE_SECONDS = 1.05
# Looks that teach nothing are given up for the run, but for each kind of difference apart, so that edits cannot use
# up the looks that noise needs.
_FRUITLESS_OF_A_KIND = 2
_FRUITLESS_KINDS = 8
_WIDESPREAD = 3
"""A kind that is met on this many pages is worth a look even then."""
_MOST_LOOKS = 60
_MOST_SUGGESTIONS = 20
_VISIBLE, _WAS_STEADY = "visible", "was steady"


@dataclass(eq=False)
class SecondLook:
    settings: Settings
    stop: Stop
    ledger: Ledger
    captures: Captures
    observer: Observer
    warn: Warn

    def __post_init__(self) -> None:
        self._met: Counter[Hashable] = Counter()
        self._fruitless: Counter[Hashable] = Counter()
        self._looks = 0
        self._inherited = _kind(self.captures.noise.current)
        # Other pages wait, since the rule that is about to be learned may be theirs too.
        self._turn = asyncio.Lock()

    async def differs_on_every_load(self, old: Version, new: Version) -> bool:
        """Whether all that sets the two apart is unseen and differs in one more load. No rule is kept."""
        held, first = old.compared, new.compared
        if not (held and first and _status(old) == _status(new)):
            return False
        if not differ_only_unseen([first.text, held.text], first.syntax):
            return False
        again = await self._again(new)
        load = again and again.compared
        return bool(load and differ_only_unseen([first.text, load.text, held.text], first.syntax))

    async def _again(self, first: Version) -> Version | None:
        try:
            await self.stop.sleep(PAUSE_SECONDS)
            observation = await self.observer.observe(Task(first.url, conditional=False))
        except StoppedError:
            return None
        version = comparable(self.captures, observation)
        observation.close()
        return version if version and _status(version) == _status(first) else None

    async def extent(self, old: Version, new: Version) -> str:
        """The extent of the change, once any new noise in it has been learned."""
        if not self.settings.learn_noise or self.settings.keep_noise:
            return extent(old, new)
        kind = self._question(old, new)
        self._met[kind] += 1
        if self._is_worth_a_look(kind):
            async with self._turn:
                if new.noise is not self.captures.noise:
                    old, new = old.under(self.captures.noise), new.under(self.captures.noise)
                    kind = self._question(old, new)
                if self._is_worth_a_look(kind):
                    self._looks += 1
                    before = self.captures.noise
                    if await self._study(old, new, kind):
                        return NOISE
                    self._fruitless[kind] += self.captures.noise is before
        return extent(old.under(self.captures.noise), new.under(self.captures.noise))

    def _question(self, old: Version, new: Version) -> Hashable:
        """The kind of thing that another load could settle, or None."""
        before, now = old.compared, new.compared
        if not (before and now and before.syntax == now.syntax):
            return None
        if before == now:
            return self._doubt(new, before, now)
        if old.page and new.page and old.page.all_blocks != new.page.all_blocks:
            return None if self.settings.budget else _VISIBLE
        if places := varying_places([now.text, before.text], now.syntax):
            return places
        # A rule may have caught its value on one side only.
        texts = [now.unlearned, before.unlearned]
        is_near = (now.found or before.found) and differ_only_unseen(texts, now.syntax)
        return varying_places(texts, now.syntax) if is_near else None

    def _doubt(self, new: Version, before: Quiet, now: Quiet) -> Hashable:
        """A rule that was learned on other pages may hide a steady value on this one."""
        # Short values are often equal by chance.
        if unmoved := [each.rule for each in _unmoved(before, now) if each.rule.is_general or len(each.value) > 3]:
            return _WAS_STEADY, _kind(unmoved)
        rules = [each.rule for each in now.found if (each.rule.place, each.rule.context) in self._inherited]
        was_noisy = new.head.location or self.ledger[new.url].notes.equivalent
        return (_WAS_STEADY, _kind(rules)) if rules and not was_noisy else None

    def _is_worth_a_look(self, kind: Hashable) -> bool:
        if kind is None or self._fruitless[kind] >= _FRUITLESS_OF_A_KIND or self._looks >= _MOST_LOOKS:
            return False
        return len(+self._fruitless) < _FRUITLESS_KINDS or self._met[kind] >= _WIDESPREAD

    async def _study(self, old: Version, new: Version, kind: Hashable) -> bool:
        """Revises the rules. Returns whether the loads prove that the difference is noise, whatever the rules say."""
        held, first = old.compared, new.compared
        if not (held and first):
            return False
        loads = [first]
        # The held value may be of a form that its rule has not met yet.
        is_near_a_rule = isinstance(kind, frozenset) and bool(kind & _kind(each.rule for each in first.found))
        while len(loads) < 3:
            version = await self._again(new)
            load = version and version.compared
            if not load or not (load != first or is_near_a_rule or (held == first and _unmoved(first, load))):
                return False
            loads.append(load)
        if first.is_html:
            self._suggest(new.url, suggest([load.text for load in loads]))
        texts = [load.unlearned for load in loads]
        rules = learn([*texts, held.unlearned], learn(texts, self.captures.noise.current, first.syntax), first.syntax)
        if rules != self.captures.noise.current:
            self.ledger.note_site("learned_noise", self.captures.noise.knowing(rules).for_the_log())
        is_alike = _status(old) == _status(new)
        return held != first and is_alike and differ_only_unseen([*texts, held.unlearned], first.syntax)

    def _suggest(self, url: str, found: list[tuple[str, str]]) -> None:
        ledger = self.ledger
        for rule, example in found:
            known = ledger.site("suggested_noise", {})
            if rule not in known and len(known) < _MOST_SUGGESTIONS:
                ledger.note_site("suggested_noise", known | {rule: url})
                kind, _, text = rule.partition(" ")
                command = f"harvester noise --{kind} {shlex.quote(text)}"
                found_here = f'"{example}" on {url} differs on every load, and is kept since readers see it'
                self.warn(Remark(f"{found_here}; to ignore it, try: {command}"))


def _kind(rules: Iterable[Rule]) -> frozenset[tuple[str, str]]:
    return frozenset((rule.place, rule.context) for rule in rules)


def _unmoved(one: Quiet, other: Quiet) -> list[Found]:
    """What learned rules mask in both, though it is the same."""
    values = {(each.surroundings, each.value) for each in one.found}
    return [each for each in other.found if (each.surroundings, each.value) in values]


def comparable(captures: Captures, observation: Observation) -> Version | None:
    """What was received, be it a body or a redirect."""
    if observation.received and observation.location:
        return Version(observation.url, observation.received.exchange.head, b"", captures.noise)
    return captures.received(observation)


def _status(version: Version) -> tuple[object, ...]:
    return version.head.status, version.head.mime, version.head.get("refresh")
