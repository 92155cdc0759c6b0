"""Copies captures into WARC files that need no other: every revisit becomes a full response."""

import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from harvester.archive.bodies import Stored
from harvester.archive.browsing import stood
from harvester.archive.chains import Chains
from harvester.archive.index import Row
from harvester.archive.records import Entry, Place
from harvester.archive.renderings import Rendered
from harvester.archive.sightings import Hole
from harvester.archive.sound_records import check_record
from harvester.archive.warc_reading import Record, open_warc, read_record
from harvester.archive.warc_writing import Fields, RecordWriter, new_record_id
from harvester.errors import DamageError
from harvester.exchange.certificates import record_of_chain
from harvester.exchange.cover import Cover
from harvester.exchange.ends import EXPORT, PART, Hashed
from harvester.exchange.holes import record_of
from harvester.exchange.renderings import description_of, parts_of, renderings_in, target_of
from harvester.exchange.selection import Selection
from harvester.files import chunks_of
from harvester.http.tls import CERTIFICATES
from harvester.times import TICK, stamp

_REMADE = {"WARC-Block-Digest", "Content-Length"}
_OF_A_REVISIT = {"WARC-Profile", "WARC-Refers-To", "WARC-Refers-To-Target-URI", "WARC-Refers-To-Date", "WARC-Truncated"}
_REFERER = re.compile(rb"^referer:[ \t]*(\S+)", re.IGNORECASE | re.MULTILINE)

NextFile = Callable[[int], tuple[str, Path]]
"""From a file's number, starting at 1, to its final name and the path at which to write it."""


@dataclass(frozen=True, slots=True)
class Copied:
    row: Row
    place: Place
    digest: str
    """Of the whole record."""


@dataclass(frozen=True, slots=True)
class CopiedAnswer:
    entry: Entry
    place: Place
    digest: str
    method: str
    request: bytes


def write_warcs(
    selection: Selection, cover: Cover, next_file: NextFile, roll_at: int | None
) -> Iterator[Copied | CopiedAnswer]:
    """The cover sheet is the last record, since only then is it known what could not be read."""
    files = _Files(cover, Chains(selection.reader.layout), next_file, roll_at)
    try:
        for hole in selection.holes():
            files.add_hole(hole)
        for row in selection:
            try:
                parts = _read(selection, row)
            except DamageError as error:
                cover.leave_out(row, str(error))
                if stood(row):
                    files.add_hole(selection.hole_for(row, "lost"))
                continue
            # Alone at its time, a capture that never stood would be taken for the one that did.
            if not stood(row) and not _is_given(selection, row.entry.url, row.entry.time):
                continue
            files.make_room(_weight(row))
            yield Copied(row, *files.add(selection, row, *parts))
            cover.add(row)
        for rendered in renderings_in(selection):
            yield from files.add_rendering(selection, rendered)
        files.finish()
    finally:
        files.file.close()


def _is_given(selection: Selection, url: str, at: datetime) -> bool:
    """Whether what stood then can be exported."""
    with suppress(DamageError):
        return bool((row := selection.reader.index.at(url, at)) and _read(selection, row))
    return False


def _weight(row: Stored) -> int:
    return (row.body_place.length if row.body_place else 0) + 1500


def _read(selection: Selection, row: Stored) -> tuple[Record, bytes, Record | None, bytes]:
    """Reads everything before anything is written, so a damaged capture leaves no half record."""
    bodies = selection.reader.bodies
    for _ in bodies.decoded(row):
        pass
    with open_warc(*bodies.path(row, row.place)) as file:
        response = read_record(file)
        head = response.split()[0]
        response.skip()
        request = read_record(file) if file.peek(1) else None
        if request is None or request.get("WARC-Type") != "request":  # An imported capture may have none.
            return response, head.raw, None, b""
        return response, head.raw, request, b"".join(request.block)


