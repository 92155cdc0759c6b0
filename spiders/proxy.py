"""Which HTTP proxy, if any, a host is reached through."""

import base64
import os
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from harvester.errors import UsageError
from harvester.urls import split_origin

_LOOPBACK = ("localhost", "127.", "[::1]")


@dataclass(frozen=True)
class Proxy:
    host: str
    port: int
    headers: dict[str, str] = field(repr=False)


def parse_proxy(url: str) -> Proxy:
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme != "http" or not parts.hostname:
            raise ValueError
        port = parts.port or 80
    except ValueError:
        raise UsageError(
            "a proxy must be given as http://HOST:PORT, with user:password@ before the host if need be"
        ) from None
    login = base64.b64encode(f"{unquote(parts.username or '')}:{unquote(parts.password or '')}".encode()).decode()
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
        if (
            scheme not in self._usual
            or host.startswith(_LOOPBACK)
            or proxy_bypass_environment(f"{host}:{port}", self._usual)
        ):
            return None
        return parse_proxy(self._usual[scheme])
