"""What the pipelines have in common: they need an observation and an open run."""

from typing import Any, Self

from scrapy.crawler import Crawler

from harvester.errors import UsageError
from harvester.harvest.observation import Observation
from harvester.harvest.open_run import OPEN_RUNS, OpenRun


class Pipeline:
    def __init__(self, harvest: OpenRun) -> None:
        self.harvest = harvest

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if crawler not in OPEN_RUNS:
            raise UsageError(f"{cls.__name__} needs Harvester's spider; for your own, use harvester.addon.Archiving")
        return cls(OPEN_RUNS[crawler])

    async def process_item(self, item: Any) -> Any:
        """A subclassed spider's own items pass untouched."""
        if isinstance(item, Observation):
            await self.process(item)
        return item

    async def process(self, item: Observation) -> None:
        raise NotImplementedError
