"""Scrapy's download handler. The stock ones rebuild headers and hold bodies in memory; an archive can have neither."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, cast

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from harvester.harvest.context import Harvest
from harvester.http.exchange import Exchange
from spiders.client import Client, Sending
from spiders.failure import FetchError


class WireRequest(Request):
    __slots__ = ("fields", "secret", "sending")

    def __init__(
        self, url: str, fields: Mapping[str, str], secret: Mapping[str, str], sending: Sending | None = None
    ) -> None:
        super().__init__(url, meta={"verbatim_url": True}, dont_filter=True)
        self.fields, self.secret, self.sending = fields, secret, sending


class WireResponse(Response):
    __slots__ = ("outcome",)

    def __init__(self, url: str, outcome: Exchange | FetchError) -> None:
        super().__init__(url, outcome.head.status if isinstance(outcome, Exchange) else 599)
        self.outcome = outcome


class WireHandler(BaseDownloadHandler):
    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        spider = cast("Any", crawler.spider)
        self._harvest: Harvest = spider.harvest
        self._client: Client = spider.crew or spider.client

    async def download_request(self, request: Request) -> Response:
        request = cast("WireRequest", request)
        try:
            exchange = await self._client.get(
                request.url, self._harvest.run.clock.now(), request.fields, request.secret, request.sending
            )
        except FetchError as error:
            return WireResponse(request.url, error)
        return WireResponse(request.url, exchange)


def direct_download(crawler: Crawler) -> Callable[[Request], Awaitable[Any]]:
    """Skips Scrapy's per-host queues, which would only repeat spiders.pace at a fifth of a harvest's CPU time."""
    assert crawler.engine
    downloader = crawler.engine.downloader
    return partial(downloader.middleware.download_async, downloader.handlers.download_request_async)
