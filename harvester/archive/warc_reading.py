"""Reading an archive's own WARC files. A gzip member that is damaged or cut short is always an error."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any

from warcio.exceptions import ArchiveLoadFailed
from warcio.recordloader import ArcWarcRecordLoader
from zlib_ng import zlib_ng

from harvester.errors import DamageError
from harvester.files import CHUNK, chunks_of
from harvester.http.head import Head, MessageError, head_length, parse_head

_LOADER = ArcWarcRecordLoader(verify_http=False, arc2warc=False)


class _Member(io.RawIOBase):
    """One gzip member, from the file's present position. Leaves the file just after it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._inflater = zlib_ng.decompressobj(31)
        self._where = f"{file.name} at offset {file.tell()}"

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data and not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._file.read(1 << 14)
            try:
                data = self._inflater.decompress(packed, min(len(buffer), CHUNK))
            except zlib_ng.error:  # type: ignore[misc]
                raise self.damage("is damaged") from None
            if self._inflater.eof:
                self._file.seek(-len(self._inflater.unused_data), io.SEEK_CUR)
            elif not packed and not data:
                raise self.damage("is cut short")
        buffer[: len(data)] = data
        return len(data)

    def damage(self, what: str) -> DamageError:
        return DamageError(f"the record in {self._where} {what}")


@dataclass
class Record:
    offset: int
    fields: dict[str, str]
    block: Iterator[bytes]
    """Raises DamageError, at the latest on its last step, if the record is not whole."""

    def get(self, name: str) -> str | None:
        return next((value for key, value in self.fields.items() if key.lower() == name.lower()), None)

    def split(self) -> tuple[Head, Iterator[bytes]]:
        """The HTTP head, and the bytes after it."""
        start = b""
        try:
            for chunk in self.block:
                start += chunk
                if length := head_length(start):
                    return parse_head(start[:length]), chain([start[length:]], self.block)
        except MessageError:
            pass
        raise DamageError(f"the record {self.get('WARC-Record-ID')} holds no HTTP response")

    def skip(self) -> None:
        for _ in self.block:
            pass


def read_record(file: IO[bytes]) -> Record:
    offset, member = file.tell(), _Member(file)
    stream = io.BufferedReader(member, 1 << 16)
    try:
        record = _LOADER.parse_record_stream(stream, known_format="warc", no_record_parse=True)
    except (ArchiveLoadFailed, EOFError):
        raise member.damage("is not a WARC record") from None

    def block() -> Iterator[bytes]:
        yield from chunks_of(record.raw_stream)
        # Reading to the member's end is what checks its CRC.
        if stream.read(5) != b"\r\n\r\n":
            raise member.damage("does not have its stated length")

    return Record(offset, dict(record.rec_headers.headers), block())


@contextmanager
def open_warc(path: Path, offset: int = 0) -> Iterator[io.BufferedReader]:
    try:
        file = path.open("rb")
    except FileNotFoundError:
        raise DamageError(f"{path} is missing") from None
    with file:
        file.seek(offset)
        yield file


def scan(path: Path) -> Iterator[tuple[Record, int]]:
    """Each whole record, with its block already read, and its member's length."""
    with open_warc(path) as file:
        while file.peek(1):
            record = read_record(file)
            record.skip()
            yield record, file.tell() - record.offset


def salvage(path: Path) -> Iterator[tuple[Record, int]]:
    """As `scan`, but goes on to the next whole record after a damaged one."""
    with open_warc(path) as file:
        while file.peek(1):
            offset = file.tell()
            try:
                record = read_record(file)
                record.skip()
            except DamageError:
                seek_member(file, offset + 1)
            else:
                yield record, file.tell() - offset


def seek_member(file: IO[bytes], offset: int) -> None:
    file.seek(offset)
    while len(data := file.read(1 << 16)) > 2:
        if (found := data.find(b"\x1f\x8b\x08")) >= 0:
            file.seek(found - len(data), io.SEEK_CUR)
            return
        file.seek(-2, io.SEEK_CUR)
