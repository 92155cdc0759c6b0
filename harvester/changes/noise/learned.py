"""A learned rule, and the values that rules find in a text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from harvester.changes.noise.builtin import MASK
from harvester.changes.noise.slots import ADDRESS, TIME, Slot, Syntax, digest, slots_of
from harvester.content import markup

LONG = 8
"""A shorter value could be a price or a page number."""
_SHORTEST_REPEATED = 6

# From the narrowest to the widest.
ALPHABETS = {
    "digits": r"\d",
    "decimal": r"[\d.]",
    "hex": "[0-9a-fA-F]",
    "uuid": "[0-9a-fA-F.-]",
    "lower": "[0-9a-z]",
    "letters": "[0-9a-zA-Z]",
    "token": r"[\w.~-]",
    "base64": r"[\w+/%~.=\\-]",
}
_VAGUE_NAME = re.compile(r"|[a-z]|val(?:ue)?|id|count|data|number|total", re.IGNORECASE)
_SYLLABLES = re.compile(r"(?:[b-df-hj-np-tv-xz]{0,3}+[aeiouy]{1,2}+)++[b-df-hj-np-tv-xz]{0,3}\d?|\d{1,4}|")
_WORD_END = re.compile(r"[^\W_](?![^\W_])")


@dataclass(frozen=True)
class Rule:
    """A value of one form, in one kind of place. It holds only where it was seen to vary, until that is several."""

    place: str
    name: str
    """Only to be shown."""
    context: str
    alphabet: str
    """One of ALPHABETS, or "time"."""
    shortest: int
    longest: int
    glued: int
    """How many steady letters come before the value without a break, as in `cloak5f3a`."""
    is_last: bool
    """Whether the value ends its unit."""
    lead: str
    """For a short value, the hash of what precedes it in its unit."""
    seen: tuple[str, ...] = ()
    """The surroundings in which it differed on every load."""
    spared: tuple[str, ...] = ()
    """Those in which it stood still."""

    def __hash__(self) -> int:
        # A rule is looked up for each value that it finds, and may have as many surroundings.
        return hash((self.place, self.context, self.alphabet, self.shortest, self.longest))

    def __str__(self) -> str:
        return f'"{self.name}" in {self.place}' if self.name else self.place

    @cached_property
    def is_general(self) -> bool:
        # Only an address keeps its surroundings when the page is edited, so only there can an exception be relied on.
        if self.spared and self.place != ADDRESS:
            return False
        if not self.lead:
            return len(self.seen) >= 2
        return len(self.seen) >= 3 and (self.place == ADDRESS or not _VAGUE_NAME.fullmatch(self.name or self.place))

    @property
    def is_random(self) -> bool:
        return not self.lead and self.alphabet not in ("digits", "decimal", "time")

    def holds_in(self, surroundings: str) -> bool:
        return surroundings not in self._spared and (self.is_general or surroundings in self.seen)

    @cached_property
    def _spared(self) -> frozenset[str]:
        return frozenset(self.spared)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        value = TIME if self.alphabet == "time" else f"{ALPHABETS[self.alphabet]}{{{self.shortest},{self.longest}}}"
        end = r"\Z" if self.is_last else r"(?![^\W_])"
        return re.compile(rf"(?<![^\W_])[a-zA-Z]{{{self.glued}}}({value}){end}")

    def find(self, slot: Slot, index: int) -> "Found | None":
        """The value of this form in a unit, wherever the rule holds."""
        unit = slot.units[index]
        match = self._pattern.search(unit.text, max(0, len(unit.text) - self.longest - 300))
        if not match or (self.alphabet in ("lower", "letters", "token", "base64") and _is_wording(match[1], self)):
            return None
        start, end = match.span(1)
        if not can_be_noise(slot, index, start, end) or (self.lead and self.lead != lead_of(unit.text[:start])):
            return None
        around = digest(slot.surroundings(index), lead_of(unit.text[:start]), lead_of(unit.text[end:]))
        return Found(slot.start + unit.start + start, match[1], around, self)


class Found(NamedTuple):
    start: int
    value: str
    surroundings: str
    rule: Rule


def lead_of(text: str) -> str:
    return digest(re.sub(r"\d+", "0", text))


def _is_wording(value: str, rule: Rule) -> bool:
    """A state such as `approved` may have a token's length. Under a name that was seen with tokens, it is one."""
    if rule.glued or not _VAGUE_NAME.fullmatch(rule.name):
        return False
    words = re.split(r"[\W_]|(?<=[a-z]{3})(?=[A-Z][a-z]{2})", value)
    return all(
        _SYLLABLES.fullmatch(word[:1].lower() + word[1:]) and len(re.findall("[jqxzkw]", word)) < 2 for word in words
    )


