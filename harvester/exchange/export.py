"""The site as of a time, as one WARC file that needs no other."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.archive.warc_reading import Record, open_warc, read_record, scan
from harvester.archive.warc_writing import RecordWriter
from harvester.errors import DamageError, NotHeldError, UsageError
from harvester.files import new_output
from harvester.times import shown, stamp

_REMADE = {"WARC-Block-Digest", "Content-Length"}
_OF_A_REVISIT = {"WARC-Profile", "WARC-Refers-To", "WARC-Refers-To-Target-URI", "WARC-Refers-To-Date", "WARC-Truncated"}


@dataclass(frozen=True)
class Export:
    path: Path
    at: datetime
    captures: int
    bytes: int
    damaged: dict[str, str]
    """URL to reason, for what the archive should hold and cannot read."""


def export_state(reader: Reader, out: Path, at: datetime, progress: Callable[[int, int], None] | None = None) -> Export:
    if not out.name.lower().endswith(".warc.gz"):
        raise UsageError(f"{out} must end in .warc.gz")
    rows = list(reader.index.state(at))
    if not rows:
        raise NotHeldError(f"the archive holds nothing as of {shown(at)}")
    damaged = {}
    with new_output(out) as draft:
        with draft.open("xb") as file:
            exporter = _Exporter(reader, file, out.name, at)
            for done, row in enumerate(rows, 1):
                try:
                    exporter.add(row)
                except DamageError as error:
                    damaged[row.entry.url] = str(error)
                if progress:
                    progress(done, len(rows))
        if sum(record.get("WARC-Type") == "response" for record, _ in scan(draft)) != len(rows) - len(damaged):
            raise DamageError(f"{out} did not read back as it was written")
    return Export(out, at, len(rows) - len(damaged), out.stat().st_size, damaged)


class _Exporter:
    def __init__(self, reader: Reader, file: IO[bytes], name: str, at: datetime) -> None:
        self._bodies, self._writer = reader.bodies, RecordWriter(file)
        about = {"description": f"The site as it stood at {stamp(at)}", "archive-head": f"sha256:{reader.index.head()}"}
        self._writer.write_info(name, datetime.now(UTC), about)

    def add(self, row: Row) -> None:
        """Reads everything before it writes anything, so a damaged capture leaves no half record."""
        bodies = self._bodies
        for _ in bodies.decoded(row):
            pass
        with open_warc(*bodies.path(row, row.place)) as file:
            response = read_record(file)
            head = response.split()[0]
            response.skip()
            request = read_record(file)
            request_block = b"".join(request.block)
        fields = _fields(response)
        if row.entry.original is not None:
            # The same observation in another form, so a record of its own.
            fields = {name: value for name, value in fields.items() if name not in _OF_A_REVISIT}
            fields |= {"WARC-Type": "response", "WARC-Record-ID": _derived_id(row.entry.record)}
        length = int(response.fields["Content-Length"]) - len(head.raw) or sum(map(len, bodies.raw(row)))
        self._writer.write(fields, head.raw, lambda: bodies.raw(row), length)
        self._writer.write(_fields(request) | {"WARC-Concurrent-To": fields["WARC-Record-ID"]}, request_block)


def _fields(record: Record) -> dict[str, str]:
    return {name: value for name, value in record.fields.items() if name not in _REMADE}


def _derived_id(record_id: str) -> str:
    return f"<urn:uuid:{uuid.uuid5(uuid.NAMESPACE_URL, record_id)}>"
