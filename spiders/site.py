"""The spider. It keeps its own frontier, since it must see each answer's verdict before it follows a link."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from scrapy import Spider
from scrapy.logformatter import LogFormatter

from harvester.archive.records import How, Role
from harvester.errors import UsageError
from harvester.harvest.context import Harvest, StoppedError
from harvester.harvest.ledger import Known
from harvester.harvest.observation import Observation
from spiders.client import Client
from spiders.connections import Connections
from spiders.documents import has_body
from spiders.fetcher import Fetcher
from spiders.frontier import Frontier
from spiders.guard import Guard
from spiders.links import Links
from spiders.listings import Listings
from spiders.planner import Planner
from spiders.recorder import Recorder
from spiders.robots import Robots
from spiders.seeds import visit_seed


class SiteSpider(Spider):
    name = "site"

    def __init__(self, harvest: Harvest | None = None, **arguments: Any) -> None:
        if harvest is None:
            raise UsageError("run this spider with `harvester crawl` or `scrapy crawl site`")
        super().__init__(**arguments)
        self.harvest, settings = harvest, harvest.settings
        connections = Connections(Guard(settings.seeds), settings.ca_file)
        self.client = Client(connections, settings.limits, harvest.run.folder)
        harvest.stop.listeners.append(self.client.cancel_all)

    async def start(self) -> AsyncIterator[Observation]:
        """Yields one item for each observation."""
        harvest = self.harvest
        assert self.crawler.engine
        self._recorder = Recorder(harvest, self.crawler)
        self._robots = Robots(harvest, Fetcher(harvest, self.crawler.engine.download_async), self._recorder)
        self._frontier = Frontier(harvest, self._visit)
        self._planner = Planner(harvest, self._frontier)
        self._links = Links(harvest, self._planner)
        task = asyncio.create_task(self._run())
        async for observation in self._recorder.items():
            yield observation
        await task

    async def _run(self) -> None:
        try:
            await self._seed()
            await self._crawl()
        except StoppedError:
            pass
        except Exception as error:
            self.harvest.stop.abort(error)
        finally:
            await self._frontier.drain()
            self._recorder.close()
            self.client.close()
        self._planner.defer_the_rest()

    async def _seed(self) -> None:
        harvest, ledger = self.harvest, self.harvest.ledger
        harvest.progress.phase = "reading sitemaps"
        listings = Listings(harvest, self._robots, self._recorder)
        for seed in harvest.settings.seeds:
            await visit_seed(seed, harvest, self._robots, listings, self._recorder)
        ledger.note_site("roots", dict(harvest.scope.learned))
        ledger.note_site("seeds", list(dict.fromkeys([*ledger.site("seeds", []), *harvest.settings.seeds])))
        await listings.discover()
        self._planner.take_listings(listings.pages, whole=listings.whole)

    async def _crawl(self) -> None:
        self.harvest.progress.phase = "harvesting"
        self._planner.plan_known()
        while True:
            self._links.take_unread()
            await self._frontier.drain()
            self.harvest.stop.check()
            if not self._links.take_unread():
                return

    async def _visit(self, known: Known) -> None:
        await self._robots.rules(known.url)
        if known.settled:  # It was that very robots.txt.
            return
        observation = await self._robots.observe(known.url)
        try:
            if known.notes.role == Role.PLUMBING and has_body(observation) and observation.mime == "text/html":
                observation.refuse("it was a sitemap, and now answers with a page", How.EXCLUDED)
            if not known.settled:
                known.settled = True
                await self._recorder.record(observation)
                if observation.entry and observation.received:
                    self._links.take_received(known, observation.entry, observation.received.exchange)
        finally:
            observation.close()


class QuietLog(LogFormatter):
    """The archive's own log has all of this."""

    def crawled(self, *arguments: Any, **keywords: Any) -> Any:
        return None

    def scraped(self, *arguments: Any, **keywords: Any) -> Any:
        return None
