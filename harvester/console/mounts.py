"""The routes of the sites that are being looked at, and the keys with which their replayed pages load captures."""

import hmac
import re
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from harvester.errors import UnknownError
from harvester.harvest.setup import saved_settings
from harvester.sites.layout import SitesLayout
from harvester.sites.roles import User
from harvester.web.gate import same
from harvester.web.options import Options
from harvester.web.readers import Readers
from harvester.web.routes import Routes

_MOST_OPEN = 8
_IDLE_SECONDS = 600


@dataclass
class _Mount:
    readers: Readers
    routes: Routes
    visits: int = 0
    used: float = 0

    def close(self) -> None:
        self.routes.close()
        self.readers.close()


class Mounts:
    """For the event loop's thread."""

    def __init__(self, folder: SitesLayout, options: Options) -> None:
        self._folder, self._options = folder, replace(options, token=None)
        self._open: dict[str, _Mount] = {}
        self._secret = secrets.token_bytes(32)

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    @contextmanager
    def opened(self, name: str) -> Iterator[Routes]:
        mount = self._open.pop(name) if name in self._open else self._new(name)
        self._open[name] = mount
        mount.visits, mount.used = mount.visits + 1, time.monotonic()
        try:
            yield mount.routes
        finally:
            mount.visits -= 1
            for other, each in list(self._open.items())[:-1]:
                if not each.visits and (len(self._open) > _MOST_OPEN or mount.used - each.used > _IDLE_SECONDS):
                    # Closing waits for a text index that is being built.
                    threading.Thread(target=self._open.pop(other).close, daemon=True).start()

    def key(self, name: str, user: User) -> str:
        """It opens one site's captures for one account, so an archived script learns nothing that opens more."""
        return self._key(name, user.id)

    def holder_of(self, name: str, key: str) -> int | None:
        match = re.match(r"([0-9]{1,15})_", key)
        return int(match[1]) if match and same(key, self._key(name, int(match[1]))) else None

    def _key(self, name: str, user: int) -> str:
        return f"{user}_{hmac.new(self._secret, f'{user} {name}'.encode(errors='replace'), 'sha256').hexdigest()[:32]}"

    def _new(self, name: str) -> _Mount:
        if not (layout := self._folder.archive(name)):
            raise UnknownError(f'there is no site "{name}"')
        options = replace(self._options, memento=self._options.memento or saved_settings(layout).memento)
        return _Mount(readers := Readers(layout), Routes(readers, options))
