"""Which states a set of rules keeps. They mean what restic's do: a state stays if any one rule keeps it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby, islice

from harvester.errors import UsageError
from harvester.times import EPOCH

_PERIODS: dict[str, Callable[[datetime], object]] = {
    "last": lambda time: time,
    "daily": lambda time: time.date(),
    "weekly": lambda time: time.isocalendar()[:2],
    "monthly": lambda time: (time.year, time.month),
    "yearly": lambda time: time.year,
}
_PART = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*([shdwy])\s*", re.ASCII)
_SECONDS = {"s": 1, "h": 3600, "d": 86400, "w": 7 * 86400, "y": 366 * 86400}


@dataclass(frozen=True)
class Rules:
    counts: dict[str, int]
    """By the name of a rule, how many periods it keeps a state of."""
    within: str | None = None

    @classmethod
    def of(cls, within: str | None = None, **counts: int | None) -> "Rules":
        given = {name: count for name, count in counts.items() if count is not None}
        for name, count in given.items():
            if type(count) is not int or count < 1:
                raise UsageError(f"--keep-{name} must be a whole number from 1 up, not {count!r}")
        if not given and within is None:
            flags = ", ".join(f"--keep-{name} N" for name in _PERIODS)
            raise UsageError(f"say what to keep, with one or more of {flags} and --keep-within AGE")
        if within is not None:
            _seconds(within := str(within).strip())
        return cls(given, within)

    def __str__(self) -> str:
        rules = {**self.counts, "within": self.within}
        return " ".join(f"--keep-{name} {value}" for name, value in rules.items() if value)

    def cutoff(self, newest: datetime) -> datetime | None:
        """`within` counts back from the newest state, so that an archive does not empty while its harvests fail."""
        if self.within is None:
            return None
        return newest - timedelta(seconds=min(_seconds(self.within), (newest - EPOCH).total_seconds()))


def _seconds(age: str) -> float:
    """There is no `m`: it means months to restic and minutes to our other commands, and a mistake here is for good."""
    if not age or _PART.sub("", age.lower()):
        raise UsageError(f'--keep-within takes an age such as 36h, 30d, 8w or 7y, not "{age}"; give months as days')
    if not (seconds := sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(age.lower()))):
        raise UsageError("--keep-within must be longer than nothing")
    return seconds


def kept(times: Iterable[datetime], rules: Rules, cutoff: datetime | None) -> dict[datetime, list[str]]:
    """Each time that stays, with the rules that keep it. A period in which there is none does not count."""
    newest_first = sorted(set(times), reverse=True)
    found = {time: ["within"] for time in newest_first if cutoff and time > cutoff}
    for name, count in rules.counts.items():
        periods = islice(groupby(newest_first, _PERIODS[name]), min(count, len(newest_first)))
        chosen = [next(group) for _, group in periods]
        for time in chosen:
            found.setdefault(time, []).append(name)
        # A young archive would otherwise lose its beginning, though the rule has room for it.
        if chosen and len(chosen) < count and chosen[-1] != newest_first[-1]:
            found.setdefault(newest_first[-1], []).append(f"oldest {name}")
    return found
