"""The records in other tools' files: WARC, ARC and WACZ, compressed in any way or not at all."""

import errno
import io
import json
import lzma
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile, TemporaryFile, gettempdir
from typing import IO

from warcio.statusandheaders import StatusAndHeadersParser

from harvester.errors import DamageError
from harvester.exchange.compression import BrokenError, corrupt_members, members_of
from harvester.files import CHUNK

Complain = Callable[[str], None]

WARC_NAME = re.compile(r"\.w?arc(?:\.gz|\.zst)?$", re.IGNORECASE)
CAPTURES = ("response", "resource", "revisit")
"""The types of record that can hold a capture."""

_IMPORTABLE = re.compile(r"\.(?:w?arc|wacz)(?:\.(?:gz|zstd?|bz2|xz|zip))?(?:\.open|\.invalid)?$", re.IGNORECASE)
"""Also what will be refused, so that it is named. Heritrix marks the files that it did not close."""
_LARGEST_LISTING = 1 << 24
_WARC = re.compile(rb"WARC/\d+\.\d+\s*$")
_ARC = re.compile(rb"(\w+:.*) (\S+) (\d{12,14}) (\S+)(?: \S+ \S+ \S+ \d+ \S+)? (\d{1,18})\s*$")
_LONGEST_LINE = 1 << 16
_MOST_FIELDS = 500
_DEEPEST = 3
_HEADERS = StatusAndHeadersParser([], verify=False)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, OSError)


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


_Records = Generator[Foreign, None, bool]
"""Ends with whether anything even began like a record."""


class NoRecordError(Exception):
    """Nothing in a file even begins like a record."""


def records_in(path: Path, spool_folder: Path, complain: Complain) -> Iterator[Foreign]:
    """Raises NoRecordError, after it has complained, for a file of another kind."""
    with path.open("rb") as file:
        read = _records_in_zip if _is_zip(file) else _records_in_warc
        if not (yield from read(str(path), file, spool_folder, complain)):
            raise NoRecordError


def _records_in_warc(name: str, file: IO[bytes], spool_folder: Path, complain: Complain) -> _Records:
    try:
        parser = _Parser(name, file, spool_folder, complain)
    except BrokenError as error:
        complain(f"{name} cannot be read: {error}")
        return False
    yield from parser.records()
    return parser.has_begun


def _records_in_zip(name: str, file: IO[bytes], spool_folder: Path, complain: Complain, depth: int = 1) -> _Records:
    """Browsertrix gives a collection as a WACZ of WACZs. The members' names are only ever printed."""
    has_begun = False
    with _unzipping(name, complain), zipfile.ZipFile(file) as package:
        members = [each for each in package.infolist() if is_importable(each.filename)]
        if not members:
            complain(f"{name} holds no WARC file")
        for missing in _listed_and_missing(package):
            complain(f"{name} lacks {missing}, which its datapackage.json lists")
        for member in members:
            with _unzipping(inner := f"{name} ({member.filename})", complain), package.open(member) as stream:
                if not _is_zip(stream):
                    has_begun |= yield from _records_in_warc(inner, stream, spool_folder, complain)
                elif depth == _DEEPEST:
                    complain(f"{inner} lies within {_DEEPEST} ZIP files, which is the limit; unpack it first")
                else:
                    # A ZIP file is read by jumps, and within another each jump back would read it from its start.
                    with TemporaryFile(dir=spool_folder) as copy:
                        shutil.copyfileobj(stream, copy)
                        has_begun |= yield from _records_in_zip(inner, copy, spool_folder, complain, depth + 1)
    return has_begun


def _is_zip(file: IO[bytes]) -> bool:
    start = file.read(2)
    file.seek(0)
    return start == b"PK"


def _listed_and_missing(package: zipfile.ZipFile) -> list[str]:
    """A WACZ is read without its listing too, so one that cannot be understood is no fault."""
    held = {name.rpartition("/")[2] for name in package.namelist()}
    with suppress(*_ZIP_ERRORS, LookupError, TypeError, AttributeError), package.open("datapackage.json") as listing:
        paths = (each["path"].partition("?")[0] for each in json.loads(listing.read(_LARGEST_LISTING))["resources"])
        return [path for path in paths if is_importable(path) and path.rpartition("/")[2] not in held]
    return []


def is_importable(name: str) -> bool:
    """For a file among others. macOS keeps a file's attributes under its name with "._" before it."""
    return bool(_IMPORTABLE.search(name)) and not name.rpartition("/")[2].startswith("._")


@contextmanager
def _unzipping(name: str, complain: Complain) -> Iterator[None]:
    try:
        yield
    except _ZIP_ERRORS as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # The fault is this machine's, not the file's.
        complain(f"{name} cannot be read to its end: {str(error) or 'it is cut short'}")


