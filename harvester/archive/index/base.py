"""What every group of questions has."""

import sqlite3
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
