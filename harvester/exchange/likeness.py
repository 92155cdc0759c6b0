"""Which held pages read the same, or nearly, although their bytes differ."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from harvester.archive.bodies import Bodies
from harvester.archive.index import Index, Row
from harvester.changes.noise.rules import Noise
from harvester.changes.similarity import resemblance, shingles, sketch
from harvester.changes.versions import Version
from harvester.errors import DamageError

_SLACK = 1000
"""By so many bytes the tokens and links in two copies of a page may differ."""
_FEWEST_WORDS = 30
"""Less text than that may well stand on unrelated pages."""
_ALIKE = 0.5
_INDEX_FILE = re.compile(r"/(?:(?:index|default)\.[a-z]{3,5})?$", re.IGNORECASE)
_TITLE = re.compile(rb"<title\b([^<]*)", re.IGNORECASE)


class _Text(NamedTuple):
    """What a reader sees."""

    hash: int
    headings: list[str]
    """Also those outside the main text, where a template may put a person's name."""
    words: int
    sketch: frozenset[int]


class Likeness:
    """Parsing is slow, so a page is parsed only if it has the size, and the stem or title, of one that is asked for."""

    def __init__(self, index: Index, bodies: Bodies, others: Iterable[tuple[int, int]]) -> None:
        """`others` are the size and entry number of each page that may be a copy."""
        self._index, self._bodies = index, bodies
        self._unread = sorted(others)
        self._unparsed: dict[Hashable, list[int]] = defaultdict(list)
        self._parsed: dict[int, set[int]] = defaultdict(set)
        self._texts: dict[str, _Text | None] = {}

    def copies_of(self, row: Row) -> Iterator[Row]:
        """Each is given only once."""
        near = slice(*(bisect_left(self._unread, (row.entry.size + step,)) for step in (-_SLACK, _SLACK + 1)))
        for other in self._rows(n for _, n in self._unread[near]):
            for key in self._keys(other):
                self._unparsed[key].append(other.entry.n)
        del self._unread[near]
        for other in self._rows(n for key in self._keys(row) for n in self._unparsed.pop(key, ())):
            if text := self._text(other):
                self._parsed[text.hash].add(other.entry.n)
        if self._parsed and (text := self._text(row)):
            for other in self._rows(sorted(self._parsed[text.hash])):
                theirs = self._text(other)
                is_headed_alike = theirs is not None and theirs.headings == text.headings
                is_telling = is_headed_alike and text.words >= _FEWEST_WORDS and other.until is None
                if is_telling or stem_of(other.entry.url) == stem_of(row.entry.url):
                    self._parsed[text.hash].remove(other.entry.n)
                    yield other

    def are_alike(self, one: Row, other: Row) -> bool:
        first, second = self._text(one), self._text(other)
        is_alike = first and second and first.sketch and resemblance(first.sketch, second.sketch) >= _ALIKE
        return bool(is_alike) or one.entry.sha256 == other.entry.sha256

    def _rows(self, numbers: Iterable[int]) -> Iterator[Row]:
        return filter(None, map(self._index.entry, numbers))

    def _keys(self, row: Row) -> Iterator[Hashable]:
        yield stem_of(row.entry.url)
        with suppress(DamageError):
            title = _TITLE.search(self._bodies.read(row))
            yield title and title[1]

    def _text(self, row: Row) -> _Text | None:
        if (body := row.entry.sha256) not in self._texts:
            self._texts[body] = None
            with suppress(DamageError):
                if (page := Version.stored(self._bodies, row, Noise()).page) and page.blocks:
                    headings = [word for each in page.root.iter("h1") for word in "".join(each.itertext()).split()]
                    content, words = hash(repr(page.content())), page.words
                    self._texts[body] = _Text(content, headings, len(words), sketch(shingles(words)))
        return self._texts[body]


def stem_of(url: str) -> tuple[str, str]:
    """What is left without the parts in which addresses of one page tend to differ."""
    parts = urlsplit(url)
    return (parts.hostname or "").removeprefix("www."), _INDEX_FILE.sub("", parts.path.partition(";")[0].lower())
