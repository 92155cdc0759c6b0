"""What every group of questions has."""

import sqlite3
from collections.abc import Iterator
from typing import Any

LAST = 2**62
"""Beyond any entry's time or number."""


class Queries:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def close(self) -> None:
        self._db.close()

    def ask(self, query: str, *values: object) -> list[Any]:
        """For totals and keys. What it gives is not held against restrictions."""
        return self._db.execute(query, values).fetchall()

    def each(self, query: str, *values: object) -> Iterator[Any]:
        """As `ask`, a row at a time. It keeps writers out meanwhile, so it is for one who holds the archive's lock."""
        return self._db.execute(query, values)
