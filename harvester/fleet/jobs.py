"""A job is one harvest that was asked for. However often its task is delivered, it is done once."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import redis

_KEPT_SECONDS = 30 * 86_400
_ANY_WORKER = "harvester:pulse"


class Job:
    def __init__(self, client: Any, name: str) -> None:
        self._client, self.name = client, name
        self.is_harvesting = False
        """This copy is past waiting for the archive's lock."""
        self._pulse = f"harvester:job:{name}:pulse"
        parts = ("asked", "result", "claim", "begun", "ever")
        self._asked, self._result, self._claim, self._begun, self._ever = (
            f"harvester:job:{name}:{part}" for part in parts
        )

    def note_asked(self) -> bool:
        """Whether Redis did not know of it: it is new, or was lost with the broker's data."""
        return bool(self._client.set(self._asked, b"", ex=_KEPT_SECONDS, nx=True))

    def result(self) -> dict[str, Any] | None:
        found = self._client.get(self._result)
        return json.loads(found) if found else None

    def finish(self, result: dict[str, Any]) -> None:
        """The first result stands."""
        pipeline = self._client.pipeline().set(self._result, json.dumps(result), ex=_KEPT_SECONDS, nx=True)
        pipeline.delete(self._begun, self._ever).execute()

    def note_maybe_begun(self) -> None:
        self._client.set(self._ever, 0, ex=_KEPT_SECONDS, nx=True)

    def deaths(self) -> int:
        """How many copies have died with it. For the copy that has claimed it."""
        return int(self._client.get(self._ever) or 1) - 1

    def was_begun(self) -> bool:
        return bool(self._client.exists(self._ever))

    def has_pulse(self) -> bool:
        """Whether a copy is harvesting it, even one whose claim Redis has lost."""
        return bool(self._client.exists(self._pulse))

    def fleet_has_pulse(self) -> bool:
        """Whether any worker is at any job."""
        return bool(self._client.exists(_ANY_WORKER))

    def take_if_orphaned(self) -> bool:
        """Whether it was begun by a worker that has gone. True only once for each such worker."""
        return not self._client.exists(self._claim) and bool(self._client.delete(self._begun))

    @contextmanager
    def claimed(self, lease: float) -> Iterator[bool]:
        """False if another copy is running."""
        lock = self._client.lock(self._claim, timeout=lease, blocking=False, thread_local=False)
        if not lock.acquire():
            yield False
            return
        is_over = threading.Event()

        def keep() -> None:
            while not is_over.wait(lease / 4):
                with suppress(redis.RedisError):
                    for key in (_ANY_WORKER, *[self._pulse] * self.is_harvesting):
                        self._client.set(key, b"", px=int(lease * 1000))
                    lock.reacquire()

        pipeline = self._client.pipeline().set(self._begun, b"", ex=_KEPT_SECONDS)
        pipeline.set(_ANY_WORKER, b"", px=int(lease * 1000))
        pipeline.incr(self._ever).expire(self._ever, _KEPT_SECONDS).execute()
        threading.Thread(target=keep, daemon=True).start()
        try:
            yield True
        finally:
            is_over.set()
            with suppress(redis.RedisError):
                lock.release()

    def hand_on(self) -> None:
        """The copy that has claimed it leaves it unfinished, but alive."""
        self._client.pipeline().decr(self._ever).expire(self._ever, _KEPT_SECONDS).execute()
