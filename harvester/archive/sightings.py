"""What an import learns besides captures: that one was confirmed later, or that an export lacked a version."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from harvester.archive import log
from harvester.errors import DamageError
from harvester.times import shown, stamp

FILES = (".sightings.jsonl.gz", ".sightings-copy.jsonl.gz")
"""Twice, since no WARC record could make up for the loss."""
CAUSES = ("withheld", "erased", "lost", "pruned")


class Sighting(NamedTuple):
    """The version that a URL had from `time` still stood when it was `seen`."""

    key: str
    time: datetime
    seen: datetime
    what: str
    """The capture's `state_of`; or for a hole, one of the CAUSES."""
    url: str | None = None

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"time": stamp(self.time), "seen": stamp(self.seen)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Sighting":
        time, seen = (datetime.fromisoformat(data[name]) for name in ("time", "seen"))
        return cls(data["key"], time, seen, data["what"], data.get("url"))


@dataclass(frozen=True, slots=True)
class Hole:
    """From `time`, a URL had a version that cannot be given."""

    key: str
    url: str | None
    time: datetime
    confirmed: datetime
    cause: str
    run: str | None = None
    """The prune that made it, if that was one of this archive."""

    @property
    def reason(self) -> str:
        how = f"by {self.run}" if self.run else "before it could be imported"
        return f"its version of {shown(self.time)} was {self.cause} {how}"


def key_of(url: str) -> str:
    """Stands for a URL that must not be named, as that of a withheld page may be."""
    return hashlib.sha256(url.encode()).hexdigest()


def state_of(status: int, sha256: str, location: str | None) -> str:
    return f"{status} {sha256} {location or ''}".strip()


def read_sightings(files: Iterable[Path]) -> list[Sighting]:
    """From the first whole copy among a run's files."""
    copies = [path for path in files if path.name.endswith(FILES)]
    for path in copies:
        with suppress(DamageError):
            return list(map(Sighting.from_json, log.read_unlisted(path)))
    if copies:
        raise DamageError(f"{copies[0]} and its copy are damaged or missing", copies[0])
    return []