def record_at(file: IO[bytes], offset: int) -> Foreign:
    """One record, as an index points to it. Raises DamageError."""
    try:
        return _Parser(Path(file.name).name, file, Path(gettempdir()), lambda _: None, offset).single()
    except BrokenError as error:
        raise DamageError(f"the record at {Path(file.name).name}:{offset} cannot be read: {error}") from None


def records_from(file: IO[bytes], offset: int) -> Iterator[Foreign]:
    """The whole ones from there on, for a caller that will not read them all."""
    with suppress(BrokenError):
        yield from _Parser(Path(file.name).name, file, Path(gettempdir()), lambda _: None, offset).records()


def fields_in(header: bytes) -> dict[str, str]:
    """Of a WARC record's header, from its first line on."""
    return {name.strip(): value.strip() for name, value in _HEADERS.parse(io.BytesIO(header)).headers}


class _Parser:
    """Finds where records start and end. warcio's iterator stops at damage, and takes a record cut short for whole."""

    def __init__(
        self, name: str, file: IO[bytes], spool_folder: Path, complain: Complain, only: int | None = None
    ) -> None:
        self._name, self._spool_folder, self._complain = name, spool_folder, complain
        self._corrupt = corrupt_members(file) if only is None else set()
        self._members = members_of(file, only or 0)
        self._stream = io.BufferedReader(self._members) if self._members else file
        self.has_begun = False
        self._lost = False
        """Between some damage and the next whole record."""
        self._is_arc = bool(re.search(r"\.arc(?:\.gz|\.zst)?\)*$", name, re.IGNORECASE))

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
                    own_member = begins or (self._members is not None and offset != start)
                    raise BrokenError(offset if own_member or not waiting else start, "this is not a whole record")
                if waiting:
                    self._lost, seen = False, True
                    yield waiting
                waiting, start = None, offset
                if not line:
                    break
                self.has_begun = True
                waiting = self._record(offset, line)
            except BrokenError as error:
                if waiting and error.offset != start:
                    self._lost = False
                    yield waiting
                if not self._lost:
                    self._complain(f"{self._name} at offset {error.offset}: {error}")
                if not self._members and not self._lost:
                    # A wrong length may have swallowed whole records.
                    self._stream.seek(error.offset)
                    self._stream.readline(_LONGEST_LINE)
                waiting, self._lost = None, True
        if not seen and not self._lost:
            self._complain(f"{self._name} holds no record")

    def single(self) -> Foreign:
        offset, line = self._next_line()
        if not (_WARC.match(line) or _ARC.match(line)):
            raise BrokenError(offset, "no record starts there")
        record = self._record(offset, line)
        try:
            self._next_line()  # Reading on is what checks its member.
        except BrokenError as error:
            if error.offset == offset:
                raise
        return record

    def _next_line(self) -> tuple[int, bytes]:
        while True:
            offset = 0 if self._members else self._stream.tell()
            line = self._stream.readline(_LONGEST_LINE)
            if not line or line.strip(b"\r\n\0"):
                return self._members.member if self._members else offset, line.removeprefix(b"\xef\xbb\xbf")

    def _record(self, offset: int, line: bytes) -> Foreign:
        if arc := not line.startswith(b"WARC/") and _ARC.match(line):
            url, address, date, mime, length = (each.decode(errors="replace") for each in arc.groups())
            fields = {"warc-type": "response", "warc-target-uri": url, "warc-ip-address": address, "warc-date": date}
            fields |= {"content-type": mime, "content-length": length}
        else:
            fields = {name.lower(): value for name, value in fields_in(self._header(offset, line)).items()}
        if not re.fullmatch(r"\d{1,18}", fields.get("content-length", ""), re.ASCII):
            raise BrokenError(offset, "the record has no length")
        block, left = SpooledTemporaryFile(1 << 20, dir=str(self._spool_folder)), int(fields["content-length"])  # noqa: SIM115
        while left:
            if not (data := self._stream.read(min(left, CHUNK))):
                raise BrokenError(offset, "the record is cut short")
            left -= block.write(data)
        if fields.get("warc-target-uri", "").startswith("filedesc:"):
            # Writers disagree on whether this record's length counts its last line ends.
            fields["warc-type"] = "warcinfo"
        if offset in self._corrupt and not {"warc-block-digest", "warc-payload-digest"} & fields.keys():
            raise BrokenError(offset, "the compressed data is damaged, and the record has no digest of its own")
        return Foreign(f"{self._name} at offset {offset}", fields, block, offset)

    def _header(self, offset: int, first: bytes) -> bytes:
        """Read here, since warcio sets no limit to a line or to their number."""
        lines = [first]
        for _count in range(_MOST_FIELDS):
            lines.append(line := self._stream.readline(_LONGEST_LINE))
            if not line.strip():
                return b"".join(lines)
        raise BrokenError(offset, "the record's header has no end")
