"""What a browser is given for a replayed URL: the banner, and the capture in a frame below it."""

import re
from datetime import datetime

from starlette.responses import Response

from harvester.archive.index import Row
from harvester.archive.near_matches import respelt
from harvester.reports.url_outcome import url_outcome
from harvester.web.pages import page
from harvester.web.replay.banner import described
from harvester.web.visit import Visit

SANDBOX = "allow-scripts allow-forms allow-modals allow-downloads"
_SHOWN = re.compile(r"text/(?!csv)|image/|audio/|video/|application/(?:pdf|json|javascript|(?:xhtml\+)?xml)$")


def framed(visit: Visit, url: str, row: Row, at: datetime) -> Response:
    entry = row.entry
    visit.reader.bodies.head(row)  # A lost record is an error, not an empty frame.
    return page(
        visit,
        "replay",
        in_frame=respelt(url, row) if url != entry.url else url,
        sandbox=sandbox_for(row),
        is_shown=entry.mime is None or bool(_SHOWN.match(entry.mime)),
        **described(visit.reader, url, row, at),
    )


def sandbox_for(row: Row) -> str | None:
    return None if row.entry.mime == "application/pdf" else SANDBOX


def not_held(visit: Visit, url: str, at: datetime) -> Response:
    held = visit.reader.time(at)
    reason, story = visit.reader.absence(url, held), url_outcome(visit.reader, url, held)
    return page(visit, "absent", 404, reason=reason, url_outcome=story, **described(visit.reader, url, None, at))
