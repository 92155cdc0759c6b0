"""The site as of a time."""

from dataclasses import replace
from datetime import datetime
from itertools import islice

from starlette.responses import RedirectResponse, Response

from harvester.archive.browsing import standing
from harvester.archive.categories import TOLD, Category
from harvester.archive.filters import categories
from harvester.pages.titles import Titles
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
    rows, titles = standing(reader, held, visit.given("path"), visit.given("after")), Titles(reader)
    if wanted := categories(visit.given("category") or ()):
        rows = (row for row in rows if reader.category(row) in wanted)
    elif not visit.given("all"):
        rows = (row for row in rows if not row.entry.location and reader.category(row) in TOLD)
    captures = [replace(reader.capture(row, held), title=titles.shown(row)) for row in islice(rows, _LISTED + 1)]
    home = visit.home and reader.index.at(visit.home, held)
    return page(
        visit,
        "site",
        at=at,
        categories=list(map(str, Category)),
        home=home.entry.url if home and home.entry.kind != "deleted" else None,
        captures=captures[:_LISTED],
        after=captures[_LISTED - 1].url if len(captures) > _LISTED else None,
        run=reader.index.run_by(held),
    )
