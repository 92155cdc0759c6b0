"""Ask for a URL, or not?"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from zlib import crc32

from harvester.archive.records import Notes
from harvester.times import EPOCH
from sitemaps import Lastmod

_GRACE = timedelta(days=7)
_LONGEST_REST = timedelta(days=90)
_RESTLESS_RUNS = 60


class Action(Enum):
    ASK = auto()
    ASSUME = auto()
    REST = auto()


@dataclass(frozen=True, slots=True)
class Policy:
    lastmod: str
    full: bool
    max_age: timedelta
    run: int
    unaudited_before: datetime = EPOCH
    """An audit that began at this time found a silent change, and was cut short."""


def decide(
    url: str, notes: Notes, confirmed: datetime | None, hint: Lastmod | None, now: datetime, policy: Policy
) -> Action:
    """`confirmed` is when the site last confirmed the capture that stands, or None if none does."""
    if policy.full or policy.lastmod == "ignore":
        return Action.ASK
    # A date that went backwards has moved too: a revert, or a restored backup.
    moved = hint is not None and str(hint) != notes.lastmod
    if confirmed is None:
        return Action.REST if not moved and is_resting(notes, now) else Action.ASK
    if hint is None or moved:
        return Action.ASK
    if policy.lastmod == "trust":
        return Action.ASK if now - confirmed > policy.max_age else Action.ASSUME
    # A bare date cannot show a second edit on that day, nor a date in the future any edit until then.
    if confirmed < hint.end or confirmed < policy.unaudited_before:
        return Action.ASK
    return (
        Action.ASK if is_restless(notes, policy.run) or is_due(url, confirmed, now, policy.max_age) else Action.ASSUME
    )


def is_restless(notes: Notes, run: int) -> bool:
    return notes.restless > 0 and run - notes.restless <= _RESTLESS_RUNS


def is_due(url: str, confirmed: datetime, now: datetime, max_age: timedelta) -> bool:
    """Each URL has its own moment in every period of `max_age`, so these checks spread evenly over the runs."""
    start = EPOCH + max_age * (crc32(url.encode()) / 2**32)
    return (now - start) // max_age > (confirmed - start) // max_age


def is_resting(notes: Notes, now: datetime) -> bool:
    """A dead URL is asked for in every run for a week, then after a quarter of the time that it has been dead."""
    if notes.dead_since is None or notes.asked is None:
        return False
    asked = datetime.fromisoformat(notes.asked)
    dead_for = asked - datetime.fromisoformat(notes.dead_since)
    return dead_for > _GRACE and now - asked < min(dead_for / 4, _LONGEST_REST)


def is_build_stamp(dates: list[Lastmod]) -> bool:
    """Whether a sitemap's dates say when the site was built, not when each page changed."""
    starts = [date.start for date in dates]
    return len(starts) >= 3 and max(starts) - min(starts) <= timedelta(minutes=2)
