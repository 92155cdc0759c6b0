"""Checks WARC files together, since a revisit's original or an export's next part may be in any of them."""

import hashlib
from collections import Counter
from typing import IO

from harvester.archive.scratch import Scratch
from harvester.arguments import OnProgress
from harvester.exchange.checking.parts import Parts
from harvester.exchange.checking.records import Checked, checked_records
from harvester.exchange.checking.result import MOST_PROBLEMS, FileVerification
from harvester.exchange.checking.room import Room
from harvester.exchange.compression import BrokenError
from harvester.exchange.foreign import plain_digest

_NOTHING = {f"{name}:{hashlib.new(name).hexdigest()}" for name in ("sha1", "sha256")}
_TABLES = """
CREATE TABLE records (file, offset, end, kind, id, url, date, digest, status);
CREATE INDEX by_place ON records (file, offset);
CREATE TABLE revisits (file, told, id, url, digest)
"""
_WITHOUT_ORIGINAL = """
WITH originals AS MATERIALIZED (SELECT id, url, digest FROM records WHERE kind IN ('response', 'resource'))
SELECT file, told FROM revisits WHERE NOT (
    ifnull(id IN (SELECT id FROM records), 0) AND digest IS NULL
    OR ifnull(id IN (SELECT id FROM originals), 0)
    OR ifnull(digest IN (SELECT digest FROM originals), 0)
    OR ifnull(url IN (SELECT url FROM originals WHERE digest IS NULL), 0)
    OR digest IS NULL AND id IS NULL AND ifnull(url IN (SELECT url FROM originals), 0)
) LIMIT ?
"""


def as_text(name: str) -> str:
    """A file's name may hold bytes that are no text, which SQLite refuses."""
    return name.encode(errors="replace").decode()


class Warcs:
    def __init__(self, found: FileVerification, room: Room, progress: OnProgress = None) -> None:
        self._found, self._room, self._progress = found, room, progress
        self.scratch, self.parts = Scratch(_TABLES), Parts(found)
        self._doubts: Counter[str] = Counter()
        self._sound = 0

    def check(self, name: str, file: IO[bytes]) -> bool:
        """Returns whether it could be read to its end."""
        name, size, count = as_text(name), file.seek(0, 2), 0
        try:
            for record in checked_records(name, file, self._room):
                count += 1
                self.parts.take(name, file, record)
                self._judge(name, record)
                self._note(name, record)
                if self._progress:
                    self._progress(record.end >> 20, size >> 20)
            if not count:
                raise BrokenError(0, "it holds no record")
        except BrokenError as error:
            self._found.fault(name, f"cannot be read from offset {error.offset} on: {error}")
            self.parts.close(name, is_read=False)
            return False
        finally:
            self._found.records += count
        self.parts.close(name)
        return True

    def _judge(self, name: str, record: Checked) -> None:
        """Where another tool's block is as its digest says, so is the payload in it, whatever that tool hashed."""
        wrong, is_ours = [part for part, holds in record.holds.items() if not holds], self.parts.is_ours
        if is_ours and "block" not in record.holds:
            self._found.fault(name, f"has been altered: {record} has lost its digest")
        elif not is_ours and wrong == ["payload"] and "block" in record.holds:
            self._doubts["with a payload digest that is wrong, though the digest of the whole block holds"] += 1
        elif not is_ours and wrong and record.kind == "revisit":
            self._doubts["of the type revisit with a wrong block digest, as wget and pywb have written them"] += 1
        elif wrong:
            self._found.fault(name, f"has been altered: {record} does not match its {wrong[0]} digest")
        elif record.holds:
            self._sound += 1
        elif record.kind in ("response", "resource"):
            self._doubts["without a digest that can be checked"] += 1

    def _note(self, name: str, record: Checked) -> None:
        url, digest = record.uri("warc-target-uri"), plain_digest(record.get("warc-payload-digest"))
        date = record.get("harvester-again") or record.get("warc-date")
        own = record.kind, record.uri("warc-record-id"), url, date, digest, record.status
        self.scratch.change(
            "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", name, record.offset, record.end, *own
        )
        if record.kind == "revisit":
            if "not-modified" in record.get("warc-profile"):
                digest = None
            elif digest in _NOTHING:
                return
            original = record.uri("warc-refers-to") or None, record.uri("warc-refers-to-target-uri") or url, digest
            self.scratch.change("INSERT INTO revisits VALUES (?, ?, ?, ?, ?)", name, str(record), *original)

    def finish(self) -> None:
        found = self._found
        self.parts.finish()
        for name, told in self.scratch.each(_WITHOUT_ORIGINAL, MOST_PROBLEMS):
            found.fault(name, f"is not whole by itself: {told} is a revisit whose original is not there")
        found.warnings += [f"records {doubt}: {count:,}" for doubt, count in self._doubts.items()]
        if self._sound:
            found.shown(f"{'Every record' if not self._doubts else 'Each of the other records'} matches its digests.")
        if self.scratch.one("SELECT 1 FROM revisits"):
            found.shown("Each revisit has its original.")
