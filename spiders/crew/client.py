"""Stands in for the HTTP client, and has workers make its requests. With none at hand it makes them itself."""

import asyncio
import itertools
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from typing import IO, Any

from redis import RedisError

from harvester.harvest.context import Harvest
from harvester.http.exchange import Digests, Exchange
from harvester.http.head import parse_head
from spiders.client import Client, Sending
from spiders.crew.channel import Terms
from spiders.crew.roster import LostError, Roster
from spiders.failure import FetchError
from spiders.guard import Guard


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


class CrewClient:
    def __init__(self, harvest: Harvest, own: Client, guard: Guard) -> None:
        settings = harvest.settings
        assert settings.redis
        self._harvest, self._own, self._url = harvest, own, settings.redis
        self._guard = guard
        self._roster = Roster(harvest, settings.redis)
        self._jobs = itertools.count(1)
        self._children: list[asyncio.Task[None]] = []
        harvest.stop.listeners.append(self._roster.abandon_requests)

    async def start(self) -> None:
        harvest, settings = self._harvest, self._harvest.settings
        terms = Terms(
            seeds=settings.seeds,
            ca_file=settings.ca_file,
            proxy=settings.proxy,
            delay=settings.delay or 0,
            limits=settings.limits,
            about=dict(harvest.run.warcs.about),
            syncs=harvest.summon is not None,
            private_seeds=await self._guard.verdicts(),
        )
        try:
            await self._roster.open(terms)
        except (RedisError, OSError) as error:
            harvest.warn(f"cannot share the run through Redis ({error}); going on without workers")
            return
        if harvest.summon:
            await asyncio.to_thread(harvest.summon, harvest.run.folder.absolute(), harvest.settings.workers)
        else:
            self._children = [asyncio.create_task(self._keep_child()) for _ in range(harvest.settings.workers)]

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
                time = self._harvest.run.clock.now()
                continue
            if kind == "failed":
                raise FetchError(reply[0].reason, passing=reply[1], how=reply[0].how, status=reply[0].status)
            asked, address, request, head, length, body, prepared = reply
            time = min(asked, self._harvest.run.clock.now())
            held = _Held(self._roster, worker, job, time, *prepared) if prepared else None
            spool = self._spool(body, worker, job)
            return Exchange(url, time, address, request, parse_head(head), spool, length, tuple(secret), (), held)
        return await self._own.get(url, time, headers, secret, sending)

    def _is_cut_off(self) -> bool:
        return bool(self._harvest.stop) and not self._harvest.stop.is_gentle

    def _spool(self, body: bytes | None, worker: int, job: int) -> IO[bytes]:
        if body is not None:
            return BytesIO(body)
        path = self._harvest.run.folder / f"body-{worker}-{job}"
        file = path.open("rb")
        path.unlink()
        return file

    async def _keep_child(self) -> None:
        # The URL may hold a password, which would show in the list of processes.
        line = (sys.executable, "-P", "-m", "spiders.crew.worker", self._harvest.run.folder.absolute())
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
