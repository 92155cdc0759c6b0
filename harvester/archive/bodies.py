"""Reading a capture's response back, checked against the hash in the log."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from harvester.archive.records import Entry, Place
from harvester.archive.warc_reading import Record, open_warc, read_record
from harvester.errors import DamageError, PrunedError
from harvester.http.codings import decode
from harvester.http.head import Head, MessageError
from harvester.times import shown


@dataclass(frozen=True, slots=True)
class Stored:
    """An entry and where its records lie. For a revisit, `body_place` is that of the original."""

    entry: Entry
    place: Place | None
    body_place: Place | None
    pruned: str | None = field(default=None, kw_only=True)
    """The run that removed its record."""

    def require_unpruned(self) -> None:
        if self.pruned:
            raise PrunedError(
                f"the version of {self.entry.url} from {shown(self.entry.time)} was pruned by {self.pruned}"
            )


class Bodies:
    """Looks for WARC files in `folders`, in order: the archive's, and that of the run under way."""

    def __init__(self, *folders: Path) -> None:
        self._folders = folders

    def path(self, stored: Stored, place: Place | None) -> tuple[Path, int]:
        if place is None:
            stored.require_unpruned()
            entry = stored.entry
            raise DamageError(f"the record of {entry.url} from {shown(entry.time)} is lost; run `harvester verify`")
        paths = [folder / place.file for folder in self._folders]
        return next((path for path in paths[1:] if path.exists()), paths[0]), place.offset

    def head(self, stored: Stored) -> Head:
        with open_warc(*self.path(stored, stored.place or stored.body_place)) as file:
            return _own_record(file, stored).split()[0]

    def fields(self, stored: Stored) -> dict[str, str]:
        """Those of the capture's own WARC record."""
        with open_warc(*self.path(stored, stored.place)) as file:
            (record := _own_record(file, stored)).skip()
            return record.fields

    def raw(self, stored: Stored) -> Iterator[bytes]:
        """The bytes after the head, as they were received."""
        with open_warc(*self.path(stored, stored.body_place)) as file:
            yield from read_record(file).split()[1]

    def decoded(self, stored: Stored) -> Iterator[bytes]:
        """The last piece is held back until the hash agrees, so a small body is never given out wrong."""
        with open_warc(*self.path(stored, stored.body_place)) as file:
            yield from _checked(stored, *read_record(file).split())

    def read(self, stored: Stored) -> bytes:
        return b"".join(self.decoded(stored))

    def response(self, stored: Stored) -> tuple[Head, bytes]:
        if stored.place != stored.body_place:
            return self.head(stored), self.read(stored)
        with open_warc(*self.path(stored, stored.place)) as file:
            head, raw = _own_record(file, stored).split()
            return head, b"".join(_checked(stored, head, raw))


def _own_record(file: IO[bytes], stored: Stored) -> Record:
    record = read_record(file)
    if stored.place and record.get("WARC-Record-ID") != stored.entry.record:
        raise DamageError(f"{stored.place} is not the record that the index expects; run `harvester rebuild`")
    return record


def _checked(stored: Stored, head: Head, raw: Iterator[bytes]) -> Iterator[bytes]:
    digest, held = hashlib.sha256(), b""
    try:
        for chunk in decode(head, raw):
            digest.update(chunk)
            if len(held) > 1 << 20:
                yield held
                held = b""
            held += chunk
    except MessageError as error:
        raise DamageError(f"the record at {stored.body_place} is damaged: {error}") from None
    if digest.hexdigest() != stored.entry.sha256:
        raise DamageError(f"the record at {stored.body_place} does not match its hash in the log")
    yield held
