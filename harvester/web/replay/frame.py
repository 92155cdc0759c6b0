"""What a browser is given for a replayed URL: the banner, and the capture in a frame below it."""

import re
from datetime import datetime

from starlette.responses import Response

from harvester.archive.browsing import is_version, viewing_time
from harvester.archive.index import Row
from harvester.reports.url_outcome import url_outcome
from harvester.web.pages import page
from harvester.web.visit import Visit

SANDBOX = "allow-scripts allow-forms allow-modals allow-downloads"
_SHOWN = re.compile(r"text/(?!csv)|image/|audio/|video/|application/(?:pdf|json|javascript|(?:xhtml\+)?xml)$")


def framed(visit: Visit, row: Row, at: datetime) -> Response:
    entry = row.entry
    visit.reader.bodies.head(row)  # A lost record is an error, not an empty frame.
    return page(
        visit,
        "replay",
        capture=visit.reader.capture(row, visit.reader.time(at)),
        sandbox=sandbox_for(row),
        is_shown=entry.mime is None or bool(_SHOWN.match(entry.mime)),
        **_banner(visit, entry.url, at),
    )


def banner(visit: Visit) -> Response:
    stamp, _, rest = visit.rest.partition("/")
    url, at = visit.url_in_path(rest), visit.time(stamp)
    capture = visit.reader.capture(visit.reader.standing(url, visit.reader.time(at)), visit.reader.time(at))
    return page(visit, "banner", capture=capture, **_banner(visit, url, at))


def sandbox_for(row: Row) -> str | None:
    return None if row.entry.mime == "application/pdf" else SANDBOX


def not_held(visit: Visit, url: str, at: datetime) -> Response:
    held = visit.reader.time(at)
    reason, story = visit.reader.absence(url, held), url_outcome(visit.reader, url, held)
    return page(visit, "absent", 404, reason=reason, url_outcome=story, capture=None, **_banner(visit, url, at))


def _banner(visit: Visit, url: str, at: datetime) -> dict[str, object]:
    versions = list(filter(is_version, visit.reader.index.versions(url)))
    past = [row for row in versions if row.entry.time <= at]
    previous = past[:-1] if visit.reader.index.at(url, at) else past
    neighbours = {"previous": previous[-1:], "next": versions[len(past) :][:1]}
    times = {name: viewing_time(visit.reader, rows[0]) if rows else None for name, rows in neighbours.items()}
    return {"url": url, "at": at, **times}
