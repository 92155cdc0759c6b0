"""Whether the index still says what the log says. Readers answer from the index, and anybody can edit it."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress

from harvester.archive import log
from harvester.archive.erasures import Erasures
from harvester.archive.index.queries import Index
from harvester.archive.index.renumbering import renumberings
from harvester.archive.layout import Layout
from harvester.archive.manifest import read_manifest
from harvester.archive.order_log import read_orders
from harvester.archive.records import Entry
from harvester.archive.restrictions import KEY, to_log
from harvester.errors import DamageError
from harvester.times import to_micros


def index_agrees(layout: Layout, index: Index) -> bool:
    try:
        if index.damage() or not index.is_sound():
            return False
        if index.site().get(KEY) != to_log(read_orders(layout, max(index.run_numbers(), default=0))):
            return False
        anew = renumberings(Erasures(layout))
        for run in (run for run in index.run_numbers() if run not in anew):
            with suppress(DamageError):  # A loss that is on record leaves nothing to compare with.
                lines = log.read_lines(layout, read_manifest(layout, run), log.CHANGES)
                if not _run_agrees(index, run, (Entry.from_json(line) for line in lines if "move" not in line)):
                    return False
    except sqlite3.DatabaseError:
        return False
    return True


def _run_agrees(index: Index, run: int, logged: Iterable[Entry]) -> bool:
    query, count = (
        "SELECT url, time, kind = 'deleted', status, location, sha256, record, run FROM entries WHERE n = ?",
        0,
    )
    for entry in logged:
        own = entry.url, to_micros(entry.time), entry.kind == "deleted", entry.status, entry.location, entry.sha256
        if index.ask(query, entry.n) != [(*own, entry.record, run)]:
            return False
        count += 1
    return index.ask("SELECT count(*) FROM entries WHERE run = ? AND n > 0", run) == [(count,)]
