"""What stood at a URL, until when, and where it went."""

from dataclasses import dataclass
from datetime import datetime

from harvester.archive.browsing import stood, viewing_time
from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.archive.views import Capture
from harvester.content.page import Page
from harvester.content.text import decode_text
from harvester.errors import DamageError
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


def url_outcome(reader: Reader, url: str, at: datetime) -> UrlOutcome | None:
    """Uses nothing that was learnt later. None if nothing had stood there, or the URL is withheld."""
    rows = _versions(reader, url, at)
    if not rows or reader.index.withholder(url, at):
        return None
    pages = [row for row in rows if _is_page(row)]
    steps, now = _onward(reader, url, at)
    if not pages:
        return UrlOutcome(None, None, None, "", "", steps, now) if any(step.to for step in steps) else None
    last = first = pages[-1]
    for row in reversed(pages[:-1]):
        first = row if row.until == first.entry.time else first
    capture = reader.capture(last, min(at, last.until - TICK if last.until else at))
    since = None if reader.index.withholder(url, first.entry.time - TICK) else first.entry.time
    return UrlOutcome(since, capture, min(at, viewing_time(reader, last)), *_opening(reader, last), steps, now)


def _versions(reader: Reader, url: str, at: datetime) -> list[Row]:
    return [row for row in reader.index.versions(url) if stood(row) and row.entry.time <= at]


def _is_page(row: Row) -> bool:
    return row.entry.kind != "deleted" and not row.entry.location


def _onward(reader: Reader, url: str, at: datetime) -> tuple[list[Step], str | None]:
    steps: list[Step] = []
    while len(steps) < _MOST_STEPS and all(step.url != url for step in steps):
        rows = _versions(reader, url, at)
        if not rows or reader.index.withholder(url, at):
            break
        if _is_page(rows[-1]):
            return steps, url
        after_page = max((number + 1 for number, row in enumerate(rows) if _is_page(row)), default=0)
        steps.append(step := _step(reader, rows[after_page:], at))
        if not step.to:
            break
        url = step.to
    return steps, None


def _step(reader: Reader, rows: list[Row], at: datetime) -> Step:
    """Takes what has been at a URL since its last page. The site's own redirect outranks a move that we found."""
    gone, latest = rows[0].entry, rows[-1].entry
    new = reader.index.entry(rows[0].moved_to) if rows[0].moved_to else None
    moved = new.entry.url if new and new.entry.time <= at else None
    if (
        latest.location
        and latest.kind != "deleted"
        and (target := normalise(latest.location) or latest.location) != moved
    ):
        start = next(row.entry for row in reversed(rows) if not row.repeats or row is rows[0])
        return Step("redirected", gone.url, start.since, start.time, target)
    return Step("moved" if moved else "deleted", gone.url, gone.since, gone.time, moved)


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
    return title[:_EXCERPT], text if len(text) <= _EXCERPT else text[:_EXCERPT].rpartition(" ")[0] + " …"
