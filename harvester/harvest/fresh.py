"""The entries of the run under way. Beyond a few thousand they wait on disk, so that a large run stays small."""

import pickle
from collections.abc import Iterator
from pathlib import Path

from harvester.archive.bodies import Stored
from harvester.archive.scratch import Scratch

_IN_MEMORY = 12_000
_CACHE_KB = 24_000
_TABLES = """
CREATE TABLE fresh (n INTEGER PRIMARY KEY, kind TEXT, payload TEXT, stored BLOB);
CREATE INDEX by_payload ON fresh (payload) WHERE payload NOT NULL;
"""


class Fresh:
    def __init__(self, folder: Path) -> None:
        self._db = Scratch(_TABLES, folder / "fresh.sqlite", _CACHE_KB)
        self._recent: dict[int, Stored] = {}
        self._originals: dict[str, Stored] = {}
        self._has_spilt = False

    def add(self, stored: Stored) -> None:
        if len(self._recent) >= _IN_MEMORY:
            self._spill()
        self._recent[stored.entry.n] = stored
        if stored.entry.original is None:
            self._originals.setdefault(stored.entry.payload, stored)

    def get(self, n: int) -> Stored | None:
        return self._recent.get(n) or next(self._spilt("n = ?", n), None)

    def original(self, payload: str) -> Stored | None:
        """The first full record with that payload digest."""
        return next(self._spilt("payload = ? LIMIT 1", payload), None) or self._originals.get(payload)

    def of_kinds(self, *kinds: str) -> Iterator[Stored]:
        yield from self._spilt(f"kind IN ({', '.join('?' * len(kinds))}) ORDER BY n", *kinds)
        yield from [each for each in self._recent.values() if each.entry.kind in kinds]

    def close(self) -> None:
        self._recent, self._originals = {}, {}
        self._db.close()

    def _spilt(self, where: str, *values: object) -> Iterator[Stored]:
        rows = self._db.each(f"SELECT stored FROM fresh WHERE {where}", *values) if self._has_spilt else ()
        return (pickle.loads(data) for (data,) in rows)

    def _spill(self) -> None:
        rows = (
            (n, each.entry.kind, each.entry.payload if each.entry.original is None else None, pickle.dumps(each))
            for n, each in self._recent.items()
        )
        self._db.change_each("INSERT INTO fresh VALUES (?, ?, ?, ?)", rows)
        self._recent, self._originals, self._has_spilt = {}, {}, True
