"""The files of a folder or of a ZIP, to be read in place. Only what is listed here is ever opened."""

import hashlib
import io
import os
import shutil
import struct
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from harvester.errors import DamageError, HarvesterError
from harvester.exchange.checking.room import Room
from harvester.files import CHUNK, chunks_of

LARGEST_LISTING = 16 << 20

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, struct.error, OverflowError)
_DEEPEST = 3
_END = b"PK\5\6"


@dataclass(frozen=True)
class Package:
    """`open` gives a file in which one can seek. Any reading raises DamageError if the ZIP around it is damaged."""

    name: str
    sizes: dict[str, int]
    """By path, with slashes and in Unicode's composed form."""
    open: Callable[[str], AbstractContextManager[IO[bytes]]]
    room: Room
    depth: int = 0

    def where(self, path: str) -> str:
        return f"{self.name}/{path}"

    def read(self, path: str, most: int = LARGEST_LISTING) -> bytes:
        if self.sizes[path] > most:
            raise HarvesterError(f"{self.where(path)} is over the limit of {most:,} bytes, and is not read")
        with self.open(path) as file:
            return file.read()

    def digests(self, path: str, algorithms: Iterable[str]) -> dict[str, str]:
        hashes = {name: hashlib.new(name, usedforsecurity=False) for name in algorithms}
        with self.open(path) as file:
            for chunk in chunks_of(file):
                for each in hashes.values():
                    each.update(chunk)
        return {name: each.hexdigest() for name, each in hashes.items()}

    def under(self, folder: str) -> "Package":
        start = f"{folder}/"
        sizes = {path.removeprefix(start): size for path, size in self.sizes.items() if path.startswith(start)}
        return Package(self.where(folder), sizes, lambda path: self.open(start + path), self.room, self.depth)

    @contextmanager
    def zipped(self, path: str) -> Iterator["Package"]:
        """One of its files that is a ZIP itself."""
        with self.open(path) as file, of_zip(self.where(path), file, self.room, self.depth + 1) as inner:
            yield inner


def composed(path: str) -> str:
    return unicodedata.normalize("NFC", path)


def of_folder(folder: Path) -> Package:
    paths = {composed(path.relative_to(folder).as_posix()): path for path in _files_in(folder)}
    sizes = {name: path.lstat().st_size for name, path in paths.items()}
    return Package(str(folder), sizes, lambda name: _plain(paths[name]), Room(sum(sizes.values())))


def _files_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        yield from _files_in(path) if path.is_dir() and not path.is_symlink() else [path]


def _plain(path: Path) -> IO[bytes]:
    if path.is_symlink() or not path.is_file():
        raise DamageError("is a link or a device, not a file", path)
    return path.open("rb")


class _Window(io.RawIOBase):
    """A part of another file."""

    def __init__(self, file: IO[bytes], start: int, size: int) -> None:
        self._file, self._start, self._size, self._at = file, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._start + min(self._at, self._size))
        data = self._file.read(max(0, min(len(buffer), CHUNK, self._size - self._at)))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


class _Listing(io.BufferedReader):
    """zipfile reads a ZIP's whole directory in one call, and makes an object of each name in it."""

    def read(self, size: int | None = -1, /) -> bytes:
        if (size or 0) > LARGEST_LISTING:
            raise DamageError(f"has a list of files of over {LARGEST_LISTING >> 20} MiB, which is the limit")
        return super().read(size)


@contextmanager
def of_zip(name: str, file: IO[bytes], room: Room | None = None, depth: int = 0) -> Iterator[Package]:
    if depth == _DEEPEST:
        raise HarvesterError(f"{name} lies within {_DEEPEST} other ZIP files, as a bomb would; it is not read")
    size = file.seek(0, os.SEEK_END)
    room = room or Room(size)
    try:
        archive = zipfile.ZipFile(_Listing(_Window(file, 0, size)))
    except _ZIP_ERRORS:
        raise DamageError("is cut short or damaged: its list of files cannot be read", Path(name)) from None
    except DamageError as error:
        raise DamageError(str(error), Path(name)) from None
    with archive:
        room.take(name, sum(each.file_size for each in archive.infolist()))
        members = _members(name, archive, file, size)

        @contextmanager
        def opened(path: str) -> Iterator[IO[bytes]]:
            with TemporaryFile() as copy:
                try:
                    found = _unpacked(archive, members[path], file, copy)
                except _ZIP_ERRORS:
                    raise DamageError("has been altered: it cannot be unpacked", Path(name, path)) from None
                yield found

        yield Package(name, {path: each.file_size for path, each in members.items()}, opened, room, depth)


def _members(name: str, archive: zipfile.ZipFile, file: IO[bytes], size: int) -> dict[str, zipfile.ZipInfo]:
    listed = [each for each in archive.infolist() if not each.filename.endswith("/") or each.file_size]
    if sum(each.compress_size for each in listed) > size:
        raise HarvesterError(f"{name} has files that overlap, as a bomb would; it is not read")
    if any(
        each.flag_bits & 1 or each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in listed
    ):
        raise DamageError("has a file that is encrypted, or packed as no export is", Path(name))
    file.seek(max(0, size - 22 - len(archive.comment)))
    # A ZIP that was cut just after another one in it would be read as that other one.
    if file.read(4) != _END or min((each.header_offset for each in archive.infolist()), default=0):
        raise DamageError("is cut short, or has bytes before or after its files", Path(name))
    members = {composed(each.filename): each for each in listed}
    if len(members) < len(listed):
        raise DamageError("has two files of one name, so programs may differ in which they read", Path(name))
    return members


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo, file: IO[bytes], copy: IO[bytes]) -> IO[bytes]:
    """What is stored, as WARC files are, is read where it lies."""
    with archive.open(member) as stream:
        if member.compress_type != zipfile.ZIP_STORED or member.file_size < CHUNK:
            shutil.copyfileobj(stream, copy, CHUNK)
            copy.seek(0)
            return copy
    if member.file_size != member.compress_size:
        raise zipfile.BadZipFile
    file.seek(member.header_offset + 26)
    start = member.header_offset + 30 + sum(struct.unpack("<HH", file.read(4)))
    return io.BufferedReader(_Window(file, start, member.file_size), CHUNK)
