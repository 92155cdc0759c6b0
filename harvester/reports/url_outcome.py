"""What stood at a URL, until when, and where it went."""

from dataclasses import dataclass
from datetime import datetime

from harvester.archive.browsing import is_page, linking_time, stood
from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.archive.views import Capture
from harvester.content.page import Page
from harvester.content.text import decode_text
from harvester.errors import DamageError
from harvester.pages.titles import Titles, printable
from harvester.times import TICK
from harvester.urls import normalise

_MOST_STEPS = 50
_LARGEST_TITLED = 2_000_000
_EXCERPT = 280


@dataclass(frozen=True)
class Step:
    kind: str
    """moved, redirected or deleted."""
    url: str
    since: datetime | None
    time: datetime
    to: str | None = None


@dataclass(frozen=True)
class OtherStay:
    title: str | None
    first: datetime
    last: datetime
    """When it was last confirmed."""


@dataclass(frozen=True)
class _Stay:
    """The versions of a page at a URL, and the deletions and redirects there until another page came."""

    pages: list[Row]
    after: list[Row]


@dataclass(frozen=True)
class UrlOutcome:
    first: datetime | None
    """Since when a page had stood there without a break. None if what came before is withheld."""
    last: Capture | None
    """The last page there. None if the URL only ever redirected."""
    shown_at: datetime | None
    title: str
    excerpt: str
    steps: list[Step]
    now: str | None
    """The URL at which the steps end, if a page stands there."""
    is_cut: bool = False
    """A later version than `last` is withheld."""
    pruned: str | None = None
    """The run that removed `last`."""


def url_outcome(reader: Reader, url: str, at: datetime, of: datetime | None = None) -> UrlOutcome | None:
    """Of the last page to have come there by `of`, or else by `at`. Uses nothing that was learnt after `at`.

    None if nothing had stood there, or the URL is withheld.
    """
    of = min(of or at, at)
    stay = _begun_by(_stays(reader, url, at), of)
    if not stay or reader.index.withholder(url, of):
        return None
    steps, now = _onward(reader, url, of, at)
    if not stay.pages:
        return UrlOutcome(None, None, None, "", "", steps, now) if any(step.to for step in steps) else None
    last = first = stay.pages[-1]
    for row in reversed(stay.pages[:-1]):
        first = row if row.until == first.entry.time else first
    capture = reader.capture(last, min(at, last.until - TICK if last.until else at))
    since = None if reader.logged.withholder(url, first.entry.time - TICK) else first.entry.time
    is_cut = bool(last.until and last.until <= at and reader.logged.withholder(url, last.until))
    shown_at = min(at, linking_time(reader, last))
    return UrlOutcome(since, capture, shown_at, *_opening(reader, last), steps, now, is_cut, last.pruned)


def other_stays(reader: Reader, url: str, at: datetime, of: datetime) -> list[OtherStay]:
    """The times that a page stood there, besides the one that `url_outcome` tells. Newest first."""
    stays, titles = _stays(reader, url, at), Titles(reader)
    told = _begun_by(stays, of)
    others = (stay.pages for stay in reversed(stays) if stay.pages and stay is not told)
    return [OtherStay(titles.shown(rows[-1]), rows[0].entry.time, rows[-1].confirmed) for rows in others]


def _stays(reader: Reader, url: str, at: datetime) -> list[_Stay]:
    stays: list[_Stay] = []
    for row in (each for each in reader.logged.versions(url) if stood(each) and each.entry.time <= at):
        if not stays or (is_page(row) and stays[-1].after):
            stays.append(_Stay([], []))
        (stays[-1].pages if is_page(row) else stays[-1].after).append(row)
    return stays


def _begun_by(stays: list[_Stay], time: datetime) -> _Stay | None:
    return next((stay for stay in reversed(stays) if (stay.pages or stay.after)[0].entry.time <= time), None)


def _onward(reader: Reader, url: str, of: datetime, at: datetime) -> tuple[list[Step], str | None]:
    """Follows the page, and not whatever took one of its addresses later."""
    steps: list[Step] = []
    while len(steps) < _MOST_STEPS and (stay := _begun_by(_stays(reader, url, at), of)):
        if reader.logged.withholder(url, of):
            break
        if not stay.after:
            return steps, None if reader.logged.withholder(url, at) else url
        step, of = _step(reader, stay.after, at)
        if step in steps:
            break
        steps.append(step)
        if not step.to:
            break
        url = step.to
    return steps, None


def _step(reader: Reader, rows: list[Row], at: datetime) -> tuple[Step, datetime]:
    """Takes what followed a page at its URL, and also gives when to look at the next URL.

    The site's own redirect outranks a move that we found.
    """
    gone, latest = rows[0].entry, rows[-1].entry
    new = reader.logged.entry(rows[0].moved_to) if rows[0].moved_to else None
    moved = new.entry.url if new and new.entry.time <= at else None
    if (
        latest.location
        and latest.kind != "deleted"
        and (target := normalise(latest.location) or latest.location) != moved
    ):
        start = next(row.entry for row in reversed(rows) if not row.repeats or row is rows[0])
        last_stood = min(at, rows[-1].until - TICK) if rows[-1].until else at
        return Step("redirected", gone.url, start.since, start.time, target), last_stood
    return Step("moved" if moved else "deleted", gone.url, gone.since, gone.time, moved), new.entry.time if new else at


def _opening(reader: Reader, row: Row) -> tuple[str, str]:
    if row.entry.mime != "text/html" or row.entry.size > _LARGEST_TITLED:
        return "", ""
    try:
        head, body = reader.bodies.response(row)
    except DamageError:
        return "", ""
    page = Page(decode_text(body, head.charset).text)
    title = page.title or page.heading
    text = " ".join(block for block in page.blocks[:50] if block not in (title, page.heading))
    return printable(title[:_EXCERPT]), text if len(text) <= _EXCERPT else text[:_EXCERPT].rpartition(" ")[0] + " …"
