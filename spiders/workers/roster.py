"""The spider's end of the channel: who is at work, what each has been handed, and what comes back."""

import asyncio
import threading
from collections import defaultdict
from contextlib import suppress
from typing import Any

import redis

from harvester.archive.run import RunWriter
from harvester.errors import HarvesterError
from harvester.harvest.progress import Warn
from harvester.harvest.stop import Stop
from spiders.workers.channel import GATHERING_SECONDS, GROUP, PATIENCE_SECONDS, Channel, Terms, connect

_KEPT_SECONDS = 86_400
_LONGEST_STREAM = 2000


class LostError(Exception):
    """The worker, or Redis, went before it answered."""


class Roster:
    def __init__(self, url: str, run: RunWriter, stop: Stop, warn: Warn, lease: float) -> None:
        self._url, self._run, self._stop, self._warn, self._lease = url, run, stop, warn, lease
        # A timeout would also go off when our own loop stalls, so it is `_keep_open` that notices a silent Redis.
        self._channel, self._redis = Channel(run.folder, create=True), connect(url, None)
        self.workers: dict[int, int] = {}
        """Number to process id."""
        self._waiting: dict[int, tuple[asyncio.Future[Any], int | None]] = {}
        self._requests: list[tuple[Any, ...]] = []
        self._orders: dict[int, list[tuple[Any, ...]]] = defaultdict(list)
        self._has_mail, self._is_over = asyncio.Event(), threading.Event()
        self._duties: list[asyncio.Task[None]] = []

    async def open(self, terms: Terms) -> None:
        channel = self._channel
        async with asyncio.timeout(PATIENCE_SECONDS):
            await self._redis.xgroup_create(channel.requests, GROUP, "0", mkstream=True)
            await self._redis.set(channel.terms, channel.sealed(terms), ex=60)
        threading.Thread(target=self._keep_open, args=(asyncio.get_running_loop(),), daemon=True).start()
        self._duties = [asyncio.create_task(self._guarded(each)) for each in (self._send, self._receive, self._reap)]

    async def close(self) -> None:
        parting = [asyncio.create_task(self.order(worker, "leave", -worker)) for worker in self.workers]
        if parting:
            await asyncio.wait(parting, timeout=PATIENCE_SECONDS)
        # The duties also watch this, since the Redis client can swallow a cancellation.
        self._is_over.set()
        self._has_mail.set()
        for task in (*parting, *self._duties):
            task.cancel()
        await asyncio.gather(*parting, *self._duties, return_exceptions=True)
        channel = self._channel
        with suppress(redis.RedisError, OSError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                inboxes = map(channel.inbox, range(1, int(await self._redis.get(channel.count) or 0) + 1))
                await self._redis.delete(channel.terms, channel.requests, channel.replies, channel.count, *inboxes)
        await self._redis.aclose()

    async def request(self, job: int, *details: object) -> tuple[int, Any]:
        """Goes to whichever worker is free. Returns that worker and its reply."""
        self._requests.append((job, *details))
        return await self._answer(job, None)

    async def order(self, worker: int, kind: str, job: int, *details: object) -> Any:
        self.tell(worker, kind, job, *details)
        return (await self._answer(job, worker))[1]

    def tell(self, worker: int, *order: object) -> None:
        if worker in self.workers:
            self._orders[worker].append(order)
            self._has_mail.set()

    def abandon_requests(self) -> None:
        self._fail([job for job, (_, worker) in self._waiting.items() if worker is None])

    async def end_lease(self, process: int) -> None:
        """For a process of ours that is known to be dead."""
        with suppress(redis.RedisError, OSError):
            for worker in [worker for worker, pid in self.workers.items() if pid == process]:
                await self._redis.delete(self._channel.lease(worker))

    async def _answer(self, job: int, worker: int | None) -> tuple[int, Any]:
        if not self.workers or (worker and worker not in self.workers):
            raise LostError
        self._waiting[job] = (future := asyncio.get_running_loop().create_future()), worker
        self._has_mail.set()
        answer: tuple[int, Any] = await future
        return answer

    def _keep_open(self, loop: asyncio.AbstractEventLoop) -> None:
        """In a thread, since planning a large site keeps the event loop busy for a long time."""
        channel, lease = self._channel, self._lease
        try:
            with redis.from_url(self._url, socket_timeout=lease, socket_connect_timeout=lease) as client:
                while not self._is_over.is_set():
                    pipeline = client.pipeline().pexpire(channel.terms, int(lease * 1000))
                    # What a killed run leaves behind goes by itself.
                    inboxes = map(channel.inbox, list(self.workers))
                    for key in (channel.requests, channel.replies, channel.count, *inboxes):
                        pipeline.expire(key, _KEPT_SECONDS)
                    pipeline.execute()
                    self._is_over.wait(lease / 4)
        except (redis.RedisError, OSError) as error:
            with suppress(RuntimeError):  # The loop has ended.
                loop.call_soon_threadsafe(self._lose_all, error)

    async def _guarded(self, duty: Any) -> None:
        try:
            await duty()
        except (redis.RedisError, OSError) as error:
            self._lose_all(error)
        except Exception as error:
            self._stop.abort(error)

    def _lose_all(self, error: Exception) -> None:
        if not self._is_over.is_set():
            self._warn(f"lost the workers with Redis ({error}); going on without them")
        self._is_over.set()
        self.workers.clear()
        self._fail(list(self._waiting))

    async def _send(self) -> None:
        channel, trimmed = self._channel, {"maxlen": _LONGEST_STREAM}
        while not self._is_over.is_set() and await self._has_mail.wait():
            await asyncio.sleep(GATHERING_SECONDS)
            self._has_mail.clear()
            pipeline, shares = self._redis.pipeline(transaction=False), len(self.workers)
            for share in filter(None, (self._requests[at::shares] for at in range(shares))):
                pipeline.xadd(channel.requests, {b"m": channel.sealed((self._run.clock.now(), share))})
            for worker, orders in self._orders.items():
                pipeline.xadd(channel.inbox(worker), {b"m": channel.sealed(orders)}, **trimmed)
            self._requests, self._orders = [], defaultdict(list)
            await pipeline.execute()

    async def _receive(self) -> None:
        while not self._is_over.is_set():
            if found := await self._redis.blpop([self._channel.replies], 1):
                worker, replies = self._channel.opened(found[1])
                for reply in replies:
                    self._take(worker, *reply)

    def _take(self, worker: int, kind: str, job: int, *details: Any) -> None:
        if kind == "joined":
            self.workers.update({} if self._is_over.is_set() else {worker: details[0]})
        elif worker not in self.workers:
            self._fail([job])  # It was given up, and its file ends with what it had written by then.
        elif kind == "error":
            self._stop.abort(HarvesterError(f"worker {worker} failed in {self._run.folder}: {details[0]}"))
            self._dismiss(worker)
        elif job in self._waiting and not (future := self._waiting.pop(job)[0]).done():
            future.set_result((worker, (kind, *details)))
            if kind == "left":
                self._run.log_closed(worker)
                del self.workers[worker]
        elif kind == "fetched":
            self.tell(worker, "drop", job)

    async def _reap(self) -> None:
        channel, redis_ = self._channel, self._redis
        while not self._is_over.is_set():
            await asyncio.sleep(0.25)
            for worker in list(self.workers):
                if not await redis_.exists(channel.lease(worker)) and worker in self.workers:
                    self._warn(f"worker {worker} has stopped answering; its URLs go to the others")
                    self._dismiss(worker)
            await self._take_back_leases()

    async def _take_back_leases(self) -> None:
        """Also those of a worker that read a request after it was given up, or before we knew of it."""
        channel, redis_ = self._channel, self._redis
        pending = await redis_.xpending(channel.requests, GROUP)
        for worker in (int(each["name"]) for each in pending["consumers"]):
            if worker not in self.workers and not await redis_.exists(channel.lease(worker)):
                for entry in await redis_.xpending_range(channel.requests, GROUP, "-", "+", _LONGEST_STREAM, worker):
                    for _, fields in await redis_.xrange(channel.requests, entry["message_id"], entry["message_id"]):
                        self._fail([job for job, *_ in channel.opened(fields[b"m"])[1]])
                    await redis_.xack(channel.requests, GROUP, entry["message_id"])
        [group] = await redis_.xinfo_groups(channel.requests)
        oldest = (await redis_.xpending(channel.requests, GROUP))["min"] or group["last-delivered-id"]
        await redis_.xtrim(channel.requests, minid=oldest)

    def _dismiss(self, worker: int) -> None:
        del self.workers[worker]
        # Requests have no holder here: those that it had read come back with its lease.
        self._fail([job for job, (_, holder) in self._waiting.items() if holder == worker or not self.workers])

    def _fail(self, jobs: list[int]) -> None:
        for job in jobs:
            if job in self._waiting and not (future := self._waiting.pop(job)[0]).done():
                future.set_exception(LostError())
