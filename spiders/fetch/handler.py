"""Scrapy's download handler. The stock ones rebuild headers and hold bodies in memory; an archive can have neither."""

import asyncio
from contextlib import nullcontext
from typing import Any, cast

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from spiders.fetch.wire import Wire


class WireHandler(BaseDownloadHandler):
    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # Unless a user sets it, only each host's own limit holds.
        most = crawler.settings.getpriority("CONCURRENT_REQUESTS") and crawler.settings.getint("CONCURRENT_REQUESTS")
        self._room = asyncio.Semaphore(most) if most else nullcontext()

    async def download_request(self, request: Request) -> Response:
        wire: Wire = cast("Any", self.crawler.spider).crawl.wire
        async with self._room:
            return await wire.send(request)
