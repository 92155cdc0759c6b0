"""Follows one page from address to address. A deletion ends it: what is at its address later is another page."""

from collections.abc import Iterator
from datetime import datetime

from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.times import TICK


def arrival(reader: Reader, row: Row) -> Row | None:
    """The other half of a move, at the new address."""
    return reader.logged.entry(row.moved_to) if row.moved_to else None


def departure(reader: Reader, url: str, start: datetime, end: datetime) -> Row | None:
    """The first entry in (start, end] by which a page left that address: a deletion, or half of a move."""
    rows = (row for row in reader.logged.versions(url) if start < row.entry.time <= end)
    return next((row for row in rows if row.moved_to or row.entry.kind == "deleted"), None)


def addresses(reader: Reader, url: str, start: datetime, end: datetime) -> Iterator[tuple[str, datetime]]:
    """Of the page that was at `url` at the start, each with a time from which it was there."""
    yield url, start
    # A harvest can see the halves of a move in either order, and even in two runs.
    taken: set[int] = set()
    while (last := departure(reader, url, start, end)) and (other := arrival(reader, last)):
        if other.entry.time > end or other.entry.n in taken:
            break
        taken.add(other.entry.n)
        url, start = other.entry.url, other.entry.time
        yield url, start


def later_address(reader: Reader, url: str, start: datetime, end: datetime) -> str:
    """Of the page that was at `url` at the start."""
    return list(addresses(reader, url, start, end))[-1][0]


def is_one_page(reader: Reader, one: Row, other: Row) -> bool:
    """Whether edits and moves lead from either version to the other. A page's deletion is a version of it."""
    return any(
        url == new.url and since <= new.time and not departure(reader, url, since, new.time - TICK)
        for old, new in ((one.entry, other.entry), (other.entry, one.entry))
        for url, since in addresses(reader, old.url, old.time, reader.time(None))
    )


def earlier_address(reader: Reader, url: str, start: datetime, end: datetime) -> str:
    """Of the page that is at `url` at the end."""
    taken: set[int] = set()
    now = end
    while True:
        rows = (row for row in reversed(reader.logged.versions(url)) if row.entry.time <= end)
        first = next((row for row in rows if row.moved_from or row.entry.kind == "deleted"), None)
        other = reader.logged.entry(first.moved_from) if first and first.moved_from else None
        if not other or not start < other.entry.time <= now or other.entry.n in taken:
            return url
        taken.add(other.entry.n)
        url, end = other.entry.url, other.entry.time - TICK
