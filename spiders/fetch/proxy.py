"""Which proxy, if any, a host is reached through."""

import base64
import os
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from harvester.errors import UsageError
from harvester.urls import split_origin

_LOOPBACK = ("localhost", "127.", "[::1]")
_SOCKS = {"socks": "SOCKS5", "socks5": "SOCKS5", "socks5h": "SOCKS5", "socks4": "SOCKS4", "socks4a": "SOCKS4"}


@dataclass(frozen=True)
class Proxy:
    host: str
    port: int
    headers: dict[str, str] = field(repr=False)
    socks: str = ""
    """The version of SOCKS, if it speaks that and not HTTP."""
    login: tuple[str | None, str | None] = field(default=(None, None), repr=False)


def parse_proxy(url: str, source: str = "a proxy") -> Proxy:
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme not in ("http", *_SOCKS) or not parts.hostname:
            raise ValueError
        port = parts.port or (80 if parts.scheme == "http" else 1080)
    except ValueError:
        raise UsageError(
            f"{source} must be given as http://HOST:PORT or socks5://HOST:PORT,"
            " with user:password@ before the host if need be"
        ) from None
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    if parts.scheme in _SOCKS:
        return Proxy(parts.hostname, port, {}, _SOCKS[parts.scheme], (user or None, password or None))
    login = base64.b64encode(f"{user}:{password}".encode()).decode()
    return Proxy(parts.hostname, port, {"Proxy-Authorization": f"Basic {login}"} if parts.username else {})


class Proxies:
    """A proxy that is named for Harvester takes everything. Otherwise the usual variables hold, except for loopback."""

    def __init__(self, named: str | None) -> None:
        named = os.environ.get("HARVESTER_PROXY") or named
        self._named = parse_proxy(named) if named else None
        self._usual = getproxies_environment()

    def to(self, origin: str) -> Proxy | None:
        if self._named or not self._usual:
            return self._named
        scheme, host, port = split_origin(origin)
        name = scheme if scheme in self._usual else "all"
        if (
            name not in self._usual
            or host.startswith(_LOOPBACK)
            or proxy_bypass_environment(f"{host}:{port}", self._usual)
        ):
            return None
        return parse_proxy(self._usual[name], f"${name.upper()}_PROXY")
