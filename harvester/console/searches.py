"""Searches across sites. One can outlast any request, so it runs apart, and its screen shows how far it is."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from harvester.content.phrases import phrase_tokens
from harvester.sites import Sites
from harvester.sites.searching import SiteFindings

_PATIENCE = 3
_KEPT_SECONDS = 60


class _LeftError(Exception):
    pass


@dataclass
class Search:
    total: int
    searched: int = 0
    found: list[SiteFindings] = field(default_factory=list)
    """Of the sites that have the phrase, or could not be searched in full."""
    is_done: bool = False


@dataclass
class _Running:
    search: Search
    asked: float
    future: Future[None] = field(default_factory=Future)


class Searches:
    def __init__(self) -> None:
        self._threads, self._lock = ThreadPoolExecutor(2), threading.Lock()
        self._running: dict[object, _Running] = {}

    def close(self) -> None:
        self._running.clear()
        self._threads.shutdown(cancel_futures=True)

    def answer(self, sites: Sites, phrase: str, tag: str | None) -> Search:
        """Ask again until it is done. A new order starts it anew, so that nothing withheld is shown."""
        phrase_tokens(phrase)
        orders = sites.last_orders(tag)
        key = sites.user, phrase, *orders.items()
        with self._lock:
            now = time.monotonic()
            self._running = {at: each for at, each in self._running.items() if now - each.asked < _KEPT_SECONDS}
            if not (running := self._running.get(key)):
                running = self._running[key] = _Running(Search(len(orders)), now)
                running.future = self._threads.submit(self._work, key, running.search, sites, phrase, tag)
            running.asked = now
        if wait([running.future], _PATIENCE).done:
            with self._lock:
                self._running.pop(key, None)
            running.future.result()
        search = running.search
        is_done = search.is_done  # Read first: the list may grow until it is set.
        return Search(search.total, search.searched, list(search.found), is_done)

    def _work(self, key: object, search: Search, sites: Sites, phrase: str, tag: str | None) -> None:
        def go_on(*progress: int) -> None:
            if not (running := self._running.get(key)) or time.monotonic() - running.asked > _KEPT_SECONDS:
                raise _LeftError

        for each in sites.search(phrase, tag, go_on):
            go_on()
            search.found += [each] * bool(each.urls or each.error or each.unread or each.is_partial)
            search.searched += 1
        search.is_done = True
