"""The little that a copy needs of the place where it lies."""

import errno
import hashlib
import os
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Protocol

from harvester.arguments import PathLike, checking
from harvester.config.values import copy_target
from harvester.errors import require
from harvester.files import chunks_of, users_path

S3 = "s3://"


class Stream(Protocol):
    def read(self, size: int = -1, /) -> bytes: ...


class Store(Protocol):
    """Files are named by their paths within it. Every failure is an OSError."""

    address: str
    folder: Path | None
    """Where it is on this machine, if it is."""

    def sizes(self, folder: str = "") -> dict[str, int]:
        """Of what lies directly in that folder. A folder's name ends with a slash."""

    def open(self, name: str) -> AbstractContextManager[Stream]: ...

    def write(self, name: str, stream: Stream, *, private: bool = False) -> None:
        """All or nothing, also if the stream raises at its end."""

    def create(self, name: str, data: bytes) -> None:
        """Raises FileExistsError rather than replace a file."""

    def remove(self, name: str) -> None:
        """It need not be there."""

    def purge(self, names: Collection[str]) -> list[str]:
        """Destroys what is kept of files that were removed. Says what has to stay, and why."""

    def tidy(self) -> None:
        """Removes what writes that were cut off have left."""

    def below(self, folder: str) -> "Store": ...


def address_of(target: PathLike, start: Path = Path()) -> str:
    """One spelling for each place. A relative path begins at `start`."""
    with checking("a copy must be"):
        text = copy_target(os.fspath(target))
    return text if text.startswith(S3) else str((start / users_path(text)).resolve())


def open_store(address: str) -> Store:
    if address.startswith(S3):
        require("boto3", "s3", "a copy in S3")
        from harvester.copies.s3_store import S3Store

        return S3Store(address)
    from harvester.copies.folder_store import FolderStore

    return FolderStore(users_path(address))


class MismatchError(Exception):
    """A file's bytes are not those that were expected."""


class Checked:
    """A stream that raises MismatchError in place of ending, unless it had that hash. None stands for any."""

    def __init__(self, stream: Stream, sha256: str | None, count: Callable[[int], None]) -> None:
        self._stream, self._expected, self._count = stream, sha256, count
        self._hash = hashlib.sha256()

    def read(self, size: int = -1, /) -> bytes:
        data = self._stream.read(size) if size >= 0 else self._stream.read()
        self._hash.update(data)
        self._count(len(data))
        if (size < 0 or (size and not data)) and self._expected not in (None, self._hash.hexdigest()):
            raise MismatchError
        return data


def content(store: Store, name: str) -> bytes | None:
    """Of a small file."""
    with suppress(FileNotFoundError), store.open(name) as stream:
        return stream.read()
    return None


def digest(store: Store, name: str, count: Callable[[int], None] = lambda size: None) -> str | None:
    """Reads every byte. None if the file is not there, or lies on a bad part of a disk."""
    found = hashlib.sha256()
    try:
        with store.open(name) as stream:
            for chunk in chunks_of(stream):
                found.update(chunk)
                count(len(chunk))
    except OSError as error:
        if error.errno == errno.ENOENT or (error.errno == errno.EIO and store.folder):
            return None
        raise
    return found.hexdigest()
