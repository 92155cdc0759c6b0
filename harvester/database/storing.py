"""Writes one reading's changed rows: their values to a WARC of their own, and their hashes to the log."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from urllib.parse import quote

from harvester.archive import log
from harvester.archive.run import RunWriter
from harvester.archive.warc_writing import RecordWriter, new_record_id
from harvester.database.history import TABLE_FIELD, VALUES, address_of
from harvester.database.rows import SIZE
from harvester.errors import HarvesterError, one_line
from harvester.files import sync
from harvester.times import stamp

_RECORD_BYTES = 4 << 20
_LINE_BYTES = 50_000 * SIZE


@contextmanager
def _ours() -> Iterator[None]:
    """A full disk must end the run, and not pass for trouble with the database."""
    try:
        yield
    except OSError as error:
        raise HarvesterError(f"cannot write the database's rows: {one_line(error)}") from None


class Store:
    def __init__(self, run: RunWriter, time: datetime) -> None:
        self._run, self._time = run, time
        self._paths = {suffix: run.folder / f"{run.folder.name}{suffix}" for suffix in (VALUES, log.ROWS, log.DATABASE)}
        self._values, self._hashes = (self._paths[suffix].open("xb") for suffix in (VALUES, log.ROWS))
        RecordWriter(self._values).write_info(self._paths[VALUES].name, time, {"description": "Rows of a database"})
        self._empty = self._kept = self._values.tell()
        self._lines: list[bytes] = []
        self._size = 0

    def add(self, table: str, line: bytes) -> None:
        self._lines.append(line)
        self._size += len(line)
        if self._size > _RECORD_BYTES:
            self._flush(table)

    def keep(self, table: str, inserted: bytes, deleted: bytes) -> None:
        """Ends a table that was read to its end."""
        self._flush(table)
        self._kept = self._values.tell()
        with _ours():
            for kind, hashes in (("deleted", deleted), ("inserted", inserted)):
                for at in range(0, len(hashes), _LINE_BYTES):
                    line = log.to_line({"table": table, kind: hashes[at : at + _LINE_BYTES].hex()})
                    self._hashes.write(gzip.compress(f"{line}\n".encode(), 1, mtime=0))

    def drop(self) -> None:
        """Takes back the rows of a table that failed midway."""
        self._lines, self._size = [], 0
        with _ours():
            self._values.seek(self._kept)
            self._values.truncate()

    def finish(self, reading: dict[str, Any]) -> None:
        """One line of the journal takes in all the files, so a kill keeps the whole reading or none of it."""
        sizes = {VALUES: self._values.tell() - self._empty, log.ROWS: self._hashes.tell()}
        self.close()
        log.write_lines(self._paths[log.DATABASE], [{"time": stamp(self._time), **reading}])
        kept = [
            self._paths[log.DATABASE],
            *(self._paths[name] for name, size in sizes.items() if size and "tables" in reading),
        ]
        for path in (*kept, self._run.folder):
            sync(path)
        self._run.log_database({path.name: path.stat().st_size for path in kept}, self._time)

    def close(self) -> None:
        self._values.close()
        self._hashes.close()

    def _flush(self, table: str) -> None:
        if self._lines:
            fields = {
                "WARC-Type": "resource",
                "WARC-Record-ID": new_record_id(),
                "WARC-Date": stamp(self._time),
                "WARC-Target-URI": address_of(table),
                TABLE_FIELD: quote(table, safe=""),
                "Content-Type": "application/jsonl",
            }
            with _ours():
                RecordWriter(self._values).write_resource(fields, b"\n".join([*self._lines, b""]))
            self._lines, self._size = [], 0
