"""Answers that are neither a screen nor a capture."""

from collections.abc import Iterator
from typing import IO

from starlette.responses import Response, StreamingResponse

from harvester.files import chunks_of


def plain(text: str, status: int, headers: dict[str, str] | None = None) -> Response:
    safe = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
    return Response(f"{text}\n".encode(errors="replace"), status, safe | (headers or {}), "text/plain")


def whole_file(file: IO[bytes], headers: dict[str, str], mime: str) -> Response:
    """Closes the file when it has been sent."""

    def pieces() -> Iterator[bytes]:
        with file:
            file.seek(0)
            yield from chunks_of(file)

    return StreamingResponse(pieces(), 200, headers, mime)


def read_only() -> Response:
    return plain("The archive is read-only.", 405, {"Allow": "GET, HEAD"})
