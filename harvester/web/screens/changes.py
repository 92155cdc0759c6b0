"""The change log."""

import re
from datetime import datetime

from starlette.responses import Response

from harvester.archive.browsing import ChangeFilter, Cursor, changes_page, viewing_time
from harvester.archive.index import Row
from harvester.archive.layout import run_number
from harvester.archive.reader import Reader
from harvester.archive.views import KINDS, Change
from harvester.changes.versions import EXTENTS
from harvester.errors import UsageError
from harvester.web.pages import page
from harvester.web.visit import Visit

_CHOICES = {"kind": KINDS, "extent": EXTENTS}
_FILTERS = ("from", "to", "kind", "extent", "path", "run", "plumbing")


def changes(visit: Visit) -> Response:
    given = {name: visit.given(name) for name in _FILTERS}
    for name, choices in _CHOICES.items():
        if given[name] not in ("", *choices):
            raise UsageError(f"the {name} must be one of {', '.join(choices)}")
    start = visit.time(given["from"], start=True) if given["from"] else None
    end = visit.time(given["to"]) if given["to"] else None
    if start and end and start >= end:
        raise UsageError("the period ends before it starts")
    run = run_number(visit.reader.run(given["run"]).run) if given["run"] else None
    chosen = ChangeFilter(start, end, given["kind"], given["extent"], given["path"], run, bool(given["plumbing"]))
    found = changes_page(visit.reader, chosen, _cursor(visit, "older"), _cursor(visit, "newer"))
    onward = {
        name: cursor and visit.to.screen("changes", **given, **{name: f"{cursor[0]}_{cursor[1]}"})
        for name, cursor in (("older", found.older), ("newer", found.newer))
    }
    return page(visit, "changes", changes=listed(visit.reader, found.items), choices=_CHOICES, **onward)


def listed(reader: Reader, items: list[tuple[Row, Change]]) -> list[tuple[Change, datetime]]:
    return [(change, viewing_time(reader, row)) for row, change in items]


def _cursor(visit: Visit, name: str) -> Cursor | None:
    match = re.fullmatch(r"(-?\d{1,18})_(-?\d{1,18})", visit.given(name), re.ASCII)
    if visit.given(name) and not match:
        raise UsageError("that is no page of the change log")
    return (int(match[1]), int(match[2])) if match else None
