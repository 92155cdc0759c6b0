"""Scrapy's download handler. The stock ones rebuild headers and hold bodies in memory; an archive can have neither."""

from typing import Any, cast

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.http import Response

from spiders.fetch.wire import Wire


class WireHandler(BaseDownloadHandler):
    lazy = True

    async def download_request(self, request: Request) -> Response:
        wire: Wire = cast("Any", self.crawler.spider).crawl.wire
        return await wire.send(request)
