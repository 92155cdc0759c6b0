"""Records the site's database as part of a harvest."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from harvester.changes.hashes import Hashes, RedisDownError
from harvester.harvest.open_run import OpenRun
from harvester.harvest.stop import StoppedError


async def record_database(harvest: OpenRun) -> None:
    from harvester.database.recording import Recorder

    progress = harvest.tally.progress
    progress.phase = "reading the database"
    recorder = Recorder(harvest.layout, harvest.settings, _FromAThread(harvest.redis), harvest.stop.check, harvest.warn)
    with suppress(StoppedError):
        recorded = await asyncio.to_thread(recorder.record, harvest.run)
        harvest.tally.evidence.update(recorded.counts)
        progress.counts.update(failed=len(recorded.problems), database=not recorded.problems)
        for part, reason in recorded.problems.items():
            progress.fail(part, reason)


class _FromAThread:
    """Without Redis the log has to be read through, which costs only time."""

    def __init__(self, hashes: Hashes) -> None:
        self._hashes, self._loop = hashes, asyncio.get_running_loop()

    def get(self, table: str) -> bytes:
        return self._done(self._hashes.rows(table)) or b""

    def put(self, table: str, hashes: bytes) -> None:
        self._done(self._hashes.store_rows(table, hashes))

    def _done(self, work: Coroutine[Any, Any, bytes | None]) -> bytes | None:
        with suppress(RedisDownError):
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        return None
