"""A page's timeline."""

from datetime import datetime
from typing import NamedTuple

from starlette.responses import Response

from harvester.archive.browsing import earlier_version, is_page, is_version, linking_time, stood
from harvester.archive.index import Row
from harvester.archive.pasted_links import nearest_known
from harvester.archive.reader import Reader
from harvester.errors import NotHeldError
from harvester.pages.titles import Titles
from harvester.reports.history import Event, history, moves_once
from harvester.reports.moves import addresses, arrival, departure
from harvester.web.pages import page
from harvester.web.visit import Visit

_LISTED = 200


class _Line(NamedTuple):
    event: Event
    title: str | None
    shown_at: datetime | None
    diff: dict[str, object] | None
    """The query that compares it with what came before, if that can be shown."""


def timeline(visit: Visit) -> Response:
    if not visit.given("url"):
        return page(visit, "ask", screen="timeline")
    reader, asked, now = visit.reader, visit.url_in_query(), visit.reader.time(None)
    url = asked if reader.index.gaps(asked) else nearest_known(reader, asked) or asked
    try:
        events = moves_once(history(reader, url))[::-1]
    except NotHeldError:
        if reader.index.withholds_from(url):
            raise NotHeldError(f"{url} is withheld") from None
        raise
    urls = {each for event in events for each in (event.url, event.from_) if each}
    rows = {(row.entry.url, row.entry.time): row for each in urls for row in reader.index.versions(each) if stood(row)}
    # The entry that says a page has left its address is no version of the page.
    versions = [row for row in rows.values() if (is_version(row) or row.moved_from) and not arrival(reader, row)]
    versions.sort(key=lambda row: row.entry.time, reverse=True)
    own = next((row for row in versions if row.entry.url == url and is_page(row)), None)
    skip, titles, standing = visit.count("skip"), Titles(reader), reader.index.at(url, now)
    is_gone = standing and standing.entry.kind == "deleted"
    return page(
        visit,
        "timeline",
        asked=asked,
        url=url,
        title=titles.shown(own),
        lines=[_line(reader, titles, each, rows.get((each.url, each.time))) for each in events[skip : skip + _LISTED]],
        versions=versions,
        held=sum(map(is_page, versions)),
        compared=_compared_at_first(reader, own, versions),
        now=standing and not is_gone and reader.capture(standing, now),
        gone=is_gone,
        older=skip + _LISTED if len(events) > skip + _LISTED else None,
        is_withheld=any(map(reader.index.withholds_from, {url, *urls})),
    )


def _compared_at_first(reader: Reader, own: Row | None, versions: list[Row]) -> list[Row]:
    """The page's latest change, wherever it has gone, and not that of whatever took an address of its. Newer first."""
    if own:
        now = reader.time(None)
        *_, (url, start) = addresses(reader, own.entry.url, own.entry.time, now)
        there = [row for row in versions if row.entry.url == url]
        end = departure(reader, url, start, now)
        newest = next((row for row in there if not end or row.entry.time <= end.entry.time), own)
        if (earlier := earlier_version(reader, newest)) and earlier in versions:
            return [newest, earlier]
        if len(there) > 1:  # It has not changed, but another page had its address before.
            return there[:2]
    return versions[:2]


def _line(reader: Reader, titles: Titles, event: Event, row: Row | None) -> _Line:
    if event.pruned:
        return _Line(event, None, None, None)
    if event.kind == "rendered":
        run = event.since and reader.index.run_by(event.since)
        before = run.finished if run else event.since
        is_shown = before and reader.index.at(event.url, before)
        return _Line(
            event, None, event.time, {"url": event.url, "from": before, "to": event.time} if is_shown else None
        )
    if row and event.to:
        row = arrival(reader, row)
    if event.kind == "gap" or row is None or row.pruned or row.entry.kind == "deleted":
        return _Line(event, None, None, None)
    is_edit = is_page(row) and (event.kind == "modified" or event.from_ or event.to)
    diff: dict[str, object] | None = {"new": row.entry.n} if is_edit and earlier_version(reader, row) else None
    return _Line(event, titles.shown(row), linking_time(reader, row), diff)
