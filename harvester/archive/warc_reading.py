"""Reading an archive's own WARC files. A gzip member that is damaged or cut short is always an error."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

from zlib_ng import zlib_ng

from harvester.errors import DamageError
from harvester.files import CHUNK
from harvester.http.head import Head, MessageError, head_length, parse_head

NOT_FOUND = "Harvester-Not-Found"
ENTRY = "Harvester-Entry"

_FIRST_PIECE = 4096
_LONGEST_HEAD = 1 << 22


class _Member:
    """One gzip member, from the file's present position. Leaves the file just after it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._inflater = zlib_ng.decompressobj(31)
        self._where = f"{getattr(file, 'name', 'a packed file')} at offset {file.tell()}"

    def piece(self, most: int = CHUNK) -> bytes:
        """Empty only at the end."""
        data = b""
        while not data and not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._file.read(1 << 14)
            try:
                data = self._inflater.decompress(packed, most)
            except zlib_ng.error:  # type: ignore[misc]
                raise self.damage("is damaged") from None
            if self._inflater.eof:
                self._file.seek(-len(self._inflater.unused_data), io.SEEK_CUR)
            elif not packed and not data:
                raise self.damage("is cut short")
        return data

    def damage(self, what: str) -> DamageError:
        return DamageError(f"the record in {self._where} {what}")


@dataclass
class Record:
    offset: int
    fields: dict[str, str]
    block: Iterator[bytes]
    """Raises DamageError, at the latest on its last step, if the record is not whole."""

    def get(self, name: str) -> str | None:
        if name in self.fields:
            return self.fields[name]
        name = name.lower()
        return next((value for key, value in self.fields.items() if key.lower() == name), None)

    def split(self) -> tuple[Head, Iterator[bytes]]:
        """The HTTP head, and the bytes after it. A derived record is given a head that names its type."""
        if self.fields.get("WARC-Type") == "conversion":
            return parse_head(
                f"HTTP/1.1 200 OK\r\nContent-Type: {self.get('Content-Type')}\r\n\r\n".encode()
            ), self.block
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


def _own_fields(header: bytes) -> dict[str, str]:
    """Our own records need none of warcio's leniency, which takes much of the time of reading a small one."""
    lines = header.decode(errors="replace").split("\r\n")[1:]
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def read_record(file: IO[bytes], parse: Callable[[bytes], dict[str, str]] = _own_fields) -> Record:
    offset, member = file.tell(), _Member(file)
    start = member.piece(_FIRST_PIECE)
    while (end := start.find(b"\r\n\r\n")) < 0 and len(start) < _LONGEST_HEAD and (more := member.piece()):
        start += more
    fields = parse(start[:end]) if end > 0 and start.startswith(b"WARC/") else {}
    length = fields.get("Content-Length", "")
    if not (length.isascii() and length.isdigit() and len(length) < 20):
        raise member.damage("is not a WARC record")

    def block() -> Iterator[bytes]:
        data, left = start[end + 4 :], int(length)
        while len(data) < left:
            if data:
                yield data
            left -= len(data)
            if not (data := member.piece()):
                raise member.damage("does not have its stated length")
        if left:
            yield data[:left]
        rest = data[left:]
        # Reading to the member's end is what checks its CRC.
        while len(rest) <= 4 and (more := member.piece()):
            rest += more
        if rest != b"\r\n\r\n":
            raise member.damage("does not have its stated length")

    return Record(offset, fields, block())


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
