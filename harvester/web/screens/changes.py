"""The changes: run by run as an editor would tell them, or with a filter entry by entry."""

import re
from dataclasses import replace

from starlette.responses import Response

from harvester.archive.browsing import ChangeFilter, Cursor, changes_page, count_changes
from harvester.archive.layout import run_number
from harvester.archive.views import Run
from harvester.errors import UsageError
from harvester.pages.titles import Titles
from harvester.reports.summary.items import single
from harvester.reports.summary.runs import failure_of
from harvester.times import BEGINNING
from harvester.web.glossary import CHOICES
from harvester.web.pages import page
from harvester.web.screens.lines import Told, line_of, told_of
from harvester.web.visit import Visit

_FILTERS = ("from", "to", "kind", "extent", "category", "path", "run", "plumbing", "all")
_OF_THE_LOG = ("kind", "extent", "category", "path", "plumbing", "all", "older", "newer")
_MOST_RUNS = 10
_MOST_LINES = 100
_MOST_COUNTED = 10_000


def changes(visit: Visit) -> Response:
    given = {name: visit.given(name) for name in _FILTERS}
    for name, choices in CHOICES.items():
        if given[name] not in ("", *choices):
            raise UsageError(f"the {name} must be one of {', '.join(choices)}")
    start = visit.time(given["from"], start=True) if given["from"] else None
    end = visit.time(given["to"]) if given["to"] else None
    if start and end and start >= end:
        raise UsageError("the period ends before it starts")
    run = run_number(visit.reader.run(given["run"]).run) if given["run"] else None
    plumbing = bool(given["plumbing"])
    chosen = ChangeFilter(start, end, given["kind"], given["extent"], given["path"], run, plumbing, given["category"])
    runs = None if any(map(visit.given, _OF_THE_LOG)) else _whole_runs(visit, chosen)
    shown = _entries(visit, chosen, given) if runs is None else _summaries(visit, runs, given)
    return page(visit, "changes", **shown)


def _whole_runs(visit: Visit, chosen: ChangeFilter) -> list[Run] | None:
    """The runs of the period, newest first. None if it cuts through one, whose summary would then say too much."""
    found = []
    for run in reversed(visit.reader.index.runs()):
        if run.kind not in ("crawl", "patch", "import") or chosen.run not in (None, run_number(run.run)):
            continue
        if run.kind == "import" and (chosen.start or chosen.end):
            # Its captures are dated by when they were made.
            if changes_page(visit.reader, replace(chosen, run=run_number(run.run)), size=1).items:
                return None
        elif any(edge and run.started <= edge < run.finished for edge in (chosen.start, chosen.end)):
            return None
        elif (not chosen.start or chosen.start < run.started) and (not chosen.end or run.finished <= chosen.end):
            found.append(run)
    return found


def _summaries(visit: Visit, runs: list[Run], given: dict[str, str]) -> dict[str, object]:
    skip, told = visit.count("skip"), list[Told]()
    for run in runs[skip:]:
        lines = [len(each.lines) for each in told if each.lines]
        if len(lines) >= _MOST_RUNS or sum(lines) >= _MOST_LINES or len(told) >= _MOST_LINES:
            break
        told.append(visit.once(told_of, run))
    older = skip + len(told) < len(runs) and visit.to.screen("changes", **given, skip=skip + len(told))
    return {
        "runs": told,
        "lines": [],
        "total": len(runs),
        "older": older,
        "newer": None,
        "first": skip and visit.to.screen("changes", **given),
    }


def _entries(visit: Visit, chosen: ChangeFilter, given: dict[str, str]) -> dict[str, object]:
    found = changes_page(visit.reader, chosen, _cursor(visit, "older"), _cursor(visit, "newer"))
    onward = {
        name: cursor and visit.to.screen("changes", **given, **{name: f"{cursor[0]}_{cursor[1]}"})
        for name, cursor in (("older", found.older), ("newer", found.newer))
    }
    titles = Titles(visit.reader)
    items = (replace(single(change), title=titles.shown_for(change)) for _, change in found.items)
    is_all = not (found.older or found.newer)
    total = len(found.items) if is_all else visit.once(count_changes, chosen, _MOST_COUNTED + 1)
    last = (
        visit.reader.index.run(chosen.run) if chosen.run else visit.reader.index.run_by(visit.reader.time(chosen.end))
    )
    period = visit.reader.period(chosen.start or BEGINNING, chosen.end)
    return {
        "last": last,
        "failure": last and visit.once(failure_of, last),
        "is_partial": bool(visit.reader.index.orders or visit.reader.told_holes(*period)),
        "runs": [],
        "lines": [line_of(visit.reader, titles, item) for item in items],
        "total": min(total, _MOST_COUNTED),
        "is_counted": total <= _MOST_COUNTED,
        "first": None,
        **onward,
    }


def _cursor(visit: Visit, name: str) -> Cursor | None:
    match = re.fullmatch(r"(-?\d{1,18})_(-?\d{1,18})", visit.given(name), re.ASCII)
    if visit.given(name) and not match:
        raise UsageError("that is no page of the change log")
    return (int(match[1]), int(match[2])) if match else None
