"""Whether the archive is being kept, in a word and a sentence."""

from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from harvester.archive.reader import Reader
from harvester.archive.views import Run
from harvester.reports.summary.runs import Summary, failure_of
from harvester.reports.wording import counted, rough
from harvester.times import CLOCK_SLACK, shown

LEVELS = {"good": "Good", "doubtful": "Worth a look", "bad": "Needs attention"}
_LEAST_OVERDUE = timedelta(hours=26)
_LATENESS = 1.1
_LONG_OVERDUE = 3
_PAUSES = 10


class Health(NamedTuple):
    level: str
    """One of `LEVELS`."""
    reason: str


def last_good_run(reader: Reader) -> Run | None:
    """The outcome alone does not tell: an outage that spares the pictures ends as `partial`."""
    return next((run for run in reversed(reader.index.runs()) if run.is_good and not failure_of(reader, run)), None)


def health(reader: Reader, summary: Summary | None, good: Run | None, now: datetime) -> Health:
    """`summary` is of the last harvest, if there has been one, and `good` is the `last_good_run`."""
    runs = reader.index.runs()
    if reader.index.damage():
        return Health("bad", "The log is damaged. Run “harvester verify”.")
    if summary is None:
        return Health("good", "All captures were imported.") if runs else Health("doubtful", "There is no run yet.")
    last = summary.run
    if summary.failure:
        since = f"The last good one was {rough(now - good.finished)} ago." if good else "There has been no good one."
        return Health("bad", f"The last harvest {summary.failure}. {since}")
    age, usual = now - last.finished, usual_pause([run.finished for run in runs if run.is_good])
    if age < -CLOCK_SLACK:
        return Health("doubtful", f"The last harvest is dated {shown(last.finished)}: a clock is or was wrong.")
    told = f"The last harvest was {rough(age)} ago"
    if last.alarms:
        return Health("bad", f"{told}, and raised an alarm.")
    if age > (due := max(_LEAST_OVERDUE, usual * _LATENESS)):
        level = "bad" if age > due * _LONG_OVERDUE else "doubtful"
        rhythm = f", though they used to come every {rough(usual)}" if usual >= timedelta(hours=1) else ""
        return Health(level, f"No harvest for {rough(age)}{rhythm}. What the site did since is not on record.")
    lack = _lack(summary)
    return Health("doubtful", f"{told}, and {lack}.") if lack else Health("good", f"{told}, and was complete.")


def usual_pause(ends: list[datetime]) -> timedelta:
    """The longest that has come twice of late, so that weekends off are usual and one outage is not."""
    pauses = sorted(later - earlier for earlier, later in pairwise(ends[-_PAUSES - 1 :]))
    return pauses[-2] if len(pauses) > 1 else timedelta()


def _lack(summary: Summary) -> str | None:
    run = summary.run
    if summary.unchecked:
        return f"could not check {counted(summary.unchecked, 'URL')}"
    if not (summary.has_checked or run.skipped):
        return "could check no page"
    return "was stopped by a limit" if run.outcome == "stopped" else None
