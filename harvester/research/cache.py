"""Results by key, in SQLite. It is disposable, so trouble with it costs time and never a job."""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from harvester.archive.disposable import open_disposable

_TABLES = "CREATE TABLE results (key BLOB NOT NULL UNIQUE, value TEXT NOT NULL)"
_MOST_WAITING = 32 << 20
_SAVE_SECONDS = 10
_AT_ONCE = 2000


def short_keys(keys: Sequence[str]) -> list[bytes]:
    return [blake2b(key.encode(errors="surrogatepass"), digest_size=16).digest() for key in keys]


class Cache:
    """Without a folder it lasts for one job, so that a body is still parsed once."""

    def __init__(self, folder: Path | None) -> None:
        self._db = open_disposable(folder and folder / "enrichments.sqlite", _TABLES)
        self._waiting: dict[bytes, str] = {}
        self._size, self._saved = 0, time.monotonic()

    def get(self, keys: Sequence[bytes]) -> dict[bytes, str]:
        found = {key: self._waiting[key] for key in self._waiting.keys() & keys} if self._waiting else {}
        with suppress(sqlite3.DatabaseError):
            for at in range(0, len(keys), _AT_ONCE):
                some = keys[at : at + _AT_ONCE]
                found.update(self._db.execute(f"SELECT * FROM results WHERE key IN (?{',?' * (len(some) - 1)})", some))
        return found

    def put(self, key: bytes, value: str) -> None:
        self._waiting[key] = value
        self._size += len(value) + 100
        if self._size > _MOST_WAITING or time.monotonic() - self._saved > _SAVE_SECONDS:
            self._save()

    def close(self) -> None:
        self._save()
        self._db.close()

    def _save(self) -> None:
        with suppress(sqlite3.DatabaseError), self._db:
            self._db.executemany("INSERT OR IGNORE INTO results VALUES (?, ?)", self._waiting.items())
        self._waiting, self._size, self._saved = {}, 0, time.monotonic()
