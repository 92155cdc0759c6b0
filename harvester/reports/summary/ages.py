"""Relative times that give no absolute one. They are stored as changes, but growing older is no edit."""

import re
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

from harvester.changes.noise.builtin import MASK
from harvester.content.page import Page

_DAY = timedelta(days=1)
_UNITS = {
    "second": timedelta(seconds=1),
    "minute": timedelta(minutes=1),
    "hour": timedelta(hours=1),
    "day": _DAY,
    "week": 7 * _DAY,
    "month": 30.5 * _DAY,
    "year": 366 * _DAY,
}
_PART = re.compile(rf"\b(\d{{1,3}}|an?)\s({'|'.join(_UNITS)})s?\b", re.IGNORECASE)
_AGE = re.compile(rf"(?:{_PART.pattern},?\s+){{1,3}}ago\b|\b(?:just now|yesterday)\b", re.IGNORECASE)
_TEXT = re.compile(r"(?<=>)[^<>]+(?=<)")
_MOST_BESIDE = 4
_MOST_IN_A_BLOCK = 20
_CACHED_FOR = 7 * _DAY
"""A page may have been that old when it was last fetched."""

RULE = rf"\b((\d+|an?)(\s|&nbsp;)({'|'.join(_UNITS)})s?,?\s+)+ago\b"
"""For a user who does not want them stored."""


class Age(NamedTuple):
    length: timedelta
    step: timedelta

    @classmethod
    def of(cls, phrase: str) -> "Age":
        parts = [(int(count) if count.isdecimal() else 1, _UNITS[unit.casefold()]) for count, unit in _parts(phrase)]
        return cls(sum((count * unit for count, unit in parts), timedelta()), parts[-1][1])

    def may_become(self, later: "Age", passed: timedelta) -> bool:
        """One that starts again, or leaps, is that of another event."""
        return self.length <= later.length <= self.length + passed + max(self.step, later.step) + _CACHED_FOR


def _parts(phrase: str) -> list[tuple[str, str]]:
    return _PART.findall(phrase) or [("1", "day") if phrase.casefold() == "yesterday" else ("0", "minute")]


class Ageless:
    """A page with its relative times set apart."""

    def __init__(self, page: Page) -> None:
        self._original = page
        self.ages: list[Age] = []
        source = _TEXT.sub(self._without_age, page.source) if _AGE.search(page.source) else page.source
        self.page = Page(source) if self.ages else page

    def _without_age(self, text: re.Match[str]) -> str:
        """Only in a byline or the like. In a sentence, "three years ago" is what somebody wrote."""
        if not (found := _AGE.search(text[0])):
            return text[0]
        rest = text[0].replace(found[0], f" {MASK} ", 1)
        beside = len(re.findall(r"\w+", rest))
        if beside > (1 if rest.rstrip().endswith((".", "!", "?")) else _MOST_BESIDE):
            return text[0]
        self.ages.append(Age.of(found[0]))
        return rest

    @cached_property
    def _prose(self) -> list[str]:
        """Emphasis or a link may set a time apart within a sentence."""
        return [block for block in self._original.blocks if len(block.split()) > _MOST_IN_A_BLOCK]

    def has_aged_into(self, new: "Ageless", passed: timedelta) -> bool:
        """Whether nothing happened to the main text but the passing of time."""
        return (
            self.ages != new.ages
            and len(self.ages) == len(new.ages)
            and all(one.may_become(other, passed) for one, other in zip(self.ages, new.ages, strict=True))
            and self._prose == new._prose
            and self.page.content() == new.page.content()
        )
