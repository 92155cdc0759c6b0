"""The spider, and the hooks that a subclass may override."""

import asyncio
import inspect
from collections.abc import AsyncIterator
from functools import cached_property
from typing import Any, Self

from itemadapter import is_item
from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.http import Response
from scrapy.logformatter import LogFormatter

from harvester.errors import UsageError
from harvester.harvest import item_fields
from harvester.harvest.open_run import OpenRun
from spiders.errors import ends_the_run
from spiders.fetch.task import TASK
from spiders.fetch.wire import OFFERS
from spiders.wiring import Crawl

_OUR_META = (TASK, OFFERS, "verbatim_url", "download_latency")


class SiteSpider(Spider):
    name = "site"

    def __init__(self, harvest: OpenRun | None = None, **arguments: Any) -> None:
        if harvest is None:
            raise UsageError("run this spider with `harvester crawl` or `scrapy crawl site`")
        super().__init__(**arguments)
        self.harvest = harvest
        self._harvesting: asyncio.Task[None] | None = None

    def wants(self, url: str) -> bool:
        """Return False to leave out a page or an asset, which is then on record as excluded."""
        return True

    def parse(self, response: Response) -> Any:
        """Is given each capture whose links are read. Its plain requests are harvested as links."""

    @classmethod
    def from_crawler(cls, crawler: Crawler, *arguments: Any, **keywords: Any) -> Self:
        item_fields.register()
        spider = super().from_crawler(crawler, *arguments, **keywords)
        crawler.signals.connect(spider._close, signals.spider_closed)
        if cls is not SiteSpider:
            crawler.signals.connect(spider._require_a_callback, signals.request_scheduled)
        return spider

    @cached_property
    def crawl(self) -> Crawl:
        return Crawl(self.harvest, self.crawler, self.wants, self._parsed if self._has_own_parse() else None)

    async def start(self) -> AsyncIterator[Any]:
        """The whole run. It has a frontier of its own, since it must see each verdict before it follows a link."""
        self._harvesting = asyncio.create_task(self._harvest())
        await asyncio.shield(self._harvesting)
        if stop := self.harvest.stop:
            raise CloseSpider("error" if stop.error else stop.reason or "")
        async for start in super().start():
            yield start

    async def _harvest(self) -> None:
        with ends_the_run(self.harvest.stop):
            await self.crawl.run()

    async def _close(self, reason: str) -> None:
        """An extension may close the spider at any time, and what is left undone still has to go on record."""
        if self._harvesting is None and reason == "finished":
            self.harvest.stop.abort(UsageError(f"{type(self).__name__}.start() has to go through super().start()"))
        if self._harvesting is None or not self._harvesting.done():
            self.harvest.stop.request(reason)
        await (self._harvesting or self._harvest())
        with ends_the_run(self.harvest.stop):
            self.crawl.close()

    def _is_a_link(self, request: Request) -> bool:
        more = request.headers, request.body, request.cookies, request.meta, request.cb_kwargs, request.errback
        return request.method == "GET" and request.callback in (None, self.parse) and not any(more)

    def _require_a_callback(self, request: Request) -> None:
        """Without one, its answer would look harvested and not be."""
        if TASK not in request.meta and request.callback in (None, self.parse):
            reason = "only a plain GET from parse() is harvested; give it a callback of its own, or make it a seed"
            self.harvest.stop.abort(UsageError(f"the request for {request.url} would not be archived: {reason}"))
            raise IgnoreRequest

    def _has_own_parse(self) -> bool:
        return type(self).parse is not SiteSpider.parse

    async def _parsed(self, response: Response) -> list[object]:
        """Its items, and its links as text."""
        result = self.parse(response)
        result = await result if inspect.isawaitable(result) else result
        if inspect.isasyncgen(result):
            result = [each async for each in result]
        found: list[object] = []
        for each in [result] if isinstance(result, Request) or is_item(result) else filter(None, result or ()):
            if not isinstance(each, Request):
                found.append(each)
                continue
            for key in _OUR_META:  # It comes along with `meta=response.meta`, but is true of that response alone.
                each.meta.pop(key, None)
            if self._is_a_link(each):
                found.append(each.url)
            else:
                self.crawler.engine.crawl(each)
        return found


class QuietLog(LogFormatter):
    """The archive's own log has all of this."""

    def crawled(self, *arguments: Any, **keywords: Any) -> Any:
        return None

    def scraped(self, *arguments: Any, **keywords: Any) -> Any:
        return None
