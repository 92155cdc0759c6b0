"""The HTTP clients of a run: its own, and one for each proxy that a middleware names."""

from pathlib import Path

from harvester.config.settings import Settings
from harvester.harvest.stop import Stop
from spiders.fetch.client import Client, Transport
from spiders.fetch.connections import Connections
from spiders.fetch.guard import Guard


class Clients:
    def __init__(self, settings: Settings, folder: Path, stop: Stop) -> None:
        self._settings, self._folder, self._stop = settings, folder, stop
        self._by_proxy: dict[str | None, Client] = {}
        self.guard = Guard(settings.seeds, allowed=settings.private_hosts)
        self.own = self._client(settings.proxy)
        self.usual: Transport = self.own
        """Workers take its place."""

    def through(self, proxy: str | None) -> Transport:
        return self._client(proxy) if proxy else self.usual

    def _client(self, proxy: str | None) -> Client:
        if proxy not in self._by_proxy:
            connections = Connections(self.guard, self._settings.ca_file, proxy)
            self._by_proxy[proxy] = Client(connections, self._settings.limits, self._folder)
            self._stop.listeners.append(self._by_proxy[proxy].cancel_all)
        return self._by_proxy[proxy]

    def close(self) -> None:
        for client in self._by_proxy.values():
            client.close()
