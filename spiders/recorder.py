"""Passes items through Scrapy's pipelines, and puts on record what a user's pipeline drops."""

import asyncio
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.http import Response
from twisted.python.failure import Failure

from harvester.archive.records import How, Notes, Role
from harvester.errors import HarvesterError, Remark
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.observation import Observation, observation_logged
from harvester.harvest.progress import Warn
from harvester.harvest.stop import Stop, StoppedError
from harvester.harvest.tally import Tally
from spiders.fetch.failure import with_cause
from spiders.scrapy_internals import through_pipelines


@dataclass(eq=False)
class Recorder:
    crawler: Crawler
    ledger: Ledger
    tally: Tally
    stop: Stop
    warn: Warn

    def __post_init__(self) -> None:
        self._under_way: dict[str, Observation | None] = {}
        self._told = False
        # A later pipeline may drop the item or return another, so the result is taken from ours.
        self.crawler.signals.connect(self._logged, observation_logged)

    def _logged(self, observation: Observation) -> None:
        self._under_way[observation.url] = observation

    async def record(self, known: Known, observation: Observation) -> Observation | None:
        """Returns it as it is on record, or None if the URL already was."""
        if known.settled or known.url in self._under_way:
            return None
        self._under_way[known.url] = None
        try:
            dropped = await self.process(observation, observation.received.response if observation.received else None)
        finally:
            logged = self._under_way.pop(known.url)
        if logged is None:
            if dropped is None:
                raise HarvesterError(f"a pipeline did not return the observation of {known.url}")
            logged = observation.refused(reason := with_cause("a pipeline dropped it", dropped), How.EXCLUDED)
            self.tally.check(known, How.EXCLUDED, logged.time, reason)
            self.ledger.note(known, lastmod=None)
        elif dropped and logged.entry and not self._told:
            self._told = True
            self.warn(
                Remark(f"a pipeline dropped {known.url} after it was stored; one that comes before 200 keeps it out")
            )
        if logged.problem:  # Refusals need no request, and many in a row would leave no turn for a signal.
            await asyncio.sleep(0)
        if self.stop.error:
            raise StoppedError
        return logged

    async def record_plumbing(self, observation: Observation) -> None:
        """For robots.txt and sitemaps, which are asked for outside the frontier. Closes the observation."""
        known = self.ledger.get(observation.url) or self.ledger.add(observation.url, Notes(Role.PLUMBING))
        with closing(observation):
            if not known.settled:
                self.ledger.mark(known, planned=True)
                self.ledger.note(known, role=Role.PLUMBING, depth=0)
                await self.record(known, observation)

    async def process(self, item: object, response: Response | None) -> DropItem | None:
        send = partial(self.crawler.signals.send_catch_log_async, response=response, spider=self.crawler.spider)
        try:
            result = await through_pipelines(self.crawler, item)
        except DropItem as dropped:
            await send(signals.item_dropped, item=item, exception=dropped)
            return dropped
        except Exception:
            await send(signals.item_error, item=item, failure=Failure())  # type: ignore[no-untyped-call]
            raise
        await send(signals.item_scraped, item=result)
        return None
