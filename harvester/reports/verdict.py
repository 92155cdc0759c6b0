"""Whether an archive is being kept, in a word and a sentence. It needs no open archive, so a list of them is quick."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from harvester.config.schedule import Schedule
from harvester.copies.standing import CopyState
from harvester.reports.wording import rough
from harvester.times import CLOCK_SLACK, shown

LEVELS = {"good": "Good", "doubtful": "Worth a look", "bad": "Needs attention"}
_LEAST_OVERDUE = timedelta(hours=26)
_LATENESS = 1.1
_LONG_OVERDUE = 3
_LONGEST_UNSTAMPED = timedelta(days=3)


class Health(NamedTuple):
    level: str
    """One of `LEVELS`."""
    reason: str


class Condition(NamedTuple):
    """What the verdict rests on. It changes only with a commit."""

    is_damaged: bool
    has_runs: bool
    last: datetime | None = None
    """The end of the last harvest."""
    good: datetime | None = None
    failure: str | None = None
    has_alarms: bool = False
    lack: str | None = None
    usual: timedelta = timedelta()
    """The pause between harvests."""


def verdict(of: Condition, schedule: Schedule | None, now: datetime) -> Health:
    if of.is_damaged:
        return Health("bad", "The log is damaged. Run “harvester verify”.")
    if of.last is None:
        imported = Health("good", "All captures were imported.")
        return imported if of.has_runs else Health("doubtful", "There is no run yet.")
    if of.failure:
        since = f"The last good one was {rough(now - of.good)} ago." if of.good else "There has been no good one."
        return Health("bad", f"The last harvest {of.failure}. {since}")
    if (age := now - of.last) < -CLOCK_SLACK:
        return Health("doubtful", f"The last harvest is dated {shown(of.last)}: a clock is or was wrong.")
    told = f"The last harvest was {rough(age)} ago"
    if of.has_alarms:
        return Health("bad", f"{told}, and raised an alarm.")
    if age > _LEAST_OVERDUE and not (schedule and schedule.paused) and age > (due := _limit(of.last, of, schedule)):
        # A yearly schedule that has stopped should not take three years to need attention.
        spare = (_LEAST_OVERDUE if schedule else due) * (_LONG_OVERDUE - 1)
        level = "bad" if age > due + spare else "doubtful"
        rhythm = f", though they used to come every {rough(of.usual)}" if of.usual >= timedelta(hours=1) else ""
        return Health(level, f"No harvest for {rough(age)}{rhythm}. What the site did since is not on record.")
    return Health("doubtful", f"{told}, and {of.lack}.") if of.lack else Health("good", f"{told}, and was complete.")


def with_copies(found: Health, copies: Sequence[CopyState]) -> Health:
    """The worse of the two holds. It names no place, since anybody who may read the archive may read this."""
    for level, is_alarm in (("bad", True), ("doubtful", False)):
        if found.level == level:
            break
        if problem := next((each.problem for each in copies if each.problem and each.is_alarm == is_alarm), None):
            return Health(level, f"A copy {problem}. Run “harvester replicate”.")
    return found


def with_timestamps(found: Health, unstamped: datetime | None, now: datetime) -> Health:
    """`unstamped` is the end of the first run that should have a timestamp and has none."""
    if found.level != "bad" and unstamped and is_timestamp_overdue(unstamped, now):
        return Health("bad", f"A run has had no timestamp for {rough(now - unstamped)}. Run “harvester seal”.")
    return found


def is_timestamp_overdue(finished: datetime, now: datetime) -> bool:
    """An authority that fails is only a warning to each harvest, which nobody may be reading."""
    return now - finished > _LONGEST_UNSTAMPED


def _limit(last: datetime, of: Condition, schedule: Schedule | None) -> timedelta:
    if not schedule:
        return max(_LEAST_OVERDUE, of.usual * _LATENESS)
    pause = schedule.after(last) - last
    # A cron line may come at any hour of the day on which a site is due.
    return pause + _LEAST_OVERDUE if pause > _LEAST_OVERDUE else _LEAST_OVERDUE
