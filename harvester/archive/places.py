"""Where a run's records lie, by their ids."""

from collections.abc import Iterator, Mapping

from harvester.archive.records import Place
from harvester.archive.scratch import Scratch


class Places(Mapping[str, Place]):
    def __init__(self) -> None:
        self._scratch = Scratch("CREATE TABLE places (record, file, offset, length)")
        self._is_indexed = False

    def add(self, record: str, file: str, offset: int, length: int) -> None:
        self._scratch.change("INSERT INTO places VALUES (?, ?, ?, ?)", record, file, offset, length)

    def __getitem__(self, record: str) -> Place:
        query = "SELECT file, offset, length FROM places WHERE record = ? ORDER BY rowid DESC LIMIT 1"
        if found := self._indexed().one(query, record):
            return Place._make(found)
        raise KeyError(record)

    def __iter__(self) -> Iterator[str]:
        return (record for (record,) in self._indexed().each("SELECT DISTINCT record FROM places"))

    def __len__(self) -> int:
        return int(self._indexed().one("SELECT count(DISTINCT record) FROM places")[0])

    def _indexed(self) -> Scratch:
        """Ids are random, so one sort at the end is far quicker than an index that is kept up."""
        if not self._is_indexed:
            self._scratch.change("CREATE INDEX by_record ON places (record)")
            self._is_indexed = True
        return self._scratch
