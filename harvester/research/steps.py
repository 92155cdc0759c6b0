"""The steps of a plan, each from batches of rows to batches of rows."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

from harvester.research.cache import Cache, short_keys
from harvester.research.documents import Document
from harvester.research.engines import Engine
from harvester.research.enrichment import Enrichment, Failure, work
from harvester.research.rows import CorpusRow

Batch = list[CorpusRow]
Keys = Callable[[Enrichment[Any], Batch], Sequence[object]]

_IDENTITY = Enrichment("identity", Document.identity, 1)


@dataclass
class _UnderWay:
    rows: Batch
    keys: list[Sequence[Any]]
    """By enrichment, then by row."""
    found: dict[Any, str]
    asked: list[list[Any]]
    """By task, the keys of its results."""
    results: Callable[[], list[list[str]]]


class Enricher:
    """Hands out only what is neither cached nor already under way, and keeps the rows in order."""

    def __init__(self, enrichments: Sequence[Enrichment[Any]], engine: Engine, cache: Cache, keys: Keys) -> None:
        self._enrichments, self._engine, self._cache, self._keys = enrichments, engine, cache, keys
        self._waiting: dict[bytes, list[_UnderWay]] = {}

    def __call__(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        rows, under_way = chain.from_iterable(batches), deque[_UnderWay]()
        while batch := list(islice(rows, self._engine.batch)):
            under_way.append(self._start(batch))
            while under_way and (len(under_way) >= self._engine.window or not under_way[0].asked):
                yield self._finish(under_way.popleft())
        while under_way:
            yield self._finish(under_way.popleft())

    def _start(self, rows: Batch) -> _UnderWay:
        keys = [self._keys(each, rows) for each in self._enrichments]
        cached = [key for column in keys for key in column if isinstance(key, bytes)]
        batch = _UnderWay(rows, keys, self._cache.get(cached), [], list)
        tasks, found = [], batch.found
        for row, own in zip(rows, zip(*keys, strict=True), strict=True):
            numbers = [number for number, key in enumerate(own) if key not in found and self._claim(key, batch)]
            if numbers:
                tasks.append((tuple(row.item), numbers))
                batch.asked.append([own[number] for number in numbers])
        if tasks:
            batch.results = self._engine.start(partial(work, self._enrichments), tasks)
        return batch

    def _claim(self, key: object, batch: _UnderWay) -> bool:
        if not isinstance(key, bytes):
            return True
        is_new = key not in self._waiting
        self._waiting.setdefault(key, []).append(batch)
        return is_new

    def _finish(self, batch: _UnderWay) -> Batch:
        for key, result in zip(chain.from_iterable(batch.asked), chain.from_iterable(batch.results()), strict=True):
            for each in self._waiting.pop(key, [batch]):
                each.found[key] = result
            if isinstance(key, bytes) and not isinstance(result, Failure):
                self._cache.put(key, result)
        for enrichment, keys in zip(self._enrichments, batch.keys, strict=True):
            results = [batch.found[key] for key in keys]
            for at, result in enumerate(results):
                if type(result) is Failure:
                    # Another copy of the body may be whole where the first one was damaged.
                    results[at] = self._again(enrichment, batch, at, keys[at], result)
            name = enrichment.name
            for row, value in zip(batch.rows, json.loads(f"[{','.join(results)}]"), strict=True):
                row.values[name] = value
        return batch.rows

    def _again(self, enrichment: Enrichment[Any], batch: _UnderWay, at: int, key: object, result: str) -> str:
        row = batch.rows[at]
        if isinstance(key, bytes) and result.startswith("the record "):
            [[result]] = work([enrichment], [(row.item, [0])])
        if not isinstance(result, Failure):
            return result
        if result not in (row.error or ""):
            row.fail(result if enrichment is _IDENTITY else f"{enrichment.name}: {result}")
        return "null"


def content_keys(enrichment: Enrichment[Any], rows: Batch) -> Sequence[object]:
    """What cannot be cached gets a key that equals no other."""
    if enrichment.version is None:
        return [object() for _ in rows]
    keys = short_keys(enrichment.keys([row.item for row in rows]))
    return [key if row.item.sha256 else object() for key, row in zip(keys, rows, strict=True)]


def identified(batches: Iterable[Batch], engine: Engine, cache: Cache) -> Iterator[Batch]:
    """Gives another tool's records their content hash, which the cache then knows by their place."""

    def places(_: Enrichment[Any], rows: Batch) -> Sequence[object]:
        return short_keys([f"{row.item.path}\n{row.item.offset}\n{row.item.stamp}\n{row.url}" for row in rows])

    for batch in Enricher([_IDENTITY], engine, cache, places)(batches):
        for row in batch:
            if found := row.values.pop(_IDENTITY.name):
                row.item = row.item._replace(sha256=found[0], reading=found[1])
        yield batch


def filtered(batches: Iterable[Batch], predicate: Callable[[CorpusRow], object]) -> Iterator[Batch]:
    """A row with an error is kept: nobody knows whether it would have passed."""
    return ([row for row in batch if row.error or predicate(row)] for batch in batches)
