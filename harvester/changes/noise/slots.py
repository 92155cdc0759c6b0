"""The places in a text where no reader sees a value, and the units in which values are compared."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import xxhash

from harvester.content import markup

Syntax = Literal["html", "data", "address", "text"]
"""`data` is JSON, XML, a script or a style sheet; `address` is a redirect's target."""

ADDRESS, DATA = "an address", "a data file"

TIME = (
    r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun), )?\d\d? [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d"
    r"|(?:\d{4}[-/]\d\d[-/]\d\d[T _]\d\d[:-]\d\d[:-]|\d\d?:\d\d:)\d\d(?:\.\d+)?Z?"
)
_LETTER = r"(?:[\w+/%~.-]|\\/|\\u002[bBfF])"
_ESCAPE = r"&(?:amp;)*#?\w{2,8};|\\u00(?!2[bBfF])\w\w|\\[nrt]"
_UNIT = re.compile(rf"{_ESCAPE}|({TIME}|{_LETTER}++(?:=++(?!{_LETTER}))?)")
_SEEN = {"alt", "title", "label", "placeholder", "aria-label", "datetime", "srcdoc", "d", "points", "download"}
_LINKS = ("href", "action")
_EMBEDS = ("src", "srcset", "data", "poster", "background")
_NAMING = ("name", "property", "itemprop", "http-equiv", "type")


class Unit(NamedTuple):
    start: int
    text: str
    gap: str
    """The punctuation before it."""


@dataclass(frozen=True)
class Slot:
    tag: str
    attribute: str
    start: int
    value: str
    """As it is written, escapes included."""
    identity: str = ""
    classes: str = ""
    label: str = ""
    """The text that follows the tag."""

    @cached_property
    def place(self) -> str:
        if self.is_link or self.attribute.endswith(_EMBEDS):
            return ADDRESS
        return f"{self.attribute} of <{self.tag}>" if self.attribute else f"<{self.tag}>" if self.tag else DATA

    @property
    def is_link(self) -> bool:
        return self.attribute.endswith(_LINKS) or (self.attribute, self.identity.lower()) == ("content", "refresh")

    @property
    def is_code(self) -> bool:
        return self.value[:11].lower() == "javascript:"

    @property
    def is_name(self) -> bool:
        return self.attribute in ("id", "class")

    @cached_property
    def units(self) -> list[Unit]:
        units, at = [], 0
        for match in _UNIT.finditer(self.value):
            if match[1]:
                units.append(Unit(match.start(), match[1], self.value[at : match.start()]))
                at = match.end()
        return units

    def key(self, index: int) -> str:
        """The name that the unit is the value of, if it has one."""
        if not index or self.is_name:
            return ""
        before = self.units[index - 1].text
        is_named = before.endswith("=") or re.search(r"[=:>(\[]", self.units[index].gap)
        return _bare(before.rstrip("=")) if is_named else ""

    def context(self, index: int) -> str:
        """What a rule is looked up by."""
        return digest("" if self.place == ADDRESS else self.identity, self.key(index))

    def surroundings(self, index: int) -> str:
        """The same for this unit in every load of the page, and seldom for another."""
        if self.is_name or self.place == ADDRESS:
            return self._outline
        return digest(self._outline, *self._shapes[max(0, index - 4) : index])

    @cached_property
    def _shapes(self) -> list[str]:
        gaps = [unit.gap for unit in self.units[1:]]
        return [unit.gap + _shape(unit.text, after) for unit, after in zip(self.units, [*gaps, ""], strict=False)]

    @cached_property
    def _outline(self) -> str:
        if self.place == ADDRESS:
            path = re.sub(r"(?<![\w-])[\w-]{16,}+(?=/)", "", re.split("[?;#:](?!/)", self.value)[0])
            return digest(path, *self._shapes[1:])
        classes = "" if self.attribute == "class" else " ".join(map(_bare, self.classes.split()))
        return digest(classes, *(() if self.is_name else self._shapes))


def _bare(text: str) -> str:
    return re.sub(r"[^\W_]+", lambda word: word[0] if word[0].isalpha() else "0", text)


def _shape(text: str, after: str) -> str:
    """Blanks what could be random. A name that is given a value is not."""
    is_key = after.lstrip("\\\"' ").startswith((":", "=", "(", ">"))
    return "0" if re.search(r"\d", text) or (len(text) >= 8 and not is_key and not text.istitle()) else text


def digest(*texts: str) -> str:
    """Rules hold these, so that the log keeps none of a site's words."""
    return xxhash.xxh3_64_hexdigest("\0".join(texts).encode(errors="replace"))[:12]


def slots_of(text: str, syntax: Syntax) -> Iterator[Slot]:
    if syntax in ("data", "address"):
        yield Slot("", "href" if syntax == "address" else "", 0, text)
    elif syntax == "html":
        for match in markup.TOKEN.finditer(text):
            if match["name"] and (match["attributes"] or match["content"]):
                yield from _in_tag(match)


def _in_tag(match: re.Match[str]) -> Iterator[Slot]:
    tag, source = match["name"].lower(), match["attributes"]
    found = markup.attributes(source)
    classes, label = markup.value_of(found, "class"), match.string[match.end() : match.end() + 80].partition("<")[0]
    kind = markup.value_of(found, "type").lower()
    naming = {each: _bare(found[each].value) for each in _NAMING if each in found}
    for name, attribute in found.items():
        if name in _SEEN or (name == "value" and kind != "hidden") or not attribute.value:
            continue
        identity = next((value for each, value in naming.items() if each != name), "")
        value = source[attribute.start : attribute.end].partition("=")[2]
        start = match.start("attributes") + attribute.end - len(value.lstrip("\"' \t\r\n"))
        # A field's name is often generated along with its id.
        yield Slot(tag, name, start, value.strip("\"' \t\r\n"), kind if name == "id" else identity, classes, label)
    if tag in ("script", "style"):
        yield Slot(tag, "", match.start("content"), match["content"], kind)
