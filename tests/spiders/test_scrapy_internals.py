"""One test for each thing in spiders/scrapy_internals.py, which Scrapy does not promise to keep."""

import asyncio

import pytest
from scrapy import Request, Spider
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from spiders import scrapy_internals


class Handler(BaseDownloadHandler):
    async def download_request(self, request):
        return Response(request.url, body=b"from the handler")


class Middleware:
    def process_response(self, request, response):
        return response.replace(body=response.body + b" and the middleware")


class Pipeline:
    def process_item(self, item):
        return {**item, "seen": True}


def within_a_crawl(work):
    results = []

    class Trial(Spider):
        name = "trial"

        async def start(self):
            results.extend(await asyncio.gather(work(self.crawler), return_exceptions=True))
            for nothing in ():
                yield nothing

    settings = {
        "TWISTED_REACTOR_ENABLED": False,
        "EXTENSIONS_BASE": {},
        "DOWNLOADER_MIDDLEWARES_BASE": {Middleware: 1},
        "DOWNLOAD_HANDLERS": {"http": Handler},
        "ITEM_PIPELINES": {Pipeline: 1},
    }
    asyncio.run(Crawler(Trial, settings).crawl_async())
    if isinstance(results[0], AttributeError | TypeError):
        pytest.fail(f"Scrapy has changed under spiders/scrapy_internals.py: {results[0]}")
    return results[0]


def test_the_download_handler_can_be_called_directly():
    found = within_a_crawl(lambda crawler: scrapy_internals.through_handler(crawler, Request("http://a.test/")))
    assert found.body == b"from the handler"


def test_the_middlewares_can_be_called_directly():
    async def download(request):
        return Response(request.url, body=b"from us")

    request = Request("http://a.test/")
    found = within_a_crawl(lambda crawler: scrapy_internals.through_middlewares(crawler, request, download))
    assert found.body == b"from us and the middleware"


def test_the_pipelines_can_be_called_directly():
    assert within_a_crawl(lambda crawler: scrapy_internals.through_pipelines(crawler, {})) == {"seen": True}
