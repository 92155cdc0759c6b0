"""Databases that last for one run. They stay in SQLite's cache until that is full, and then spill to disk."""

import sqlite3
from pathlib import Path

_SETUP = (
    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -{};"
)


def open_scratch(path: Path, tables: str, cache_kb: int) -> sqlite3.Connection:
    db = sqlite3.connect(path, isolation_level=None)
    db.executescript(f"{_SETUP.format(cache_kb)} BEGIN; {tables}")  # Never committed.
    return db
