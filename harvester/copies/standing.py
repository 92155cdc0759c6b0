"""How each copy stands. It asks nothing of the copy, and needs no open archive, so a list of sites is quick."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from harvester.archive.layout import Layout, run_id
from harvester.archive.manifest import sound_manifest
from harvester.config.settings import Settings
from harvester.copies.records import CopyRecord, read_records
from harvester.copies.store import address_of
from harvester.errors import UsageError


@dataclass(frozen=True)
class CopyState:
    target: str
    run: str | None
    """The last that it has."""
    copied: datetime | None
    """When it was last brought level with the archive."""
    age: float | None
    """Seconds since then."""
    behind: int
    """How many runs it lacks."""
    checked: datetime | None
    """Every byte that it had then has been read since."""
    problem: str | None
    """It reads on from "The copy"."""
    is_alarm: bool
    error: str | None
    """Of the last try."""
    kept: tuple[str, ...]
    """What still holds erased bytes there."""


def targets_of(layout: Layout, named: Iterable[str]) -> list[str]:
    """A copy has its source's settings, and is no copy of itself."""
    addresses = dict.fromkeys(_address(each, layout) for each in named)
    return [each for each in addresses if each != str(layout.root.resolve())]


def _address(target: str, layout: Layout) -> str:
    """One in an unknown home folder fails when it is opened, and keeps no other copy from being made or listed."""
    with suppress(UsageError):
        return address_of(target, layout.root)
    return target


def known_targets(layout: Layout, settings: Settings) -> list[str]:
    return list(dict.fromkeys((*targets_of(layout, settings.copies), *read_records(layout))))


def states_of(layout: Layout) -> list[CopyState]:
    """Settings that cannot be read keep nobody from reading the archive."""
    from harvester.harvest.setup import saved_settings

    settings = Settings()
    with suppress(UsageError, OSError):
        settings = saved_settings(layout)
    return copy_states(layout, settings.copies, settings.copy_max_age, datetime.now(UTC))


def copy_states(layout: Layout, named: Iterable[str], max_age: float, now: datetime) -> list[CopyState]:
    """Of the copies that the settings name, and of those that were made by hand."""
    records = {each: CopyRecord(each) for each in targets_of(layout, named)} | read_records(layout)
    return [_state(layout, record, timedelta(seconds=min(max_age, 1e12)), now) for record in records.values()]


def _state(layout: Layout, record: CopyRecord, max_age: timedelta, now: datetime) -> CopyState:
    last = layout.last_number() if layout.manifest(record.erased_to + 1).exists() else record.last
    alarm = _alarm(layout, record, last, max_age, now)
    doubt = "failed at the last try" if record.error else "keeps erased bytes" if record.kept else None
    return CopyState(
        target=record.target,
        run=run_id(record.last) if record.last else None,
        copied=record.copied,
        age=(now - record.copied).total_seconds() if record.copied else None,
        behind=max(0, last - record.last),
        checked=record.checked,
        problem=alarm or doubt,
        is_alarm=bool(alarm),
        error=record.error,
        kept=tuple(record.kept),
    )


def _alarm(layout: Layout, record: CopyRecord, last: int, max_age: timedelta, now: datetime) -> str | None:
    """A copy of an archive that has not changed is not stale, however old."""
    if record.bad:
        return "is damaged"
    head = sound_manifest(layout, last) if last > record.erased_to else None
    for order in (head.orders or ()) if head and record.last else ():
        if order["kind"] == "erasure" and int(order["id"][1:]) > record.erased_to:
            return f"still lacks the erasure {order['id']}"
    lacking = (sound_manifest(layout, number) for number in range(record.last + 1, last + 1))
    if (first := next(filter(None, lacking), None)) and now - first.finished > max_age:
        return f"is stale: it lacks the runs from {first.run} on" if record.last else "has never been made"
    return "keeps failing" if record.failing_since and now - record.failing_since > max_age else None
