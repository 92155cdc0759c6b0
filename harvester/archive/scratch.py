"""Tables for what has a row for each URL, and so may be too large for memory."""

import sqlite3
import weakref
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from harvester.errors import HarvesterError


class Scratch:
    """What outgrows the cache goes to `path`, or else to a temporary file that not even a kill leaves behind."""

    def __init__(self, tables: str, path: Path | None = None, cache_kb: int = 4000) -> None:
        self._db, self._path = sqlite3.connect(path or "", isolation_level=None, check_same_thread=False), path
        self.close = weakref.finalize(self, self._db.close)
        self.create_function = self._db.create_function
        settings = ("temp_store = FILE", "journal_mode = OFF", "synchronous = OFF", f"cache_size = -{cache_kb}")
        self._db.executescript(f"PRAGMA {'; PRAGMA '.join(settings)}; BEGIN; {tables}")

    def change(self, statement: str, *values: object) -> int:
        """Returns how many rows it changed."""
        try:
            return self._db.execute(statement, values).rowcount
        except sqlite3.OperationalError as error:
            raise self._unusable(error) from error

    def change_each(self, statement: str, rows: Iterable[Sequence[object]]) -> int:
        try:
            return self._db.executemany(statement, rows).rowcount
        except sqlite3.OperationalError as error:
            raise self._unusable(error) from error

    def one(self, query: str, *values: object) -> Any:
        """The first row, or None."""
        try:
            return self._db.execute(query, values).fetchone()
        except sqlite3.OperationalError as error:
            raise self._unusable(error) from error

    def each(self, query: str, *values: object) -> Iterator[Any]:
        try:
            cursor = self._db.execute(query, values)
            while rows := cursor.fetchmany(1000):
                yield from rows
        except sqlite3.OperationalError as error:
            raise self._unusable(error) from error

    def _unusable(self, error: sqlite3.OperationalError) -> HarvesterError:
        if self._path:
            return HarvesterError(f"cannot write to {self._path.parent}: {error}")
        return HarvesterError(f"cannot use a temporary file ({error}); set TMPDIR to a folder that has room")
