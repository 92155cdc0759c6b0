"""Passes requests on to the one origin that a fallback stands in front of."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import cached_property

import aiohttp
from starlette.requests import ClientDisconnect, Request
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send
from yarl import URL

from harvester.files import CHUNK
from harvester.version import VERSION
from harvester.web import notice

_OF_ONE_HOP = {"connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection"}
_OF_ONE_HOP |= {"te", "trailer", "transfer-encoding", "upgrade", "expect", "host"}
_GZIP = 31
_LONGEST_SILENCE = 60
_FAILURES = (aiohttp.ClientError, OSError, ValueError, ClientDisconnect)


class Answer(StreamingResponse):
    """The origin's answer, with its body still coded as it was sent."""

    def __init__(self, response: aiohttp.ClientResponse, start: bytes, origins: Iterable[str]) -> None:
        self._response = response
        super().__init__(self._pieces(start), response.status)
        headers = _end_to_end(response.raw_headers, "latin-1")
        self.raw_headers = [(name.lower().encode("latin-1"), value.encode("latin-1")) for name, value in headers]
        if location := self.headers.get("location"):
            self.headers["location"] = relative(location, origins)

    def add_watcher(self, start: bytes) -> None:
        """Ends a page with notice.js, unless its site forbids changes or it would not run."""
        headers, response = self.headers, self._response
        coding = headers.get("content-encoding", "identity").lower()
        tag = notice.script_tag(",".join(headers.getlist("content-security-policy")))
        is_page = response.content_type == "text/html" and "content-disposition" not in headers
        is_wide = start[:2] in (b"\xff\xfe", b"\xfe\xff") or "utf-16" in (response.charset or "").lower()
        is_fixed = "no-transform" in ",".join(headers.getlist("cache-control")).lower()
        if tag and start and is_page and coding in ("identity", "gzip") and not is_wide and not is_fixed:
            ended = _ended_gzip if coding == "gzip" else _ended
            self.body_iterator = ended(self._pieces(start), tag.encode())
            for name in ("content-length", "accept-ranges", "content-digest", "repr-digest"):
                del headers[name]
            if headers.get("etag", "").startswith('"'):
                headers["etag"] = f"W/{headers['etag']}"

    async def _pieces(self, start: bytes) -> AsyncIterator[bytes]:
        yield start
        async for piece in self._response.content.iter_any():
            yield piece

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        except (aiohttp.ClientError, zlib.error):
            pass  # The answer stays unfinished, which makes the server break the connection.
        finally:
            self.discard()

    def discard(self) -> None:
        self._response.release()


class Origin:
    def __init__(self, address: str, site: str, patience: float) -> None:
        self._address, self._site, self._patience = address, site, patience

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=self._patience, sock_read=max(_LONGEST_SILENCE, self._patience)),
            auto_decompress=False,
            skip_auto_headers=("User-Agent", "Accept", "Accept-Encoding", "Content-Type"),
            max_line_size=CHUNK,
            max_field_size=CHUNK,
        )

    async def close(self) -> None:
        await self._session.close()

    async def ask(self, request: Request, target: str) -> Answer | None:
        """None if there is no answer, or it breaks off early enough to be replaced."""
        given = request.headers
        chain = [*given.getlist("x-forwarded-for"), *([request.client.host] if request.client else [])]
        headers = [
            pair for pair in _end_to_end(given.raw, "utf-8") if pair[0] not in ("x-forwarded-for", "x-forwarded-host")
        ]
        headers += [("Host", self._site.partition("//")[2]), ("X-Forwarded-For", ", ".join(chain))]
        is_shown = request.method == "GET" and notice.is_navigation(request)
        if is_shown and "gzip" in given.get("accept-encoding", ""):
            headers = [*(pair for pair in headers if pair[0] != "accept-encoding"), ("Accept-Encoding", "gzip")]
        has_body = "transfer-encoding" in given or given.get("content-length", "0") != "0"
        try:
            response = await self._session.request(
                request.method,
                URL(self._address + target, encoded=True),
                headers=headers,
                data=request.stream() if has_body else None,
                allow_redirects=False,
            )
            try:
                start = await _start_of(response)
            except BaseException:
                response.close()
                raise
        except _FAILURES:
            return None
        answer = Answer(response, start, (self._address, self._site))
        if is_shown and response.status == 200:
            answer.add_watcher(start)
        return answer

    async def is_well(self) -> bool:
        headers = {"Host": self._site.partition("//")[2], "User-Agent": f"Harvester/{VERSION} (health check)"}
        try:
            async with (
                asyncio.timeout(self._patience),
                self._session.get(self._address, headers=headers, allow_redirects=False) as response,
            ):
                await _start_of(response)
                return response.status < 500
        except _FAILURES:
            return False


async def _start_of(response: aiohttp.ClientResponse) -> bytes:
    """A site often fails after its headers. Until something is passed on, the archive can still step in."""
    start = b""
    is_feed = response.content_type in ("text/event-stream", "multipart/x-mixed-replace")
    while not is_feed and len(start) < CHUNK and (piece := await response.content.readany()):
        start += piece
    return start


async def _ended(pieces: AsyncIterator[bytes], end: bytes) -> AsyncIterator[bytes]:
    async for piece in pieces:
        yield piece
    yield end


async def _ended_gzip(pieces: AsyncIterator[bytes], end: bytes) -> AsyncIterator[bytes]:
    """Browsers read only the first member of a gzip stream, so it is packed again."""
    unpacker, packer = zlib.decompressobj(_GZIP), zlib.compressobj(wbits=_GZIP)
    async for piece in pieces:
        yield packer.compress(unpacker.decompress(piece)) + packer.flush(zlib.Z_SYNC_FLUSH)
    yield packer.compress(end) + packer.flush()


def _end_to_end(raw: Iterable[tuple[bytes, bytes]], encoding: str) -> Iterator[tuple[str, str]]:
    """The encoding is the one in which they will be sent on."""
    pairs = [(name.decode("latin-1"), value.decode(encoding, "replace")) for name, value in raw]
    named = {each.strip().lower() for name, value in pairs if name.lower() == "connection" for each in value.split(",")}
    return (pair for pair in pairs if pair[0].lower() not in _OF_ONE_HOP | named)


def relative(location: str, origins: Iterable[str]) -> str:
    """A redirect within the site keeps the visitor on the address by which they came."""
    for origin in origins:
        if location.startswith(f"{origin}/") and location[len(origin) + 1 : len(origin) + 2] not in ("/", "\\"):
            return location.removeprefix(origin)
    return location
