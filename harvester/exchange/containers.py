"""The records in other tools' files: WARC, ARC and WACZ, gzipped in any way or not at all."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO, Any

from harvester.archive.warc_reading import seek_member
from harvester.errors import DamageError
from harvester.files import CHUNK

Complain = Callable[[str], None]

WARC_NAME = re.compile(r"\.w?arc(?:\.gz)?$", re.IGNORECASE)
CAPTURES = ("response", "resource", "revisit")
"""The types of record that can hold a capture."""

_WARC = re.compile(rb"WARC/\d+\.\d+\s*$")
_ARC = re.compile(rb"(\w+:.*) (\S+) (\d{12,14}) (\S+)(?: \S+ \S+ \S+ \d+ \S+)? (\d{1,18})\s*$")
_LONGEST_LINE = 1 << 16
_MOST_FIELDS = 500


@dataclass
class Foreign:
    """An ARC record is given the fields of a WARC one. Field names are lower case."""

    where: str
    fields: dict[str, str]
    block: IO[bytes]
    offset: int

    def get(self, name: str) -> str:
        return self.fields.get(name, "")

    def uri(self, name: str) -> str:
        return self.get(name).removeprefix("<").removesuffix(">")


class NoRecordError(Exception):
    """Nothing in a file even begins like a record."""


class _BrokenError(Exception):
    def __init__(self, offset: int, what: str) -> None:
        super().__init__(what)
        self.offset = offset


class _Inflated(io.RawIOBase):
    """Gzip members, one after another. A damaged one raises once, and reading then goes on from the next."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._inflater = file, zlib.decompressobj(31)
        self._fresh, self._unread = True, b""
        self.member = 0
        self.corrupt: set[int] = set()
        """The members that are altered, as against cut short."""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            packed = self._unread or self._file.read(1 << 14)
            if self._fresh:
                if not packed:
                    return 0
                self.member, self._fresh = self._file.tell() - len(packed), False
                self._inflater = zlib.decompressobj(31)
            try:
                data = self._inflater.decompress(packed, len(buffer))
                if not (data or packed or self._inflater.eof):
                    raise zlib.error
            except zlib.error as error:
                self.corrupt |= {self.member} if error.args else set()
                self._fresh, self._unread = True, b""
                seek_member(self._file, self.member + 1)
                raise _BrokenError(self.member, "the gzip data is damaged or cut short") from None
            self._fresh = self._inflater.eof
            self._unread = self._inflater.unused_data if self._fresh else self._inflater.unconsumed_tail
        buffer[: len(data)] = data
        return len(data)


def records_in(path: Path, spool_folder: Path, complain: Complain) -> Iterator[Foreign]:
    with path.open("rb") as file:
        if file.peek(2)[:2] != b"PK":
            yield from (parser := _Parser(str(path), file, spool_folder, complain)).records()
            if not parser.has_begun:
                raise NoRecordError
            return
    try:
        # Members are read as streams, and their names are only ever printed.
        with zipfile.ZipFile(path) as wacz:
            members = [each for each in wacz.infolist() if WARC_NAME.search(each.filename)]
            if not members:
                complain(f"{path} holds no WARC file")
            for member in members:
                with wacz.open(member) as inner:
                    yield from _Parser(f"{path} ({member.filename})", inner, spool_folder, complain).records()
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        complain(f"{path} cannot be read to its end: {error}")


def record_at(file: IO[bytes], offset: int) -> Foreign:
    """One record, as an index points to it. Raises DamageError."""
    parser = _Parser(Path(file.name).name, file, Path(gettempdir()), lambda _: None, offset)
    try:
        return parser.single()
    except _BrokenError as error:
        raise DamageError(f"the record at {Path(file.name).name}:{offset} cannot be read: {error}") from None


def _corrupt_members(file: IO[bytes]) -> set[int]:
    """A checksum comes at a member's end, which in a file gzipped as a whole is long after its first records."""
    file.seek(0)
    members = _Inflated(file)
    while True:
        with suppress(_BrokenError):
            if not members.read(CHUNK):
                return members.corrupt


