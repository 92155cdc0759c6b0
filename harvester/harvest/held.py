"""The hash that Redis gives for each URL, read in batches."""

import asyncio
from collections.abc import Iterable

from harvester.changes.compare import Held
from harvester.changes.hashes import Hashes, RedisDownError
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.progress import Warn
from harvester.times import to_micros

_REMEMBERED = 10_000


class HeldHashes:
    """The log stays the truth: a value that does not name the URL's last capture is first put right from it."""

    def __init__(self, redis: Hashes, ledger: Ledger, captures: Captures, warn: Warn) -> None:
        self._redis, self._ledger, self._captures, self._warn = redis, ledger, captures, warn
        self._read: dict[str, Held] = {}
        self._turn = asyncio.Lock()

    async def get(self, url: str) -> Held | None:
        """With the validators that the URL last gave."""
        known = self._ledger.get(url)
        if known is None or not known.live:
            return None
        if not _is_current(self._read.get(url), known):
            await self.read_ahead([known])
        held = self._read.get(url)
        return held and held._replace(etag=known.notes.etag, last_modified=known.notes.last_modified)

    async def read_ahead(self, batch: Iterable[Known]) -> None:
        async with self._turn:
            if len(self._read) > _REMEMBERED:
                self._read = dict(list(self._read.items())[-_REMEMBERED // 2 :])
            wanted = [known for known in batch if known.live and not _is_current(self._read.get(known.url), known)]
            try:
                self._read |= await self._from_redis(wanted)
            except RedisDownError as error:
                self._warn(f"{error}; going on without it")
                self._redis = Hashes(None)
                self._read |= await self._from_redis(wanted)

    async def _from_redis(self, wanted: list[Known]) -> dict[str, Held]:
        found = await self._redis.get([known.url for known in wanted])
        stale = (self._captures.stored(known.url) for known in wanted if not _is_current(found.get(known.url), known))
        if logged := {
            each.url: Held(to_micros(each.time), each.status, each.mime, each.location, each.xxh3, each.reading)
            for each in (stored.entry for stored in stale if stored)
        }:
            await self._redis.put(logged)
            found |= logged | await self._redis.get(list(logged))  # A server that is full may not keep them.
        return found


def _is_current(held: Held | None, known: Known) -> bool:
    return held is not None and known.standing is not None and held.captured == known.standing.captured
