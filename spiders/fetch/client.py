"""One request over HTTP/1.1, keeping the bytes of both directions exactly and streaming the body to disk."""

import asyncio
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple, Protocol

from harvester.config.settings import Limits
from harvester.errors import HarvesterError
from harvester.files import CHUNK
from harvester.http.exchange import Exchange
from harvester.http.framing import Framing
from harvester.http.head import Head, MessageError, head_length, parse_head
from harvester.urls import origin_of, target_of
from harvester.version import VERSION
from spiders.fetch.connections import Connection, Connections
from spiders.fetch.failure import FetchError, from_os_error

_IN_MEMORY = 1 << 20
_SLOWEST_BYTES_A_SECOND = 20_000
_REDIRECT_BODY_SECONDS = 2
# Blank lines, a byte order mark or what a miscounted body left over, all of which browsers pass over.
_BEFORE_THE_HEAD = re.compile(rb"\A\s*+(?:.{0,4}?(?=HTTP[/ ]))?", re.IGNORECASE | re.DOTALL)
_NO_BODY = re.compile(rb"[\s\0]*+(?:HTTP/\d|\Z)")
# A script that sends a file often goes on to print its site's template, a warning or a cache's comment.
_A_PAGES_OUTPUT = re.compile(rb"\s*+<(?:!--|!doctype html|(?:html|head|body|script|div|br)[\s/>])", re.IGNORECASE)
_END = 64
_SHORTEST_HEAD = len(b"....HTTP/")


def request_headers(contact: str | None) -> dict[str, str]:
    agent = f"Harvester/{VERSION} (website archiver{f'; +{contact}' if contact else ''})"
    # Only gzip, since that is what every replay tool can decode.
    return {"User-Agent": agent, "Accept": "*/*", "Accept-Encoding": "gzip"}


class Sending(NamedTuple):
    """What makes a request other than a GET."""

    method: str
    body: bytes


class Transport(Protocol):
    async def get(
        self, url: str, time: datetime, headers: Mapping[str, str], secret: Mapping[str, str], sending: Sending | None
    ) -> Exchange: ...


class _ClosedWhileIdleError(Exception):
    pass


class _Deadline:
    """Allows a silence only so long, and the whole response a time that grows with what it has brought."""

    def __init__(self, timeout: asyncio.Timeout, limits: Limits) -> None:
        self._timeout, self._limits = timeout, limits
        self._now = asyncio.get_running_loop().time
        self._end = self._now() + limits.response_time
        self._cancelled = False
        self.reason = ""
        self.extend(0)

    def extend(self, received: int) -> None:
        self._end += received / _SLOWEST_BYTES_A_SECOND
        quiet = self._now() + self._limits.silence
        if self._end < quiet:
            self.reason = f"the response is too slow (limits.response_time is {self._limits.response_time:g} s)"
        else:
            self.reason = f"timed out after {self._limits.silence:g} s of silence"
        # Setting a timer for each piece of a quick answer would cost more than reading it.
        is_later = min(self._end, quiet) > (self._timeout.when() or 0) + self._limits.silence / 100
        if is_later and not self._cancelled and not self._timeout.expired():
            self._timeout.reschedule(min(self._end, quiet))

    def cancel(self) -> None:
        self._cancelled = True
        if not self._timeout.expired():
            self._timeout.reschedule(0)


