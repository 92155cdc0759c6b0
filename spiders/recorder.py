"""Passes observations through Scrapy's item pipelines."""

import asyncio

from scrapy.crawler import Crawler

from harvester.archive.records import Notes, Role
from harvester.harvest.context import Harvest, StoppedError
from harvester.harvest.observation import Observation


class Recorder:
    def __init__(self, harvest: Harvest, crawler: Crawler) -> None:
        assert crawler.engine
        self._harvest, self._scraper = harvest, crawler.engine.scraper

    async def record(self, observation: Observation) -> None:
        await self._scraper.start_itemproc_async(observation, response=None)
        if observation.problem:  # Refusals need no request, and many in a row would leave no turn for a signal.
            await asyncio.sleep(0)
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
