"""What readers are given. Field names are those of the JSON output."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, is_dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from harvester.archive.layout import run_id
from harvester.times import stamp

KINDS = ("added", "modified", "moved", "deleted")
"""Of a change, in the order in which they are shown. A run has a count of each."""
EXTENTS = "content", "layout", "noise"


@dataclass(frozen=True, slots=True)
class Run:
    run: str
    started: datetime
    finished: datetime
    manifest: str
    """The SHA-256 of the run's manifest, which vouches for this run and all before it."""
    kind: str = "crawl"
    outcome: str = "complete"
    """complete, partial (some URLs failed), stopped (by a limit), failed, interrupted (by a signal or crash), or
    damaged (its manifest is lost)."""
    requests: int = 0
    added: int = 0
    modified: int = 0
    deleted: int = 0
    moved: int = 0
    unchanged: int = 0
    skipped: int = 0
    failed: int = 0
    failed_external: int = 0
    broken: int = 0
    excluded: int = 0
    deferred: int = 0
    warc_bytes: int = 0
    alarms: tuple[str, ...] = ()
    rendered: int = 0
    rows_inserted: int = 0
    rows_deleted: int = 0
    refused: int = 0
    """Answered 401 or 403 again, after that had been reported."""
    rendered_in_part: int = 0
    """Those of `rendered` that are not whole."""
    answered_otherwise: int = 0
    """Those of `rendered` that a new answer to a POST has changed. No URL has changed by that."""
    pruned: int = 0
    """The versions that a prune removed."""
    retired_bytes: int = 0
    """Of the WARC files that an erasure or a prune replaced."""

    @property
    def is_good(self) -> bool:
        """A harvest that reached the site and ended by itself, or at a limit that the user set."""
        return self.kind == "crawl" and self.outcome in ("complete", "partial", "stopped")

    @property
    def has_changes(self) -> bool:
        return any(getattr(self, kind) for kind in KINDS)

    @classmethod
    def of(
        cls,
        number: int,
        started: datetime,
        finished: datetime,
        manifest: str,
        kind: str,
        outcome: str,
        counts: dict[str, int],
        alarms: list[str],
    ) -> "Run":
        known = {key.name: counts[key.name] for key in fields(cls) if key.name in counts}
        return cls(run_id(number), started, finished, manifest, kind, outcome, alarms=tuple(alarms), **known)


@dataclass(frozen=True, slots=True)
class Change:
    """The site changed in (`since`, `time`]. `since` is None where the URL had never been asked for."""

    run: str
    time: datetime
    since: datetime | None
    url: str
    kind: str
    status: int
    mime: str | None
    sha256: str | None
    location: str | None = None
    from_: str | None = None
    """The old URL of a move."""
    extent: str | None = None
    """Of a modification, or of a held file's new signed address: content, layout or noise."""
    plumbing: bool = False
    """True for robots.txt, sitemaps and the feeds that are read for hints."""
    category: str = "page"
    title: str | None = None
    pruned: str | None = None
    """The run that removed the version which this change brought."""


@dataclass(frozen=True, slots=True)
class Capture:
    """A stored response, and how well it was known to stand at the time asked about."""

    url: str
    status: int
    mime: str | None
    captured: datetime
    checked: datetime
    """The last time that the site itself confirmed it."""
    check: str
    """How the latest run dealt with it: fetched, not-modified, equivalent, assumed, failed, excluded or deferred."""
    problem: str | None
    sha256: str
    size: int
    location: str | None
    digest: str
    """The WARC-Payload-Digest."""
    warc: str | None
    """FILE:OFFSET, or None if the record is lost."""
    entry: int
    category: str = "page"
    title: str | None = None


@dataclass(frozen=True, slots=True)
class Gap:
    """Runs from `first` to `last` got no capture of a URL."""

    url: str
    first: datetime
    last: datetime
    how: str
    reason: str


def stored_bytes(runs: Iterable[Run]) -> int:
    return sum(run.warc_bytes - run.retired_bytes for run in runs)


def to_json(view: Any) -> dict[str, Any]:
    """Any dataclass of plain values, times and paths."""
    return {key.name.rstrip("_"): _plain(getattr(view, key.name)) for key in fields(view)}


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, datetime | Path):
        return stamp(value) if isinstance(value, datetime) else str(value)
    if isinstance(value, list | tuple):
        return value._asdict() if hasattr(value, "_asdict") else [_plain(each) for each in value]
    return to_json(value) if is_dataclass(value) else value
