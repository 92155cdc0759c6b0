"""Two versions compared."""

import re
from datetime import datetime

from starlette.responses import Response

from harvester.archive.browsing import is_version, viewing_time
from harvester.archive.index import Row
from harvester.errors import NotHeldError, UsageError
from harvester.reports.diff import Differ, noise_of
from harvester.reports.folding import reference_changes
from harvester.times import TICK
from harvester.web.pages import page
from harvester.web.replay.frame import sandbox_for
from harvester.web.visit import Visit

_Side = tuple[Row, datetime]
"""A version, and when to show it."""

_VIEWS = {"sides": "Side by side", "words": "Word by word", "pages": "As they looked"}


def diff(visit: Visit) -> Response:
    """Takes two entries, `old` and `new`; or a `url` as of `to`, and as of `from` or in the version before."""
    reader = visit.reader
    if visit.given("new"):
        later = _entry(visit, "new")
        earlier = _entry(visit, "old") if visit.given("old") else _before(visit, later[0])
    else:
        later = _as_of(visit, visit.given("to") or "latest")
        earlier = _as_of(visit, visit.given("from"), start=True) if visit.given("from") else _before(visit, later[0])
    (old, start), (new, end) = sorted((earlier, later), key=lambda side: side[1])
    difference = Differ(reader, noise_of(reader), start, end).versions(old, new)
    return page(
        visit,
        "diff",
        difference=difference,
        references=reference_changes(difference),
        sides=[("Before", old, start, sandbox_for(old)), ("After", new, end, sandbox_for(new))],
        views=_VIEWS,
        asked={name: visit.given(name) for name in ("old", "new", "url", "from", "to")},
        view=visit.given("view") if visit.given("view") in _VIEWS else "sides",
    )


def _entry(visit: Visit, name: str) -> _Side:
    if not re.fullmatch(r"-?\d{1,18}", visit.given(name), re.ASCII):
        raise UsageError("choose two versions on a page's timeline")
    if row := visit.reader.index.entry(int(visit.given(name))):
        return row, viewing_time(visit.reader, row)
    raise NotHeldError("the archive has no such version, or withholds it")


def _as_of(visit: Visit, when: str, *, start: bool = False) -> _Side:
    url, at = visit.url_in_query(), visit.reader.time(visit.time(when, start=start))
    return visit.reader.index.at(url, at) or visit.reader.standing(url, at), at


def _before(visit: Visit, row: Row) -> _Side:
    index = visit.reader.index
    source = index.entry(row.moved_from) if row.moved_from else None
    url, time = (source or row).entry.url, (source or row).entry.time
    versions = [each for each in index.versions(url) if is_version(each) and each.entry.time <= time]
    if len(versions) < 2 or index.withholder(url, versions[-1].entry.time - TICK):
        raise NotHeldError(f"the archive has no earlier version of {url} to compare with, or withholds it")
    return versions[-2], viewing_time(visit.reader, versions[-2])
