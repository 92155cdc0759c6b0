"""Tables for what has a row for each URL, and so may be too large for memory."""

import sqlite3
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from harvester.errors import HarvesterError

_CACHE_KB = 4000


class Scratch:
    """SQLite keeps what outgrows the cache in a temporary file without a name, so not even a kill leaves it behind."""

    def __init__(self, tables: str) -> None:
        self._db = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        weakref.finalize(self, self._db.close)
        settings = f"PRAGMA temp_store = FILE; PRAGMA journal_mode = OFF; PRAGMA cache_size = -{_CACHE_KB}"
        self._db.executescript(f"{settings}; BEGIN; {tables}")

    def change(self, statement: str, *values: object) -> int:
        """Returns how many rows it changed."""
        try:
            return self._db.execute(statement, values).rowcount
        except sqlite3.OperationalError as error:
            raise _unusable(error) from error

    def change_each(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        try:
            self._db.executemany(statement, rows)
        except sqlite3.OperationalError as error:
            raise _unusable(error) from error

    def one(self, query: str, *values: object) -> Any:
        """The first row, or None."""
        try:
            return self._db.execute(query, values).fetchone()
        except sqlite3.OperationalError as error:
            raise _unusable(error) from error

    def each(self, query: str, *values: object) -> Iterator[Any]:
        try:
            cursor = self._db.execute(query, values)
            while rows := cursor.fetchmany(1000):
                yield from rows
        except sqlite3.OperationalError as error:
            raise _unusable(error) from error


def _unusable(error: sqlite3.OperationalError) -> HarvesterError:
    return HarvesterError(f"cannot use a temporary file ({error}); set TMPDIR to a folder that has room")
