"""Which addresses are private, and which of those a list of `private_hosts` allows."""

import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from harvester.errors import UsageError
from harvester.urls import host_of, origin_of, parse_url, split_origin

NOT_ALLOWED = "it leads to a private address that private_hosts does not allow"

_Address = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")
_HOST_AND_PORT = re.compile(r"(\[[^\]]+\]|[^\s:/?#@\\]+)(?::([0-9]{1,5}))?")


def _unwrapped(text: str) -> _Address:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    address = ip_address(text.partition("%")[0])
    if isinstance(address, IPv6Address):
        if address in _NAT64 or 1 < int(address) < 2**32:
            return IPv4Address(int(address) & 0xFFFFFFFF)
        return address.ipv4_mapped or address.sixtofour or address
    return address


def is_public(text: str) -> bool:
    address = _unwrapped(text)
    local = isinstance(address, IPv6Address) and (address.is_site_local or address.is_reserved)
    return address.is_global and not address.is_multicast and not local


def is_link_local(text: str) -> bool:
    return _unwrapped(text).is_link_local


def literal_address(host: str) -> str | None:
    """The address, if a URL's host is one."""
    with suppress(ValueError):
        return str(ip_address(host.strip("[]")))
    return None


def presumed_addresses(host: str) -> list[str]:
    """Where a name that does not resolve here would lead a proxy, if that is known (RFC 6761)."""
    return ["127.0.0.1"] if f".{host.rstrip('.')}".endswith(".localhost") else []


class PrivateHosts:
    """Raises ValueError for an item that is no host, host and port, or network."""

    def __init__(self, items: Iterable[str]) -> None:
        self._networks: list[IPv4Network | IPv6Network] = []
        self._hosts: set[tuple[str | _Address, int | None]] = set()
        for item in items:
            try:
                if "/" in item:
                    self._networks.append(ip_network(item))
                else:
                    self._hosts.add(_host_and_port(item))
            except (ValueError, UsageError):
                raise ValueError(f'"{item}" is none of these') from None

    def reachable(self, host: str, port: int, addresses: Iterable[str]) -> list[str]:
        """Those of a host's addresses that are public or allowed."""
        return [each for each in addresses if is_public(each) or self._allows(host, port, _unwrapped(each))]

    def _allows(self, host: str, port: int, address: _Address) -> bool:
        if self._names(address, port):
            return True
        # A cloud's metadata service is link-local, so neither a wide network nor a name's owner may open it.
        return not address.is_link_local and (
            self._names(host.rstrip("."), port) or any(address in network for network in self._networks)
        )

    def _names(self, host: str | _Address, port: int) -> bool:
        return (host, None) in self._hosts or (host, port) in self._hosts


def _host_and_port(item: str) -> tuple[str | _Address, int | None]:
    with suppress(ValueError):
        return _unwrapped(item), None
    match = _HOST_AND_PORT.fullmatch(item)
    if not match or (match[2] and not 0 < int(match[2]) < 2**16):
        raise ValueError(item)
    host = host_of(parse_url(f"http://{match[1]}/"))  # Spelled as in the URLs that it is compared with.
    address = literal_address(host)
    return _unwrapped(address) if address else host.rstrip("."), int(match[2]) if match[2] else None


def refuse_private(url: str, allowed: Iterable[str]) -> None:
    """Blocks while it resolves the host. A name that does not resolve passes: a harvest judges it again."""
    origin = origin_of(parse_url(url))
    _, host, port = split_origin(origin)
    try:
        hosts = PrivateHosts(allowed)
    except ValueError as error:
        raise UsageError(f"private_hosts must be a list of hosts, addresses or networks: {error}") from None
    if (found := _addresses(host)) and not hosts.reachable(host, port, found):
        raise UsageError(f"{origin.partition('//')[2]} is a private address; an admin has to allow it first")


def _addresses(host: str) -> list[str]:
    if address := literal_address(host):
        return [address]
    try:
        return [str(each[4][0]) for each in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        return presumed_addresses(host)