class Client:
    def __init__(self, connections: Connections, limits: Limits, spool_folder: Path) -> None:
        self._connections, self._limits, self._spool_folder = connections, limits, spool_folder
        self._under_way: set[_Deadline] = set()
        self._cancelled = False

    def cancel_all(self) -> None:
        self._cancelled = True
        for deadline in self._under_way:
            deadline.cancel()

    def close(self) -> None:
        self._connections.close()

    async def get(
        self,
        url: str,
        time: datetime,
        headers: Mapping[str, str],
        secret: Mapping[str, str],
        sending: Sending | None = None,
    ) -> Exchange:
        """`secret` headers are sent, but left out of the exchange."""
        sent = _request(url, {**headers, **secret}, sending)
        spool = SpooledTemporaryFile(_IN_MEMORY, dir=str(self._spool_folder))  # noqa: SIM115 - the exchange owns it
        try:
            head, connection = await self._timed(origin_of(url), sent, spool)
        except BaseException:
            spool.close()
            raise
        kept = _request(url, headers, sending) if secret else sent
        return Exchange(
            url, time, connection.address, kept, head, spool, spool.tell(), tuple(secret), tls=connection.tls
        )

    async def _timed(self, origin: str, request: bytes, spool: IO[bytes]) -> tuple[Head, Connection]:
        try:
            async with asyncio.timeout(None) as timeout:
                deadline = _Deadline(timeout, self._limits)
                self._under_way.add(deadline)
                if self._cancelled:
                    deadline.cancel()
                try:
                    # A connection that has lain idle may call for a second try, which only a GET can have.
                    connection = await self._connections.get(origin, fresh=not request.startswith(b"GET "))
                    return await self._ask(connection, origin, request, spool, deadline)
                except _ClosedWhileIdleError:
                    connection = await self._connections.get(origin, fresh=True)
                    return await self._ask(connection, origin, request, spool, deadline)
                finally:
                    self._under_way.discard(deadline)
        except TimeoutError:
            raise FetchError(deadline.reason, passing=True) from None
        except MessageError as error:
            raise FetchError(str(error), passing=True) from None
        except OSError as error:
            raise from_os_error(error) from None

    async def _ask(
        self, connection: Connection, origin: str, request: bytes, spool: IO[bytes], deadline: _Deadline
    ) -> tuple[Head, Connection]:
        reusable = False
        try:
            if proxy := connection.forwarder:
                added = "".join(f"{name}: {value}\r\n" for name, value in proxy.headers.items())
                request = request.replace(b" ", b" " + origin.encode(), 1).replace(
                    b"\r\n\r\n", f"\r\n{added}\r\n".encode(), 1
                )
            head, rest = await self._read_head(connection, await _send(connection, request), deadline)
            framing = await self._read_body(connection, head, rest, spool, deadline)
            alive = head.is_http_1_1 and "close" not in head.tokens("connection")
            reusable = alive and framing.done and not framing.excess
        finally:
            if reusable:
                self._connections.put_back(origin, connection)
            else:
                connection.close()
        return head, connection

    async def _read_head(self, connection: Connection, data: bytes, deadline: _Deadline) -> tuple[Head, bytes]:
        limit = room = self._limits.header_size
        while True:
            data = _BEFORE_THE_HEAD.sub(b"", data, 1)
            length = head_length(data) if len(data) >= _SHORTEST_HEAD else None
            if (length or len(data)) > room:
                raise FetchError(f"the headers are over the limit of {limit:,} bytes (limits.header_size)")
            if length is None:
                more = await connection.reader.read(CHUNK) or _end_of_head(data)
                deadline.extend(0)
                data += more
                continue
            head, data = parse_head(data[:length]), data[length:]
            if head.status >= 200:
                return head, data
            room -= length  # An interim response, such as 103, is dropped: WARC readers would take it for the answer.

    async def _read_body(
        self, connection: Connection, head: Head, data: bytes, spool: IO[bytes], deadline: _Deadline
    ) -> Framing:
        framing, size, limit = Framing(head), 0, self._limits.body_size
        is_damaged, length, end = False, 0, b""
        while True:
            try:
                piece = framing.feed(data)
                length, end = length + len(piece), (end + piece[-_END:])[-_END:]
            except MessageError:
                if not head.location:
                    raise
                is_damaged = True
            size += len(data) - framing.excess
            if max(size, head.length or 0) > limit:
                raise FetchError(f"the body is over the limit of {limit:,} bytes (limits.body_size)")
            try:
                spool.write(data[: len(data) - framing.excess])
                spool.flush()
            except OSError as error:  # Ours, not the site's: it must end the run.
                raise HarvesterError(f"cannot write to {self._spool_folder}: {error.strerror}") from None
            if framing.excess and _is_the_rest(head, end, data[-framing.excess :]):
                raise MessageError("the body is longer than its Content-Length, which would cut it short")
            if framing.done or is_damaged or not (data := await self._more(connection, head)):
                if not (head.location or head.codings):  # For those, decoding decides.
                    framing.finish()
                if head.status == 200 and head.promises_more_than(length):
                    raise MessageError("the body is cut short: its Content-Range says that it is only a part")
                return framing
            deadline.extend(len(data))

    async def _more(self, connection: Connection, head: Head) -> bytes:
        if not head.location:
            return await connection.reader.read(CHUNK)
        # A browser follows a redirect at once, so its server may never send the body that it promised.
        with suppress(OSError):
            async with asyncio.timeout(min(_REDIRECT_BODY_SECONDS, self._limits.silence / 2)):
                return await connection.reader.read(CHUNK)
        return b""


def _is_the_rest(head: Head, end: bytes, excess: bytes) -> bool:
    """Whether what came after the promised length belongs to the body. Chunks and codings mark their own end."""
    if head.status != 200 or head.chunked or {"gzip", "x-gzip", "deflate", "br", "zstd"} & set(head.codings):
        return False
    is_markup = head.mime is None or head.mime.endswith(("html", "xml"))
    is_appended = b"</html>" in end.lower() if is_markup else _A_PAGES_OUTPUT.match(excess)
    return not (is_appended or _NO_BODY.match(excess))


def _end_of_head(data: bytes) -> bytes:
    """The blank line, for a redirect whose server closed after a whole line."""
    head_length(data)
    if data.endswith(b"\n") and parse_head(data).location:
        return b"\r\n"
    raise MessageError("the headers are cut short" if data else "the server closed without an answer")


async def _send(connection: Connection, request: bytes) -> bytes:
    """Returns the first bytes of the answer."""
    try:
        connection.writer.write(request)
        data = await connection.reader.read(CHUNK)
    except OSError:
        if not connection.reused:
            raise
        data = b""
    if not data and connection.reused:
        raise _ClosedWhileIdleError
    return data


def _request(url: str, headers: Mapping[str, str], sending: Sending | None) -> bytes:
    method, body = sending or ("GET", b"")
    fields = {
        "Host": origin_of(url).partition("//")[2],
        **headers,
        **({"Content-Length": len(body)} if sending else {}),
    }
    lines = [f"{method} {target_of(url)} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items())]
    return "\r\n".join([*lines, "", ""]).encode("latin-1") + body
