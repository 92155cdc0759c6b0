"""A worker of one run. `python -m spiders.workers.worker FOLDER` starts one, with Redis's URL on standard input."""

import asyncio
import os
import shutil
import signal
import sys
import threading
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from time import monotonic, sleep
from typing import Any

from redis import RedisError

from harvester.archive.records import Entry
from harvester.archive.warc_store import WarcStore
from harvester.archive.warc_writing import Fields, sha1_digest
from harvester.content.links import links_of
from harvester.content.syntaxes import may_name_files
from harvester.errors import HarvesterError, one_line
from harvester.harvest.loop import run_loop, sized
from harvester.http.exchange import Exchange
from harvester.http.head import MessageError
from harvester.urls import site_of
from spiders.fetch.client import Client
from spiders.fetch.connections import Connections
from spiders.fetch.failure import FetchError
from spiders.fetch.guard import Guard
from spiders.workers.channel import GATHERING_SECONDS, GROUP, PATIENCE_SECONDS, Channel, Terms, connect

_MOST_UNDER_WAY = 256
_LARGEST_SENT = 1 << 20
_REJOINING_SECONDS = 0.25
_PROMPT_SECONDS = 0.05


def assist(folder: Path, redis: str) -> None:
    """Returns when the run is over. A worker that lost its lease or its connection joins again under a new number."""
    with suppress(FileNotFoundError, RedisError):
        while run_loop(_join(folder, redis)):
            sleep(_REJOINING_SECONDS)


async def _join(folder: Path, url: str) -> bool:
    channel = Channel(folder)
    async with connect(url, PATIENCE_SECONDS) as redis:
        sealed = await redis.get(channel.terms)
        return (
            bool(sealed)
            and await _Worker(folder, channel, redis, channel.opened(sealed), await redis.incr(channel.count)).run()
        )


