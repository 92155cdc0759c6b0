"""The WARC files of the run under way."""

import os
import threading
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from harvester.archive.records import ANSWER, Entry, Place
from harvester.archive.warc_reading import ENTRY as ENTRY
from harvester.archive.warc_reading import NOT_FOUND as NOT_FOUND
from harvester.archive.warc_writing import (
    REQUEST,
    RESPONSE,
    SAME_PAYLOAD,
    Fields,
    RecordWriter,
    new_record_id,
    sha1_digest,
)
from harvester.files import chunks_of
from harvester.http.exchange import Exchange
from harvester.http.tls import Chain
from harvester.times import stamp

ROLL_AT = 10**9
WITHHELD = "Harvester-Withheld"
REBUILT = "Harvester-Rebuilt"
_IN_MEMORY = 1 << 20


@dataclass(frozen=True, slots=True)
class Packed:
    """A capture's gzip members, not yet in a file. The response's is the first `length` bytes."""

    record: str
    time: datetime
    spool: IO[bytes]
    length: int
    chain: Chain = ()


@dataclass(frozen=True, slots=True)
class Written:
    record: str
    place: Place
    end: int
    """Where the capture's records end, its request included."""
    chain: Chain = ()
    """The certificates that the record names, for the log."""


class WarcStore:
    """A file opens at its first capture, so a run that finds no change writes none."""

    def __init__(self, folder: Path, about: Fields, worker: int | None = None) -> None:
        self._folder, self.about = folder, about
        self._stem = f"{folder.name}-w{worker}" if worker else folder.name
        self._count = 0
        self._file: IO[bytes] | None = None
        # A thread that appends a large body may roll the file while the event loop flushes it.
        self._closing = threading.Lock()

    def pack(
        self, exchange: Exchange, payload: str, original: Entry | None, *, not_found: bool, marks: Fields | None = None
    ) -> Packed:
        """Makes records of the response, or a revisit of `original`, and the request. Any thread may call it."""
        small = exchange.length < _IN_MEMORY
        spool: IO[bytes] = BytesIO() if small else TemporaryFile(dir=self._folder)  # noqa: SIM115 - `append` closes it
        writer, record_id = RecordWriter(spool), new_record_id()
        shared = {"WARC-Date": stamp(exchange.time), "WARC-Target-URI": exchange.url, REBUILT: exchange.rebuilt}
        response = {
            "WARC-Type": "revisit" if original else "response",
            "WARC-Record-ID": record_id,
            **shared,
            "WARC-IP-Address": exchange.address,
            **(exchange.tls.fields() if exchange.tls else {}),
            "WARC-Payload-Digest": payload,
            WITHHELD: ", ".join(exchange.removed) or None,
            NOT_FOUND: "true" if not_found else None,
            **(marks or {}),
            "Content-Type": RESPONSE,
        }
        if original:
            response |= {
                "WARC-Profile": SAME_PAYLOAD,
                "WARC-Refers-To": original.record,
                "WARC-Refers-To-Target-URI": original.url,
                "WARC-Refers-To-Date": stamp(original.time),
                "WARC-Truncated": "length",
            }
            writer.write(response, exchange.head.raw)
        else:
            writer.write(response, exchange.head.raw, exchange.raw, exchange.length)
        length, sent = spool.tell(), exchange.request.partition(b"\r\n\r\n")[2]
        request = {
            "WARC-Type": "request",
            "WARC-Record-ID": new_record_id(),
            **shared,
            "WARC-Concurrent-To": record_id,
            "WARC-Payload-Digest": sha1_digest([sent]) if sent else _EMPTY,
            WITHHELD: ", ".join(exchange.withheld) or None,
            "Content-Type": REQUEST,
        }
        if exchange.request:
            writer.write(request, exchange.request)
        return Packed(record_id, exchange.time, spool, length, exchange.tls.chain if exchange.tls else ())

    def append(self, packed: Packed) -> Written:
        if self._file and self._file.tell() >= ROLL_AT:
            self.close()
        file = self._file or self._start(packed.time)
        offset = file.tell()
        with packed.spool as spool:
            spool.seek(0)
            file.writelines(chunks_of(spool))
        return Written(packed.record, Place(self._name(), offset, packed.length), file.tell(), packed.chain)

    def append_answer(self, method: str, exchange: Exchange) -> Written:
        payload = sha1_digest(exchange.raw())
        return self.append(self.pack(exchange, payload, None, not_found=False, marks={ANSWER: method}))

    def append_derived(self, page: Entry, time: datetime, mime: str, body: bytes) -> Written:
        fields = {
            "WARC-Type": "conversion",
            "WARC-Record-ID": (record := new_record_id()),
            "WARC-Date": stamp(time),
            "WARC-Target-URI": page.url,
            "WARC-Refers-To": page.record,
            "Harvester-Derived": "screenshot" if mime == "image/png" else "rendered-dom",
            "Content-Type": mime if mime == "image/png" else f"{mime}; charset=utf-8",
        }
        RecordWriter(spool := BytesIO()).write_resource(fields, body)
        return self.append(Packed(record, time, spool, spool.tell()))

    def flush(self) -> None:
        with self._closing:
            if self._file:
                self._file.flush()

    def sync(self) -> None:
        with self._closing:
            if self._file:
                self._file.flush()
                os.fsync(self._file.fileno())

    def close(self) -> None:
        with self._closing:
            file, self._file = self._file, None
            if file:
                with file:
                    file.flush()
                    os.fsync(file.fileno())

    def _name(self) -> str:
        return f"{self._stem}-{self._count:03}.warc.gz"

    def _start(self, time: datetime) -> IO[bytes]:
        self._count += 1
        self._file = (self._folder / self._name()).open("xb", buffering=1 << 18)
        RecordWriter(self._file).write_info(self._name(), time, self.about)
        return self._file


_EMPTY = sha1_digest(())
