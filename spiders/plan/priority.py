"""The order in which a run asks. Under a limit, that decides what is asked for at all."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import TypeVar

_Item = TypeVar("_Item")


class Urgency(Enum):
    CHANGED = auto()
    """A hint says so, or it has left the sitemap."""
    LISTED = auto()
    """New, and listed."""
    KNOWN = auto()
    BACKLOG = auto()
    """New, and only linked."""


def in_order(waiting: Mapping[Urgency, Sequence[_Item]], room: int | None) -> list[_Item]:
    """`room` is about how many URLs the run can take. Where they do not all fit, old and new take turns."""
    changed, listed, known, backlog = (list(waiting.get(each, ())) for each in Urgency)
    if room is None:
        return changed + listed + known + backlog
    left = room - len(changed)
    if len(listed) > left * 3 / 4:
        return changed + _in_turns(listed, known, 3) + backlog
    if len(known) > (left - len(listed)) * 3 / 4:
        return changed + listed + _in_turns(known, backlog, 1)
    return changed + listed + known + backlog


def _in_turns(first: list[_Item], second: list[_Item], ratio: int) -> list[_Item]:
    """`ratio` of the first for each of the second."""
    turns = range(max(len(first) // ratio + 1, len(second)))
    return [each for turn in turns for each in (*first[turn * ratio : (turn + 1) * ratio], *second[turn : turn + 1])]
