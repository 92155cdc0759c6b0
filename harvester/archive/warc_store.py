"""The WARC files of the run under way."""

import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO

from harvester.archive.records import Entry, Place
from harvester.archive.warc_writing import (
    REQUEST,
    RESPONSE,
    SAME_PAYLOAD,
    Fields,
    RecordWriter,
    new_record_id,
    sha1_digest,
)
from harvester.http.exchange import Exchange
from harvester.times import stamp

ROLL_AT = 10**9


@dataclass(frozen=True, slots=True)
class Written:
    record: str
    place: Place
    end: int
    """Where the capture's records end, its request included."""


class WarcStore:
    """A file opens at its first capture, so a run that finds no change writes none."""

    def __init__(self, folder: Path, about: Fields) -> None:
        self._folder = folder
        self._about = about
        self._count = 0
        self._open: tuple[IO[bytes], RecordWriter, str] | None = None

    def write(self, exchange: Exchange, payload: str, original: Entry | None = None) -> Written:
        """Writes the response, or a revisit of `original`, and then the request."""
        if self._open and self._open[0].tell() >= ROLL_AT:
            self.close()
        file, writer, info_id = self._open or self._start(exchange.time)
        record_id, offset = new_record_id(), file.tell()
        shared = {"WARC-Date": stamp(exchange.time), "WARC-Target-URI": exchange.url, "WARC-Warcinfo-ID": info_id}
        response = {
            "WARC-Type": "revisit" if original else "response",
            "WARC-Record-ID": record_id,
            **shared,
            "WARC-IP-Address": exchange.address,
            "WARC-Payload-Digest": payload,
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
        place = Place(self._name(), offset, file.tell() - offset)
        request = {
            "WARC-Type": "request",
            "WARC-Record-ID": new_record_id(),
            **shared,
            "WARC-Concurrent-To": record_id,
            "WARC-Payload-Digest": _EMPTY,
            "Harvester-Withheld-Headers": ", ".join(exchange.withheld) or None,
            "Content-Type": REQUEST,
        }
        writer.write(request, exchange.request)
        return Written(record_id, place, file.tell())

    def flush(self) -> None:
        if self._open:
            self._open[0].flush()

    def sync(self) -> None:
        if self._open:
            self._open[0].flush()
            os.fsync(self._open[0].fileno())

    def close(self) -> None:
        if self._open:
            file, self._open = self._open[0], None
            with file:
                file.flush()
                os.fsync(file.fileno())

    def _name(self) -> str:
        return f"{self._folder.name}-{self._count:03}.warc.gz"

    def _start(self, time: datetime) -> tuple[IO[bytes], RecordWriter, str]:
        self._count += 1
        file = (self._folder / self._name()).open("xb", buffering=1 << 18)
        writer = RecordWriter(file)
        self._open = file, writer, writer.write_info(self._name(), time, self._about)
        return self._open


_EMPTY = sha1_digest(())
