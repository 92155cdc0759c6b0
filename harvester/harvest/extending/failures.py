"""Scrapy logs an error in a signal's handler or in a closing pipeline, and goes on. Here it ends the run."""

from collections.abc import Callable
from typing import Any, cast

from pydispatch import dispatcher
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, DontCloseSpider, IgnoreRequest, StopDownload
from scrapy.pipelines import ItemPipelineManager
from scrapy.signalmanager import SignalManager
from twisted.python.failure import Failure

from harvester.errors import HarvesterError, UsageError, one_line
from harvester.harvest.stop import StoppedError

_MEANT = (CloseSpider, DontCloseSpider, IgnoreRequest, StopDownload)


class StrictSignals(SignalManager):
    abort: Callable[[BaseException], None]

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.connect(self._error, signals.spider_error)
        self.connect(self._error, signals.item_error)

    def _error(self, failure: Any) -> None:
        if not isinstance(failure.value, (*_MEANT, StoppedError)):
            self.abort(failure.value)

    def connect(self, receiver: Any, signal: Any, **named: Any) -> None:
        for name in ("bytes_received", "headers_received"):
            if signal is getattr(signals, name):
                raise UsageError(f"a harvest does not send the signal {name}; use response_downloaded")
        super().connect(receiver, signal, **named)

    def send_catch_log(self, signal: Any, **named: Any) -> list[tuple[Any, Any]]:
        return self._checked(super().send_catch_log(signal, **named)) if self._is_heard(signal) else []

    async def send_catch_log_async(self, signal: Any, **named: Any) -> list[tuple[Any, Any]]:
        return self._checked(await super().send_catch_log_async(signal, **named)) if self._is_heard(signal) else []

    def _is_heard(self, signal: Any) -> bool:
        """Each request has seven signals, and sending one to nobody costs several times as much as asking."""
        for sender in (self.sender, dispatcher.Any):
            heard = dispatcher.connections.get(id(sender), ())
            if signal in heard or dispatcher.Any in heard:
                return True
        return False

    def _checked(self, results: list[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
        for receiver, result in (each for each in results if isinstance(each, tuple)):
            error = result.value if isinstance(result, Failure) else result
            if isinstance(error, Exception) and not isinstance(error, _MEANT):
                self.fail(getattr(receiver, "__qualname__", "a signal's handler"), error)
        return results

    def fail(self, where: str, error: Exception) -> None:
        named = HarvesterError(f"{where} failed: {one_line(error)}")
        named.__cause__ = error
        self.abort(error if isinstance(error, HarvesterError) else named)


class StrictPipelines(ItemPipelineManager):
    async def close_spider_async(self) -> None:
        try:
            await super().close_spider_async()
        except Exception as error:
            strict(cast("Crawler", self.crawler)).fail("a pipeline's close_spider", error)
            raise


def strict(crawler: Crawler) -> StrictSignals:
    return cast("StrictSignals", crawler.signals)
