"""Phrase search."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from itertools import groupby, islice
from typing import NamedTuple

from starlette.responses import Response

from harvester.archive.filters import url_patterns
from harvester.archive.layout import Layout
from harvester.archive.reader import Reader
from harvester.content.phrases import has_quotation_marks, phrase_tokens
from harvester.research.search import Scope, Search
from harvester.research.text_index import TextIndex
from harvester.times import BEGINNING
from harvester.urls import Patterns
from harvester.web.pages import page
from harvester.web.visit import Visit

_URLS_LISTED = 25
_MOST_COUNTED = 10_000
_PATIENCE = 3


class _Total(NamedTuple):
    urls: int
    periods: int
    skipped: int
    """How many of the URLs are on earlier pages."""
    is_whole: bool


class _StoppedError(Exception):
    pass


class SearchScreen:
    """The first search builds the text index, which can outlast any request, so one thread does that apart."""

    def __init__(self) -> None:
        self._thread, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._building: tuple[object, Future[None]] | None = None
        self._progress, self._is_closed = (0, 0), False

    def close(self) -> None:
        self._is_closed = True
        self._thread.shutdown()

    def answer(self, visit: Visit) -> Response:
        if not (phrase := visit.given("q")):
            return page(visit, "search", found=None, progress=None)
        phrase_tokens(phrase)
        with self._lock:
            if not self._building or self._building[0] is not visit.edition or _has_failed(self._building[1]):
                self._building = visit.edition, self._thread.submit(self._build, visit.reader.layout)
            building = self._building[1]
        if not wait([building], _PATIENCE).done:
            return page(visit, "search", 202, found=None, progress=self._progress)
        building.result()
        reader, path = visit.reader, visit.given("path")
        start = visit.time(visit.given("from"), start=True) if visit.given("from") else None
        end = visit.time(visit.given("to")) if visit.given("to") else None
        period = reader.period(start or BEGINNING, end)
        scope = Scope(Patterns(url_patterns([f"*{path}*"] if path else [])), *period)
        with closing(TextIndex(reader)) as texts:
            texts.catch_up(retry=False)  # Nothing, unless somebody has deleted the cache.
            search = Search(reader, texts, phrase, scope)
            by_url = groupby(search.periods(visit.given("after")), lambda period: period.url)
            found = [(url, list(group)) for url, group in islice(by_url, _URLS_LISTED + 1)]
            after = found[-2][0] if len(found) > _URLS_LISTED else None
            return page(
                visit,
                "search",
                found=found[:_URLS_LISTED],
                total=_total(search, visit.given("after")),
                after=after,
                unread=search.unread(),
                is_partial=bool(reader.index.orders or reader.told_holes(*period) or reader.told_pruned(*period)),
                has_marks=has_quotation_marks(phrase),
                progress=None,
            )

    def _build(self, layout: Layout) -> None:
        def note(done: int, total: int) -> None:
            self._progress = done, total
            if self._is_closed:
                raise _StoppedError

        with closing(Reader(layout)) as reader, closing(TextIndex(reader)) as texts:
            texts.catch_up(note)


def _total(search: Search, after: str) -> _Total:
    counts = search.counts()
    some = dict(islice(counts, _MOST_COUNTED))
    return _Total(len(some), sum(some.values()), sum(url <= after for url in some), next(counts, None) is None)


def _has_failed(future: Future[None]) -> bool:
    return future.done() and future.exception() is not None
