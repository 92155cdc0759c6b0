"""Content hashes in Redis: a server's, or an embedded one. The log can always refill it.

The embedded Redis knows few commands, so it is sent only HGET, HSET, HDEL and DEL, with bytes.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from harvester.archive.index import Index
from harvester.archive.log import to_line
from harvester.changes.compare import Held
from harvester.errors import HarvesterError, UsageError

_BATCH = 2000
# The embedded Redis is filled as a run comes to each batch of URLs, and emptied when it holds this many.
_MOST_EMBEDDED = 20_000
_PART_BYTES = 1 << 20
_PATIENCE_SECONDS = 10


class RedisDownError(HarvesterError):
    pass


class Hashes:
    def __init__(self, url: str | None) -> None:
        self.is_embedded = url is None
        self._shown = re.sub(r"//.*@|\?.*", lambda match: "//" if match[0][0] == "/" else "", url or "")
        self._key = self._meta = b"harvester:none"
        self._put = 0
        self._errors: tuple[type[Exception], ...] = ()
        self._redis: Any = _embedded() if url is None else self._server(url)

    def _server(self, url: str) -> Any:
        from redis import RedisError

        self._errors = (RedisError, OSError)
        try:
            return redis_at(url)
        except (ValueError, TypeError):
            raise UsageError(f"{self._shown} is not a Redis URL") from None

    async def probe(self) -> None:
        with self._reporting():
            await self._redis.hget(self._meta, b"head")

    async def attach(self, archive_id: str, index: Index, *, refill: bool = False) -> None:
        """Makes a server level with the index, unless it already bears the index's last manifest hash."""
        self._key, self._meta = (f"harvester:{archive_id}:{name}".encode() for name in ("hashes", "meta"))
        if self.is_embedded:
            return
        with self._reporting():
            if refill or await self._redis.hget(self._meta, b"head") != (index.head() or "").encode():
                await self._redis.delete(self._meta, self._key)
                await self._store((row[0], Held(*row[1:])) for row in index.live_hashes())
                await self._mark(index.head())

    async def get(self, urls: Sequence[str]) -> dict[str, Held]:
        """In one round trip."""
        fields = [url.encode() for url in urls]
        with self._reporting():
            if self.is_embedded or not fields:
                values = [await self._redis.hget(self._key, field) for field in fields]
            else:
                values = await self._redis.hmget(self._key, fields)
        return {url: held for url, value in zip(urls, values, strict=True) if (held := _parsed(value))}

    async def put(self, hashes: Mapping[str, Held]) -> None:
        self._put += len(hashes)
        with self._reporting():
            if self.is_embedded and self._put > _MOST_EMBEDDED:
                self._put = len(hashes)
                await self._redis.delete(self._key)
            await self._store(hashes.items())

    async def update(self, changed: Iterable[tuple[str, Held | None]], head: str) -> None:
        """Follows a commit. The mark is off meanwhile, so an update that is cut off is never taken for whole."""
        with self._reporting():
            await self._redis.delete(self._meta)
            await self._store(changed)
            await self._mark(head)

    async def rows(self, table: str) -> bytes:
        """A table's row hashes, one after another. The caller checks them against the log."""
        parts: list[bytes] = []
        with self._reporting():
            while part := await self._redis.hget(self._rows_key(table), b"%d" % len(parts)):
                parts.append(part)
        return b"".join(parts)

    async def store_rows(self, table: str, hashes: bytes) -> None:
        with self._reporting():
            await self._redis.delete(key := self._rows_key(table))
            for number, at in enumerate(range(0, len(hashes), _PART_BYTES)):
                await self._redis.hset(key, b"%d" % number, hashes[at : at + _PART_BYTES])

    def _rows_key(self, table: str) -> bytes:
        return self._key.replace(b":hashes", b":rows:") + table.encode(errors="replace")

    async def close(self) -> None:
        await self._redis.aclose()

    async def _store(self, items: Iterable[tuple[str, Held | None]]) -> None:
        rest = iter(items)
        while batch := list(islice(rest, _BATCH)):
            pipeline = self._redis.pipeline()
            if held := {url.encode(): to_line(value[:6]).encode() for url, value in batch if value}:
                pipeline.hset(self._key, mapping=held)
            if gone := [url.encode() for url, value in batch if not value]:
                pipeline.hdel(self._key, *gone)
            await pipeline.execute()

    async def _mark(self, head: str | None) -> None:
        if head:
            await self._redis.hset(self._meta, b"head", head.encode())

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except self._errors as error:
            raise RedisDownError(f"cannot use Redis at {self._shown}: {str(error).rstrip('.')}") from None


def _parsed(value: bytes | None) -> Held | None:
    try:
        return Held(*json.loads(value)) if value else None
    except (ValueError, TypeError):
        return None


def held_in(index: Index, urls: Iterable[str]) -> Iterator[tuple[str, Held | None]]:
    for url in urls:
        row = next(index.live_hashes(url), None)
        yield url, Held(*row[1:]) if row else None


def redis_at(url: str) -> Any:
    from redis.asyncio import Redis
    from redis.asyncio.retry import Retry
    from redis.backoff import NoBackoff

    patience: dict[str, Any] = {"socket_timeout": _PATIENCE_SECONDS, "socket_connect_timeout": _PATIENCE_SECONDS}
    return Redis.from_url(url, retry=Retry(NoBackoff(), 1), max_connections=4096, protocol=2, **patience)


def _embedded() -> Any:
    from burner_redis import BurnerRedis  # type: ignore[import-untyped]

    make: Callable[[], Any] = BurnerRedis
    return make()
