"""Finds an index that is level with the log, or makes one."""

import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from harvester.archive import log
from harvester.archive.caches import cache_folders
from harvester.archive.disposable import discard
from harvester.archive.erasures import Erasures
from harvester.archive.index import schema
from harvester.archive.index.building import add_run
from harvester.archive.index.queries import Index
from harvester.archive.index.renumbering import renumberings
from harvester.archive.layout import Layout
from harvester.archive.manifest import read_head, sound_manifest
from harvester.archive.records import Place
from harvester.archive.restrictions import KEY, to_log
from harvester.archive.sqlite_version import require_sqlite
from harvester.errors import DamageError
from harvester.files import sha256_of

_WAIT_SECONDS = 600
_CORRUPT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

Hints = Mapping[int, Mapping[str, Place]]


def open_index(layout: Layout, *, rebuild: bool = False, hints: Hints | None = None) -> Index:
    """`hints` gives, by run, record places that the caller already knows."""
    require_sqlite()
    with suppress(DamageError):
        read_head(layout)  # Refuses a newer format before anything is written.
    for path in (folder / "index.sqlite" for folder in cache_folders(layout)):
        for _ in range(2):
            try:
                return Index(_levelled(path, layout, rebuild, hints or {}))
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode & 0xFF not in _CORRUPT or not _removed(path):
                    break
            except OSError:
                break
    return Index(_levelled(None, layout, rebuild, hints or {}))


def _removed(path: Path) -> bool:
    try:
        discard(path)
    except OSError:
        return False
    return True


def _levelled(path: Path | None, layout: Layout, rebuild: bool, hints: Hints) -> sqlite3.Connection:
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
    # No WAL: it does not work on shared or read-only storage.
    db = sqlite3.connect(path or "", timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
    try:
        erasures = Erasures(layout)
        if rebuild or _indexed(db, layout) != erasures.last or not _has_the_orders(db, erasures):
            db.execute("PRAGMA cache_size = -32000")
            db.execute("BEGIN IMMEDIATE")
            done = None if rebuild else _indexed(db, layout)  # Again: another process may have got there first.
            anew = renumberings(erasures := Erasures(layout))
            if done is None or any(number <= done < each.repair for number, each in anew.items()):
                _start_over(db)
                done = None
            for number in range((done or 0) + 1, erasures.last + 1):
                add_run(db, erasures, number, hints.get(number), anew[number].lost if number in anew else "")
            db.execute("INSERT OR REPLACE INTO site VALUES (?, ?)", (KEY, log.to_line(to_log(erasures.orders))))
            db.execute("COMMIT")
            if max(erasures.by_run.keys() - erasures.prunes.keys(), default=0) > (done or 0):
                db.execute("VACUUM")  # Free pages may still hold erased words.
    except BaseException:
        db.close()
        raise
    return db


def _has_the_orders(db: sqlite3.Connection, erasures: Erasures) -> bool:
    """Damage to the index must not lift one. After a run of the first release, finding them costs too much."""
    head = sound_manifest(erasures.layout, erasures.last)
    if head and head.orders is None:
        return True
    stored = db.execute("SELECT CAST(value AS BLOB) FROM site WHERE key = ?", (KEY,)).fetchone()
    return bool(stored == (log.to_line(to_log(erasures.orders)).encode(),))


def _indexed(db: sqlite3.Connection, layout: Layout) -> int | None:
    """The last run that the index has, or None if it is not an index of this log."""
    if db.execute("PRAGMA user_version").fetchone()[0] != schema.VERSION:
        return None
    last = db.execute("SELECT number, digest FROM runs ORDER BY number DESC LIMIT 1").fetchone()
    if last is None:
        return 0
    path = layout.manifest(last[0])
    return (
        int(last[0])
        if last[0] <= layout.last_number() and (sha256_of(path) if path.is_file() else "") == last[1]
        else None
    )


def _start_over(db: sqlite3.Connection) -> None:
    for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        db.execute(f'DROP TABLE "{table}"')
    for statement in schema.TABLES.split(";\n"):
        db.execute(statement)
    db.execute(f"PRAGMA user_version = {schema.VERSION}")