class _Worker:
    def __init__(self, folder: Path, channel: Channel, redis: Any, terms: Terms, number: int) -> None:
        self._folder, self._channel, self._redis, self._terms, self._number = folder, channel, redis, terms, number
        guard = Guard(terms.seeds, verdicts=terms.private_seeds, allowed=terms.private_hosts)
        self._client = Client(Connections(guard, terms.ca_file, terms.proxy), terms.limits, folder)
        self._warcs = WarcStore(folder, terms.about, worker=number)
        self._held: dict[int, tuple[Exchange, str]] = {}
        self._replies: list[tuple[Any, ...]] = []
        self._unanswered: dict[bytes, int] = {}
        self._finished: list[bytes] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._has_replies, self._writing = asyncio.Event(), asyncio.Lock()
        self._is_dismissed = self._is_over = False
        self._leased_until = self._redis_ahead = 0.0

    async def run(self) -> bool:
        """Returns whether it left without being told to."""
        channel, redis = self._channel, self._redis
        await redis.xgroup_create(channel.inbox(self._number), GROUP, "0", mkstream=True)
        await self._take_lease(renewing=False)
        self._reply("joined", 0, os.getpid())
        duties = [asyncio.create_task(each) for each in (self._keep_lease(), self._read(), self._send())]
        try:
            done, _ = await asyncio.wait(duties, return_when=asyncio.FIRST_COMPLETED)
            with suppress(RedisError):
                done.pop().result()
        finally:
            # The duties also watch this, since the Redis client can swallow a cancellation.
            self._is_over = True
            self._has_replies.set()
            for task in (*duties, *self._tasks):
                task.cancel()
            await asyncio.gather(*duties, *self._tasks, return_exceptions=True)
            self._client.close()
            with suppress(OSError):
                self._warcs.close()
        if not self._is_dismissed:
            await redis.delete(channel.lease(self._number))
        return not self._is_dismissed

    async def _keep_lease(self) -> None:
        while not self._is_over and await self._take_lease(renewing=True):  # noqa: ASYNC110
            await asyncio.sleep(min(1, self._terms.limits.lease / 4))

    async def _take_lease(self, *, renewing: bool) -> bool:
        """Also reads the clock of Redis, which is the only one that every machine can see."""
        channel, lease, before = self._channel, self._terms.limits.lease, monotonic()
        pipeline = self._redis.pipeline(transaction=False).time().exists(channel.terms)
        pipeline.set(channel.lease(self._number), b"", px=int(lease * 1000), xx=renewing)
        (seconds, micros), is_open, is_leased = await pipeline.execute()
        if not renewing or monotonic() - before < _PROMPT_SECONDS:
            self._redis_ahead = seconds + micros / 1e6 - before
        self._leased_until = before + lease if is_leased else 0
        return bool(is_open and is_leased)

    def _waited(self, place: bytes) -> timedelta:
        """A place in a stream begins with the time at which Redis gave it, in milliseconds."""
        return timedelta(seconds=max(0, monotonic() + self._redis_ahead - int(place.partition(b"-")[0]) / 1000))

    async def _read(self) -> None:
        channel = self._channel
        while not self._is_over:
            streams = {channel.inbox(self._number): ">"}
            streams |= {channel.requests: ">"} if len(self._tasks) < _MOST_UNDER_WAY else {}
            for stream, entries in await self._redis.xreadgroup(GROUP, self._number, streams, 1, 1000) or ():
                for place, fields in entries:
                    message = channel.opened(fields[b"m"])
                    if stream.decode() == channel.requests:
                        sent, requests = message
                        self._unanswered[place] = len(requests)
                        for request in requests:
                            self._start(request[0], self._fetch(place, sent, *request))
                    else:
                        for kind, job, *more in message:
                            self._start(job, getattr(self, f"_{kind}")(job, *more))

    async def _send(self) -> None:
        """Requests are taken off the lease only together with their last reply."""
        channel = self._channel
        while not self._is_over and (self._replies or not self._is_dismissed):
            await self._has_replies.wait()
            await asyncio.sleep(GATHERING_SECONDS)
            self._has_replies.clear()
            replies, finished, self._replies, self._finished = self._replies, self._finished, [], []
            if any(reply[0] == "written" for reply in replies):
                async with self._writing:
                    try:
                        self._warcs.sync() if self._terms.syncs else self._warcs.flush()
                    except OSError as error:
                        replies = [("error", 0, one_line(error))]
            pipeline = self._redis.pipeline(transaction=False)
            pipeline.rpush(channel.replies, channel.sealed((self._number, replies)))
            if finished:
                pipeline.xack(channel.requests, GROUP, *finished)
            await pipeline.execute()

    def _reply(self, *reply: object) -> None:
        self._replies.append(reply)
        self._has_replies.set()

    def _start(self, job: int, work: Coroutine[Any, Any, None]) -> None:
        async def reported() -> None:
            try:
                await work
            except (OSError, HarvesterError) as error:  # Ours, such as a full disk: it must end the run.
                self._reply("error", job, one_line(error))
            except RedisError:  # Leaving gives its requests back.
                self._is_over = True
                self._has_replies.set()
            except Exception as error:
                self._reply("error", job, f"{type(error).__name__}: {error}")

        self._tasks.add(task := asyncio.create_task(reported()))
        task.add_done_callback(self._tasks.discard)

    async def _fetch(
        self, place: bytes, sent: datetime, job: int, url: str, headers: dict[str, str], secret: dict[str, str]
    ) -> None:
        # The spider spaces requests, but two can wait in the stream until they would go out together.
        gap = int(self._terms.delay * 1000)
        while gap and not await self._redis.set(self._channel.pace(site_of(url)), b"", px=gap, nx=True):  # noqa: ASYNC110
            await asyncio.sleep(min(0.05, gap / 10_000))
        # After a stall the request may be another's by now.
        while monotonic() > self._leased_until:  # noqa: ASYNC110
            await asyncio.sleep(_PROMPT_SECONDS)
        # Dated as it was handed out, a capture could show the site as it was only later.
        time = sent + self._waited(place)
        try:
            exchange = await self._client.get(url, time, headers, secret)
        except FetchError as error:
            self._reply("failed", job, error.problem, error.passing)
        else:
            found = await sized(
                exchange.length * (50 if exchange.head.codings else 1), lambda: self._prepared(job, exchange)
            )
            tls = exchange.tls if job in self._held else None
            wire = exchange.address, tls, exchange.request, exchange.head.raw, exchange.length
            self._reply("fetched", job, time, *wire, *found)
        self._unanswered[place] -= 1
        if not self._unanswered[place]:
            del self._unanswered[place]
            self._finished.append(place)

    def _prepared(self, job: int, exchange: Exchange) -> tuple[Any, ...]:
        """The body or the name of a file with it; and unless it cannot be stored, its hashes and links."""
        head, limits, body = (
            exchange.head,
            self._terms.limits,
            b"".join(exchange.raw()) if exchange.length <= _LARGEST_SENT else None,
        )
        if body is None:
            with (self._folder / f"body-{self._number}-{job}").open("xb") as file:
                exchange.spool.seek(0)
                shutil.copyfileobj(exchange.spool, file)
        with suppress(MessageError):
            if head.status != 304:
                digests, links = exchange.digests(limits.inflated_size), None
                if head.status < 300 and may_name_files(head.mime, exchange.url) and digests.size <= limits.page_size:
                    links = links_of(exchange.url, head, b"".join(exchange.decoded()))
                self._held[job] = exchange, (payload := sha1_digest(exchange.raw()))
                return body, (digests, payload, links)
        exchange.close()
        return body, None

    async def _write(self, job: int, time: datetime, original: Entry | None, not_found: bool, marks: Fields) -> None:
        exchange, payload = self._held.pop(job)
        async with self._writing:

            def write() -> object:
                return self._warcs.append(
                    self._warcs.pack(replace(exchange, time=time), payload, original, not_found=not_found, marks=marks)
                )

            self._reply("written", job, await sized(exchange.length, write))
        exchange.close()

    async def _drop(self, job: int) -> None:
        if held := self._held.pop(job, None):
            held[0].close()

    async def _leave(self, job: int) -> None:
        async with self._writing:
            self._warcs.close()
        self._is_dismissed = True
        self._reply("left", job)


def _main() -> None:
    def end_with_parent() -> None:
        sys.stdin.read()
        os._exit(0)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # The spider gets them too, and needs us to end the run well.
    redis = sys.stdin.readline().strip()
    threading.Thread(target=end_with_parent, daemon=True).start()
    assist(Path(sys.argv[1]), redis)
    os._exit(0)


if __name__ == "__main__":
    _main()
