"""The site as of a time."""

from collections import Counter
from dataclasses import replace
from datetime import datetime
from itertools import islice, product

from starlette.responses import RedirectResponse, Response

from harvester.archive.browsing import standing
from harvester.archive.categories import TOLD, Category
from harvester.archive.census import standing_by_sort
from harvester.archive.filters import categories
from harvester.pages.titles import Titles
from harvester.reports.summary.runs import failure_of
from harvester.reports.wording import by_category
from harvester.web.pages import page
from harvester.web.visit import Visit

_LISTED = 100


def asked_time(visit: Visit) -> datetime:
    """The form's fields, or else `at`. While they are as `at` filled them, it has the fraction of a second too."""
    date, time, at = map(visit.given, ("date", "time", "at"))
    if not date:
        return visit.time(at or "latest")
    picked = visit.time(f"{date}T{time}" if time else date)
    exact = visit.time(at) if at and time else picked
    return exact if exact.replace(microsecond=0) == picked.replace(microsecond=0) else picked


def site(visit: Visit) -> Response:
    reader, at = visit.reader, asked_time(visit)
    if visit.given("url"):
        return RedirectResponse(visit.to.replay(at, visit.url_in_query()), 302)
    held, path, wanted = reader.time(at), visit.given("path"), categories(visit.given("category") or ())

    def is_listed(category: Category, is_redirect: bool) -> bool:
        return category in wanted if wanted else bool(visit.given("all")) or (category in TOLD and not is_redirect)

    rows, titles = standing(reader, held, path, visit.given("after")), Titles(reader)
    rows = (row for row in rows if is_listed(reader.category(row), bool(row.entry.location)))
    captures = [replace(reader.capture(row, held), title=titles.shown(row)) for row in islice(rows, _LISTED + 1)]
    counts, listed, left_out = visit.once(standing_by_sort, held, path), Counter[str](), Counter[str]()
    for is_redirect, category in product((False, True), Category):
        total = listed if is_listed(category, is_redirect) else left_out
        total["redirect" if is_redirect else category] += counts[category, is_redirect]
    home, run = visit.home and reader.index.at(visit.home, held), reader.index.run_by(held)
    return page(
        visit,
        "site",
        at=at,
        listed=by_category(listed),
        left_out=by_category(left_out),
        home=home.entry.url if home and home.entry.kind != "deleted" else None,
        captures=captures[:_LISTED],
        after=captures[_LISTED - 1].url if len(captures) > _LISTED else None,
        run=run,
        pruned=reader.told_pruned(held, held),
        failure=run and visit.once(failure_of, run),
    )
