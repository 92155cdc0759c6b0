"""One writer at a time. The kernel drops the lock with its process, so none is ever stale."""

import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from harvester.archive.layout import Layout
from harvester.errors import BusyError


@contextmanager
def writer_lock(layout: Layout) -> Iterator[None]:
    layout.work.mkdir(parents=True, exist_ok=True)
    with (layout.work / "lock").open("a+", encoding="utf-8", errors="replace") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.seek(0)
            holder = file.read(200).strip()
            raise BusyError(f"another writer holds {layout.root}" + (f" ({holder})" if holder else "")) from None
        file.truncate(0)
        try:
            os.write(file.fileno(), f"process {os.getpid()} on {socket.gethostname()}\n".encode())
        except OSError:
            file.truncate(0)  # The name is a courtesy, and a full disk is reported by whatever is written next.
        yield