class _Parser:
    def __init__(
        self, name: str, file: IO[bytes], spool_folder: Path, complain: Complain, only: int | None = None
    ) -> None:
        self._name, self._spool_folder, self._complain = name, spool_folder, complain
        file.seek(only or 0)
        self._gzip = _Inflated(file) if file.read(2) == b"\x1f\x8b" else None
        self._corrupt = _corrupt_members(file) if self._gzip and only is None else set()
        file.seek(only or 0)
        self._stream = io.BufferedReader(self._gzip) if self._gzip else file
        self.has_begun = False
        self._lost = False
        """Between some damage and the next whole record."""
        self._is_arc = name.lower().rstrip(")").endswith((".arc", ".arc.gz"))

    def records(self) -> Iterator[Foreign]:
        """A record is whole only if the next one, or the end, follows where its length says."""
        waiting: Foreign | None = None
        start, seen = 0, False
        while True:
            try:
                offset, line = self._next_line()
                self._is_arc |= line.startswith(b"filedesc:")
                if line and not (_WARC.match(line) or (self._is_arc and _ARC.match(line))):
                    begins = b"WARC/1.0".startswith(line.strip()[:8])
                    own_member = begins or (self._gzip is not None and offset != start)
                    raise _BrokenError(offset if own_member or not waiting else start, "this is not a whole record")
                if waiting:
                    self._lost, seen = False, True
                    yield waiting
                waiting, start = None, offset
                if not line:
                    break
                self.has_begun = True
                waiting = self._record(offset, line)
            except _BrokenError as error:
                if waiting and error.offset != start:
                    self._lost = False
                    yield waiting
                if not self._lost:
                    self._complain(f"{self._name} at offset {error.offset}: {error}")
                if not self._gzip and not self._lost:
                    # A wrong length may have swallowed whole records.
                    self._stream.seek(error.offset)
                    self._stream.readline(_LONGEST_LINE)
                waiting, self._lost = None, True
        if not seen and not self._lost:
            self._complain(f"{self._name} holds no record")

    def single(self) -> Foreign:
        offset, line = self._next_line()
        if not (_WARC.match(line) or _ARC.match(line)):
            raise _BrokenError(offset, "no record starts there")
        record = self._record(offset, line)
        try:
            self._next_line()  # Reading on is what checks its gzip member.
        except _BrokenError as error:
            if error.offset == offset:
                raise
        return record

    def _next_line(self) -> tuple[int, bytes]:
        while True:
            offset = 0 if self._gzip else self._stream.tell()
            line = self._stream.readline(_LONGEST_LINE)
            if not line or line.strip(b"\r\n\0"):
                return self._gzip.member if self._gzip else offset, line.removeprefix(b"\xef\xbb\xbf")

    def _record(self, offset: int, line: bytes) -> Foreign:
        if arc := not line.startswith(b"WARC/") and _ARC.match(line):
            url, address, date, mime, length = (each.decode(errors="replace") for each in arc.groups())
            fields = {"warc-type": "response", "warc-target-uri": url, "warc-ip-address": address, "warc-date": date}
            fields |= {"content-type": mime, "content-length": length}
        else:
            fields = self._fields(offset)
        if not re.fullmatch(r"\d{1,18}", fields.get("content-length", ""), re.ASCII):
            raise _BrokenError(offset, "the record has no length")
        block, left = SpooledTemporaryFile(1 << 20, dir=str(self._spool_folder)), int(fields["content-length"])  # noqa: SIM115
        while left:
            if not (data := self._stream.read(min(left, CHUNK))):
                raise _BrokenError(offset, "the record is cut short")
            left -= block.write(data)
        if fields.get("warc-target-uri", "").startswith("filedesc:"):
            # Writers disagree on whether this record's length counts its last line ends.
            fields["warc-type"] = "warcinfo"
        if offset in self._corrupt and not {"warc-block-digest", "warc-payload-digest"} & fields.keys():
            raise _BrokenError(offset, "the gzip data is damaged, and the record has no digest of its own")
        return Foreign(f"{self._name} at offset {offset}", fields, block, offset)

    def _fields(self, offset: int) -> dict[str, str]:
        fields: dict[str, str] = {}
        name = ""
        for _count in range(_MOST_FIELDS):
            line = self._stream.readline(_LONGEST_LINE).decode(errors="replace")
            if not line.strip():
                return fields
            if line[0] in " \t" and name:
                fields[name] += " " + line.strip()
            else:
                name, _, value = line.partition(":")
                fields[name := name.strip().lower()] = value.strip()
        raise _BrokenError(offset, "the record's header has no end")
