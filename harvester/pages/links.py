"""Which held pages link to or embed a URL. The log does not keep that, so the captures are read."""

import math
import re
from collections.abc import Collection, Iterator
from datetime import datetime
from itertools import chain

from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.content.links import links_of
from harvester.content.references import Use
from harvester.content.syntaxes import may_name_files
from harvester.content.text import LARGEST_PARSED
from harvester.errors import DamageError
from harvester.urls import normalise, target_of

_MOST_CLUES = 40
_LEAST_COST = 10_000
"""Opening a record takes as long as reading so many bytes."""
# A base can stand for any part of a link, and an entity or an escape in CSS for any letter.
_DISGUISE = re.compile(rb"<base\s|&#(?:0*+(?:4[89]|5[0-7]|6[5-9]|[78]\d|9[0789]|1[01]\d|12[0-2])(?!\d)|x0*+[3-7])")


class Links:
    """The links of what stood at a time, without what is withheld. It stops after reading `most` bytes."""

    def __init__(self, reader: Reader, at: datetime, most: float = math.inf) -> None:
        self._reader, self._at, self.left = reader, at, most
        self.damage: list[DamageError] = []
        self.is_whole = True
        """Nothing was passed over for its size, for damage, or for want of time."""

    def to(self, urls: Collection[str]) -> dict[str, list[tuple[Row, Use]]]:
        """For each URL, what names it, and how."""
        found: dict[str, list[tuple[Row, Use]]] = {url: [] for url in urls}
        for row, links in self.of_all(found.keys()) if urls else ():
            for url in links.keys() & found.keys():
                found[url].append((row, links[url]))
        return found

    def of_all(self, wanted: Collection[str] = ()) -> Iterator[tuple[Row, dict[str, Use]]]:
        """With `wanted`, a page that cannot name any of those is not parsed."""
        index = self._reader.index
        clues = {url: _clue(url) for url in wanted} if len(wanted) <= _MOST_CLUES else {}
        # Where a URL was found is the likeliest place, so it is read before the time is up.
        origins = {notes.of for url in wanted if (notes := index.notes(url)) and notes.of}
        first = (row for url in sorted(origins) if (row := index.at(url, self._at)) and row.entry.kind != "deleted")
        for row in chain(first, (row for row in index.state(self._at) if row.entry.url not in origins)):
            if self.left <= 0:
                self.is_whole = False
                return
            links = {} if row.entry.plumbing else self._of(row, clues)
            links.pop(row.entry.url, None)
            yield row, links

    def _of(self, row: Row, clues: dict[str, bytes]) -> dict[str, Use]:
        entry = row.entry
        if entry.location:
            return {normalise(entry.location) or entry.location: Use.LINK}
        if not may_name_files(entry.mime, entry.url):
            return {}
        if entry.size > LARGEST_PARSED:
            self.is_whole = False
            return {}
        self.left -= max(entry.size, _LEAST_COST)
        try:
            body = self._reader.bodies.read(row)
            if clues and not _may_name(row, body, clues):
                return {}
            return links_of(entry.url, self._reader.bodies.head(row), body)
        except DamageError as error:
            self.damage.append(error)
            self.is_whole = False
            return {}


def _clue(url: str) -> bytes:
    """Letters that a link to the URL has, however it is written."""
    path, _, query = target_of(url).partition("?")
    last = re.sub(r"%\w\w", " ", query or path.rstrip("/").rpartition("/")[2])
    return max(re.findall(rb"[a-z0-9]+", last.lower().encode()), key=len, default=b"")


def _may_name(row: Row, body: bytes, clues: dict[str, bytes]) -> bool:
    entry, text = row.entry, body.lower()
    # "../" names a folder without a letter of it, and a Refresh header is not in the body.
    if any(clue in text or entry.url.startswith(url) for url, clue in clues.items()) or ";" in (entry.reading or ""):
        return True
    if b"<mpd" in text:  # Its segments' names are made from a template.
        return True
    return b"\0" in text or (entry.mime == "text/css" and b"\\" in text) or bool(_DISGUISE.search(text))
