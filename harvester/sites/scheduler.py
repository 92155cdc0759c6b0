"""The console's thread that queues what is due, keeps a runner at the queue, and sends the digest."""

import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from harvester.errors import BusyError, HarvesterError, one_line
from harvester.sites.harvesting import Harvesting
from harvester.sites.jobs import CONSOLE, Jobs
from harvester.sites.launching import launcher_for, runner_lock
from harvester.sites.layout import SitesLayout
from harvester.sites.locks import is_held, take

_TICK_SECONDS = 0.5
_LONGEST_SLEEP = 30
_DIGEST_SECONDS = 300
_CLOSING_SECONDS = 3
_CLAIM_TRIES = 10


class Scheduler(Harvesting):
    def __init__(self, folder: SitesLayout, warn: Callable[[str], None]) -> None:
        super().__init__(folder.root, warn=warn)
        self._jobs, self._is_over = Jobs(folder), threading.Event()
        self._runner: subprocess.Popen[bytes] | None = None
        self._look_at = self._digest_at = 0.0
        self._was_busy = False
        self.problem: str | None = None
        """Why the schedule is not being kept."""

    @contextmanager
    def running(self) -> Iterator[None]:
        launcher_for(self._layout)  # A wrong setting is told now, and not at night.
        self._layout.create()
        for _ in range(_CLAIM_TRIES):  # Others take the lock for an instant, to see if we are alive.
            if lock := take(self._jobs.lock_of(CONSOLE)):
                break
            time.sleep(0.05)
        else:
            raise BusyError(f"another `serve --manage` is running on {self._layout.root}")
        with lock:
            (thread := threading.Thread(target=self._run, daemon=True)).start()
            try:
                yield
            finally:
                self._is_over.set()
                thread.join(1)
                if self._runner:  # Its harvests commit, and are taken up at the next start.
                    self._runner.terminate()
                    with suppress(subprocess.TimeoutExpired):
                        self._runner.wait(_CLOSING_SECONDS)

    def look_again(self, seconds: float = 1) -> None:
        """A site or its schedule may have changed."""
        self._look_at = min(self._look_at, time.monotonic() + max(1, seconds))

    def _run(self) -> None:
        while not self._is_over.is_set():
            try:
                self._tick()
                self.problem = None
            except Exception as error:  # The thread must outlive a full disk or a slip in the settings.
                problem = one_line(error) if isinstance(error, HarvesterError | OSError) else repr(error)
                if problem != self.problem:
                    self._warn(f"the schedule is not being kept: {problem}")
                self.problem = problem
                self.look_again()
                self._is_over.wait(5)
            self._is_over.wait(_TICK_SECONDS)

    def _tick(self) -> None:
        from harvester.sites.after_batch import after_harvests

        if time.monotonic() >= self._look_at:
            self._look_at = time.monotonic() + _LONGEST_SLEEP  # First, or a `look_again` meanwhile would be lost.
            if soonest := self._queue_harvests([], CONSOLE, due=True).soonest:
                self.look_again((soonest - datetime.now(UTC)).total_seconds())
        if self._runner and (status := self._runner.poll()) is not None:
            self._runner = None
            if status > 0:
                raise HarvesterError("jobs cannot be run; see the server's log")
        if not self._runner:
            self._jobs.recover()
            # One that an earlier console started may still be at work.
            if self._jobs.has_queued(CONSOLE) and not is_held(runner_lock(self._layout, CONSOLE)):
                self._runner = launcher_for(self._layout).start(CONSOLE)
        is_busy = bool(self._runner) or bool(self._jobs.where("state = 'running' LIMIT 1"))
        if (self._was_busy and not is_busy) or time.monotonic() >= self._digest_at:
            self._digest_at = time.monotonic() + _DIGEST_SECONDS
            after_harvests(self._layout, self._warn)
        if self._was_busy and not is_busy:
            self.look_again()
        self._was_busy = is_busy
