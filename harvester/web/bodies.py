"""Sends a capture's body, whole or a range of it, and never unchecked."""

import os
import re
import threading
from collections.abc import Iterator
from itertools import chain
from tempfile import TemporaryFile
from typing import IO

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from harvester.archive.bodies import Bodies
from harvester.archive.index import Row
from harvester.files import CHUNK

_IN_MEMORY = 4 << 20
_MOST_SPOOLED = 4
_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})", re.ASCII)


class Spool:
    """The last few large bodies, decoded into nameless files. A gzip member can only be read from its start."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._files: dict[str, IO[bytes]] = {}

    def opened(self, bodies: Bodies, row: Row) -> IO[bytes]:
        with self._lock:
            if (file := self._files.pop(row.entry.sha256, None)) is None:
                with TemporaryFile() as draft:
                    draft.writelines(bodies.decoded(row))
                    draft.flush()
                    file = _again(draft)
            self._files[row.entry.sha256] = file
            if len(self._files) > _MOST_SPOOLED:
                self._files.pop(next(iter(self._files))).close()
            return _again(file)

    def close(self) -> None:
        while self._files:
            self._files.popitem()[1].close()


def _again(file: IO[bytes]) -> IO[bytes]:
    return os.fdopen(os.dup(file.fileno()), "rb", 0)


def stored_body(request: Request, bodies: Bodies, row: Row, spool: Spool, headers: dict[str, str]) -> Response:
    entry = row.entry
    if entry.size <= _IN_MEMORY:
        return held_body(request, bodies.read(row), entry.status, headers)
    status, wanted = _part(request, entry.size, entry.status, headers)
    if request.method == "HEAD" or not wanted:
        return Response(b"", status, headers)
    pieces = bodies.decoded(row) if len(wanted) == entry.size else _pieces(spool.opened(bodies, row), wanted)
    # Damage at the start still gets an error page. Later it breaks the connection, short of the stated length.
    return StreamingResponse(chain([next(pieces)], pieces), status, headers)


def held_body(request: Request, body: bytes, status: int, headers: dict[str, str]) -> Response:
    if status in (204, 205, 304):
        return Response(b"", status, headers)
    status, wanted = _part(request, len(body), status, headers)
    return Response(body[wanted.start : wanted.stop], status, headers)


def _part(request: Request, size: int, status: int, headers: dict[str, str]) -> tuple[int, range]:
    """Adds the headers that describe the part. Several ranges at once are answered with the whole."""
    wanted = range(size)
    if status == 200:
        headers["Accept-Ranges"] = "bytes"
        asked = _RANGE.fullmatch(request.headers.get("range", "").replace(" ", ""))
        first, last = asked.groups() if asked else ("", "")
        is_valid = (first or last) and not (first and last and int(last) < int(first))
        if is_valid and request.headers.get("if-range") in (None, headers.get("ETag")):
            wanted = wanted[int(first) : int(last or size) + 1] if first else wanted[max(0, size - int(last)) :]
            status = 206 if wanted else 416
            headers["Content-Range"] = f"bytes {f'{wanted[0]}-{wanted[-1]}' if wanted else '*'}/{size}"
    headers["Content-Length"] = str(len(wanted))
    return status, wanted


def _pieces(file: IO[bytes], wanted: range) -> Iterator[bytes]:
    with file:
        for at in wanted[::CHUNK]:
            yield os.pread(file.fileno(), min(CHUNK, wanted.stop - at), at)
