"""What the commands and the fleet's workers do to their process while it harvests."""

import asyncio
import gc
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from harvester.harvest.stop import Stop
from harvester.process.overtime import overtime_ends

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def supervise(stop: Stop) -> Iterator[None]:
    """Give it to `Archive.crawl` as `supervisor` to have a program of your own stop and commit on a signal."""
    with _rare_collections(), _signals_stop(stop):
        yield


@contextmanager
def _rare_collections() -> Iterator[None]:
    """At its default pace the collector keeps walking the ledger's cache, whose objects stay, as the modules' do."""
    before = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(50_000, 10, 100)
    try:
        yield
    finally:
        gc.set_threshold(*before)
        gc.unfreeze()


@contextmanager
def _signals_stop(stop: Stop) -> Iterator[None]:
    """Turns Ctrl-C and its like into a request to stop and commit."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    loop = asyncio.get_running_loop()

    def handle(number: int, frame: object) -> None:
        stop.expect(name := signal.Signals(number).name, by_signal=True)
        loop.call_soon_threadsafe(lambda: stop.request(name, by_signal=True))

    # Under nohup, SIGHUP is ignored and has to stay so.
    caught = [each for each in _SIGNALS if each != signal.SIGHUP or signal.getsignal(each) != signal.SIG_IGN]
    before = {number: signal.signal(number, handle) for number in caught}
    try:
        with overtime_ends(stop):
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
