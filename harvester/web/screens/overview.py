"""The overview, and a run."""

from datetime import UTC, datetime, timedelta

from starlette.responses import Response

from harvester.archive.layout import run_number
from harvester.copies.standing import states_of
from harvester.errors import NotHeldError, UsageError
from harvester.reports.gaps import gaps_of
from harvester.reports.health import health, last_good_run
from harvester.reports.overview import bars_of, counts_of, overview_of, told_alarms, with_counts
from harvester.reports.run_report import COUNTS
from harvester.reports.summary.runs import counts_by_label, failure_of
from harvester.reports.verdict import LEVELS
from harvester.web.pages import page
from harvester.web.screens.lines import told_of
from harvester.web.visit import Visit

_CHARTED = 60
_LISTED = 50
_TOLD = 10


def overview(visit: Visit) -> Response:
    found = visit.once(overview_of)
    if not found.runs:
        raise NotHeldError("the archive has no run yet; this page will show the first as soon as it is committed")
    every, skip = visit.once(bars_of), visit.count("skip")
    end = max(1, len(every) - skip)
    bars = [
        bar if bar.counts else with_counts(bar, visit.once(counts_by_label, bar.run))
        for bar in every[max(0, end - _CHARTED) : end]
    ]
    told = found.last and visit.once(told_of, found.last, _TOLD)
    totals = sorted({sum((bar.counts or {}).values()) for bar in bars} | {0, 1})
    # A first harvest would flatten all the others, so it may run off the top.
    top = max(1, round(totals[-2] * 1.25)) if totals[-2] > 1 and totals[-1] > 3 * totals[-2] else totals[-1]
    return page(
        visit,
        "overview",
        overview=found,
        health=health(visit.reader, told.summary if told else None, visit.once(last_good_run), datetime.now(UTC)),
        levels=LEVELS,
        copies=states_of(visit.reader.layout),
        told=told,
        bars=bars,
        failures={bar.run.run: visit.once(failure_of, bar.run) for bar in bars},
        top=top,
        week_ago=(every[-1].time if every else found.runs[-1].finished) - timedelta(days=7),
        earlier=skip + _CHARTED if end > _CHARTED else None,
        later=max(0, skip - _CHARTED) if skip else None,
    )


def run(visit: Visit) -> Response:
    reader = visit.reader
    try:
        found = reader.run(visit.rest)
    except UsageError:
        raise NotHeldError("the archive has no such run") from None
    number, counts = run_number(found.run) or 0, visit.once(counts_of, found)
    return page(
        visit,
        "run",
        run=found,
        alarms=told_alarms(reader, found),
        counts=[(name, label, counts[name]) for name, label in COUNTS.items() if counts[name]],
        told=visit.once(told_of, found),
        gaps=visit.once(gaps_of, found, _LISTED),
        previous=reader.index.run(number - 1),
        next=reader.index.run(number + 1),
    )
