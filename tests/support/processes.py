"""The processes that a test has started."""

from contextlib import suppress
from pathlib import Path


def descendants(parent):
    """Process id to command line."""
    found = {}
    for listing in Path(f"/proc/{parent}/task").glob("*/children"):
        with suppress(OSError):
            for pid in map(int, listing.read_text().split()):
                found |= {pid: Path(f"/proc/{pid}/cmdline").read_text()} | descendants(pid)
    return found
