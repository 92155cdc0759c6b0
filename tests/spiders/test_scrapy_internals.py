"""One test for each thing in spiders/scrapy_internals.py, which Scrapy does not promise to keep."""

import asyncio
import inspect

import pytest
from scrapy import Request, Spider, cmdline
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter
from scrapy.http import Response
from scrapy.settings import Settings
from scrapy.signalmanager import SignalManager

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


def test_add_ons_can_be_loaded_early_and_the_signals_replaced():
    class Addon:
        def update_settings(self, settings):
            settings["MINE"] = 1

    crawler = Crawler(Spider, {"ADDONS": {Addon: 1}})
    crawler.addons.load_settings(crawler.settings)
    crawler.signals = mine = SignalManager(crawler)
    assert (crawler.settings["MINE"], crawler.signals) == (1, mine)


def test_a_command_can_choose_its_process_and_its_settings_late():
    source = inspect.getsource(cmdline.execute)
    assert source.index("cmd.process_options") < source.index("cmd.requires_crawler_process")
    settings = Settings()
    settings.attributes = Settings({"MINE": 1}).attributes
    assert settings["MINE"] == 1


def test_the_feed_exporter_shows_its_slots(tmp_path):
    exporter = FeedExporter(Crawler(Spider, {"FEEDS": {tmp_path / "out.json": {"format": "json"}}}))
    exporter.open_spider(Spider("trial"))
    assert [(slot.itemcount, slot.store_empty, slot.batch_id) for slot in exporter.slots] == [(0, True, 1)]
