"""Learns noise from loads of one page a moment apart, but only where no reader sees it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harvester.changes.noise.builtin import MASK
from harvester.changes.noise.rules import VALUE, Learned, identity, skeleton_of
from harvester.content import markup
from harvester.content.page import Element, Page

_SEEN = {
    *("href", "xlink:href", "src", "srcset", "data", "data-src", "data-srcset", "action", "poster", "background"),
    *("alt", "title", "label", "placeholder", "aria-label", "value", "datetime", "srcdoc", "style", "class", "d"),
}
_CONTEXT = 24
_LONG = 8
_MOST_RULES = 20


class _Slot(NamedTuple):
    tag: str
    identity: str
    attribute: str
    value: str


def learn(loads: Sequence[str]) -> list[Learned]:
    """Takes texts with known noise masked. A value must differ in every load: a real edit changes it only once."""
    slots = [list(_slots(text)) for text in loads]
    if len({len(each) for each in slots}) > 1:
        return []
    candidates: Counter[Learned] = Counter()
    for column in zip(*slots, strict=True):
        if len({slot[:3] for slot in column}) == 1 and len({slot.value for slot in column}) == len(column):
            candidates.update(_rules_for(column))
    return [rule for rule, count in candidates.items() if _reach(rule, list(candidates), slots[0]) == count][
        :_MOST_RULES
    ]


def _slots(text: str) -> Iterator[_Slot]:
    for match in markup.TOKEN.finditer(text):
        if not match["name"]:
            continue
        tag, attributes = match["name"].lower(), markup.attributes(match["attributes"])
        for name, attribute in attributes.items():
            if _is_unseen(tag, name, attributes):
                yield _Slot(tag, identity(attributes, name), name, attribute.value)
        if tag == "script":
            yield _Slot(tag, identity(attributes, ""), "", match["content"])


def _is_unseen(tag: str, name: str, attributes: dict[str, markup.Attribute]) -> bool:
    def value(key: str) -> str:
        return markup.value_of(attributes, key).lower()

    if (tag, name) == ("script", "src") or (tag, name, value("rel")) == ("link", "href", "stylesheet"):
        return True
    if name == "value":
        return value("type") == "hidden"
    return name not in _SEEN and not (name == "content" and "http-equiv" in attributes)


def _rules_for(column: Sequence[_Slot]) -> Iterator[Learned]:
    split = [re.split(f"({VALUE})", slot.value) for slot in column]
    if any(pieces[::2] != split[0][::2] for pieces in split):
        return
    tag, same, attribute, _ = column[0]
    before = ""
    for number, pieces in enumerate(zip(*split, strict=True)):
        # In a URL, only the query can be a cache buster.
        varies = number % 2 and len(set(pieces)) == len(pieces) and (attribute not in ("src", "href") or "?" in before)
        if varies:
            is_long = min(map(len, pieces)) >= _LONG
            guards = (_LONG, "") if is_long else (1, skeleton_of(column[0].value))
            yield Learned(tag, same, attribute, before[-_CONTEXT:], len(before) <= _CONTEXT, *guards)
        before += MASK if varies else pieces[0]


def _reach(rule: Learned, rules: list[Learned], slots: list[_Slot]) -> int:
    """How many values the rule would mask. If that is more than varied, it would hide something that stands still."""
    count = 0
    for slot in slots:
        value = slot.value
        for each in rules[: rules.index(rule) + 1] if slot[:3] == rule[:3] else ():
            value, masked = each.mask(value) if each[:3] == rule[:3] else (value, 0)
            count += masked if each == rule else 0
    return count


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
    return list(found.items())[:5]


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
