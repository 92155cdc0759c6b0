"""Scrapy's download handler. The stock ones rebuild headers and hold bodies in memory; an archive can have neither."""

import asyncio
from contextlib import nullcontext
from typing import Any, cast

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from harvester.errors import UsageError
from spiders.fetch.wire import Wire

_NOT_OBEYED = {"download_maxsize", "download_timeout"}


class WireHandler(BaseDownloadHandler):
    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # Unless a user sets it, only each host's own limit holds.
        most = crawler.settings.getpriority("CONCURRENT_REQUESTS") and crawler.settings.getint("CONCURRENT_REQUESTS")
        self._room = asyncio.Semaphore(most) if most else nullcontext()

    async def download_request(self, request: Request) -> Response:
        wire: Wire = cast("Any", self.crawler.spider).crawl.wire
        for key in request.meta.keys() & _NOT_OBEYED:
            raise UsageError(f"a request's {key} cannot take effect in a harvest; use Scrapy's setting of that name")
        while self.crawler.engine.paused:
            await wire.stop.sleep(0.1)
        async with self._room:
            return await wire.send(request)
