"""Keeps a public site from leading the harvest to a private address.

Names are resolved here, once, and connections go to the very addresses that were checked.
"""

import asyncio
import socket
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping

from harvester.archive.records import How
from harvester.networks import NOT_ALLOWED, PrivateHosts, is_link_local, is_public, literal_address, presumed_addresses
from harvester.urls import origin_of, split_origin
from spiders.fetch.failure import FetchError

Resolver = Callable[[str], Awaitable[list[str]]]

_KEEP_SECONDS = 300


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(each[4][0]) for each in found))


class Guard:
    def __init__(
        self,
        seeds: Iterable[str],
        resolver: Resolver = resolve,
        verdicts: Mapping[str, bool] | None = None,
        allowed: Iterable[str] | None = None,
    ) -> None:
        """`verdicts` are those of the guard that began the run. With `allowed`, a private seed earns no trust."""
        self._allowed = None if allowed is None else PrivateHosts(allowed)
        self._resolver = resolver
        self._seeds = {split_origin(origin_of(seed))[1:] for seed in seeds}
        self._resolved: dict[str, tuple[float, list[str]]] = {}
        self._private_hosts: dict[str, bool] = dict(verdicts or {})

    async def verdicts(self) -> dict[str, bool]:
        """Whether each seed's host is private."""
        for host, _ in self._seeds:
            await self._is_private_seed(host)
        return dict(self._private_hosts)

    async def addresses(self, host: str, port: int) -> list[str]:
        """Where the host may be reached. Raises FetchError if nowhere."""
        found = await self._lookup(host)
        if self._allowed is not None:
            if not (reachable := self._allowed.reachable(host, port, found)):
                raise FetchError(NOT_ALLOWED, how=How.EXCLUDED)
            return reachable
        if (host, port) in self._seeds and await self._is_private_seed(host):
            return found
        allowed = [address for address in found if is_public(address)]
        if len(allowed) < len(found) and all([await self._is_private_seed(seed) for seed, _ in self._seeds]):
            # An intranet may use its other hosts, but a cloud's metadata service is link-local and nobody's asset.
            allowed = [address for address in found if not is_link_local(address)]
        if not allowed:
            raise FetchError("it leads to a private address", how=How.EXCLUDED)
        return allowed

    async def check_for_a_proxy(self, host: str, port: int) -> None:
        """Behind a proxy, outside names often do not resolve here. One that does must pass."""
        try:
            reachable, found = await self.addresses(host, port), await self._lookup(host)
        except socket.gaierror:
            found = presumed_addresses(host)
            reachable = self._allowed.reachable(host, port, found) if self._allowed else found
        # The proxy chooses among the addresses.
        if self._allowed and len(reachable) < len(found):
            raise FetchError(NOT_ALLOWED, how=How.EXCLUDED)

    async def _is_private_seed(self, host: str) -> bool:
        """Settled by the first answer, so that a public name cannot turn private during a run."""
        if host not in self._private_hosts:
            try:
                found = await self._lookup(host)
            except OSError:
                return False
            self._private_hosts.setdefault(host, not any(map(is_public, found)))
        return self._private_hosts[host]

    async def _lookup(self, host: str) -> list[str]:
        if address := literal_address(host):
            return [address]
        if host not in self._resolved or self._resolved[host][0] < time.monotonic():
            try:
                self._resolved[host] = time.monotonic() + _KEEP_SECONDS, await self._resolver(host)
            except UnicodeError:
                raise socket.gaierror(socket.EAI_NONAME, "not a host name") from None
        return self._resolved[host][1]
