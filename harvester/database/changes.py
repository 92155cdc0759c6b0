"""The database's change log."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Any

from harvester.archive.erasures import Erasures
from harvester.archive.layout import Layout
from harvester.database import history
from harvester.database.rows import each_hash, is_erased, stored_hash
from harvester.errors import DamageError, NotHeldError

_AT_ONCE = 200_000


@dataclass(frozen=True, slots=True)
class RowChange:
    """It happened in (`since`, `time`]."""

    run: str
    time: datetime
    since: datetime | None
    table: str | None
    kind: str
    """inserted or deleted, of a row; created, altered or dropped, of a table; or gap."""
    rows: int = 0
    hash: str | None = None
    values: dict[str, Any] | None = None
    reason: str | None = None


def database_changes(
    layout: Layout, start: datetime, end: datetime, table: str | None, *, by_row: bool, values: bool
) -> Iterator[RowChange]:
    """Oldest first. Unless `by_row`, a run's insertions into a table are one change, and so are its deletions."""
    past, state = history.readings(layout, end, whole=True), history.State()
    if not past:
        raise NotHeldError("the archive holds no database by then; record one with `harvester crawl --database URL`")
    if table and not any(table in reading.tables for reading in past):
        raise NotHeldError(f'the archive holds no table "{table}"')
    erasures = Erasures(layout)
    for number, reading in enumerate(past, 1):
        if reading.time > start:
            found = _of_reading(layout, reading, state, by_row)
            chosen = (change for change in found if table in (None, change.table) or change.table is None)
            yield from _with_values(erasures, past[:number], chosen) if values else chosen
        state.take(reading)


def _of_reading(layout: Layout, reading: history.Reading, state: history.State, by_row: bool) -> Iterator[RowChange]:
    def change(name: str | None, kind: str, **more: Any) -> RowChange:
        held = state.tables.get(name or "")
        since = None if reading.is_fresh_start or name in state.never_read else held.read if held else state.read
        return RowChange(reading.manifest.run, reading.time, since, name, kind, **more)

    if reading.problem:
        yield change(None, "gap", reason=reading.problem)
    for name, said in sorted(reading.tables.items()):
        if "problem" in said:
            yield change(name, "gap", reason=said["problem"])
        elif "schema" in said or "dropped" in said:
            is_held = name in state.tables and not reading.is_fresh_start
            yield change(name, "dropped" if "dropped" in said else "altered" if is_held else "created")
        yield from (
            change(name, kind, rows=said[kind]) for kind in ("deleted", "inserted") if said.get(kind) and not by_row
        )
    for name, kind, hashes in history.row_changes(layout, reading) if by_row else ():
        yield from (change(name, kind, rows=1, hash=each.hex()) for each in each_hash(hashes))


def _with_values(erasures: Erasures, past: list[history.Reading], changes: Iterator[RowChange]) -> Iterator[RowChange]:
    """A deleted row's values lie with the reading that inserted it."""
    while batch := list(islice(changes, _AT_ONCE)):
        wanted, found = {bytes.fromhex(each.hash) for each in batch if each.hash}, dict[str, bytes]()
        tables = {each.table or "" for each in batch if each.hash}
        for reading in reversed(past):
            for _, lines in history.stored_lines(erasures, reading, tables) if len(found) < len(wanted) else ():
                found |= {own.hex(): line for line in lines if (own := stored_hash(line)) in wanted}
        if len(found) < len(wanted):
            raise DamageError("some rows are missing from the archive; run `harvester verify`")
        yield from (_told(each, found[each.hash]) if each.hash else each for each in batch)


def _told(change: RowChange, line: bytes) -> RowChange:
    return replace(change, reason="the row is erased") if is_erased(line) else replace(change, values=json.loads(line))
