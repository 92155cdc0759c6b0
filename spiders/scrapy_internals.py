"""All that Harvester uses of Scrapy without a promise that it stays. A test for each says when it has gone.

Besides the three calls below:
- `harvester.harvest.extending` calls `crawler.addons.load_settings` early, and replaces `crawler.signals` with
  one that looks into `pydispatch.dispatcher.connections`;
- `harvester.scrapy_commands` sets `requires_crawler_process` while options are read, and `settings.attributes`;
- `pipelines.feeds` reads `FeedExporter.slots`.
"""

from collections.abc import Callable, Coroutine
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

Download = Callable[[Request], Coroutine[Any, Any, Response]]


async def through_middlewares(crawler: Crawler, request: Request, download: Download) -> Response | Request:
    """`engine.download_async` would add Scrapy's per-host queues, which repeat ours, at a fifth of the CPU time."""
    return await crawler.engine.downloader.middleware.download_async(download, request)


async def through_handler(crawler: Crawler, request: Request) -> Response:
    return await crawler.engine.downloader.handlers.download_request_async(request)


async def through_pipelines(crawler: Crawler, item: object) -> object:
    """An item that is yielded is processed some time later, and the spider needs its verdict to go on."""
    return await crawler.engine.scraper.itemproc.process_item_async(item)
