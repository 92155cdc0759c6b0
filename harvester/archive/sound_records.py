"""The records whose digests hold, for checking the log against."""

import hashlib
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from harvester.archive.records import Entry
from harvester.archive.scratch import Scratch
from harvester.archive.warc_reading import Record, open_warc, read_record, seek_member
from harvester.archive.warc_writing import sha1_label
from harvester.errors import DamageError
from harvester.http.codings import decode
from harvester.http.head import MessageError
from harvester.http.tls import CERTIFICATES

_TABLES = """
CREATE TABLE records (id, run, url, date, payload, holder, body, chain);
CREATE INDEX by_id ON records (id)
"""
_BODY = "SELECT body FROM records WHERE id = {} AND body NOT NULL ORDER BY rowid DESC LIMIT 1"
_CAPTURE = (
    f"SELECT url, date, payload, holder, ({_BODY.format('own.holder')}), chain FROM records own"
    " WHERE id = ? AND run = ? AND holder NOT NULL ORDER BY rowid DESC LIMIT 1"
)


class SoundCapture(NamedTuple):
    url: str
    date: str
    payload: str
    holder: str
    """The id of the record that has its body."""
    sha256: str | None
    """Of that body, if that record is sound too."""
    chain: str | None
    """The hash of the certificates that it names."""

    def backs(self, entry: Entry) -> bool:
        own = self.url, datetime.fromisoformat(self.date), self.payload, self.sha256
        return own == (entry.url, entry.time, entry.payload, entry.sha256)


class SoundRecords:
    def __init__(self) -> None:
        self._scratch = Scratch(_TABLES)

    def read(self, path: Path, run: int) -> int:
        """Returns how many of the file's records are sound."""
        count = 0
        for record, body in _sound_in(path):
            count += 1
            is_capture = record.get("WARC-Type") in ("response", "revisit")
            if is_capture or body:
                record_id = record.get("WARC-Record-ID") or ""
                named = (record.get(name) or "" for name in ("WARC-Target-URI", "WARC-Date", "WARC-Payload-Digest"))
                holder = (record.get("WARC-Refers-To") or record_id) if is_capture else None
                values = record_id, run, *named, holder, body, record.fields.get(CERTIFICATES)
                self._scratch.change("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *values)
        return count

    def capture(self, record: str, run: int) -> SoundCapture | None:
        found = self._scratch.one(_CAPTURE, record, run)
        return SoundCapture._make(found) if found else None

    def body(self, record: str) -> str | None:
        """The SHA-256 of a full or derived record's decoded body."""
        found = self._scratch.one(_BODY.format("?"), record)
        return str(found[0]) if found else None


def _sound_in(path: Path) -> Iterator[tuple[Record, str | None]]:
    with open_warc(path) as file:
        while file.peek(1):
            offset = file.tell()
            try:
                record = read_record(file)
                body = _check_derived(record) if record.get("WARC-Type") == "conversion" else check_record(record)
            except (DamageError, MessageError):
                seek_member(file, offset + 1)
            else:
                yield record, body


def check_record(record: Record) -> str | None:
    """Reads the record through. For a response, returns the SHA-256 of its decoded body."""
    digests, body = {"WARC-Block-Digest": (block := hashlib.sha1(usedforsecurity=False))}, None
    record.block = _feeding(block.update, record.block)
    if record.get("WARC-Type") == "response":
        payload = digests["WARC-Payload-Digest"] = hashlib.sha1(usedforsecurity=False)
        (head, raw), body = record.split(), hashlib.sha256()
        for chunk in decode(head, _feeding(payload.update, raw)):
            body.update(chunk)
    record.skip()
    if any(record.get(name) != sha1_label(each.digest()) for name, each in digests.items()):
        raise DamageError("a digest does not hold")
    return body.hexdigest() if body else None


def _check_derived(record: Record) -> str:
    record.block = _feeding((block := hashlib.sha256()).update, record.block)
    check_record(record)
    return block.hexdigest()


def _feeding(update: Callable[[bytes], None], chunks: Iterator[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        update(chunk)
        yield chunk
