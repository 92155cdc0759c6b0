"""Runs the spider and the pipelines in Scrapy, within the running event loop."""

import asyncio

from scrapy.crawler import Crawler

from harvester.harvest.extending.crawler import SPIDER_ARGUMENTS
from harvester.harvest.extending.failures import strict
from harvester.harvest.open_run import OPEN_RUNS, OpenRun


async def crawl(harvest: OpenRun, crawler: Crawler) -> None:
    OPEN_RUNS[crawler] = harvest
    strict(crawler).abort = harvest.stop.abort
    if seconds := harvest.settings.max_time:
        asyncio.get_running_loop().call_later(seconds, harvest.stop.request, "--max-time")
        harvest.stop.expect("--max-time", seconds)
    await crawler.crawl_async(harvest=harvest, **crawler.settings.getdict(SPIDER_ARGUMENTS))
    if harvest.stop.error:
        raise harvest.stop.error
