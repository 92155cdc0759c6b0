"""Everything that the archive knows of one URL, and of the URLs that it had before and after."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby

from harvester.archive.index import Row
from harvester.archive.layout import run_id
from harvester.archive.pasted_links import nearest_known
from harvester.archive.reader import Reader
from harvester.archive.renderings import Rendered, as_read
from harvester.errors import NotHeldError
from harvester.times import from_micros


@dataclass(frozen=True, slots=True)
class Event:
    """A version, which came about in (`since`, `time`]; or a gap, which lasted from `time` to `last`."""

    url: str
    kind: str
    """added, modified, deleted, confirmed (stored again unchanged), rendered (differently from before) or gap."""
    time: datetime
    last: datetime
    """When a version was last confirmed, or a gap last seen."""
    since: datetime | None = None
    run: str | None = None
    status: int | None = None
    sha256: str | None = None
    location: str | None = None
    extent: str | None = None
    from_: str | None = None
    """The URL that it moved here from."""
    to: str | None = None
    """The URL that it moved to."""
    reason: str | None = None
    pruned: str | None = None
    """The run that removed this version."""


def history(reader: Reader, url: str) -> list[Event]:
    """Oldest first."""
    events: list[Event] = []
    urls = [reader.held_url(url)]
    for each in urls:  # Grows as moves are found.
        versions = [_version(reader, row) for row in reader.logged.versions(each)]
        urls += {other for event in versions for other in (event.from_, event.to) if other and other not in urls}
        gaps = [Event(each, "gap", gap.first, gap.last, reason=gap.reason) for gap in reader.index.gaps(each)]
        gaps += [Event(each, "gap", it.time, it.confirmed, reason=it.reason) for it in reader.index.holes_of(each)]
        events += versions + gaps + _pruned_renderings(reader, each) + list(_renderings(reader, each))
    if not events:
        near = nearest_known(reader, urls[0])
        hint = f"; the nearest that has is {near}" if near and reader.index.versions(near) else ""
        raise NotHeldError(f"{urls[0]} has never been asked for{hint}")
    return sorted(events, key=lambda event: event.time)


def moves_once(events: list[Event]) -> list[Event]:
    """For people. A move is two events, one at each URL; as in the change log, it is told where the later was seen.

    Of the same run, only the event at the new URL is kept. Of an earlier run, the first is told as it then seemed.
    """
    told: dict[Event, Event | None] = {}
    waiting: dict[tuple[str, str], Event] = {}
    for event in (each for each in events if each.from_ or each.to):
        move = (event.from_, event.url) if event.from_ else (event.url, event.to or "")
        if not (first := waiting.pop(move, None)):
            waiting[move] = event
        elif first.run != event.run:
            told[first] = replace(first, from_=None, to=None)
        else:
            old, new = (first, event) if event.from_ else (event, first)
            told |= {old: None, new: replace(new, since=old.since)}
    return list(filter(None, (told.get(event, event) for event in events)))


def _version(reader: Reader, row: Row) -> Event:
    entry = row.entry
    earlier, later = (reader.logged.entry(n) if n else None for n in (row.moved_from, row.moved_to))
    return Event(
        url=entry.url,
        kind="confirmed" if row.repeats else entry.kind,
        time=entry.time,
        last=row.confirmed,
        since=entry.since,
        run=run_id(row.run),
        status=entry.status,
        sha256=None if entry.kind == "deleted" else entry.sha256,
        location=entry.location,
        extent=entry.extent,
        from_=earlier.entry.url if earlier else None,
        to=later.entry.url if later else None,
        pruned=row.pruned,
    )


def _pruned_renderings(reader: Reader, url: str) -> list[Event]:
    found = reader.index.ask("SELECT time, run FROM pruned_renderings WHERE url = ?", url)
    made = ((from_micros(time), run_id(run)) for time, run in found)
    return [Event(url, "rendered", time, time, pruned=run) for time, run in made if reader.logged.at(url, time)]


def _renderings(reader: Reader, url: str) -> Iterator[Event]:
    rows = (row for row in as_read(reader, reader.index.versions(url)) if isinstance(row, Rendered))
    for sha256, same in groupby(rows, lambda row: row.entry.sha256):
        first, *rest = same
        last = (rest or [first])[-1].confirmed
        reason = first.rendering.cut and f"it was still loading at {first.rendering.cut}"
        yield Event(
            url, "rendered", first.entry.time, last, first.entry.since, run_id(first.run), sha256=sha256, reason=reason
        )
