"""Opens connections through the address guard, and keeps idle ones for the next request."""

import asyncio
import re
import socket
import ssl
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harvester.errors import UsageError
from harvester.files import read_users_text
from harvester.http.head import parse_head
from harvester.urls import split_origin
from spiders.failure import FetchError, from_os_error
from spiders.guard import Guard
from spiders.proxy import Proxies, Proxy

_IDLE_ORIGINS = 64
# A TLS transport that is paused when its peer hangs up drops what it has buffered, and reports a clean end. The client
# empties the buffer on every turn of the loop, so it never comes near this.
_NEVER_PAUSE = 1 << 30
# With further addresses to try, one that does not answer must not use up the whole time.
_NEXT_ADDRESS_SECONDS = 5


@dataclass(slots=True)
class Connection:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    address: str | None
    reused: bool = False
    forwarder: Proxy | None = None
    """The proxy that reads plain HTTP requests on this connection, and passes them on."""

    def close(self) -> None:
        self.writer.transport.abort()


class Connections:
    def __init__(self, guard: Guard, ca_file: str | None, proxy: str | None = None) -> None:
        self._proxies = Proxies(proxy)
        self._guard = guard
        self._ca_file = ca_file
        self._idle: dict[str, list[Connection]] = {}
        if ca_file:
            _ = self._tls

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        if not context.cert_store_stats()["x509_ca"]:
            import certifi  # Some Python builds know no system certificates.

            context.load_verify_locations(certifi.where())
        context.set_alpn_protocols(["http/1.1"])
        if self._ca_file:
            context.load_verify_locations(cadata=_certificates(self._ca_file))
        return context

    async def get(self, origin: str, *, fresh: bool = False) -> Connection:
        idle = [] if fresh else self._idle.get(origin, [])
        while idle:
            connection = idle.pop()
            if not connection.reader.at_eof() and not connection.writer.is_closing() and not _has_bytes(connection):
                return connection
            connection.close()
        scheme, host, port = split_origin(origin)
        if proxy := self._proxies.to(origin):
            return await self._through(proxy, scheme, host, port)
        *others, last = await self._guard.addresses(host, port)
        for address in others:
            try:
                return await asyncio.wait_for(self._open(scheme, host, address, port), _NEXT_ADDRESS_SECONDS)
            except OSError:
                continue
        return await self._open(scheme, host, last, port)

    async def _open(self, scheme: str, host: str, address: str, port: int) -> Connection:
        tls, name = (self._tls, host.strip("[]").rstrip(".")) if scheme == "https" else (None, None)
        reader, writer = await asyncio.open_connection(address, port, ssl=tls, server_hostname=name, limit=_NEVER_PAUSE)
        return Connection(reader, writer, address)

    async def _through(self, proxy: Proxy, scheme: str, host: str, port: int) -> Connection:
        # Behind a proxy, outside names often do not resolve here. One that does must pass the guard.
        with suppress(socket.gaierror):
            await self._guard.addresses(host, port)
        try:
            reader, writer = await asyncio.open_connection(proxy.host, proxy.port, limit=_NEVER_PAUSE)
        except OSError as error:
            raise FetchError(f"the proxy cannot be reached: {from_os_error(error)}", passing=True) from None
        connection = Connection(reader, writer, None, forwarder=proxy if scheme == "http" else None)
        try:
            if scheme == "https":
                await _tunnel(connection, proxy, f"{host}:{port}")
                await writer.start_tls(self._tls, server_hostname=host.strip("[]").rstrip("."))
        except BaseException:
            connection.close()
            raise
        return connection

    def put_back(self, origin: str, connection: Connection) -> None:
        connection.reused = True
        self._idle[origin] = [*self._idle.pop(origin, []), connection]
        if len(self._idle) > _IDLE_ORIGINS:
            for oldest in self._idle.pop(next(iter(self._idle))):
                oldest.close()

    def close(self) -> None:
        for connections in self._idle.values():
            for connection in connections:
                connection.close()
        self._idle.clear()


async def _tunnel(connection: Connection, proxy: Proxy, authority: str) -> None:
    lines = [f"CONNECT {authority} HTTP/1.1", f"Host: {authority}", *(f"{n}: {v}" for n, v in proxy.headers.items())]
    connection.writer.write("\r\n".join([*lines, "", ""]).encode())
    try:
        status = parse_head(await connection.reader.readuntil(b"\r\n\r\n")).status
    except (asyncio.IncompleteReadError, asyncio.LimitOverrunError):
        raise FetchError("the proxy gave no answer", passing=True) from None
    if status != 200:
        raise FetchError(f"the proxy refused with HTTP {status}", passing=status >= 500)


def _has_bytes(connection: Connection) -> bool:
    """Bytes that arrived unasked, such as a 408, would be taken for the next URL's answer."""
    return bool(getattr(connection.reader, "_buffer", b""))


def _certificates(name: str) -> str:
    try:
        text = read_users_text(Path(name))
        pem = "\n".join(re.findall(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", text, re.DOTALL))
        pem = "\n".join(line.strip() for line in pem.splitlines() if line.strip())
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, ValueError, TypeError):
        raise UsageError(f"{name} holds no PEM certificate") from None
    except OSError as error:
        raise UsageError(f"cannot read the certificates in {name}: {error.strerror}") from None
    return pem
