"""The URLs that wait to be asked for, a queue for each host, so that a slow host holds up no other."""

import asyncio
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable

from harvester.harvest.context import Harvest, StoppedError
from harvester.harvest.ledger import Known
from harvester.urls import site_of
from spiders.pace import DEFAULT_CONCURRENCY

_MOST_TASKS = 300


class Frontier:
    def __init__(self, harvest: Harvest, visit: Callable[[Known], Awaitable[None]]) -> None:
        self._harvest, self.visit = harvest, visit
        # A few more tasks than connections, so that these stay busy while a capture is written.
        connections = harvest.settings.concurrency or DEFAULT_CONCURRENCY
        self._per_host = connections * (4 if harvest.settings.workers > 1 else 1) + 2
        self._queues: dict[str, deque[Known]] = defaultdict(deque)
        self._working: Counter[str] = Counter()
        self._tasks: set[asyncio.Task[None]] = set()
        self._begun = 0
        self.limit: str | None = None
        """The limit for which URLs were left in the queues."""
        self._room = asyncio.Semaphore(_MOST_TASKS)

    def add(self, known: Known, *, first: bool = False) -> None:
        host = site_of(known.url)
        known.planned = True
        self._harvest.progress.planned += 1
        queue = self._queues[host]
        (queue.appendleft if first else queue.append)(known)
        if self._working[host] < self._per_host:
            self._working[host] += 1
            task = asyncio.create_task(self._work(host))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def drain(self) -> None:
        """Returns when every queue is empty, or the run is stopping."""
        while self._tasks:
            await asyncio.wait(self._tasks)

    def _is_at_limit(self) -> bool:
        """The seeds count, but at least one further URL is asked for, or a small limit would never get past them."""
        settings, seeds = self._harvest.settings, len(self._harvest.scope.entrances)
        if self._begun and settings.max_pages and self._begun + seeds >= settings.max_pages:
            self.limit = "--max-pages"
        if self._begun and settings.max_bytes and self._harvest.progress.downloaded >= settings.max_bytes:
            self.limit = "--max-bytes"
        return self.limit is not None

    async def _work(self, host: str) -> None:
        queue, stop = self._queues[host], self._harvest.stop
        try:
            async with self._room:
                while queue and not stop and not self._is_at_limit():
                    self._begun += 1
                    await self.visit(queue.popleft())
                    self._harvest.progress.done += 1
        except StoppedError:
            pass
        except Exception as error:
            stop.abort(error)
        finally:
            self._working[host] -= 1
