"""Runs the spider and the pipelines in Scrapy, within the running event loop."""

import asyncio
import gc
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from scrapy.crawler import Crawler

from harvester.harvest.context import Harvest
from harvester.harvest.extending.crawler import SPIDER_ARGUMENTS
from harvester.harvest.extending.failures import strict
from harvester.harvest.overtime import overtime_ends

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


async def crawl(harvest: Harvest, crawler: Crawler) -> None:
    strict(crawler).abort = harvest.stop.abort
    if seconds := harvest.settings.max_time:
        asyncio.get_running_loop().call_later(seconds, harvest.stop.request, "--max-time")
        harvest.stop.expect("--max-time", seconds)
    await crawler.crawl_async(harvest=harvest, **crawler.settings.getdict(SPIDER_ARGUMENTS))
    if harvest.stop.error:
        raise harvest.stop.error


@contextmanager
def rare_collections() -> Iterator[None]:
    """At its default pace the collector keeps walking the ledger, whose objects all stay."""
    before = gc.get_threshold()
    gc.set_threshold(50_000, 10, 100)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@contextmanager
def signals_stop(harvest: Harvest) -> Iterator[None]:
    """Turns Ctrl-C and its like into a request to stop and commit."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    loop = asyncio.get_running_loop()

    def stop(number: int, frame: object) -> None:
        harvest.stop.expect(name := signal.Signals(number).name, by_signal=True)
        loop.call_soon_threadsafe(lambda: harvest.stop.request(name, by_signal=True))

    # Under nohup, SIGHUP is ignored and has to stay so.
    caught = [each for each in _SIGNALS if each != signal.SIGHUP or signal.getsignal(each) != signal.SIG_IGN]
    before = {number: signal.signal(number, stop) for number in caught}
    try:
        with overtime_ends(harvest.stop):
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
