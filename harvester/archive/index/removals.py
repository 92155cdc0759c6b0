"""Brings the index level with an erasure or a prune."""

import json
import sqlite3
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache
from typing import Any

from harvester.archive import log
from harvester.archive.records import Place, Rendering
from harvester.times import to_micros

_NOWHERE = "file = NULL, offset = NULL, length = NULL"


def move_records(db: sqlite3.Connection, retired: list[str], find: Callable[[], Mapping[str, Place]]) -> None:
    """In an index that is being remade, the records have been found in their new files already."""
    places = cache(find)
    for table, key in (("entries", "n"), ("derived", "record")):
        update = f"UPDATE {table} SET file = nullif(?, ?), offset = ?, length = ? WHERE {key} = ?"
        for name in retired:
            while page := db.execute(
                f"SELECT {key}, record FROM {table} WHERE file = ? LIMIT 2000", (name,)
            ).fetchall():
                for own, record in page:
                    file, *extent = places().get(record) or (None, None, None)
                    db.execute(update, (file, name, *extent, own))


def mark_erased(db: sqlite3.Connection, erasure: dict[str, Any]) -> None:
    erased, promoted = set(erasure["records"]), set(erasure["promoted"])
    if not (erased or promoted):
        return
    # SQLite lets the current row of a scan be changed.
    for n, record in db.execute("SELECT n, record FROM entries NOT INDEXED"):
        if record in erased or record in promoted:
            db.execute("UPDATE entries SET original = NULL, erased = ? WHERE n = ?", (record in erased or None, n))
    for n, data in db.execute("SELECT n, data FROM renderings").fetchall():
        if any(part.record in erased for part in Rendering.from_json(json.loads(data)).parts):
            db.execute("DELETE FROM renderings WHERE n = ?", (n,))


def mark_pruned(db: sqlite3.Connection, run: int, lines: log.Lines) -> None:
    """Each stays in its place among the versions, so that no neighbour seems to have stood in its time."""
    for line in lines:
        if "time" in line:
            time, until = (line[name] and to_micros(datetime.fromisoformat(line[name])) for name in ("time", "until"))
            db.execute("INSERT OR IGNORE INTO pruned_renderings VALUES (?, ?, ?, ?)", (line["url"], time, until, run))
        elif "url" in line:
            update = f"UPDATE entries SET pruned = ?, original = NULL, {_NOWHERE} WHERE url = ? AND record = ?"
            db.execute(update, (run, line["url"], line["record"]))
        else:
            db.execute(f"UPDATE derived SET {_NOWHERE} WHERE record = ?", (line["record"],))
