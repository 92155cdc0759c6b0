"""What the spider and its workers share in Redis: a stream of requests, an inbox for each worker, and the replies.

A request is leased to the worker that read it, for as long as that worker's key lives.
"""

import os
import pickle
from pathlib import Path
from typing import Any, NamedTuple

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from harvester.config.settings import Limits

GROUP = "workers"
GATHERING_SECONDS = 0.002
"""A command to Redis costs a third of what a page does, so messages wait this long for company."""
PATIENCE_SECONDS = 10
_KEY_FILE = "workers.key"


def connect(url: str, timeout: float | None) -> Any:
    """No command is tried twice: the first try may have taken a message, for which someone would wait for ever."""
    patience: dict[str, Any] = {"socket_timeout": timeout, "socket_connect_timeout": PATIENCE_SECONDS}
    return Redis.from_url(url, retry=Retry(NoBackoff(), 0), max_connections=4096, protocol=2, **patience)


class Terms(NamedTuple):
    """What a worker needs to know of the run."""

    seeds: tuple[str, ...]
    ca_file: str | None
    proxy: str | None
    delay: float
    limits: Limits
    about: dict[str, str | None]
    syncs: bool
    """Another machine sees only what has been synced."""
    private_seeds: dict[str, bool]
    private_hosts: tuple[str, ...] | None = None


class Channel:
    """Messages hold credentials and pages, so they are sealed with a key that lies in the run's folder."""

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        if create:
            with os.fdopen(os.open(folder / _KEY_FILE, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(AESGCM.generate_key(128))
        self._cipher = AESGCM((folder / _KEY_FILE).read_bytes())
        self._prefix = f"harvester:run:{folder.name}"
        self.terms, self.requests = f"{self._prefix}:terms", f"{self._prefix}:requests"
        self.replies, self.count = f"{self._prefix}:replies", f"{self._prefix}:count"

    def inbox(self, worker: int) -> str:
        return f"{self._prefix}:inbox:{worker}"

    def lease(self, worker: int) -> str:
        return f"{self._prefix}:lease:{worker}"

    def pace(self, site: str) -> str:
        return f"{self._prefix}:pace:{site}"

    def sealed(self, message: object) -> bytes:
        return (nonce := os.urandom(12)) + self._cipher.encrypt(nonce, pickle.dumps(message, 5), None)

    def opened(self, data: bytes) -> Any:
        return pickle.loads(self._cipher.decrypt(data[:12], data[12:], None))