class _Files:
    def __init__(self, cover: Cover, chains: Chains, next_file: NextFile, roll_at: int | None) -> None:
        self._chains, self._id = chains, new_record_id().strip("<>")
        self._cover, self._next_file, self._roll_at, self._number = cover, next_file, roll_at, 0
        self._open()

    def _open(self) -> None:
        self._number += 1
        self._name, self._path = self._next_file(self._number)
        self.file = Hashed(self._path.open("xb"))
        self._responses, self._is_empty = 0, True
        self._chains_given: set[str] = set()
        self._writer = RecordWriter(self.file, self.file.watch)
        # These come first, so that a long title cannot hide them from a look at the file's start.
        about = {"archive-head": None, EXPORT: self._id, PART: str(self._number), **self._cover.fields()}
        self._writer.write_info(self._name, datetime.now(UTC), about)

    def _add_response(
        self, fields: Fields, head: bytes, body: Callable[[], Iterator[bytes]], length: int
    ) -> tuple[Place, str]:
        offset = self.file.tell()
        self.file.begin_record()
        self._writer.write(fields, head, body, length)
        self._responses += 1
        return Place(self._name, offset, self.file.tell() - offset), self.file.record_digest()

    def add(
        self, selection: Selection, row: Row, response: Record, head: bytes, request: Record | None, sent: bytes
    ) -> tuple[Place, str]:
        self._add_chain(response, row.run)
        bodies, fields = selection.reader.bodies, _kept(response)
        if row.entry.original is not None or row.entry.n < 0:
            fields = as_response(response) | {"WARC-Record-ID": _exported_id(row)}
        length = int(response.fields["Content-Length"]) - len(head) or sum(map(len, bodies.raw(row)))
        written = self._add_response({**fields, **_history(selection, row)}, head, lambda: bodies.raw(row), length)
        referers = (each.decode("latin-1") for each in _REFERER.findall(sent))
        if request and row.entry.n > 0 and all(map(selection.may_name, referers)):
            self._writer.write(_kept(request) | {"WARC-Concurrent-To": fields["WARC-Record-ID"]}, sent)
        return written

    def add_rendering(self, selection: Selection, row: Rendered) -> Iterator[CopiedAnswer]:
        """All of it goes into one file."""
        try:
            parts = [(part, *_read(selection, part.stored)) for part in parts_of(selection, row)]
        except DamageError as error:
            self._cover.leave_out_rendering(row, str(error))
            return
        self.make_room(sum(_weight(part.stored) for part, *_ in parts))
        for _, record, *_ in parts:
            self._add_chain(record)
        self._writer.write(*description_of(row))
        for part, record, head, request, sent in parts:
            fields = _kept(record) | {"WARC-Record-ID": part.record}
            body = partial(selection.reader.bodies.raw, part.stored)
            if answer := part.answer:
                written = self._add_response(fields, head, body, int(record.fields["Content-Length"]) - len(head))
                if request:
                    own = {"WARC-Record-ID": new_record_id(), "WARC-Concurrent-To": part.record}
                    self._writer.write(_kept(request) | own, sent)
                    time = datetime.fromisoformat(fields["WARC-Date"])  # A viewer checks it against the index.
                    entry = replace(part.stored.entry, url=answer.url, time=time, status=answer.status)
                    yield CopiedAnswer(
                        replace(entry, payload=fields["WARC-Payload-Digest"]), *written, answer.method, sent
                    )
            else:
                fields |= {"WARC-Date": stamp(row.entry.time), "WARC-Refers-To": _exported_id(row.capture)}
                fields["WARC-Target-URI"] = target_of(fields["Harvester-Derived"], row.rendering.url)
                self._writer.write(fields, b"", body, part.stored.entry.size)
        self._cover.add_rendering(row)

    def _add_chain(self, record: Record, run: int | None = None) -> None:
        """A capture whose certificates are lost goes without them, and the cover sheet says so."""
        if (name := record.fields.get(CERTIFICATES)) is None or name in self._chains_given:
            return
        if chain := self._chains.get(name, run):
            self._writer.write(*record_of_chain(chain, record.fields["WARC-Date"]))
            self._chains_given.add(name)
        else:
            del record.fields[CERTIFICATES]
            self._cover.leave_out_certificates(record.fields["WARC-Target-URI"])

    def add_hole(self, hole: Hole) -> None:
        self._writer.write(*record_of(hole))
        self._cover.add_hole(hole)

    def make_room(self, size: int) -> None:
        if self._roll_at and not self._is_empty and self.file.tell() + size > self._roll_at:
            self._end(False, b"The export goes on in its next file.\n")
            self._open()
        self._is_empty = False

    def finish(self) -> None:
        with self._cover.text() as sheet:
            length = sheet.seek(0, 2)

            def body() -> Iterator[bytes]:
                sheet.seek(0)
                return chunks_of(sheet)

            self._end(True, b"", body, length)

    def _end(self, is_last: bool, text: bytes, body: Callable[[], Iterable[bytes]] = tuple, length: int = 0) -> None:
        own = {"WARC-Type": "warcinfo", "WARC-Record-ID": new_record_id(), "WARC-Date": stamp(datetime.now(UTC))}
        fields = {**own, **self.file.end_fields(is_last=is_last), "Content-Type": "text/plain; charset=utf-8"}
        self._writer.write(fields, text, body, length)
        self.file.close()
        responses = 0
        with open_warc(self._path) as file:
            while file.peek(1):
                responses += bool(check_record(read_record(file)))
        if responses != self._responses:
            raise DamageError(f"{self._name} did not read back as it was written")


def _exported_id(row: Row) -> str:
    """A revisit that is written out in full is the same observation in another form, so a record of its own."""
    if row.entry.original is None and row.entry.n >= 0:
        return row.entry.record
    return f"<urn:uuid:{uuid.uuid5(uuid.NAMESPACE_URL, row.entry.record + stamp(row.entry.time))}>"


def as_response(revisit: Record) -> dict[str, str]:
    return {name: value for name, value in _kept(revisit).items() if name not in _OF_A_REVISIT} | {
        "WARC-Type": "response"
    }


def _kept(record: Record) -> dict[str, str]:
    return {name: value for name, value in record.fields.items() if name not in _REMADE}


def _history(selection: Selection, row: Row) -> Fields:
    """What the log knows and a WARC record has no field for."""
    entry, index, start = row.entry, selection.reader.index, selection.request.start
    source = index.entry(row.moved_from) if start and row.moved_from else None
    source = source if source and selection.may_name(source.entry.url) else None
    # An extent is measured from the version before, so it means nothing without that.
    before = index.at(entry.url, entry.time - TICK) if entry.extent and start and entry.time > start else None
    return {
        "Harvester-Change": "none" if row.repeats else entry.kind,
        "Harvester-Again": stamp(entry.time) if entry.n < 0 else None,
        "Harvester-Plumbing": "true" if entry.plumbing else None,
        "Harvester-Extent": entry.extent if before and before.body_place else None,
        "Harvester-Since": stamp(entry.since) if entry.since else None,
        "Harvester-Confirmed": stamp(selection.confirmed(row)),
        "Harvester-Moved-From": source.entry.url if source and source.entry.time <= selection.request.end else None,
    }
