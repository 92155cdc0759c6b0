"""One writer at a time.

On one machine the kernel's lock decides, and goes with its process. Shared storage does not always carry that lock to
other machines, so the holder also names itself in the file and keeps touching it.
"""

import fcntl
import os
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from harvester.archive.layout import Layout
from harvester.errors import BusyError

STALE_SECONDS = 90
TAKEN_OVER = "taken-over"
"""Marks the folder of a run whose writer, on another machine, may only have stalled."""
_TOUCH_SECONDS = 10


@contextmanager
def writer_lock(layout: Layout) -> Iterator[None]:
    layout.work.mkdir(parents=True, exist_ok=True)
    path, own = layout.work / "lock", f"process {os.getpid()} on {socket.gethostname()}\n{_kernel()}\n"
    with path.open("a+", encoding="utf-8", errors="replace") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise _busy(layout, file) from None
        if _read(file).partition("\n")[2].strip() not in ("", _kernel()):
            if _is_alive(file, layout.work):
                raise _busy(layout, file)
            for folder in filter(Path.is_dir, layout.work.iterdir()):
                (folder / TAKEN_OVER).touch()
        file.truncate(0)
        try:
            os.write(file.fileno(), own.encode())
            os.fsync(file.fileno())
        except OSError:
            file.truncate(0)  # A full disk is reported by whatever is written next.
        if _read(file) not in (own, ""):  # Another machine came in the same instant.
            raise _busy(layout, file)
        is_over = threading.Event()
        threading.Thread(target=_keep_touching, args=(path, is_over), daemon=True).start()
        try:
            yield
        finally:
            is_over.set()
            with suppress(OSError):
                if _read(file) == own:
                    file.truncate(0)


def _read(file: IO[str]) -> str:
    return os.pread(file.fileno(), 400, 0).decode(errors="replace")


def _busy(layout: Layout, file: IO[str]) -> BusyError:
    holder = _read(file).partition("\n")[0]
    return BusyError(f"another writer holds {layout.root}" + (f" ({holder})" if holder else ""))


def _kernel() -> str:
    """Containers have names of their own, but share their machine's locks."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return socket.gethostname()


def _uptime() -> float:
    return time.monotonic()


def _is_alive(file: IO[str], folder: Path) -> bool:
    """A claim in this machine's name is from before its last boot, unless touched since: clones share a name."""
    is_namesake = f" on {socket.gethostname()}\n" in _read(file)
    longest = min(STALE_SECONDS, _uptime()) if is_namesake else STALE_SECONDS
    # A new file has the storage's own time, which no machine's clock can put out.
    with tempfile.TemporaryFile(dir=folder) as now:
        return os.fstat(now.fileno()).st_mtime - os.fstat(file.fileno()).st_mtime < longest


def _keep_touching(path: Path, is_over: threading.Event) -> None:
    while not is_over.wait(_TOUCH_SECONDS):
        with suppress(OSError):
            os.utime(path)
