"""The file through which harvests share each host's pace: a few timed values for each host, and locks.

A lock goes with its process, and a value carries a checksum that includes its host. So nothing needs cleaning up, and a
host that shares a bucket with another is never given that one's pause.
"""

import errno
import fcntl
import os
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from harvester.errors import HarvesterError

_MAGIC = b"Harvester's shared pace, version 1\n"
_VALUE = struct.Struct("<dd")
_FIELD_BYTES = _VALUE.size + 8
_BUCKETS, _BUCKET_BYTES = 1 << 17, 256
_LOCKS, _ERAS = 512, 256
# Where there are such locks, they also keep apart two harvests in the threads of one process.
_OF_THE_DESCRIPTOR: int | None = getattr(fcntl, "F_OFD_SETLK", None)


class Field(IntEnum):
    STARTED = 0
    """The last request's start, and its delay."""
    ENDED = 1
    """The last response's end, and its Crawl-delay."""
    PAUSE = 2
    ADAPTED = 3
    """The delay that the host's answers have led to."""
    PULSE = 4
    """Written by those who hold locks, to show that they are not frozen."""
    ERA = 5
    """Which set of locks counts."""


class Reading(NamedTuple):
    age: float = float("inf")
    value: float = 0.0

    def left(self, least: float = 0.0) -> float:
        """Of a wait of that many seconds, or of `least` if that is longer."""
        return max(self.value, least) - self.age


class PaceFile:
    def __init__(self, path: str) -> None:
        self._path = path
        with self._explained():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            self._file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b", 0)
        try:
            if not _MAGIC.startswith(self.read(0, len(_MAGIC))):
                raise HarvesterError(f"cannot use {path} as shared_pace: it holds something else")
            self.write(0, _MAGIC)
        except HarvesterError:
            self.close()
            raise

    def close(self) -> None:
        self._file.close()

    def read(self, at: int, length: int) -> bytes:
        with self._explained():
            return os.pread(self._file.fileno(), length, at)

    def write(self, at: int, data: bytes) -> None:
        with self._explained():
            os.pwrite(self._file.fileno(), data, at)

    def lock(self, locks: range, *, release: bool = False) -> bool:
        """Never waits. Returns whether it could."""
        with self._explained():
            try:
                if _OF_THE_DESCRIPTOR is None:
                    how = fcntl.LOCK_UN if release else fcntl.LOCK_EX | fcntl.LOCK_NB
                    fcntl.lockf(self._file, how, len(locks), locks.start)
                else:
                    kind = fcntl.F_UNLCK if release else fcntl.F_WRLCK
                    flock = struct.pack("hhqqi4x", kind, os.SEEK_SET, locks.start, len(locks), 0)
                    fcntl.fcntl(self._file, _OF_THE_DESCRIPTOR, flock)
            except OSError as error:
                if error.errno not in (errno.EAGAIN, errno.EACCES):
                    raise
                return False
        return True

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """An OSError would be taken for the site's failure."""
        try:
            yield
        except OSError as error:
            raise HarvesterError(f"cannot use {self._path} as shared_pace: {error.strerror or error}") from None


class HostRecord:
    def __init__(self, file: PaceFile, site: str) -> None:
        self._file, self._key = file, blake2b(site.encode(), digest_size=16).digest()
        self._at = (1 + int.from_bytes(self._key[:8]) % _BUCKETS) * _BUCKET_BYTES
        # Locks take no room and may lie beyond the end, so hosts do not have to share them.
        self._first_lock = int.from_bytes(self._key[8:13]) * _ERAS * _LOCKS

    def get(self, field: Field) -> Reading:
        data = self._file.read(self._at + field * _FIELD_BYTES, _FIELD_BYTES)
        if data != self._sealed(data[: _VALUE.size]):
            return Reading()
        written, value = _VALUE.unpack_from(data)
        if (age := time.time() - written) < 0:  # The clock was set back, which must not add to the wait.
            self.set(field, value)
        return Reading(max(age, 0), value)

    def set(self, field: Field, value: float = 0.0) -> None:
        self._file.write(self._at + field * _FIELD_BYTES, self._sealed(_VALUE.pack(time.time(), value)))

    def locks(self) -> range:
        start = self._first_lock + int(self.get(Field.ERA).value) % _ERAS * _LOCKS
        return range(start, start + _LOCKS)

    def abandon_locks(self) -> None:
        """Everyone moves on to a fresh set, since a lock cannot be taken from its holder."""
        self.set(Field.PULSE)
        self.set(Field.ERA, self.get(Field.ERA).value + 1)

    def _sealed(self, data: bytes) -> bytes:
        return data + blake2b(data, digest_size=8, key=self._key).digest()
