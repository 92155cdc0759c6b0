"""Opens connections through the address guard, and keeps idle ones for the next request."""

import asyncio
import socket
import ssl
from dataclasses import dataclass
from functools import cached_property

from aiohappyeyeballs import AddrInfoType, start_connection

from harvester.http.head import parse_head
from harvester.http.tls import Tls
from harvester.urls import split_origin
from spiders.fetch.failure import FetchError, from_os_error
from spiders.fetch.guard import Guard, resolve
from spiders.fetch.proxy import Proxies, Proxy
from spiders.fetch.tls import handshake_of, tls_context

_IDLE_ORIGINS = 64
# A TLS transport that is paused when its peer hangs up drops what it has buffered, and reports a clean end. The client
# empties the buffer on every turn of the loop, so it never comes near this.
_NEVER_PAUSE = 1 << 30
_NEXT_ADDRESS_SECONDS = 0.25  # RFC 8305.
# With further addresses to try, one that connects and then says nothing must not use up the whole time.
_HANDSHAKE_SECONDS = 5


@dataclass(slots=True)
class Connection:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    address: str | None
    reused: bool = False
    forwarder: Proxy | None = None
    """The proxy that reads plain HTTP requests on this connection, and passes them on."""
    tls: Tls | None = None

    def close(self) -> None:
        self.writer.transport.abort()


class Connections:
    def __init__(self, guard: Guard, ca_file: str | None, proxy: str | None = None) -> None:
        self._proxies = Proxies(proxy)
        self._guard = guard
        self._ca_file = ca_file
        self._idle: dict[str, list[Connection]] = {}
        self._last_good: dict[tuple[str, int], str] = {}
        if ca_file:
            _ = self._tls

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return tls_context(self._ca_file)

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
        return await self._open(host, port, await self._guard.addresses(host, port), is_secure=scheme == "https")

    async def _open(self, host: str, port: int, addresses: list[str], *, is_secure: bool = False) -> Connection:
        left = sorted(addresses, key=lambda address: address != self._last_good.get((host, port)))
        failure: OSError | None = None
        while True:
            try:
                sock, address = await _first_to_answer(left, port)
            except OSError as error:  # A bad certificate says more than another address without a route.
                raise failure or error from None
            left.remove(address)
            try:
                async with asyncio.timeout(_HANDSHAKE_SECONDS if left else None):
                    connection = await self._over(sock, host if is_secure else None, address)
            except OSError as error:
                failure = failure or error
                if not left:
                    raise
            else:
                if len(addresses) > 1:
                    self._last_good[host, port] = address
                return connection

    async def _over(self, sock: socket.socket, secure_host: str | None, address: str | None) -> Connection:
        tls, name = (self._tls, secure_host.strip("[]").rstrip(".")) if secure_host else (None, None)
        reader, writer = await asyncio.open_connection(sock=sock, ssl=tls, server_hostname=name, limit=_NEVER_PAUSE)
        return Connection(reader, writer, address, tls=handshake_of(writer))

    async def _through(self, proxy: Proxy, scheme: str, host: str, port: int) -> Connection:
        await self._guard.check_for_a_proxy(host, port)
        if proxy.socks:
            return await self._over(await _by_socks(proxy, host, port), host if scheme == "https" else None, None)
        try:
            connection = await self._open(proxy.host, proxy.port, await resolve(proxy.host))
        except OSError as error:
            raise FetchError(f"the proxy cannot be reached: {from_os_error(error)}", passing=True) from None
        connection.address, connection.forwarder = None, proxy if scheme == "http" else None
        try:
            if scheme == "https":
                await _tunnel(connection, proxy, f"{host}:{port}")
                await connection.writer.start_tls(self._tls, server_hostname=host.strip("[]").rstrip("."))
                connection.tls = handshake_of(connection.writer)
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


async def _first_to_answer(addresses: list[str], port: int) -> tuple[socket.socket, str]:
    targets: list[AddrInfoType] = [
        (socket.AF_INET6 if ":" in each else socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (each, port))
        for each in addresses
    ]
    sockets: dict[socket.socket, str] = {}

    def new_socket(target: AddrInfoType) -> socket.socket:
        sockets[sock := socket.socket(*target[:3])] = str(target[4][0])
        return sock

    sock = await start_connection(targets, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS, socket_factory=new_socket)
    return sock, sockets[sock]


async def _by_socks(proxy: Proxy, host: str, port: int) -> socket.socket:
    from python_socks import ProxyError, ProxyType
    from python_socks.async_.asyncio import Proxy as Socks

    socks = Socks(ProxyType[proxy.socks], proxy.host, proxy.port, *proxy.login, rdns=True)
    try:
        return await socks.connect(host.strip("[]"), port)
    except ProxyError as error:
        raise FetchError(f"the proxy refused: {error}", passing=True) from None
    except OSError as error:
        raise FetchError(f"the proxy cannot be reached: {from_os_error(error)}", passing=True) from None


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
