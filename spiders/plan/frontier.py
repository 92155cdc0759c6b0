"""The URLs that wait to be asked for, a queue for each host, so that a slow host holds up no other."""

import asyncio
from array import array
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from harvester.config.settings import Settings
from harvester.harvest.held import HeldHashes
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.progress import Progress
from harvester.harvest.scope import Scope
from harvester.harvest.stop import Stop
from harvester.urls import site_of
from spiders.errors import ends_the_run
from spiders.fetch.pace import DEFAULT_CONCURRENCY

_MOST_TASKS = 300
_BATCH = 250


@dataclass
class _Queue:
    ready: deque[Known] = field(default_factory=deque)
    batches: "deque[array[int]]" = field(default_factory=deque)
    """Ids, which take little room."""
    working: int = 0


@dataclass(eq=False)
class Frontier:
    settings: Settings
    stop: Stop
    ledger: Ledger
    hashes: HeldHashes
    scope: Scope
    progress: Progress
    visit: Callable[[Known], Awaitable[None]]

    def __post_init__(self) -> None:
        # A few more tasks than connections, so that these stay busy while a capture is written.
        connections = self.settings.concurrency or DEFAULT_CONCURRENCY
        self._per_host = connections * (4 if self.settings.workers > 1 else 1) + 2
        self._queues: dict[str, _Queue] = defaultdict(_Queue)
        self._tasks: set[asyncio.Task[None]] = set()
        self._begun = 0
        self.limit: str | None = None
        """The limit for which URLs were left in the queues."""
        self._room = asyncio.Semaphore(_MOST_TASKS)

    def add(self, known: Known, *, first: bool = False) -> None:
        self.progress.planned += 1
        queue = self._queues[site_of(known.url)]
        if first:
            queue.ready.appendleft(known)
        elif queue.batches and len(queue.batches[-1]) < _BATCH:
            queue.batches[-1].append(known.id)
        else:
            queue.batches.append(array("q", [known.id]))
        if queue.working < self._per_host:
            queue.working += 1
            self._tasks.add(task := asyncio.create_task(self._work(queue)))
            task.add_done_callback(self._tasks.discard)

    async def drain(self) -> None:
        """Returns when every queue is empty, or the run is stopping."""
        while self._tasks:
            await asyncio.wait(self._tasks)

    def _is_at_limit(self) -> bool:
        """The seeds count, but at least one further URL is asked for, or a small limit would never get past them."""
        settings, seeds = self.settings, len(self.scope.entrances)
        if self._begun and settings.max_pages and self._begun + seeds >= settings.max_pages:
            self.limit = "--max-pages"
        if self._begun and settings.max_bytes and self.progress.downloaded >= settings.max_bytes:
            self.limit = "--max-bytes"
        return self.limit is not None

    async def _work(self, queue: _Queue) -> None:
        try:
            with ends_the_run(self.stop):
                async with self._room:
                    while (queue.ready or queue.batches) and not self.stop and not self._is_at_limit():
                        if queue.ready:
                            self._begun += 1
                            await self.visit(queue.ready.popleft())
                            self.progress.done += 1
                        else:
                            queue.ready += (batch := list(self.ledger.each(queue.batches.popleft())))
                            await self.hashes.read_ahead(batch)
        finally:
            queue.working -= 1
