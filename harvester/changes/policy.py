"""Ask for a URL, or not?"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto

from harvester.archive.records import Notes
from sitemaps import Lastmod

_GRACE = timedelta(days=7)
_LONGEST_REST = timedelta(days=90)


class Action(Enum):
    ASK = auto()
    ASSUME = auto()
    REST = auto()


@dataclass(frozen=True, slots=True)
class Policy:
    lastmod: str
    full: bool


def decide(notes: Notes, live: bool, hint: Lastmod | None, now: datetime, policy: Policy) -> Action:
    if policy.full or policy.lastmod == "ignore":
        return Action.ASK
    moved = hint is not None and str(hint) != notes.lastmod
    if not live:
        return Action.REST if not moved and is_resting(notes, now) else Action.ASK
    if hint is None or moved or policy.lastmod != "trust":
        return Action.ASK
    return Action.ASSUME


def is_resting(notes: Notes, now: datetime) -> bool:
    """A dead URL is asked for in every run for a week, then after a quarter of the time that it has been dead."""
    if notes.dead_since is None or notes.asked is None:
        return False
    asked = datetime.fromisoformat(notes.asked)
    dead_for = asked - datetime.fromisoformat(notes.dead_since)
    return dead_for > _GRACE and now - asked < min(dead_for / 4, _LONGEST_REST)
