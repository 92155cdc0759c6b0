"""An entry as the index has it: with its place, and how long it stood."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from functools import lru_cache
from typing import Any

from harvester.archive.bodies import Stored
from harvester.archive.layout import run_id
from harvester.archive.records import Entry, Notes, Place
from harvester.times import from_micros

_ENTRY = [key.name for key in fields(Entry)]
_REST = "e.run, e.until, e.confirmed, e.moved_from, e.moved_to, e.repeats, e.erased, e.pruned"
_REST += ", e.file, e.offset, e.length, o.file, o.offset, o.length"
SELECT = f"SELECT e.{', e.'.join(_ENTRY)}, {_REST} FROM entries e LEFT JOIN entries o ON o.n = e.original"
ORDER = ("time", "status < 300", "sha256", "ifnull(location, '')")
"""Of a URL's entries. Imports can have two in one second, and then a page outlasts a redirect."""
STANDS = "e.time <= :at AND (e.until IS NULL OR e.until > :at)"


@dataclass(frozen=True, slots=True)
class Row(Stored):
    run: int
    until: datetime | None
    confirmed: datetime
    moved_from: int | None
    moved_to: int | None
    repeats: bool
    erased: bool


def row_of(row: Sequence[Any]) -> Row:
    values = dict(zip(_ENTRY, row, strict=False))
    values |= {name: from_micros(values[name]) for name in ("time", "since", "seen_until") if values[name] is not None}
    values["plumbing"] = bool(values["plumbing"])
    entry = Entry(**values)
    run, until, confirmed, moved_from, moved_to, repeats, erased, pruned, *places = row[len(_ENTRY) :]
    own, originals = (Place(*each) if each[0] else None for each in (places[:3], places[3:]))
    body_place = own if entry.original is None else originals
    return Row(
        entry,
        own,
        body_place,
        run,
        until and from_micros(until),
        from_micros(confirmed),
        moved_from,
        moved_to,
        bool(repeats),
        bool(erased),
        pruned=pruned and run_id(pruned),
    )


def notes_of(rest: str, lastmod: str | None, etag: str | None, last_modified: str | None) -> Notes:
    before, after = _around_own_fields(rest)
    return Notes._make((*before, lastmod, etag, last_modified, *after))


@lru_cache(maxsize=1024)
def _around_own_fields(rest: str) -> tuple[Sequence[Any], Sequence[Any]]:
    notes, at = Notes.from_json(json.loads(rest)), Notes._fields.index("lastmod")
    return notes[:at], notes[at + 3 :]
