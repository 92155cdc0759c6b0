"""What an archive remembers of each of its copies. It lies in work/, since it is no part of the archive."""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields
from datetime import datetime
from pathlib import Path

from harvester.archive.layout import Layout
from harvester.errors import BusyError
from harvester.files import sync
from harvester.times import stamp

_TIMES = ("copied", "failing_since", "round_began", "checked")


@dataclass
class CopyRecord:
    target: str
    last: int = 0
    """The last run that it has."""
    erased_to: int = 0
    """The last run whose erasures have been carried out there."""
    copied: datetime | None = None
    error: str | None = None
    failing_since: datetime | None = None
    bad: list[str] = field(default_factory=list)
    """Files that are damaged there, and could not be sent again."""
    kept: list[str] = field(default_factory=list)
    """What still holds erased bytes there."""
    sampled_to: str = ""
    round_began: datetime | None = None
    checked: datetime | None = None
    """Every byte that it had then has been read since."""


def read_records(layout: Layout) -> dict[str, CopyRecord]:
    found = {}
    with suppress(OSError):
        for name in sorted(os.listdir(layout.work)):  # noqa: PTH208 - a Path for each is slow
            if name.startswith("copy-") and name.endswith(".json") and (record := _read(layout.work / name)):
                found[record.target] = record
    return found


def _read(path: Path) -> CopyRecord | None:
    with suppress(OSError, ValueError, TypeError, LookupError):
        data = json.loads(path.read_bytes())
        data |= {name: datetime.fromisoformat(data[name]) for name in _TIMES if data[name]}
        return CopyRecord(**{each.name: data[each.name] for each in fields(CopyRecord)})
    return None


def forget(layout: Layout, target: str) -> bool:
    was_known = _path(layout, target).exists()
    for suffix in (".json", ".lock"):
        _path(layout, target).with_suffix(suffix).unlink(missing_ok=True)
    return was_known


def save(layout: Layout, record: CopyRecord) -> None:
    path = _path(layout, record.target)
    (draft := path.with_suffix(".partial")).write_text(json.dumps(asdict(record), default=stamp))
    sync(draft)
    draft.replace(path)


@contextmanager
def in_hand(layout: Layout, target: str) -> Iterator[CopyRecord]:
    """Keeps a second process from sending to the same target. An archive on read-only storage has to do without."""
    path = _path(layout, target)
    try:
        layout.work.mkdir(exist_ok=True)
        lock = path.with_suffix(".lock").open("a")
    except OSError:
        yield _read(path) or CopyRecord(target)
        return
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BusyError(f"{layout.root} is being copied to {target} already") from None
        yield _read(path) or CopyRecord(target)


def _path(layout: Layout, target: str) -> Path:
    return layout.work / f"copy-{hashlib.sha256(os.fsencode(target)).hexdigest()[:16]}.json"
