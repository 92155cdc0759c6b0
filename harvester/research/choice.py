"""Which versions go into a corpus, as SQL for any table of versions. No WARC is read for it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from harvester.archive.filters import EXACT
from harvester.times import to_micros
from harvester.urls import Patterns, host_of, origin_of

Ask = Callable[..., list[Any]]

_PAGE = 2000
_END = "\U0010ffff"


@dataclass(frozen=True)
class Criteria:
    """A version must meet each kind that is given, in any one of its values."""

    urls: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()
    mimes: tuple[str, ...] = ()
    statuses: tuple[int, ...] = ()
    categories: tuple[str, ...] = ()


@dataclass(frozen=True)
class Choice:
    """Without `start`, what stood at `end`. With it, also every version that stood at some time in between."""

    end: str | datetime | None = None
    start: str | datetime | None = None
    changes_only: bool = False
    criteria: tuple[Criteria, ...] = ()
    rendered: bool = True


@dataclass(frozen=True)
class Table:
    """`source` names a table `e` with an index on URL and time. The columns start with `url`, `time` and `n`."""

    ask: Ask
    source: str
    columns: str
    is_page: str
    """What holds for the versions that are given when no status is asked for."""
    is_true_status: str
    """What holds for those whose status says what they are. A "not found" page can answer 200."""


class Selector:
    def __init__(self, table: Table, choice: Choice, start: datetime | None, end: datetime) -> None:
        self._table, self._criteria = table, choice.criteria
        first, last = to_micros(start or end), to_micros(end)
        is_new = f"e.time > {first} AND NOT e.repeats AND e.until IS NOT e.time"
        stands = f"e.time <= {first} AND (e.until IS NULL OR e.until > {first})"
        conditions = [f"e.time <= {last}", is_new if choice.changes_only else f"({stands} OR {is_new})"]
        conditions += [table.is_true_status if any(each.statuses for each in choice.criteria) else table.is_page]
        self._values: list[object] = []
        for each in choice.criteria:
            conditions += [f"e.status IN ({', '.join(map(str, each.statuses))})"] * bool(each.statuses)
            conditions += [f"({' OR '.join(['e.mime GLOB ?'] * len(each.mimes))})"] * bool(each.mimes)
            self._values += each.mimes
        self._where = " AND ".join(conditions)

    def pages(self) -> Iterator[list[Any]]:
        """In order of URL and time, a page at a time, so that a slow reader never keeps a writer out."""
        table = self._table
        patterns = [Patterns(each.urls) for each in self._criteria if each.urls]
        query = f"SELECT {table.columns} FROM {table.source} WHERE (e.url, e.time, e.n) > (?, ?, ?) AND e.url < ?"
        query += f" AND {self._where} ORDER BY e.url, e.time, e.n LIMIT {_PAGE}"
        for low, high in self._ranges():
            beyond = (low, -(2**62), 0)
            while page := table.ask(query, *beyond, high, *self._values):
                beyond, is_last = page[-1][:3], len(page) < _PAGE
                for each in patterns:
                    page = [row for row in page if each.match(row[0])]
                yield page
                if is_last:
                    break

    def _ranges(self) -> list[tuple[str, str]]:
        """The stretches of the index in which a chosen URL can lie."""
        ranges = [("", _END)]
        for each in self._criteria:
            if each.urls:
                ranges = _shared(ranges, list(map(_prefix, each.urls)))
            if each.domains:
                ranges = _shared(ranges, [url for url in self._origins() if _is_within(host_of(url), each.domains)])
        return ranges

    def _origins(self) -> Iterator[str]:
        after = ""
        while found := self._table.ask(
            f"SELECT e.url FROM {self._table.source} WHERE e.url > ? ORDER BY 1 LIMIT 1", after
        ):
            yield (root := origin_of(found[0][0]) + "/")
            after = root + _END


def _prefix(pattern: str) -> str:
    if pattern.startswith(EXACT) and re.fullmatch(
        r"(?:\\\W|[\w/:=%@,;!'<>\"`])+\$", rest := pattern.removeprefix(EXACT)
    ):
        return re.sub(r"\\(.)", r"\1", rest[:-1])
    return re.split(r"[^!-)+-~]", pattern, maxsplit=1)[0] if pattern.startswith("http") else ""


def _shared(ranges: list[tuple[str, str]], prefixes: list[str]) -> list[tuple[str, str]]:
    widest: list[str] = []
    for prefix in sorted(prefixes):
        if not widest or not prefix.startswith(widest[-1]):
            widest.append(prefix)
    overlaps = ((max(low, prefix), min(high, prefix + _END)) for low, high in ranges for prefix in widest)
    return [(low, high) for low, high in overlaps if low < high]


def _is_within(host: str, domains: Sequence[str]) -> bool:
    return any(host == domain or host.endswith(f".{domain}") for domain in domains)
