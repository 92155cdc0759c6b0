"""Ends a process when its task hangs, which frees its place and the archive's lock for another."""

import faulthandler
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harvester.harvest import loop

_LONGEST_BEAT = 5
_STDERR = 2


@contextmanager
def ending_if_hung(seconds: float, *folders: Path, count: Callable[[], int] = int) -> Iterator[None]:
    """A task lives while its event loop turns, its `count` moves, or it writes in these folders, as in a rebuild."""
    is_over = threading.Event()

    def watch() -> None:
        before = None
        while not is_over.is_set():
            if before != (before := (loop.last_turn, count(), _files_in(folders))):
                # Its timer needs nothing of the interpreter, and writes where each thread hung to the log.
                faulthandler.dump_traceback_later(seconds, file=_STDERR, exit=True)
            is_over.wait(min(_LONGEST_BEAT, seconds / 4))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()
        faulthandler.cancel_dump_traceback_later()


def _files_in(folders: tuple[Path, ...]) -> list[float]:
    """The writer's lock is touched by a thread of its own, so it is no sign of life."""
    with suppress(OSError):
        found = (path for folder in folders for depth in ("*", "*/*") for path in folder.glob(depth))
        return [path.stat().st_mtime for path in found if path.name != "lock"]
    return []
