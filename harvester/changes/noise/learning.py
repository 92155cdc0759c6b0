"""Learns noise from loads of one page a moment apart, but only where no reader sees it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from string import ascii_letters
from typing import NamedTuple

from harvester.changes.noise.builtin import MASK
from harvester.changes.noise.learned import ALPHABETS, LONG, Found, Names, Rule, Rules, can_be_noise, lead_of
from harvester.changes.noise.slots import ADDRESS, DATA, TIME, Slot, Syntax, slots_of
from harvester.content import markup
from harvester.content.page import Element, Page

_MOST_RULES = 200
_MOST_FORMS = 12
_MOST_SURROUNDINGS = 50
_MOST_SUGGESTIONS = 5
_SHORTEST_IN_ADDRESS = 4

_CLOCK = re.compile(rf"{TIME}|1\d{{9}}(?:\d{{3}}|\d{{6}}|\.\d+)?")
_MIXED = re.compile(r"\A(?=.*\d).*[a-zA-Z]|[a-z][A-Z]")
_FACT = re.compile(r"price|amount|cost|stock|quantity|balance|rate\b|score|votes", re.IGNORECASE)
_POINTER = re.compile(r"p|pg|paged?|\w*id|item|article|post|n[or]?", re.IGNORECASE)
_OF_THE_REQUEST = re.compile(
    r"req(?:uest)?[_-]?(?:id|n[or])|trace|correlation|nonce|secret|token|took|elapsed|rand|cache[_-]?bust"
    r"|(?:exec|execution|processing|generation|generated|response)[_-]?(?:time|ms|in)",
    re.IGNORECASE,
)


class _Varying(NamedTuple):
    """One unit as each load has it, and how much of its two ends they share."""

    slots: Sequence[Slot]
    at: int
    lead: int
    tail: int

    @property
    def values(self) -> list[str]:
        texts = (slot.units[self.at].text for slot in self.slots)
        return [text[self.lead : len(text) - self.tail] for text in texts]

    def span(self, load: int) -> tuple[int, int]:
        slot = self.slots[load]
        start = slot.start + slot.units[self.at].start
        return start + self.lead, start + len(slot.units[self.at].text) - self.tail


def learn(loads: Sequence[str], known: Iterable[Rule] = (), syntax: Syntax = "html") -> list[Rule]:
    """The known rules, as these loads widen or narrow them, and any new ones.

    A value must differ in every load: a real edit changes it only once.
    """
    slots = [list(slots_of(text, syntax)) for text in loads]
    likely = _likely_noise(slots)
    names = Names((each.values[0], True) for each in likely if each.slots[0].is_name and len(each.values[0]) >= LONG)
    repeats = {end for slot in slots[0] if not slot.is_name for _, end, _ in names.repeated_in(slot)}
    seen: dict[Rule, list[str]] = {rule: [] for rule in known}
    new, rules = set(), Rules(seen)
    for each in likely:
        if each.span(0)[1] in repeats:
            continue
        forms = rules.at(each.slots[0], each.at)
        found = next(filter(None, (_found_by(rule, each) for rule in forms)), None)
        has_room = len(forms) < _MOST_FORMS and len(seen) < _MOST_RULES
        if not found and has_room and (found := _found_by(_rule_for(each), each)):
            rules.add(found[0].rule)
            new.add(found[0].rule)
        if found:
            seen.setdefault(found[0].rule, []).append(found[0].surroundings)
    steady = _steady(rules, slots)
    revised = {rule: _revised(rule, places, steady[rule]) for rule, places in seen.items()}
    return [after for rule, after in revised.items() if after.seen or rule not in new]


def varying_places(loads: Sequence[str], syntax: Syntax) -> frozenset[tuple[str, str]]:
    """The place and context of each value that differs in all of these, and could be noise."""
    likely = _likely_noise([list(slots_of(text, syntax)) for text in loads])
    return frozenset((each.slots[0].place, each.slots[0].context(each.at)) for each in likely)


def differ_only_unseen(loads: Sequence[str], syntax: Syntax, *, only_tokens: bool = False) -> bool:
    """Whether such values are all that sets the first and the last apart. A token is long, and not in an address."""
    likely = _likely_noise([list(slots_of(text, syntax)) for text in loads])
    if only_tokens:
        likely = [each for each in likely if each.slots[0].place != ADDRESS and len(each.values[0]) >= LONG]
    return _blanked(loads, 0, likely) == _blanked(loads, -1, likely)


def _blanked(loads: Sequence[str], load: int, varying: list[_Varying]) -> str:
    names = [each.values[load] for each in varying if each.slots[load].is_name]
    numbers = {value: at for at, value in reversed(list(enumerate(names)))}
    # Numbered, so that a link to another generated id is a difference.
    edits = [(*each.span(load), f"{MASK}{numbers.get(each.values[load], '')}") for each in varying]
    return markup.edited(loads[load], edits)


def _likely_noise(loads: list[list[Slot]]) -> list[_Varying]:
    varying = [each for column in _columns(loads) for each in _varying_units(column)]
    likely = [each for each in varying if _may_be_learned(each)]
    # Where a file's data moves on every load, its times and ids are data too.
    return [] if len(likely) < len(varying) and varying[0].slots[0].place == DATA else likely


def _columns(loads: list[list[Slot]]) -> Iterator[Sequence[Slot]]:
    """Pairs up slots of the same build, so that an advert that comes and goes upsets only its own kind."""
    kinds: dict[tuple[object, ...], list[list[Slot]]] = defaultdict(lambda: [[] for _ in loads])
    for number, slots in enumerate(loads):
        for slot in slots:
            kinds[slot.tag, slot.attribute, *(unit.gap for unit in slot.units)][number].append(slot)
    for rows in kinds.values():
        if len({len(row) for row in rows}) == 1:
            values = [{slot.value for slot in row} for row in rows]
            # What only changes places is not new.
            shuffled = set.intersection(*values)
            yield from (column for column in zip(*rows, strict=True) if column[0].value not in shuffled)


def _varying_units(column: Sequence[Slot]) -> Iterator[_Varying]:
    for at, units in enumerate(zip(*(slot.units for slot in column), strict=True)):
        texts = [unit.text for unit in units]
        if len(set(texts)) == len(texts):
            yield _Varying(column, at, *_shared_ends(texts, is_name=column[0].is_name))


def _shared_ends(texts: list[str], *, is_name: bool) -> tuple[int, int]:
    """Whole words only, since the first digits of a clock are shared by chance."""
    if all(re.fullmatch(rf"{TIME}|[\d.]+|[0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}", text) for text in texts):
        return 0, 0
    start = _shared_start(texts)
    words = re.match(r"(?s)(?:.*[^a-zA-Z0-9])?", start)
    lead = words.end() if words and re.search(r"[a-zA-Z/]|^_", words[0]) else 0
    if glued := re.match(r"[a-zA-Z]{0,20}[g-zG-Z]|id" if is_name else r"[a-zA-Z]{2,20}[g-zG-Z]", start[lead:]):
        lead += glued.end() if glued.end() > 1 or not lead else 0
    end = _shared_start([text[lead:][::-1] for text in texts])[::-1]
    tail = re.search(r"(?:\\?/|[_.-]).*", end)
    return lead, len(tail[0]) if tail else 0


def _shared_start(texts: list[str]) -> str:
    return "".join(each[0] for each in takewhile(lambda each: len(set(each)) == 1, zip(*texts, strict=False)))


def _may_be_learned(each: _Varying) -> bool:
    slot, values = each.slots[0], each.values
    key, shortest = slot.key(each.at), min(map(len, values))
    if not shortest or max(map(len, values)) > 2 * shortest + 4:
        return False
    if not can_be_noise(slot, each.at, each.lead, each.lead + len(values[0])):
        return False
    if _FACT.search(key or f"{slot.attribute} {slot.identity}") and shortest < 2 * LONG and not slot.is_name:
        return False
    if slot.place == ADDRESS:
        # A link whose words change too leads somewhere else.
        is_same = len({one.label for one in each.slots}) == 1
        is_on_the_page = slot.value.startswith(("#", "javascript:"))
        return is_same and (is_on_the_page or shortest >= (LONG if _POINTER.fullmatch(key) else _SHORTEST_IN_ADDRESS))
    if slot.place == DATA:
        is_token = shortest >= LONG and any(map(_MIXED.search, values))
        return is_token or all(map(_CLOCK.fullmatch, values)) or bool(_OF_THE_REQUEST.search(key))
    if "style" in (slot.tag, slot.attribute):
        return shortest >= LONG and not any(re.fullmatch(r"[\d.]+(?:%|[a-z]{1,3})", one) for one in values)
    return not slot.is_name or any(re.search(r"\d", one) for one in values) or shortest >= 6


def _rule_for(each: _Varying) -> Rule:
    slot, values = each.slots[0], each.values
    forms = {"time": TIME} | {name: f"{letter}+" for name, letter in ALPHABETS.items()}
    alphabet = next((name for name, form in forms.items() if all(re.fullmatch(form, one) for one in values)), "base64")
    shortest, longest = min(map(len, values)), max(map(len, values))
    is_short = shortest < LONG
    # Three tokens need not show every character that one can have.
    if alphabet in ("letters", "token") and shortest >= 2 * LONG:
        alphabet = "base64"
    # Numbers lose their leading zeros, and escapes make a token longer.
    if shortest < longest or alphabet in ("digits", "decimal"):
        slack = max(2, longest // 4)
        shortest, longest = max(shortest - slack, 1 if is_short else LONG - 2), longest + slack
    elif alphabet == "hex" and not is_short:
        shortest -= 2
    unit = slot.units[each.at]
    lead = unit.text[: each.lead]
    glued = len(lead) - len(lead.rstrip(ascii_letters))
    # A word before a colon may be prose. One before an equals sign, or in quotes, is a name.
    is_code = slot.place in (ADDRESS, DATA, "<script>") and re.search(r"""[="'>]""", unit.gap)
    name = slot.key(each.at)[:40] if is_code else slot.identity[:40] if slot.attribute in ("content", "value") else ""
    form = (alphabet, shortest, longest, glued, not each.tail)
    return Rule(slot.place, name, slot.context(each.at), *form, lead_of(lead) if is_short else "")


