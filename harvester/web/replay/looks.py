"""A page's versions as a visitor would count them: it has a new one when it changes, or anything that it loads."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from harvester.archive.browsing import is_version, viewing_time
from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.archive.records import Rendering
from harvester.archive.renderings import as_row, renderings_of
from harvester.content.links import links_of
from harvester.content.syntaxes import may_name_files
from harvester.content.text import LARGEST_PARSED
from harvester.content.uses import Use
from harvester.errors import DamageError

_MOST_SHEETS = 30
_MOST_PARTS = 1000


@dataclass
class Look:
    start: datetime
    shown_at: datetime
    changed: list[Row] = field(default_factory=list)
    """What had changed, if the page itself had not. A rendering stands for the answers to its POSTs."""


@dataclass(frozen=True)
class Looks:
    previous: Look | None
    current: Look | None
    next: Look | None


def looks_around(reader: Reader, url: str, at: datetime, loaded: Collection[str] = ()) -> Looks:
    """`loaded` is what a browser has seen the page ask for."""
    versions = list(filter(is_version, reader.index.versions(url)))
    count = sum(row.entry.time <= at for row in versions)
    ends = [*(row.entry.time for row in versions[1:]), None]

    def looks_of(place: int) -> list[Look]:
        return _looks(reader, versions[place], ends[place], loaded) if place >= 0 else []

    own = looks_of(count - 1)
    past = [look for look in own if look.start <= at]
    later = [*own[len(past) :], *(Look(row.entry.time, viewing_time(reader, row)) for row in versions[count:][:1])]
    current = past.pop() if past and reader.index.at(url, at) else None
    past = past or looks_of(count - 2)
    return Looks(past[-1] if past else None, current, later[0] if later else None)


def _looks(reader: Reader, page: Row, end: datetime | None, loaded: Collection[str]) -> list[Look]:
    """Changes of one run make one look. A run that went on to change the page itself makes none here."""
    index, entry = reader.index, page.entry
    looks = [Look(entry.time, viewing_time(reader, page))]
    if entry.kind == "deleted" or entry.location:
        return looks
    made = (each for each in renderings_of(index, entry.url) if each.time >= entry.time)
    rendered = [each for each in made if not end or each.time < end]
    parts = {*loaded, *(url for each in rendered for url in each.loaded), *_embedded(reader, page, looks[0].shown_at)}
    rows = (row for url in sorted(parts - {entry.url})[:_MOST_PARTS] for row in index.versions(url))
    changes = [*filter(_is_a_change, rows), *_answered_otherwise(reader, rendered)]
    for row in sorted(changes, key=lambda each: each.entry.time):
        if row.entry.time > looks[-1].shown_at:
            shown_at = viewing_time(reader, row)
            if end and shown_at >= end:
                break
            if index.at(entry.url, shown_at):
                looks.append(Look(row.entry.time, shown_at, [row]))
        elif looks[-1].changed:
            looks[-1].changed.append(row)
    return looks


def _is_a_change(row: Row) -> bool:
    return is_version(row) and row.entry.extent != "noise"


def _answered_otherwise(reader: Reader, renderings: list[Rendering]) -> Iterator[Row]:
    for before, made in zip([None, *renderings], renderings, strict=False):
        if made.has_new_answers(before) and (row := as_row(reader, made, None)):
            yield row


def _embedded(reader: Reader, page: Row, at: datetime) -> Iterator[str]:
    """With the sheets that its sheets import, but not their pictures: most of those are for other pages."""
    own = _named_by(reader, page)
    yield from own
    queue, sheets = own, set[str]()
    while queue and len(sheets) < _MOST_SHEETS:
        row = reader.index.at(url := queue.pop(), at)
        if row and row.entry.mime == "text/css" and url not in sheets:
            sheets.add(url)
            queue += _named_by(reader, row)
            yield url


def _named_by(reader: Reader, row: Row) -> list[str]:
    entry = row.entry
    if entry.size <= LARGEST_PARSED and may_name_files(entry.mime, entry.url):
        with suppress(DamageError):  # The frame tells of it.
            links = links_of(entry.url, *reader.bodies.response(row))
            return [url for url, use in links.items() if use is Use.EMBED][:_MOST_PARTS]
    return []
