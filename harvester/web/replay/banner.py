"""What the banner says of a page: its dates, its neighbouring versions, and what it asked for and did not get."""

import json
from dataclasses import dataclass, replace
from datetime import datetime

from starlette.responses import Response

from harvester.archive.index import Row
from harvester.archive.near_matches import hops, without_tracking
from harvester.archive.reader import Reader
from harvester.archive.records import How
from harvester.archive.renderings import is_withheld, renderings_of, unstamped
from harvester.archive.views import Capture
from harvester.content.analytics import is_analytics
from harvester.errors import UsageError
from harvester.urls import normalise
from harvester.web.pages import page
from harvester.web.replay.looks import Look, looks_around
from harvester.web.visit import Visit

_MOST_REPORTED = 1000


@dataclass(frozen=True)
class Report:
    """What banner.js has seen of the page in its frame."""

    page: str | None = None
    """The URL that was loaded, before any script changed the address."""
    loaded: tuple[str, ...] = ()
    unanswered: tuple[str, ...] = ()
    """Where it sent a POST or the like, to which no answer is held."""

    @classmethod
    def read(cls, sent: bytes) -> "Report":
        try:
            given = json.loads(sent)
            page = normalise(given["page"])
            return cls(page, _reported(given["loaded"], page), _reported(given["unanswered"], page, is_sent=True))
        except (ValueError, TypeError, KeyError, RecursionError):
            raise UsageError("that is not a report of a replayed page") from None


def _reported(urls: list[str], asker: str | None, *, is_sent: bool = False) -> tuple[str, ...]:
    found = filter(None, map(normalise, urls[:_MOST_REPORTED]))
    return tuple(url for url in found if not (asker and is_analytics(url, asker, is_sent=is_sent)))


def banner(visit: Visit) -> Response:
    """The banner alone, once the page has loaded more or changed its address."""
    stamp, _, rest = visit.rest.partition("/")
    url, at, reader = visit.url_in_path(rest), visit.time(stamp), visit.reader
    report = Report.read(visit.request.state.sent) if visit.request.method == "POST" else Report()
    for each in (url, report.page):
        asked, row = hops(reader.index, each, reader.time(at))[-1] if each else ("", None)
        if row and row.entry.kind != "deleted":
            routed = {} if each == url else {"routed": url}
            return page(visit, "banner", **described(reader, asked, row, at, report) | routed)
    return page(visit, "banner", **described(reader, url, reader.standing(url, reader.time(at)), at))


def described(
    reader: Reader, url: str, row: Row | None, at: datetime, report: Report | None = None
) -> dict[str, object]:
    """The template's values. `row` is what is shown for `url`."""
    report, held, then = report or Report(), row.entry.url if row else url, reader.time(at)
    requests = [hops(reader.index, each, then) for each in report.loaded]
    parts = {found.entry.url if found else asked for each in requests for asked, found in each}
    looks = looks_around(reader, held, at, parts)
    capture = reader.capture(row, then) if row and row.entry.kind != "deleted" else None
    changed = [each for each in looks.current.changed if each.entry.time <= at] if looks.current else []
    return {
        "url": url,
        "held": held,
        "at": at,
        "capture": _with_parts(reader, capture, changed, then) if capture and changed else capture,
        "own_capture": capture,
        "changed": changed,
        "answered": _stale_answers(reader, capture, then) if capture else None,
        "previous": _time_of(looks.previous),
        "next": _time_of(looks.next),
        "routed": None,
        "missing": _missing(reader, [each[-1] for each in requests], then)
        | dict.fromkeys(report.unanswered, "no answer is held to what a script sent there"),
        "replaced": {
            asked: found.entry.url
            for each in requests
            for asked, found in each
            if found and found.entry.kind != "deleted" and _plain(found.entry.url) != _plain(asked)
        },
    }


def _plain(url: str) -> str:
    return without_tracking(unstamped(url))


def _time_of(look: Look | None) -> datetime | None:
    return look.shown_at if look else None


def _with_parts(reader: Reader, capture: Capture, changed: list[Row], at: datetime) -> Capture:
    """What is on the screen is as new as its newest part, and as surely confirmed as the least sure."""
    parts = [reader.capture(row, at) for row in changed]
    captured = max(each.captured for each in parts)
    weakest = min([capture, *parts], key=lambda each: (How(each.check).confirms, each.checked))
    checked = max(captured, weakest.checked) if How(weakest.check).confirms else weakest.checked
    return replace(weakest, url=capture.url, mime=capture.mime, size=capture.size, captured=captured, checked=checked)


def _stale_answers(reader: Reader, capture: Capture, at: datetime) -> datetime | None:
    """When the page's POSTs were last answered, if it has been checked since. Only a rendering sends them."""
    made = [each for each in renderings_of(reader.index, capture.url) if each.time <= at and each.answers]
    return (
        made[-1].time if made and made[-1].time < capture.checked and not is_withheld(reader.index, made[-1]) else None
    )


def _missing(reader: Reader, ends: list[tuple[str, Row | None]], at: datetime) -> dict[str, str]:
    lacking = ((url, row) for url, row in ends if row is None or row.entry.kind == "deleted")
    return {url: reader.absence(row.entry.url if row else url, at) for url, row in lacking}
