"""Runs one owner's jobs until none is left. It loads Scrapy once and forks for each, which saves a second a site."""

import gc
import os
import select
import signal
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import IO

from harvester.config.settings import Limits
from harvester.errors import Exit, HarvesterError, one_line
from harvester.packages import own_packages
from harvester.sites.jobs import CONSOLE, Job, Jobs
from harvester.sites.launching import FLEET, runner_lock
from harvester.sites.layout import SitesLayout
from harvester.sites.locks import take

_PRELOADED = (
    *("harvester.sites.worker", "harvester.harvest.session", "harvester.harvest.alternates"),
    *("harvester.archive.census", "harvester.reports.after_run", "harvester.reports.metrics"),
    *("spiders.site", "spiders.fetch.handler", "spiders.fetch.shared_pace"),
    *("pipelines.detect", "pipelines.log", "pipelines.warc"),
    *("scrapy.core.downloader", "scrapy.dupefilters", "scrapy.pqueues", "scrapy.squeues", "burner_redis", "uvloop"),
)
_POLL_SECONDS = 0.25
_GRACE_SECONDS = 5
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass
class _Child:
    job: Job
    lock: IO[bytes]
    beat: object = None
    beat_at: float = field(default_factory=time.monotonic)
    stall: float = Limits.stall
    was_frozen: bool = False


class Runner:
    def __init__(self, folder: SitesLayout, owner: str, places: int, lock: IO[bytes]) -> None:
        self._folder, self._jobs, self._owner, self._places, self._lock = folder, Jobs(folder), owner, places, lock
        self._children: dict[int, _Child] = {}
        self._is_ending = False
        self._woken, self._waker = os.pipe()

    def run(self) -> None:
        os.set_blocking(self._waker, False)
        signal.set_wakeup_fd(self._waker)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in _SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                signal.signal(number, self._end)
        while self._children or (not self._is_ending and self._jobs.has_queued(self._owner)):
            self._jobs.recover()
            while not self._is_ending and (claimed := self._jobs.claim(self._owner, self._places)):
                self._start(*claimed)
            if select.select([self._woken], [], [], _POLL_SECONDS)[0]:
                os.read(self._woken, 1000)
            for pid, child in list(self._children.items()):
                self._tend(pid, child)

    def _end(self, number: int, frame: object) -> None:
        self._is_ending = True
        for pid in list(self._children):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)

    def _start(self, job: Job, lock: IO[bytes]) -> None:
        from harvester.sites.worker import work_on

        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        if pid := os.fork():
            self._children[pid] = _Child(job, lock)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
            if self._is_ending:
                os.kill(pid, signal.SIGTERM)
            return
        status = 1
        try:
            self._part()
            work_on(self._folder, job, self._owner, os.environ.get(FLEET))
            status = 0
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)

    def _part(self) -> None:
        """In a group of its own, its browser and workers can be ended with it."""
        os.setpgid(0, 0)
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
        for file in (self._lock, *(child.lock for child in self._children.values())):
            file.close()

    def _tend(self, pid: int, child: _Child) -> None:
        if os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(pid, signal.SIGKILL)  # Until it is waited for, the number is no other's.
            self._bury(self._children.pop(pid), os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            return
        progress = self._jobs.progress_of(child.job.id)
        if progress and progress["beat"] != child.beat:
            child.beat, child.beat_at, child.stall = progress["beat"], time.monotonic(), progress["stall"]
        elif time.monotonic() - child.beat_at > child.stall + _GRACE_SECONDS:
            child.was_frozen = True
            os.kill(pid, signal.SIGKILL)

    def _bury(self, child: _Child, code: int) -> None:
        """One that ends in order has said so itself."""
        number = child.job.id
        if code and (job := self._jobs.get(number)):
            if job.is_stopping:
                self._jobs.finish(number, Exit.PARTIAL, "it was stopped", {})
            elif code == -signal.SIGTERM and self._owner == CONSOLE:
                self._jobs.again(number)
            elif code == -signal.SIGTERM:
                self._jobs.finish(number, Exit.PARTIAL, "stopped by SIGTERM", {}, is_cut=True)
            elif code < 0 and not child.was_frozen:
                self._jobs.finish(number, Exit.FAILED, f"its process was killed by {signal.Signals(-code).name}", {})
            else:
                error = f"its process crashed, or hung for {child.stall:g} s (limits.stall)"
                self._jobs.finish(number, Exit.FAILED, error, {})
        self._jobs.lock_of(number).unlink(missing_ok=True)
        child.lock.close()


def preload() -> None:
    """What each job would otherwise load again. None of it starts a thread, which a fork would lose."""
    from harvester.platforms.choice import built_in

    gc.disable()
    for name in (*_PRELOADED, *["harvester.fleet.dispatch"] * (FLEET in os.environ)):
        with suppress(ImportError):  # It is an extra's, or else the job will say so.
            import_module(name)
    built_in()
    gc.freeze()
    gc.enable()


@own_packages()
def main(root: str, owner: str, places: str) -> int:
    folder = SitesLayout(Path(root))
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C while it loads needs no traceback.
    try:
        if lock := take(runner_lock(folder, owner)):
            preload()
            Runner(folder, owner, int(places), lock).run()
    except (HarvesterError, OSError) as error:
        print(f"harvester: {one_line(error)}", file=sys.stderr)
        return Exit.FAILED
    return Exit.DONE


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))
