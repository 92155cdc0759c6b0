"""Breaks off the work on one page when it keeps a run from stopping.

Such work holds the event loop, so the run cannot see its signal or its deadline. A thread would not help: it cannot
be ended, and a regular expression keeps the interpreter to itself. Only a signal's handler gets in.
"""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType

from harvester.harvest.stop import Stop

_TICK_SECONDS = 0.5
# These compute from a page and write nothing, so they can be left at any point.
_PAGE_WORK = ("harvester.content.", *(f"harvester.changes.{name}" for name in ("noise.", "versions", "impostors")))


@contextmanager
def overtime_ends(stop: Stop) -> Iterator[None]:
    """For the main thread. The timer counts processor time, so it leaves a waiting run and SIGALRM alone."""
    last_seen: FrameType | None = None

    def tick(number: int, frame: FrameType | None) -> None:
        nonlocal last_seen
        before, last_seen = last_seen, _page_work(frame) if stop.is_overdue else None
        if last_seen and last_seen is before:
            last_seen = None
            stop.check_overdue()

    handler = signal.signal(signal.SIGVTALRM, tick)
    signal.siginterrupt(signal.SIGVTALRM, False)
    timer = signal.setitimer(signal.ITIMER_VIRTUAL, _TICK_SECONDS, _TICK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, *timer)
        signal.signal(signal.SIGVTALRM, handler)


def _page_work(frame: FrameType | None) -> FrameType | None:
    """The outermost call of it."""
    calls = [each for each, _ in walk_stack(frame) if each.f_globals.get("__name__", "").startswith(_PAGE_WORK)]
    return calls[-1] if calls else None
