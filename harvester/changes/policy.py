"""Ask for a URL, or not?"""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from zlib import crc32

from harvester.archive.records import Notes
from harvester.times import EPOCH, to_micros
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
    run_starts: Sequence[int] = ()
    """Of the earlier runs, in microseconds."""

    @property
    def asks_for_all(self) -> bool:
        return self.full or self.lastmod == "ignore"


def decide(
    url: str,
    notes: Notes,
    confirmed: datetime | None,
    hint: Lastmod | None,
    now: datetime,
    policy: Policy,
    *,
    has_news: bool = False,
    has_worked: bool = True,
) -> Action:
    """`confirmed` is when the site last confirmed the capture that stands, or None if none does."""
    if policy.asks_for_all:
        return Action.ASK
    # A date that went backwards has moved too: a revert, or a restored backup.
    moved = has_news or (hint is not None and str(hint) != notes.lastmod)
    if confirmed is None:
        rests = is_resting(notes, now) if has_worked or (notes.listed and not hint) else is_given_up(notes, now, policy)
        return Action.REST if rests and not moved else Action.ASK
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


def decide_occasional(url: str, notes: Notes, confirmed: datetime | None, now: datetime, policy: Policy) -> Action:
    """For an alternate or a tool."""
    last = confirmed or (datetime.fromisoformat(notes.asked) if notes.asked else None)
    if policy.asks_for_all or notes.due or last is None or is_due(url, last, now, policy.max_age):
        return Action.ASK
    return Action.ASSUME if confirmed else Action.REST


def is_restless(notes: Notes, run: int) -> bool:
    return notes.restless > 0 and run - notes.restless <= _RESTLESS_RUNS


def is_due(url: str, confirmed: datetime, now: datetime, max_age: timedelta) -> bool:
    return has_had_its_moment(url, to_micros(confirmed), to_micros(now), max_age // timedelta(microseconds=1))


def has_had_its_moment(url: str, confirmed: int, now: int, period: int) -> bool:
    """Each URL has its own moment in every period of `max_age`, so these checks spread evenly over the runs."""
    start = period * crc32(url.encode()) >> 32
    return (now - start) // period > (confirmed - start) // period


def is_resting(notes: Notes, now: datetime) -> bool:
    """A dead URL is asked for in every run for a week, then after a quarter of the time that it has been dead."""
    if notes.dead_since is None or notes.asked is None:
        return False
    asked = datetime.fromisoformat(notes.asked)
    dead_for = asked - datetime.fromisoformat(notes.dead_since)
    return dead_for > _GRACE and now - asked < min(dead_for / 4, _LONGEST_REST)


def is_given_up(notes: Notes, now: datetime, policy: Policy) -> bool:
    """A link that has never worked is asked for after 1, 2, 4, 8 … runs, and at least once in `max_age`."""
    if notes.dead_since is None or notes.asked is None:
        return False
    first, last = map(datetime.fromisoformat, (notes.dead_since, notes.asked))
    first_run, last_run = (bisect(policy.run_starts, to_micros(time)) for time in (first, last))
    return len(policy.run_starts) - last_run < last_run - first_run - 1 and now - last < policy.max_age


def is_build_stamp(dates: list[Lastmod]) -> bool:
    """Whether a sitemap's dates say when the site was built, not when each page changed."""
    starts = [date.start for date in dates]
    return len(starts) >= 3 and max(starts) - min(starts) <= timedelta(minutes=2)
