"""Two versions compared."""

import re
from datetime import datetime

from starlette.responses import Response

from harvester.archive.browsing import earlier_version, replaced_by, viewing_time
from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.errors import NotHeldError, UsageError
from harvester.reports.diff import Differ, noise_of
from harvester.reports.folding import by_part, reference_changes
from harvester.reports.moves import arrival, earlier_address, later_address
from harvester.reports.words import marked
from harvester.web.pages import page
from harvester.web.replay.frame import sandbox_for
from harvester.web.visit import Visit

_Side = tuple[Row, datetime]
"""A version, and when to show it."""

_VIEWS = {"sides": "Side by side", "words": "Word by word", "pages": "As they looked"}


def diff(visit: Visit) -> Response:
    """Takes two entries, `old` and `new`; or a `url` as of `to`, and as of `from` or in the version before."""
    reader = visit.reader
    (old, start), (new, end) = _by_entries(visit) if visit.given("new") else _by_times(visit)
    difference = Differ(reader, noise_of(reader), start, end).versions(old, new)
    return page(
        visit,
        "diff",
        difference=difference,
        by_part=by_part(difference),
        marked=marked,
        references=reference_changes(difference),
        sides=[("Before", old, start, sandbox_for(old)), ("After", new, end, sandbox_for(new))],
        views=_VIEWS,
        asked={name: visit.given(name) for name in ("old", "new", "url", "from", "to")},
        view=visit.given("view") if visit.given("view") in _VIEWS else "sides",
    )


def _by_entries(visit: Visit) -> list[_Side]:
    """The entry that says a page has moved stands for the page at its new address."""
    reader = visit.reader
    chosen = sorted((_entry(visit, name) for name in ("old", "new") if visit.given(name)), key=_order)
    first, last = chosen[0], chosen[-1]
    new = arrival(reader, last) or last
    old = first if first.entry.url == new.entry.url else arrival(reader, first) or first
    if len(chosen) == 1 or (old.entry.n == new.entry.n and first.entry.n != last.entry.n):
        return [_before(reader, new), _side(reader, new)]
    return [_side(reader, row) for row in sorted((old, new), key=_order)]


def _by_times(visit: Visit) -> list[_Side]:
    reader, url = visit.reader, visit.url_in_query()
    end = reader.time(visit.time(visit.given("to") or "latest"))
    if not visit.given("from"):
        later = _as_of(reader, url, end)
        return [_before(reader, later[0]), later]
    start, end = sorted((reader.time(visit.time(visit.given("from"), start=True)), end))
    later, was = _as_of(reader, url, end), reader.logged.at(url, start)
    if was is None or was.entry.kind == "deleted":
        url = earlier_address(reader, url, start, end)
    return [_as_of(reader, url, start), later]


def _entry(visit: Visit, name: str) -> Row:
    if not re.fullmatch(r"-?\d{1,18}", visit.given(name), re.ASCII):
        raise UsageError("choose two versions on a page's timeline")
    if row := visit.reader.logged.entry(int(visit.given(name))):
        row.require_unpruned()
        return row
    raise NotHeldError("the archive has no such version, or withholds it")


def _order(row: Row) -> tuple[datetime, int]:
    return row.entry.time, row.entry.n


def _side(reader: Reader, row: Row) -> _Side:
    return row, viewing_time(reader, row)


def _as_of(reader: Reader, url: str, at: datetime) -> _Side:
    """Of a page that had moved by then, the version at its new address."""
    row = reader.index.at(url, at) or reader.standing(url, at)
    if not (moved := arrival(reader, row)):
        return row, at
    at = max(at, viewing_time(reader, moved))
    url = later_address(reader, moved.entry.url, moved.entry.time, at)
    return reader.index.at(url, at) or reader.standing(url, at), at


def _before(reader: Reader, row: Row) -> _Side:
    if earlier := earlier_version(reader, row):
        return _side(reader, earlier)
    if earlier := replaced_by(reader, row):
        earlier.require_unpruned()
    raise NotHeldError(f"the archive has no earlier version of {row.entry.url} to compare with, or withholds it")
