"""What a run knows of each URL, as a value in memory and as a row on disk."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from pathlib import Path
from typing import Any

from harvester.archive.index.planning import Standing
from harvester.archive.index.rows import notes_of
from harvester.archive.log import to_line
from harvester.archive.records import Notes
from harvester.archive.scratch import Scratch
from harvester.times import to_micros
from sitemaps import Lastmod, parse_lastmod

_CACHE_KB = 24_000
_TABLES = """
CREATE TABLE urls (
    id INTEGER PRIMARY KEY, url TEXT NOT NULL, rest TEXT, lastmod TEXT, etag TEXT, last_modified TEXT,
    n INTEGER, live INTEGER, captured INTEGER, confirmed INTEGER, confirmed_before INTEGER,
    date TEXT, hints TEXT, listed INTEGER DEFAULT 0, planned INTEGER DEFAULT 0, settled INTEGER DEFAULT 0,
    shelf INTEGER DEFAULT 0
);
"""
PLAIN = """'{"listed":true}'"""
"""The `rest` of a listed page with nothing else to note, which is nearly all of a large site."""
_NOTED = "rest, lastmod, etag, last_modified, n, live, captured, confirmed"
_MARKED = "date, hints, listed, planned, settled, shelf"


class Shelf(IntEnum):
    """Why a URL is not being asked for. Unless something takes it off the shelf, it is assumed to be unchanged."""

    NONE = 0
    SKIPPED = 1
    """A hint vouches for it."""
    STEADY = 2
    """An asset that need only be sampled."""
    RESTING = 3
    """An alternate or a tool that is not due."""


@dataclass(slots=True, eq=False, weakref_slot=True)
class Known:
    """Only the ledger changes it."""

    id: int
    url: str
    notes: Notes
    standing: Standing | None = None
    confirmed_before: int = 0
    """When earlier runs last confirmed its state, in microseconds."""
    date: str | None = None
    """The date that vouches for it in this run."""
    hints: dict[str, str] | None = None
    """What each source says of it in this run, unless only a sitemap speaks of it."""
    listed: bool = False
    """A sitemap or an API lists it in this run."""
    planned: bool = False
    settled: bool = False
    """This run has logged something for it."""
    shelf: int = Shelf.NONE

    @property
    def hint(self) -> Lastmod | None:
        return parse_lastmod(self.date) if self.date else None

    @property
    def live(self) -> bool:
        return self.standing is not None and self.standing.live

    @property
    def last_asked(self) -> int:
        """By earlier runs; 0 if never."""
        notes = self.notes
        if not (notes.asked or notes.tried):
            return self.confirmed_before
        return max(self.confirmed_before, to_micros(datetime.fromisoformat(max(notes.asked or "", notes.tried or ""))))


class UrlTable:
    """`rows` are the index's. In `where`, `rest` is the JSON of those notes that are set."""

    def __init__(self, folder: Path, rows: Iterable[tuple[Any, ...]]) -> None:
        self._db = Scratch(_TABLES, folder / "urls.sqlite", _CACHE_KB)
        columns, values = f"url, {_NOTED}, confirmed_before", "?, ?, ?, ?, ?, ?, ?, ?, ?, coalesce(?9, 0)"
        self.size = self._db.change_each(f"INSERT INTO urls ({columns}) VALUES ({values})", rows)
        self._db.change("CREATE INDEX by_url ON urls (url)")
        self._db.change(f"CREATE INDEX unusual ON urls (id) WHERE rest != {PLAIN}")

    def get(self, url: str) -> Known | None:
        row = self._db.one("SELECT * FROM urls WHERE url = ?", url)
        return known_in(row) if row else None

    def select(self, columns: str, where: str, *values: object) -> list[Any]:
        return list(self._db.each(f"SELECT {columns} FROM urls WHERE {where}", *values))

    def set_listed(self, pages: Iterable[tuple[str, str | None]]) -> int:
        """Returns how many of them it has."""
        return self._db.change_each("UPDATE urls SET date = ?2, listed = 1 WHERE url = ?1", pages)

    def set_skipped(self, ids: Sequence[int]) -> None:
        marks = f"planned = 1, shelf = {Shelf.SKIPPED:d}"
        self._db.change(f"UPDATE urls SET {marks} WHERE id IN ({','.join('?' * len(ids))})", *ids)

    def save(self, noted: Iterable[Known], marked: Iterable[Known]) -> None:
        self._db.change_each(
            f"INSERT INTO urls (id, url, confirmed_before, {_NOTED}) VALUES (?, ?, 0, ?, ?, ?, ?, ?, ?, ?, ?)"
            f" ON CONFLICT (id) DO UPDATE SET ({_NOTED}) = (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
            map(_noted, noted),
        )
        self._db.change_each(
            f"UPDATE urls SET ({_MARKED}) = (?, ?, ?, ?, ?, ?) WHERE id = ?",
            ((k.date, k.hints and to_line(k.hints), +k.listed, +k.planned, +k.settled, +k.shelf, k.id) for k in marked),
        )

    def close(self) -> None:
        self._db.close()


def _noted(known: Known) -> tuple[object, ...]:
    rest = known.notes.to_json()
    own = [rest.pop(name, None) for name in ("lastmod", "etag", "last_modified")]
    return known.id, known.url, to_line(rest), *own, *(known.standing or (None,) * 4)


def known_in(row: tuple[Any, ...]) -> Known:
    id_, url, rest, lastmod, etag, modified, n, live, captured, confirmed, before, date, hints, *marks = row
    standing = None if n is None else Standing(n, live == 1, captured, confirmed)
    notes = notes_of(rest, lastmod, etag, modified)
    return Known(id_, url, notes, standing, before, date, hints and json.loads(hints), *marks)
