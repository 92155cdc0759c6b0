"""SQLite files that can be made again at any time."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from zlib import crc32

_WAIT_SECONDS = 600


def open_disposable(path: Path | None, tables: str) -> sqlite3.Connection:
    """One that is no database, or has other tables, is replaced. Without a usable path it is a temporary one."""
    if path:
        with suppress(sqlite3.DatabaseError):
            return _opened(path, tables)
        with suppress(sqlite3.DatabaseError, OSError):
            discard(path)
            return _opened(path, tables)
    return _opened("", tables)


def discard(path: Path) -> None:
    path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
    path.unlink(missing_ok=True)


def _opened(path: Path | str, tables: str) -> sqlite3.Connection:
    version = crc32(tables.encode()) >> 1
    db = sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level="IMMEDIATE", check_same_thread=False)
    try:
        db.execute("PRAGMA cache_size = -64000")
        if db.execute("PRAGMA user_version").fetchone()[0] != version:
            with db:
                db.execute("BEGIN IMMEDIATE")
                if db.execute("PRAGMA user_version").fetchone()[0] != version:  # Again, now that we hold the lock.
                    if db.execute("SELECT 1 FROM sqlite_master").fetchone():
                        raise sqlite3.DatabaseError("it has other tables")
                    for statement in (*tables.split(";\n"), f"PRAGMA user_version = {version}"):
                        db.execute(statement)
    except BaseException:
        db.close()
        raise
    return db
