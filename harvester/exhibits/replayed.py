"""What a viewer could show from an exhibit's WACZ, read from the records themselves."""

import hashlib
import json
import re
from datetime import datetime
from typing import NamedTuple

from harvester.archive.records import ANSWER
from harvester.archive.warc_reading import NOT_FOUND, Record, read_record
from harvester.errors import DamageError
from harvester.exchange.checking.package import Package
from harvester.exchange.checking.result import FileVerification
from harvester.http.codings import decode
from harvester.http.head import MessageError
from harvester.seals.leaves import plain
from harvester.times import stamp
from harvester.urls import join

_WARC = "archive/data-00001.warc.gz"
_INDEX = re.compile(r"indexes/index\.cdxj?")
_OTHERS = ("datapackage.json", "datapackage-digest.json", "pages/pages.jsonl", "docs/cover-sheet.txt")


class Capture(NamedTuple):
    """All that a proof says of one."""

    url: str
    time: datetime
    status: int
    sha256: str
    location: str | None

    def __str__(self) -> str:
        return f"{self.url[:300]} at {stamp(self.time)}, status {self.status}, SHA-256 {self.sha256}"


def captures_in(wacz: Package, found: FileVerification) -> tuple[set[Capture], int]:
    """With the number of answers to a script's POST. Call once the index is known to match the records."""
    indexes = list(filter(_INDEX.fullmatch, wacz.sizes))
    if len(indexes) != 1 or wacz.sizes.keys() != {*indexes, *_OTHERS, _WARC}:
        raise DamageError("has other files than the WACZ of an exhibit")
    captures, answers = set[Capture](), 0
    try:
        lines = [json.loads(line[line.index(b" {") :]) for line in wacz.read(indexes[0]).splitlines()]
        replayed = {int(line["offset"]) for line in lines if not _is_sent(line)}
        with wacz.open(_WARC) as file:
            while (offset := file.tell()) < wacz.sizes[_WARC]:
                record = read_record(file)
                if record.get(ANSWER) and offset not in replayed:
                    answers += 1
                elif record.get("WARC-Type") == "response":
                    captures.add(_capture(record))
                elif offset in replayed or record.get("WARC-Type") in ("revisit", "resource"):
                    found.fault(wacz.name, f"would replay a record that is no capture, at offset {offset}")
                record.skip()
    except (ValueError, KeyError, MessageError, DamageError):
        raise DamageError("has a record or an index that is not as Harvester writes them") from None
    return captures, answers


def _is_sent(line: dict[str, object]) -> bool:
    return str(line.get("method") or "GET").upper() not in ("GET", "HEAD") and "requestBody" in line


def _capture(record: Record) -> Capture:
    (head, raw), digest = record.split(), hashlib.sha256()
    for chunk in decode(head, raw):
        digest.update(chunk)
    url, time = record.fields["WARC-Target-URI"], datetime.fromisoformat(record.fields["WARC-Date"])
    target = None if record.get(NOT_FOUND) or not head.location else join(url, head.location) or head.location
    return Capture(url, time, head.status, digest.hexdigest(), target and plain(target))
