"""What an archive's runs say of its health."""

from contextlib import suppress
from datetime import datetime, timedelta
from itertools import pairwise

from harvester.archive.layout import run_number
from harvester.archive.reader import Reader
from harvester.archive.views import Run
from harvester.config.site import schedule_of
from harvester.copies.standing import states_of
from harvester.errors import UsageError
from harvester.reports.summary.runs import Summary, failure_of
from harvester.reports.verdict import Condition, Health, verdict, with_copies, with_timestamps
from harvester.reports.wording import counted

_PAUSES = 10


def last_good_run(reader: Reader) -> Run | None:
    """The outcome alone does not tell: an outage that spares the pictures ends as `partial`."""
    return next((run for run in reversed(reader.index.runs()) if run.is_good and not failure_of(reader, run)), None)


def health(reader: Reader, summary: Summary | None, good: Run | None, now: datetime) -> Health:
    found = verdict(condition(reader, summary, good), schedule_of(reader.layout.root), now)
    first = first_unstamped(reader)
    return with_copies(with_timestamps(found, first.finished if first else None, now), states_of(reader.layout))


def first_unstamped(reader: Reader) -> Run | None:
    """The first run that lacks a timestamp, if the settings ask for one after each."""
    from harvester.harvest.setup import saved_settings

    with suppress(UsageError, OSError):
        settings = saved_settings(reader.layout)
        if settings.tsa and settings.seal is not False and (runs := reader.index.runs()):
            from harvester.seals.extent import seal_extent

            done = run_number(seal_extent(reader.layout, run_number(runs[-1].run) or 0).stamped_through or "") or 0
            return next((run for run in runs if (run_number(run.run) or 0) > done), None)
    return None


def condition(reader: Reader, summary: Summary | None, good: Run | None) -> Condition:
    """`summary` is of the last harvest, if there has been one, and `good` is the `last_good_run`."""
    runs = reader.index.runs()
    found = Condition(bool(reader.index.damage()), bool(runs))
    if summary is None:
        return found
    return found._replace(
        last=summary.run.finished,
        good=good.finished if good else None,
        failure=summary.failure,
        has_alarms=bool(summary.run.alarms),
        lack=lack_of(summary),
        usual=usual_pause([run.finished for run in runs if run.is_good]),
    )


def usual_pause(ends: list[datetime]) -> timedelta:
    """The longest that has come twice of late, so that weekends off are usual and one outage is not."""
    pauses = sorted(later - earlier for earlier, later in pairwise(ends[-_PAUSES - 1 :]))
    return pauses[-2] if len(pauses) > 1 else timedelta()


def lack_of(summary: Summary) -> str | None:
    """It reads on from "The harvest"."""
    run = summary.run
    if summary.unchecked:
        return f"could not check {counted(summary.unchecked, 'URL')}"
    if not (summary.has_checked or run.skipped):
        return "could check no page"
    return "was stopped by a limit" if run.outcome == "stopped" else None