def can_be_noise(slot: Slot, index: int, start: int, end: int) -> bool:
    """A path says what is meant, except for a long session id in the middle of a link."""
    unit = slot.units[index]
    lead, tail = unit.text[:start], unit.text[end:]
    is_path = "/" in lead or "/" in tail or bool(re.fullmatch(r"\.[a-z]\w{1,3}", tail))
    if slot.place == ADDRESS and not slot.is_code:
        is_path = is_path or not ("#" in unit.gap or "?" in unit.gap or "=" in unit.gap or "&" in unit.gap)
    return not is_path or (slot.is_link and end - start >= 16 and lead.endswith("/") and tail.startswith("/"))


class Rules:
    """Looks rules up by place and context, so that their number does not matter."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._index: dict[str, dict[str, list[Rule]]] = defaultdict(lambda: defaultdict(list))
        for rule in rules:
            self.add(rule)

    def add(self, rule: Rule) -> None:
        self._index[rule.place][rule.context].append(rule)

    def at(self, slot: Slot, index: int) -> Sequence[Rule]:
        return self._index[slot.place].get(slot.context(index), ()) if slot.place in self._index else ()

    def candidates(self, slots: Iterable[Slot]) -> Iterator[tuple[Slot, Found]]:
        """Every value that has a rule's form, whether or not the rule holds there."""
        for slot in slots:
            for index in range(len(slot.units)) if slot.place in self._index else ():
                yield from ((slot, found) for rule in self.at(slot, index) if (found := rule.find(slot, index)))

    def masked(self, text: str, syntax: Syntax) -> tuple[str, list[Found]]:
        if not self._index:
            return text, []
        slots = list(slots_of(text, syntax))
        found = [(slot, each) for slot, each in self.candidates(slots) if each.rule.holds_in(each.surroundings)]
        names = Names((each.value, each.rule.is_random) for slot, each in found if slot.is_name)
        spans = [span for slot in slots for span in names.repeated_in(slot)]
        spans += [(each.start, each.start + len(each.value), MASK) for _, each in found]
        edits = [(0, 0, "")]
        for span in sorted(spans, key=lambda span: (span[0], -span[1])):
            if span[0] >= edits[-1][1]:
                edits.append(span)
        return markup.edited(text, edits), [each for _, each in found]


class Names:
    """A page's generated ids and classes. Each is numbered, so that pointing at another one is still a change."""

    def __init__(self, values: Iterable[tuple[str, bool]]) -> None:
        """Each value comes with whether it is sure to be unique. Two readings of a clock are equal only at times."""
        long = {value: is_unique for value, is_unique in values if len(value) >= _SHORTEST_REPEATED}
        unique = [value for value, is_unique in long.items() if is_unique]
        self._masks = dict.fromkeys(long, MASK) | {value: f"{MASK}{at}{MASK}" for at, value in enumerate(unique)}
        self._lengths = sorted({len(value) for value in long}, reverse=True)

    def repeated_in(self, slot: Slot) -> Iterator[tuple[int, int, str]]:
        text, first = slot.value, 0
        if slot.place == ADDRESS and not slot.is_code:
            first = text.find("#")
        if not self._masks or first < 0:
            return
        for word in _WORD_END.finditer(text, first):
            end = word.end()
            for length in self._lengths:
                if end - length >= first and (mask := self._masks.get(text[end - length : end])):
                    yield slot.start + end - length, slot.start + end, mask
                    break
