"""The site as of a time."""

from datetime import datetime
from itertools import islice

from starlette.responses import RedirectResponse, Response

from harvester.archive.browsing import standing
from harvester.web.pages import page
from harvester.web.visit import Visit

_LISTED = 100


def asked_time(visit: Visit) -> datetime:
    picked = "T".join(filter(None, (visit.given("date"), visit.given("time")))) if visit.given("date") else ""
    return visit.time(picked or visit.given("at") or "latest")


def site(visit: Visit) -> Response:
    reader, at = visit.reader, asked_time(visit)
    if visit.given("url"):
        return RedirectResponse(visit.to.replay(at, visit.url_in_query()), 302)
    held = reader.time(at)
    rows = standing(reader, held, visit.given("path"), pages_only=not visit.given("all"), after=visit.given("after"))
    captures = [reader.capture(row, held) for row in islice(rows, _LISTED + 1)]
    home = visit.home and reader.index.at(visit.home, held)
    return page(
        visit,
        "site",
        at=at,
        home=home.entry.url if home and home.entry.kind != "deleted" else None,
        captures=captures[:_LISTED],
        after=captures[_LISTED - 1].url if len(captures) > _LISTED else None,
        run=reader.index.run_by(held),
    )
