"""Stands in for the HTTP client, and has workers make its requests. With none at hand it makes them itself."""

import asyncio
import itertools
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from redis import RedisError

from harvester.archive.run import RunWriter
from harvester.config.settings import Settings
from harvester.harvest.progress import Warn
from harvester.harvest.stop import Stop
from harvester.http.exchange import Digests, Exchange
from harvester.http.head import parse_head
from spiders.fetch.client import Client, Sending
from spiders.fetch.failure import FetchError
from spiders.fetch.guard import Guard
from spiders.workers.channel import Terms
from spiders.workers.roster import LostError, Roster


@dataclass
class _Held:
    """The copy of an exchange that its worker keeps, until it is told to write it or to drop it."""

    roster: Roster
    worker: int
    job: int
    time: datetime
    digests: Digests
    payload: str
    links: Any
    is_settled: bool = False

    async def write(self, *details: object) -> Any:
        self.is_settled = True
        with suppress(LostError):
            return (await self.roster.order(self.worker, "write", self.job, self.time, *details))[1]
        return None

    def release(self) -> None:
        if not self.is_settled:
            self.is_settled = True
            self.roster.tell(self.worker, "drop", self.job)


@dataclass(eq=False)
class WorkerClient:
    settings: Settings
    run: RunWriter
    stop: Stop
    warn: Warn
    summon: Callable[[Path, int], None] | None
    own: Client
    guard: Guard

    def __post_init__(self) -> None:
        assert self.settings.redis
        self._url = self.settings.redis
        self._roster = Roster(self._url, self.run, self.stop, self.warn, self.settings.limits.lease)
        self._jobs = itertools.count(1)
        self._children: list[asyncio.Task[None]] = []
        self.stop.listeners.append(self._roster.abandon_requests)

    async def start(self) -> None:
        settings = self.settings
        terms = Terms(
            seeds=settings.seeds,
            ca_file=settings.ca_file,
            proxy=settings.proxy,
            delay=settings.delay or 0,
            limits=settings.limits,
            about=dict(self.run.warcs.about),
            syncs=self.summon is not None,
            private_seeds=await self.guard.verdicts(),
            private_hosts=settings.private_hosts,
        )
        try:
            await self._roster.open(terms)
        except (RedisError, OSError) as error:
            self.warn(f"cannot share the run through Redis ({error}); going on without workers")
            return
        if self.summon:
            await asyncio.to_thread(self.summon, self.run.folder.absolute(), self.settings.workers)
        else:
            self._children = [asyncio.create_task(self._keep_child()) for _ in range(self.settings.workers)]

    async def finish(self) -> None:
        await self._roster.close()
        for child in self._children:
            child.cancel()
        await asyncio.gather(*self._children, return_exceptions=True)

    async def get(
        self, url: str, time: datetime, headers: Mapping[str, str], secret: Mapping[str, str], sending: Sending | None
    ) -> Exchange:
        """What may change the site is never handed out, since a lost request is made again."""
        while self._roster.workers and not sending and not self._is_cut_off():
            job = next(self._jobs)
            try:
                worker, (kind, *reply) = await self._roster.request(job, url, dict(headers), dict(secret))
            except LostError:
                time = self.run.clock.now()
                continue
            if kind == "failed":
                raise FetchError(reply[0].reason, passing=reply[1], how=reply[0].how, status=reply[0].status)
            asked, address, tls, request, head, length, body, prepared = reply
            time = min(asked, self.run.clock.now())
            held = _Held(self._roster, worker, job, time, *prepared) if prepared else None
            spool = self._spool(body, worker, job)
            return Exchange(
                url, time, address, request, parse_head(head), spool, length, tuple(secret), (), held, tls=tls
            )
        return await self.own.get(url, time, headers, secret, sending)

    def _is_cut_off(self) -> bool:
        return bool(self.stop) and not self.stop.is_gentle

    def _spool(self, body: bytes | None, worker: int, job: int) -> IO[bytes]:
        if body is not None:
            return BytesIO(body)
        path = self.run.folder / f"body-{worker}-{job}"
        file = path.open("rb")
        path.unlink()
        return file

    async def _keep_child(self) -> None:
        # The URL may hold a password, which would show in the list of processes.
        line = (sys.executable, "-P", "-m", "spiders.workers.worker", self.run.folder.absolute())
        child = await asyncio.create_subprocess_exec(*line, stdin=asyncio.subprocess.PIPE)
        try:
            assert child.stdin
            child.stdin.write(f"{self._url}\n".encode())
            await child.wait()
            await self._roster.end_lease(child.pid)
        finally:
            if child.returncode is None:
                child.kill()
                await child.wait()
