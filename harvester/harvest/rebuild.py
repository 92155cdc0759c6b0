"""Refilling a Redis server from the index, outside a harvest."""

import asyncio

from harvester.archive.index import Index
from harvester.archive.layout import Layout
from harvester.archive.manifest import read_head
from harvester.changes.hashes import Hashes
from harvester.harvest.setup import checked, saved_settings


def refill_redis(layout: Layout, index: Index, url: str | None) -> None:
    url = checked(saved_settings(layout), {"redis": url} if url else {}).redis
    if url and (head := read_head(layout)):
        asyncio.run(_refill(Hashes(url), head.archive, index))


async def _refill(hashes: Hashes, archive_id: str, index: Index) -> None:
    try:
        await hashes.attach(archive_id, index, refill=True)
    finally:
        await hashes.close()
