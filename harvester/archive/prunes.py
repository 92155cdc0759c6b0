"""Which runs were prunes, and the list that each keeps of what it removed.

A list may be very long, so it is a file of its own and is only ever streamed. No later manifest repeats it.
"""

import gzip
import json
import os
import re
import zlib
from collections.abc import Iterable
from pathlib import Path

from harvester.archive import log
from harvester.archive.layout import Layout, run_id
from harvester.archive.scratch import Scratch
from harvester.errors import DamageError
from harvester.files import CHUNK

LIST = ".pruned.jsonl.gz"
LAST, KEPT = "last_prune", "kept_states"
"""Among the index's notes on the site: the last prune, and the times of the states that it kept."""
_NAMED = re.compile(r"r(\d{6,})-[^.]+\.pruned(?:-of-r(\d{6,}))?\.jsonl\.gz")


def prune_lists(layout: Layout, last: int) -> dict[int, list[Path]]:
    """By prune, its list and the spares of that, whole or not. Their names tell of it even without its manifest."""
    found: dict[int, list[Path]] = {}
    for name in os.listdir(layout.log) if layout.log.is_dir() else ():  # noqa: PTH208 - a Path for each is slow
        if ".pruned" in name and (match := _NAMED.fullmatch(name)) and int(match[1]) <= last:
            found.setdefault(int(match[2] or match[1]), []).append(layout.log / name)
    return found


def inflates(path: Path) -> bool:
    """Whether gzip's own checksum holds."""
    try:
        with gzip.open(path) as file:
            while file.read(CHUNK):
                pass
        return path.stat().st_size > 0
    except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error):
        return False


def read_list(copies: Iterable[Path], number: int) -> log.Lines:
    """From the first whole copy."""
    copies = sorted(copies)
    if not (path := next(filter(inflates, copies), None)):
        raise DamageError(f"the list of what {run_id(number)} pruned is damaged or missing", next(iter(copies), None))
    with gzip.open(path) as file:
        yield from map(json.loads, file)


class PrunedRecords:
    """Their ids, on disk."""

    def __init__(self) -> None:
        self._scratch = Scratch("CREATE TABLE pruned (record PRIMARY KEY) WITHOUT ROWID")
        self._count = 0

    def add(self, lines: log.Lines) -> None:
        records = ((line["record"],) for line in lines if "record" in line)
        self._count += self._scratch.change_each("INSERT OR IGNORE INTO pruned VALUES (?)", records)

    def __contains__(self, record: str) -> bool:
        return bool(self._count and self._scratch.one("SELECT 1 FROM pruned WHERE record = ?", record))
