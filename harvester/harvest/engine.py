"""Runs the spider and the pipelines in Scrapy, within the running event loop."""

import asyncio
import gc
import logging
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from scrapy.crawler import AsyncCrawlerRunner
from scrapy.settings import Settings

from harvester.errors import HarvesterError
from harvester.harvest import scrapy_settings
from harvester.harvest.context import Harvest
from harvester.harvest.overtime import overtime_ends

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


async def crawl(harvest: Harvest, overrides: Mapping[str, object]) -> None:
    settings = Settings()
    settings.setmodule(scrapy_settings, priority="project")
    settings.setdict(dict(overrides), priority="cmdline")
    if seconds := harvest.settings.max_time:
        asyncio.get_running_loop().call_later(seconds, harvest.stop.request, "--max-time")
        harvest.stop.expect("--max-time", seconds)
    with _errors_abort(harvest):
        await AsyncCrawlerRunner(settings).crawl("site", harvest=harvest)
    if harvest.stop.error:
        raise harvest.stop.error


class _Abort(logging.Handler):
    def __init__(self, harvest: Harvest) -> None:
        super().__init__(logging.ERROR)
        self._stop = harvest.stop

    def emit(self, record: logging.LogRecord) -> None:
        self._stop.abort((record.exc_info and record.exc_info[1]) or HarvesterError(record.getMessage()))


@contextmanager
def _errors_abort(harvest: Harvest) -> Iterator[None]:
    """Scrapy logs an error in a spider or pipeline and goes on, which would turn a full disk into a clean run."""
    logger, handler = logging.getLogger("scrapy"), _Abort(harvest)
    before = logger.level, logger.propagate
    logger.setLevel(logging.ERROR)
    logger.propagate = False
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(before[0])
        logger.propagate = before[1]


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
