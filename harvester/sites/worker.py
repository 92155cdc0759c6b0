"""A job's process: does the work, shows its progress, heeds a stop, and records the outcome itself.

So it loses nothing if the console or the command that started it is killed.
"""

import json
import os
import signal
import threading
import time
import traceback
from contextlib import nullcontext, suppress

from harvester.archive.layout import Layout
from harvester.config.site import read_record
from harvester.errors import Exit, HarvesterError, UnknownError, one_line
from harvester.harvest.progress import Progress
from harvester.harvest.setup import saved_settings
from harvester.process.watchdog import ending_if_hung
from harvester.sites.jobs import CONSOLE, Job, Jobs
from harvester.sites.layout import SitesLayout
from harvester.sites.standing import standings
from harvester.sites.work import Outcome, Work

_BEAT_SECONDS = 0.5
_MOST_WARNINGS = 100


def work_on(folder: SitesLayout, job: Job, owner: str, fleet: str | None) -> None:
    jobs, warnings = Jobs(folder), []
    try:
        if not (layout := folder.archive(job.site)):
            raise UnknownError(f'there is no site "{job.site}"')
        work = Work(job, layout, fleet)
        warnings = work.warnings
        outcome = _watched(jobs, job, layout, work, is_handed_out=bool(fleet) and job.kind == "harvest")
    except (HarvesterError, OSError) as error:
        outcome = Outcome(getattr(error, "status", Exit.FAILED), one_line(error))
    except Exception as error:
        traceback.print_exc()
        outcome = Outcome(Exit.FAILED, f"{type(error).__name__}: {error}")
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with suppress(HarvesterError, OSError):
        standings(folder, [job.site])  # While its files are warm, and not when somebody waits for the list.
    is_cut = (outcome.error or "").startswith("stopped by SIG")
    if is_cut and (now := jobs.get(job.id)) and now.is_stopping:
        outcome.error, is_cut = "it was stopped; what it had captured is kept", False
    if is_cut and owner == CONSOLE:
        jobs.again(job.id)
    else:
        result = outcome.result | {"warnings": warnings[:_MOST_WARNINGS]}
        jobs.finish(job.id, outcome.status, outcome.error, result, is_cut=is_cut)


def _watched(jobs: Jobs, job: Job, layout: Layout, work: Work, *, is_handed_out: bool) -> Outcome:
    read_record(layout.root)  # With that unreadable, nobody can tell whether the site is paused.
    stall, progress = saved_settings(layout).limits.stall, work.progress
    more = {"stall": stall, "can_stop": not is_handed_out}
    threading.Thread(target=_report, args=(jobs, job.id, progress, more), daemon=True).start()
    # A fleet watches its own workers.
    watch = ending_if_hung(stall, layout.work, layout.cache, count=lambda: progress.done)
    with nullcontext() if is_handed_out else watch:
        return work.do()


def _report(jobs: Jobs, number: int, progress: Progress, more: dict[str, object]) -> None:
    has_stopped = False
    while True:
        with suppress(HarvesterError, OSError, RuntimeError):
            shown = {name: getattr(progress, name) for name in ("phase", "done", "planned", "requests", "downloaded")}
            text = json.dumps(shown | more | {"counts": dict(progress.counts), "beat": time.time()}).encode()
            with jobs.lock_of(number).open("r+b", buffering=0) as file:
                file.write(text.ljust(1000))
        time.sleep(_BEAT_SECONDS)
        with suppress(HarvesterError):
            if not has_stopped and (job := jobs.get(number)) and job.is_stopping:
                has_stopped = True
                os.kill(os.getpid(), signal.SIGTERM)
