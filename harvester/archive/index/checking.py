"""Whether the index still says what the log says. Readers answer from the index, and anybody can edit it."""

import sqlite3
from contextlib import suppress

from harvester.archive import log
from harvester.archive.index.queries import Index
from harvester.archive.layout import Layout
from harvester.archive.manifest import read_manifest
from harvester.archive.records import Entry
from harvester.errors import DamageError


def index_agrees(layout: Layout, index: Index) -> bool:
    try:
        if index.damage() or not index.is_sound():
            return False
        for run in index.run_numbers():
            with suppress(DamageError):  # A loss that is on record leaves nothing to compare with.
                lines = log.read_lines(layout, read_manifest(layout, run), log.CHANGES)
                logged = sorted(_essence(Entry.from_json(line)) for line in lines if "move" not in line)
                if logged != [_essence(row.entry) for row in index.entries_of_run(run)]:
                    return False
    except sqlite3.DatabaseError:
        return False
    return True


def _essence(entry: Entry) -> tuple[object, ...]:
    return (
        entry.n,
        entry.url,
        entry.time,
        entry.kind == "deleted",
        entry.status,
        entry.location,
        entry.sha256,
        entry.record,
    )
