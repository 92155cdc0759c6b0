"""A run's manifest: the hashes of its files, chained to the manifest before it."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, fields
from datetime import datetime
from functools import lru_cache
from typing import Any

from harvester.archive.layout import Layout, run_id
from harvester.errors import DamageError, HarvesterError
from harvester.times import stamp

FORMAT = 2
"""The highest that this release reads. Only a pruned archive has it: a reader of format 1 would call it damaged."""


@dataclass(frozen=True)
class Manifest:
    archive: str
    number: int
    previous: str | None
    software: str
    started: datetime
    finished: datetime
    kind: str = "crawl"
    outcome: str = "complete"
    settings: dict[str, Any] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    alarms: list[str] = field(default_factory=list)
    losses: list[dict[str, Any]] = field(default_factory=list)
    """The damage that a repair found."""
    erasure: dict[str, Any] | None = None
    """Its `reason`, the files `replaced`, and the ids of the `records` erased, `promoted`, and found `lost`.
    A prune has one too."""
    last_entry: int = 0
    files: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Path within the archive to its `bytes` and `sha256`."""
    digest: str = ""
    """The SHA-256 of the manifest file, once read."""
    orders: list[dict[str, Any]] | None = None
    """All so far. None in a manifest of the first release."""
    format: int = 1

    @property
    def run(self) -> str:
        return run_id(self.number)

    @property
    def followed_damage(self) -> bool:
        """A repair that found the manifest before it damaged has that file's hash, and not the whole one's."""
        before = f"log/{run_id(self.number - 1)}.manifest.json"
        return any(loss["file"] == before and loss["sha256"] == (self.previous or None) for loss in self.losses)

    def to_bytes(self) -> bytes:
        data = {"format": self.format, "run": self.run, **asdict(self)}
        del data["digest"]
        return _sealed(data | {"started": stamp(self.started), "finished": stamp(self.finished)})

    def file(self, suffix: str) -> str | None:
        return next((name for name in self.files if name.endswith(suffix)), None)


def _sealed(data: dict[str, Any]) -> bytes:
    """No later manifest covers the newest, so each carries a hash of the rest of itself."""
    seal = hashlib.sha256(json.dumps(data, indent=1).encode()).hexdigest()
    return json.dumps(data | {"seal": seal}, indent=1).encode() + b"\n"


def _unsealed(data: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if key != "seal"}


@lru_cache(maxsize=16)
def _is_whole(raw: bytes) -> bool:
    """Every command reads the newest manifest several times, and sealing costs far more than reading."""
    return _sealed(_unsealed(json.loads(raw))) == raw


def _is_flipped(version: int, data: dict[str, Any]) -> bool:
    """One flipped bit can make the number of one of our formats look like a later one. The seal then fits ours."""
    near = (ours for ours in range(1, FORMAT + 1) if (version ^ ours).bit_count() == 1)
    return any(json.loads(_sealed(_unsealed(data) | {"format": ours}))["seal"] == data.get("seal") for ours in near)


def read_manifest(layout: Layout, number: int, raw: bytes | None = None) -> Manifest:
    """`raw` is its bytes, if the caller has them."""
    path = layout.manifest(number)
    try:
        raw = path.read_bytes() if raw is None else raw
        data = json.loads(raw)
        whole = _is_whole(raw)
        version = int(data["format"])
    except FileNotFoundError:
        raise DamageError(f"{path} is missing", path) from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError):
        raise DamageError(f"{path} is damaged", path) from None
    if version > FORMAT and not _is_flipped(version, data):
        raise HarvesterError(
            f"{layout.root} is in archive format {version}, and this release reads up to format {FORMAT}; "
            "upgrade Harvester" + ("" if whole else f" (or {path.name} is damaged)")
        )
    if not whole or data.get("number") != number:
        raise DamageError(f"{path} is damaged", path)
    known = {key.name: data[key.name] for key in fields(Manifest) if key.name in data}
    known |= {key: datetime.fromisoformat(data[key]) for key in ("started", "finished")}
    return Manifest(**known, digest=hashlib.sha256(raw).hexdigest())


def sound_manifest(layout: Layout, number: int) -> Manifest | None:
    try:
        return read_manifest(layout, number)
    except DamageError:
        return None


def read_head(layout: Layout) -> Manifest | None:
    last = layout.last_number()
    try:
        return read_manifest(layout, last) if last else None
    except DamageError as error:
        raise DamageError(f"{error}; run `harvester verify`", error.path) from None
