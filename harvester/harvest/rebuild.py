"""Refilling a Redis server from the index, outside a harvest."""

import asyncio

from harvester.archive.index import Index
from harvester.archive.layout import Layout
from harvester.archive.manifest import read_head
from harvester.changes.hashes import Hashes
from harvester.database import history
from harvester.harvest.setup import checked, saved_settings


def refill_redis(layout: Layout, index: Index, url: str | None) -> None:
    url = checked(saved_settings(layout), {"redis": url} if url else {}).redis
    if url and (head := read_head(layout)):
        asyncio.run(_refill(Hashes(url), head.archive, index, layout))


async def _refill(hashes: Hashes, archive_id: str, index: Index, layout: Layout) -> None:
    try:
        await hashes.attach(archive_id, index, refill=True)
        state = history.state_after(past := history.readings(layout))
        for table, rows in history.hashes_after(layout, past, state, state.tables).items():
            await hashes.store_rows(table, rows)
    finally:
        await hashes.close()
