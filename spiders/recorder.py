"""Hands observations to Scrapy's item pipelines, and waits until each has passed through them."""

import asyncio
from collections.abc import AsyncIterator

from scrapy import signals
from scrapy.crawler import Crawler

from harvester.archive.records import Notes, Role
from harvester.harvest.context import Harvest, StoppedError
from harvester.harvest.observation import Observation


class Recorder:
    def __init__(self, harvest: Harvest, crawler: Crawler) -> None:
        self._harvest = harvest
        self._queue: asyncio.Queue[Observation | None] = asyncio.Queue()
        self._waiting: dict[Observation, asyncio.Future[None]] = {}
        for signal in (signals.item_scraped, signals.item_error, signals.item_dropped):
            crawler.signals.connect(self._passed, signal)

    async def record(self, observation: Observation) -> None:
        self._waiting[observation] = passed = asyncio.get_running_loop().create_future()
        self._queue.put_nowait(observation)
        await passed
        if self._harvest.stop.error:
            raise StoppedError

    async def record_plumbing(self, observation: Observation) -> None:
        """For robots.txt and sitemaps, which are asked for outside the frontier. Closes the observation."""
        ledger = self._harvest.ledger
        known = ledger.get(observation.url) or ledger.add(observation.url, Notes(Role.PLUMBING))
        try:
            if not known.settled:
                known.planned = known.settled = True
                ledger.note(known, role=Role.PLUMBING, depth=0)
                await self.record(observation)
        finally:
            observation.close()

    async def items(self) -> AsyncIterator[Observation]:
        while observation := await self._queue.get():
            yield observation

    def close(self) -> None:
        self._queue.put_nowait(None)

    def _passed(self, item: Observation) -> None:
        self._waiting.pop(item).set_result(None)
