"""Other tools' compressed files: gzip members, or Zstandard frames after an optional dictionary."""

import io
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import IO, Any, Protocol

from harvester.files import CHUNK

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_GZIP = b"\x1f\x8b\x08"
_ZSTD = b"\x28\xb5\x2f\xfd"
_SKIPPABLE = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18")
_DICTIONARY = b"\x5d\x2a\x4d\x18"
_LARGEST_DICTIONARY = 32 << 20
_CAUSES = {
    "Dictionary mismatch": ", or its dictionary is not at the start of this file",
    "Frame requires too much memory for decoding": ", or needs a window above 128 MiB: unpack it with `zstd --long=31`",
}


class BrokenError(Exception):
    def __init__(self, offset: int, what: str) -> None:
        super().__init__(what)
        self.offset = offset


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...

    @property
    def unused_data(self) -> bytes: ...

    @property
    def needs_input(self) -> bool: ...

    def decompress(self, data: bytes, max_length: int) -> bytes: ...


class _Gunzip:
    """Keeps its unread input, as Zstandard's decompressor does."""

    def __init__(self) -> None:
        self._inflater = zlib.decompressobj(31)
        self.eof, self.unused_data, self.needs_input = False, b"", True

    def decompress(self, data: bytes, max_length: int) -> bytes:
        inflater = self._inflater
        found = inflater.decompress(inflater.unconsumed_tail + data, max_length)
        self.eof, self.unused_data, self.needs_input = inflater.eof, inflater.unused_data, not inflater.unconsumed_tail
        return found


class Members(io.RawIOBase):
    """Members or frames, one after another. A damaged one raises once, and reading then goes on from the next."""

    def __init__(self, file: IO[bytes], name: str, magic: bytes, new: Callable[[], _Decompressor]) -> None:
        self._file, self.name, self._magic, self._new = file, name, magic, new
        self._decompressor: _Decompressor | None = None
        self._unread = b""
        self.member = 0
        self.corrupt: set[int] = set()
        """The members that are altered, as against cut short."""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            is_hungry = self._decompressor is None or self._decompressor.needs_input
            packed, self._unread = (self._unread or self._file.read(1 << 14)) if is_hungry else b"", b""
            if self._decompressor is None:
                if not packed:
                    return 0
                self.member, self._decompressor = self._file.tell() - len(packed), self._new()
            try:
                data = self._decompressor.decompress(packed, len(buffer))
            except (zlib.error, zstd.ZstdError) as error:
                self.corrupt.add(self.member)
                raise self._give_up(_CAUSES.get(str(error).rpartition(": ")[2], "")) from None
            if self._decompressor.eof:
                self._unread, self._decompressor = self._decompressor.unused_data, None
            elif is_hungry and not (data or packed):
                raise self._give_up()
        buffer[: len(data)] = data
        return len(data)

    def _give_up(self, cause: str = "") -> BrokenError:
        self._decompressor = None
        self._file.seek(self.member + 1)
        while len(data := self._file.read(1 << 16)) >= len(self._magic):
            if (found := data.find(self._magic)) >= 0:
                self._unread = data[found:]
                break
            self._file.seek(1 - len(self._magic), io.SEEK_CUR)
        return BrokenError(self.member, f"the {self.name} data is damaged or cut short{cause}")


def members_of(file: IO[bytes], offset: int = 0) -> Members | None:
    """From that offset on. None if what lies there is not compressed. Raises BrokenError for a damaged dictionary."""
    file.seek(offset)
    start, members = file.read(4), None
    if start.startswith(_GZIP[:2]):
        members = Members(file, "gzip", _GZIP, _Gunzip)
    elif start == _ZSTD or _SKIPPABLE.match(start):
        members = Members(file, "Zstandard", _ZSTD, partial(zstd.ZstdDecompressor, _dictionary_of(file)))
    file.seek(offset)
    return members


def corrupt_members(file: IO[bytes]) -> set[int]:
    """A checksum comes at a member's end, which in a file compressed as a whole is long after its first records."""
    members = members_of(file)
    while members:
        with suppress(BrokenError):
            if not members.read(CHUNK):
                return members.corrupt
    return set()


def _dictionary_of(file: IO[bytes]) -> zstd.ZstdDict | None:
    """A .warc.zst may begin with a skippable frame that holds the dictionary of all the others."""
    file.seek(0)
    if file.read(4) != _DICTIONARY:
        return None
    if (size := int.from_bytes(file.read(4), "little")) <= _LARGEST_DICTIONARY:
        with suppress(zstd.ZstdError, ValueError):
            return _loaded(file.read(size))
    raise BrokenError(0, f"its Zstandard dictionary is damaged, or larger than {_LARGEST_DICTIONARY >> 20} MiB")


@lru_cache(maxsize=4)
def _loaded(data: bytes) -> zstd.ZstdDict:
    """Reading in place opens a file anew for each record."""
    if data.startswith(_ZSTD):
        data = (decompressor := zstd.ZstdDecompressor()).decompress(data, _LARGEST_DICTIONARY + 1)
        if not decompressor.eof:
            raise ValueError
    dictionary = zstd.ZstdDict(data)
    zstd.ZstdDecompressor(dictionary)  # Only this checks its tables.
    return dictionary
