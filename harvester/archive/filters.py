"""Which rows of `ls` and `changes` a person has asked for."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from harvester.archive.categories import Category
from harvester.archive.restrictions import is_pattern
from harvester.archive.views import EXTENTS, KINDS, Change
from harvester.arguments import checking, listed
from harvester.config import values
from harvester.errors import UsageError
from harvester.urls import Patterns, parse_url

EXACT = "re:^"


@dataclass(frozen=True)
class Filter:
    """A row must meet each that is given, in any one of its values."""

    urls: Patterns
    categories: tuple[str, ...]
    kinds: tuple[str, ...]
    extents: tuple[str, ...]

    @classmethod
    def of(
        cls, url: Iterable[str] = (), category: Iterable[str] = (), kind: Iterable[str] = (), extent: Iterable[str] = ()
    ) -> "Filter":
        patterns = Patterns(url_patterns(listed(url)))
        return cls(patterns, categories(category), _names("kind", kind, KINDS), _names("extent", extent, EXTENTS))

    def has_url(self, url: str | None) -> bool:
        return url is not None and (not self.urls or self.urls.match(url))

    def has_category(self, category: str) -> bool:
        return not self.categories or category in self.categories

    def has(self, change: Change) -> bool:
        """A move is found by either of its URLs."""
        return (
            self.has_category(change.category)
            and (not self.kinds or change.kind in self.kinds)
            and (not self.extents or change.extent in self.extents)
            and (self.has_url(change.url) or self.has_url(change.from_))
        )


def url_patterns(texts: Sequence[str]) -> tuple[str, ...]:
    """A whole URL means that URL alone, though as a pattern a closing slash would mean all below it."""
    for text in texts:
        if not text.startswith(("/", "*", "re:", "http://", "https://")):
            raise UsageError(f'"{text}" is neither a URL with its scheme nor a pattern such as /news/*')
    with checking():
        return values.patterns(
            [text if is_pattern(text) else EXACT + re.escape(parse_url(text)) + "$" for text in texts]
        )


def categories(given: Iterable[str]) -> tuple[str, ...]:
    return _names("category", given, list(Category))


def _names(what: str, given: Iterable[str], choices: Collection[str]) -> tuple[str, ...]:
    names = tuple(name.strip() for each in listed(given) for name in each.split(","))
    for name in names:
        if name not in choices:
            raise UsageError(f'"{name}" is no {what}; there are {", ".join(choices)}')
    return names
