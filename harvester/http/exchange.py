"""One request and its response, exactly as they crossed the wire."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import IO, Any, Protocol

import xxhash

from harvester.files import CHUNK, chunks_of
from harvester.http.codings import decode
from harvester.http.head import Head, MessageError
from harvester.http.tls import Tls


@dataclass(frozen=True, slots=True)
class Digests:
    """Of the decoded body."""

    size: int
    xxh3: str
    sha256: str


class Elsewhere(Protocol):
    """A copy with the worker that fetched it, and what that worker has worked out."""

    digests: Digests
    payload: str
    links: Any

    async def write(self, *details: object) -> Any:
        """Has the worker write it. None if the worker has gone."""

    def release(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Exchange:
    """`spool` holds the bytes after the head, in memory or on disk."""

    url: str
    time: datetime
    address: str | None
    request: bytes
    head: Head
    spool: IO[bytes]
    length: int
    withheld: tuple[str, ...] = ()
    """The secret headers that were sent, and are left out of `request`."""
    removed: tuple[str, ...] = ()
    """The parts of the response from which a secret was taken out."""
    elsewhere: Elsewhere | None = None
    rebuilt: str | None = None
    """The parts that are not as they crossed the wire, since another client has parsed them."""
    tls: Tls | None = None

    def raw(self) -> Iterator[bytes]:
        self.spool.seek(0)
        return iter([self.spool.read()]) if 0 < self.length <= CHUNK else chunks_of(self.spool)

    def decoded(self) -> Iterator[bytes]:
        is_plain = self.length == self.head.length and not self.head.codings
        return self.raw() if is_plain else decode(self.head, self.raw())

    def digests(self, max_inflated: int) -> Digests:
        if self.elsewhere:
            return self.elsewhere.digests
        fast, strong, size = xxhash.xxh3_128(), hashlib.sha256(), 0
        limit = max(max_inflated, self.length)
        for chunk in self.decoded():
            size += len(chunk)
            if size > limit:
                raise MessageError(f"the body inflates past the limit of {max_inflated:,} bytes (limits.inflated_size)")
            fast.update(chunk)
            strong.update(chunk)
        return Digests(size, fast.hexdigest(), strong.hexdigest())

    def close(self) -> None:
        self.spool.close()
        if self.elsewhere:
            self.elsewhere.release()
