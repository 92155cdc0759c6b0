"""The archive a screenful at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from harvester.archive.index import Row
from harvester.archive.index.base import LAST
from harvester.archive.index.rows import STANDS
from harvester.archive.reader import Reader
from harvester.archive.views import Change
from harvester.errors import UsageError
from harvester.times import TICK, to_micros
from harvester.urls import as_held, normalise, origin_of

Cursor = tuple[int, int]

_FOREIGN_CRAWL = timedelta(hours=1)
_LONGEST_PATH = 2000


def stood(row: Row) -> bool:
    """Of two imported captures with one time, only the second ever did."""
    return row.until != row.entry.time


def is_version(row: Row) -> bool:
    return stood(row) and not row.repeats and row.entry.kind != "restored"


def is_page(row: Row) -> bool:
    """Or any other body, as against a deletion or a redirect."""
    return row.entry.kind != "deleted" and not row.entry.location


def earlier_version(reader: Reader, row: Row) -> Row | None:
    """What a version replaced, at its old address if it moved. None if nothing did, or it cannot be shown."""
    earlier = replaced_by(reader, row)
    return None if earlier and earlier.pruned else earlier


def replaced_by(reader: Reader, row: Row) -> Row | None:
    """As `earlier_version`, but it may be pruned."""
    index = reader.logged
    source = (index.entry(row.moved_from) if row.moved_from else None) or row
    url, time = source.entry.url, source.entry.time
    versions = [each for each in index.versions(url) if is_version(each) and each.entry.time <= time]
    if len(versions) < 2 or index.withholder(url, versions[-1].entry.time - TICK):
        return None
    return versions[-2]


def viewing_time(reader: Reader, row: Row) -> datetime:
    """When to show a version: once its run and any patches have ended, since a page is captured before its assets."""
    time, run = row.entry.time, reader.index.run(row.run)
    is_own = run and run.kind in ("crawl", "patch") and row.entry.n > 0
    limits = (
        reader.index.patched_end(row.run),
        None if is_own else time + _FOREIGN_CRAWL,
        row.until and row.until - TICK,
    )
    return max(time, min(filter(None, limits)))


def linking_time(reader: Reader, row: Row) -> datetime:
    """For a link to a version as such, never for an answer about a time: the assets of its own run may be pruned."""
    time, kept = viewing_time(reader, row), reader.index.next_kept(row.entry.time)
    return max(time, kept) if kept and (row.until is None or kept < row.until) else time


def standing(reader: Reader, at: datetime, path: str = "", after: str = "") -> Iterator[Row]:
    where = [STANDS, "e.kind != 'deleted'", *[r"e.url LIKE :path ESCAPE '\'"] * bool(path)]
    values = {"at": to_micros(at), "path": like(path)}
    return reader.index.walk(" AND ".join(where), values, "url", (after, LAST, LAST))


@dataclass(frozen=True)
class ChangeFilter:
    start: datetime | None = None
    end: datetime | None = None
    kind: str = ""
    extent: str = ""
    path: str = ""
    """Part of the URL, or of a move's other URL. `*` stands for anything."""
    run: int | None = None
    plumbing: bool = False
    category: str = ""


@dataclass(frozen=True)
class ChangesPage:
    items: list[tuple[Row, Change]]
    """Newest first."""
    older: Cursor | None
    newer: Cursor | None


def changes_page(
    reader: Reader, chosen: ChangeFilter, older: Cursor | None = None, newer: Cursor | None = None, size: int = 100
) -> ChangesPage:
    """The changes just older or just newer than a cursor; without one, the newest."""
    found = list(islice(_changes(reader, chosen, newer or older, backwards=not newer), size + 1))
    items = found[:size][:: -1 if newer else 1]
    if not items:
        return ChangesPage([], None, None)
    first, last = ((to_micros(row.entry.time), row.entry.n) for row, _ in (items[0], items[-1]))
    has_more = len(found) > size
    return ChangesPage(items, last if newer or has_more else None, first if older or (newer and has_more) else None)


def count_changes(reader: Reader, chosen: ChangeFilter, most: int) -> int:
    return sum(1 for _ in islice(_changes(reader, chosen, None, backwards=True), most))


def _changes(
    reader: Reader, chosen: ChangeFilter, beyond: Cursor | None, *, backwards: bool
) -> Iterator[tuple[Row, Change]]:
    in_move = "coalesce(e.moved_from, e.moved_to)"
    conditions = {
        "e.time > :start AND e.time <= :end": True,
        f"(NOT e.repeats OR {in_move})": True,
        "NOT e.plumbing": not chosen.plumbing and chosen.category != "plumbing",
        "e.run = :run": chosen.run,
        f"{in_move} NOT NULL" if chosen.kind == "moved" else "e.kind = :kind": chosen.kind,
        "e.kind = 'modified' AND ifnull(e.extent, 'content') = :extent": chosen.extent,
        rf"(e.url LIKE :path ESCAPE '\' OR {in_move} AND (SELECT url LIKE :path ESCAPE '\' FROM entries"
        f" WHERE n = {in_move}))": chosen.path,
    }
    start, end = to_micros(chosen.start) if chosen.start else -LAST, to_micros(reader.time(chosen.end))
    if chosen.run and (run := reader.index.run(chosen.run)) and run.kind != "import":
        start, end = max(start, to_micros(run.started) - 1), min(end, to_micros(run.finished))
    values = {**vars(chosen), "start": start, "end": end, "path": like(chosen.path)}
    where = " AND ".join(condition for condition, holds in conditions.items() if holds)
    for row in reader.logged.walk(where, values, "time", beyond, backwards=backwards):
        change = reader.change(row)
        if change and all(
            getattr(chosen, name) in ("", getattr(change, name)) for name in ("kind", "extent", "category")
        ):
            yield row, change


def like(path: str) -> str:
    """Part of a URL, as a pattern for SQL."""
    if len(path) > _LONGEST_PATH:
        raise UsageError(f"a path to look for has at most {_LONGEST_PATH:,} characters")
    path = as_held(path)
    return "%" + re.sub(r"([%_\\])", r"\\\1", path).replace("*", "%") + "%"


def home_of(reader: Reader) -> str | None:
    """Where the first seed leads now; failing that, the page with the shortest URL."""
    index, now = reader.index, reader.time(None)
    for url in index.site().get("seeds", []):
        row = _landing(reader, url, now)
        row = _landing(reader, origin_of(url) + "/", now) if row and row.entry.plumbing else row
        if row:
            return row.entry.url
    pages = index.ask("SELECT url FROM entries WHERE mime = 'text/html' AND status < 300 ORDER BY length(url) LIMIT 50")
    return next((url for (url,) in pages if index.versions(url)), None)


def _landing(reader: Reader, url: str, at: datetime) -> Row | None:
    row = reader.index.at(url, at)
    for _ in range(20):
        target = row and row.entry.location and normalise(row.entry.location)
        if not target or not (further := reader.index.at(target, at)):
            break
        row = further
    return row