def _found_by(rule: Rule, each: _Varying) -> list[Found] | None:
    """What the rule finds in each load, if that takes in all that varies."""
    found = [rule.find(slot, each.at) for slot in each.slots]
    whole = [one for one, value in zip(found, each.values, strict=True) if one and value in one.value]
    return whole if len(whole) == len(found) else None


def _steady(rules: Rules, loads: list[list[Slot]]) -> dict[Rule, list[str]]:
    """For each rule, the surroundings in which it would hide something that stands still."""
    found = [{(one.rule, one.surroundings, one.value) for _, one in rules.candidates(slots)} for slots in loads]
    steady = defaultdict(list)
    for rule, surroundings, _ in set.intersection(*found):
        steady[rule].append(surroundings)
    return steady


def _revised(rule: Rule, varied: list[str], steady: list[str]) -> Rule:
    spared = {*rule.spared, *steady}
    revised = replace(rule, seen=tuple(each for each in rule.seen if each not in spared), spared=tuple(sorted(spared)))
    if revised.is_general:
        return revised
    seen = dict.fromkeys(each for each in (*revised.seen, *varied) if each not in spared)
    return replace(revised, seen=tuple(seen)[:_MOST_SURROUNDINGS])


def suggest(loads: Sequence[str]) -> list[tuple[str, str]]:
    """A rule, as its kind and its text, and an example, for each piece of visible text that differs in every load."""
    found: dict[str, str] = {}
    columns = zip(*(Page(text).root.iter() for text in loads), strict=False)
    for elements in columns:
        if len({element.tag for element in elements}) > 1:
            break
        texts = [" ".join("".join(element.xpath("text()")).split()) for element in elements]
        if len(set(texts)) == len(texts) and elements[0].tag not in ("script", "style"):
            found.setdefault(_rule(elements[0], texts), texts[0][:80])
            if len(found) == _MOST_SUGGESTIONS:
                break
    return list(found.items())


def _rule(element: Element, texts: list[str]) -> str:
    """A selector without a name of its own would match other pages' paragraphs too, so then the wording is used."""
    for mark, name in (("#", element.get("id", "")), (f"{element.tag!s}.", element.get("class", "").partition(" ")[0])):
        if re.fullmatch(r"[A-Za-z][\w-]*", name):
            return f"css {mark}{name}"
    columns = list(zip(*(text.split() for text in texts), strict=False))
    varying = [at for at, words in enumerate(columns) if len(set(words)) > 1] or [len(columns) - 1]
    near = columns[max(0, varying[0] - 2) : varying[-1] + 2]
    parts = [re.escape(words[0]) if len(set(words)) == 1 else r"[^\s<]+" for words in near]
    steady = any(len(set(words)) == 1 for words in near)
    return "pattern " + r"\s+".join(parts) if steady else f"xpath {element.getroottree().getpath(element)}"
