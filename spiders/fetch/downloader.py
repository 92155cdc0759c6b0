"""Takes a request through the downloader middlewares. Whatever they make of it, the wire's answer counts."""

from dataclasses import dataclass
from typing import cast

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from harvester.archive.records import How
from harvester.harvest.observation import Problem
from harvester.http.exchange import Exchange
from harvester.http.head import MessageError
from harvester.urls import normalise
from spiders.fetch.failure import FetchError, RefusedError, with_cause
from spiders.fetch.response import WireResponse
from spiders.fetch.task import TASK
from spiders.fetch.wire import OFFERS
from spiders.scrapy_internals import through_handler, through_middlewares

_MOST_ROUNDS = 30


@dataclass(eq=False)
class _Download:
    crawler: Crawler
    wanted: Request
    exchange: Exchange | None = None
    error: FetchError | None = None

    async def result(self) -> tuple[Exchange, Response]:
        result: Request | Response = self.wanted
        for _ in range(_MOST_ROUNDS):
            if isinstance(result, Response):
                break
            result.meta.update({key: self.wanted.meta[key] for key in (OFFERS, TASK)})
            self._schedule(result)
            result = await through_middlewares(self.crawler, request := result, self._send)
        if isinstance(result, Request):
            raise FetchError(f"a middleware asked for it {_MOST_ROUNDS} times over")
        if self.exchange is None:
            raise self.error or RefusedError(Problem("a middleware answered in the site's place", How.EXCLUDED))
        result.request = result.request or request
        self._signal(signals.response_received, result.request, response=result)
        return self.exchange, result

    def _schedule(self, request: Request) -> None:
        """As in Scrapy, a handler of this signal may rule the request out."""
        for _, result in self._signal(signals.request_scheduled, request, dont_log=IgnoreRequest):
            if isinstance(error := getattr(result, "value", None), IgnoreRequest):
                raise error

    async def _send(self, request: Request) -> Response:
        """Another URL's answer, or that to another method, is no version of this URL."""
        if request.method != self.wanted.method:
            raise RefusedError(Problem(f"a middleware turned it into a {request.method}", How.EXCLUDED))
        if request.url != self.wanted.url and (other := normalise(request.url)) != self.wanted.url:
            raise RefusedError(Problem("a middleware asked for another URL in its place", How.EXCLUDED, instead=other))
        self.close()
        self._signal(signals.request_reached_downloader, request)
        try:
            response = cast("WireResponse", await through_handler(self.crawler, request))
        except FetchError as error:
            self.error = error
            raise
        else:
            self.exchange = response.exchange
            self._signal(signals.response_downloaded, request, response=response)
            return response
        finally:
            self._signal(signals.request_left_downloader, request)

    def _signal(self, signal: object, request: Request, **more: object) -> list[tuple[object, object]]:
        return self.crawler.signals.send_catch_log(signal, request=request, spider=self.crawler.spider, **more)

    def close(self) -> None:
        if self.exchange:
            self.exchange.close()
        self.exchange = self.error = None


async def download(crawler: Crawler, request: Request) -> tuple[Exchange, Response]:
    """Raises FetchError, which is a RefusedError if a middleware has ruled the URL out."""
    download = _Download(crawler, request)
    try:
        return await download.result()
    except BaseException as error:
        download.close()
        if isinstance(error, IgnoreRequest) and not isinstance(error, FetchError):
            raise RefusedError(Problem(with_cause("a middleware ignored it", error), How.EXCLUDED)) from None
        if isinstance(error, MessageError):  # It was met by a middleware that read the body.
            raise FetchError(str(error), passing="cut" in str(error)) from None
        raise
