"""What the pipelines have in common."""

from typing import Any, Self, cast

from scrapy.crawler import Crawler

from harvester.harvest.context import Harvest


class Pipeline:
    def __init__(self, harvest: Harvest) -> None:
        self.harvest = harvest

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(cast("Any", crawler.spider).harvest)
