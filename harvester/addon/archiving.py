"""The add-on's side of Scrapy. It only watches, so the spider's requests and items stay as they were."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self
from weakref import WeakSet

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.utils.defer import deferred_from_coro

from harvester.addon.recording import Recording
from harvester.archive.layout import Layout
from harvester.archive.records import How
from harvester.errors import Exit, Remark, UsageError, one_line
from harvester.files import users_path
from harvester.harvest.observation import Problem
from harvester.packages import own_packages
from harvester.urls import normalise

logger = logging.getLogger("harvester")
_COUNTS = ("added", "modified", "deleted", "unchanged", "failed", "excluded")
_NEAREST_THE_DOWNLOADER = 10_000


class Archiving:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._recording: Recording | None = None
        self._downloaded: WeakSet[Response] = WeakSet()
        # The archive has a thread and an event loop of its own, since Scrapy may run on any reactor or none.
        self._thread, self._runner = ThreadPoolExecutor(1, "harvester"), asyncio.Runner()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def update_settings(self, settings: BaseSettings) -> None:
        if "pipelines.log.WriteLog" in settings.getwithbase("ITEM_PIPELINES"):
            raise UsageError("Harvester's own spider archives by itself; take harvester.addon.Archiving out of ADDONS")
        # In the bases, so that no other add-on's value replaces them.
        settings["DOWNLOADER_MIDDLEWARES_BASE"][Hook] = _NEAREST_THE_DOWNLOADER
        settings["ITEM_PIPELINES_BASE"][Hook] = 0

    def open_spider(self) -> None:
        """Called as a pipeline's, since only there does an error keep the spider from starting."""
        crawler, settings = self._crawler, self._crawler.settings
        if not (folder := settings["HARVESTER_ARCHIVE"]):
            raise UsageError("harvester.addon.Archiving needs the setting HARVESTER_ARCHIVE, the archive's folder")
        spider, obeys = getattr(crawler.spider, "name", ""), settings.getbool("ROBOTSTXT_OBEY")
        self._recording = Recording(Layout(users_path(folder).absolute()), spider, _warn, obeys_robots=obeys)
        crawler.signals.connect(self._scheduled, signals.request_scheduled)
        crawler.signals.connect(self._answered, signals.response_downloaded)
        crawler.signals.connect(self._closed, signals.spider_closed)

    def _scheduled(self, request: Request) -> None:
        if self._recording and not self._recording.seed:
            self._recording.seed = normalise(request.url)

    def _answered(self, response: Response, request: Request) -> None:
        """This signal comes before any middleware has followed a redirect, decoded a body or tried again."""
        self._downloaded.add(response)
        if url := _resource(request, response):
            self._record(lambda recording: recording.answer(url, request, response))
        else:
            self._crawler.stats.inc_value("harvester/passed_over")

    def process_response(self, request: Request, response: Response) -> Response:
        if response not in self._downloaded and (url := _resource(request)):
            problem = Problem("a cache or a middleware answered in the site's place", How.EXCLUDED)
            self._record(lambda recording: recording.miss(url, problem))
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        # Other errors' messages may quote a proxy's password.
        problem = Problem(f"the download failed with {type(exception).__name__}")
        if isinstance(exception, IgnoreRequest):
            problem = Problem(f"a middleware ignored it: {one_line(exception)}", How.EXCLUDED)
        if url := _resource(request):
            self._record(lambda recording: recording.miss(url, problem))

    def _record(self, step: Callable[[Recording], Coroutine[Any, Any, None]]) -> None:
        if self._recording:
            try:
                self._wait_for(step(self._recording))
            except Exception as error:
                self._fail(error)
                deferred_from_coro(self._crawler.engine.close_spider_async(reason="harvester_failed"))

    def _closed(self, reason: str) -> None:
        try:
            with own_packages():
                report = self._recording and self._wait_for(self._recording.commit(reason))
        except Exception as error:
            self._fail(error)
        else:
            if report:
                counts = {name: getattr(report.run, name) for name in _COUNTS}
                for name, value in (counts | {"run": report.run.run, "status": int(report.status)}).items():
                    self._crawler.stats.set_value(f"harvester/{name}", value)
                logger.info(
                    "Committed run %s: %s", report.run.run, ", ".join(f"{n} {name}" for name, n in counts.items())
                )
                for message in filter(None, (*(f"alarm: {alarm}" for alarm in report.run.alarms), report.error)):
                    _warn(message)
        finally:
            self._recording = None
            self._thread.submit(self._runner.close).result()
            self._thread.shutdown()

    def _fail(self, error: Exception) -> None:
        recording, self._recording = self._recording, None
        if recording:
            self._wait_for(recording.abandon(error))
        self._crawler.stats.set_value("harvester/status", int(getattr(error, "status", Exit.FAILED)))
        logger.error("The run was not committed: %s", one_line(error), exc_info=error)

    def _wait_for(self, step: Coroutine[Any, Any, Any]) -> Any:
        return self._thread.submit(self._runner.run, step).result()


class Hook:
    """Gives Scrapy the add-on itself, as a downloader middleware and as a pipeline."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Archiving | None:
        return crawler.get_addon(Archiving)


def _resource(request: Request, response: Response | None = None) -> str | None:
    """The URL of which the answer is a version, if it is one."""
    is_plain = request.method == "GET" and not request.body and b"Range" not in request.headers
    return normalise((response or request).url) if is_plain else None


def _warn(message: str) -> None:
    logger.log(logging.INFO if isinstance(message, Remark) else logging.WARNING, "%s", message)
