"""Reading, printing and taking times. Every datetime in the project is in UTC."""

import re
import time
from datetime import UTC, datetime, timedelta

from harvester.errors import UsageError

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
BEGINNING = "0001-01-02"
"""The start of a range that has none. A start means the instant before it, so this cannot be the very first day."""
TICK = timedelta(microseconds=1)
CLOCK_SLACK = timedelta(minutes=5)
"""How far two clocks may disagree without either being wrong."""

_RFC3339 = re.compile(
    r"(?P<date>\d{4}-\d\d-\d\d)(?:[T ](?P<clock>\d\d:\d\d)(?P<second>:\d\d(?P<fraction>[.,]\d+)?)?"
    r" ?(?P<zone>Z|UTC|[+-]\d\d(?::?\d\d)?)?)?",
    re.ASCII | re.IGNORECASE,
)
_DIGITS = re.compile(r"(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)(\d{3}|\d{6})?)?", re.ASCII)
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}\b")
_DURATION = re.compile(r"(\d+(?:\.\d+)?)\s*([smhdw]?)", re.ASCII)
_AGE = re.compile(r"(?:\d+(?:\.\d+)?[smhdw])+", re.ASCII)
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def asked_time(text: str, *, start: bool = False) -> datetime:
    """A time as a person gives it: as `parse_time`, or an age such as 7d."""
    if not _AGE.fullmatch(text.strip()):
        return parse_time(text, start=start)
    try:
        return datetime.now(UTC) - timedelta(seconds=parse_duration(text))
    except OverflowError:
        raise UsageError(f'"{text.strip()}" is too long ago') from None


def parse_time(text: str, *, start: bool = False) -> datetime:
    """A date, minute or whole second means its last instant, or with `start` the instant before its first."""
    given = text = text.strip()
    if digits := _DIGITS.fullmatch(text):
        year, month, day, hour, minute, second, fraction = digits.groups()
        text = f"{year}-{month}-{day}" + (f"T{hour}:{minute}:{second}" if hour else "")
        text += f".{fraction}" if fraction else ""
    match = _RFC3339.fullmatch(text)
    if not match:
        if _YEAR_LAST.match(text):
            raise UsageError(f'the date "{given}" is ambiguous: day or month could come first; write YYYY-MM-DD')
        raise UsageError(
            f'"{given}" is not a time; give a date (2026-03-01), RFC 3339 (2026-03-01T12:00:00Z), '
            "14 digits, an age (7d), a run id (r000001) or latest"
        )
    zone = (match["zone"] or "Z").upper().replace("UTC", "Z")
    try:
        iso = f"{match['date']}T{match['clock'] or '00:00'}{match['second'] or ''}{zone}"
        moment = datetime.fromisoformat(iso).astimezone(UTC)
        if match["fraction"]:
            return moment
        span = timedelta(seconds=1 if match["second"] else 60 if match["clock"] else 86400)
        return (moment if start else moment + (span - TICK)) - (TICK if start else timedelta())
    except (ValueError, OverflowError) as error:
        raise UsageError(f'"{given}" is not a time: {error}') from None


def parse_duration(text: str) -> float:
    """Seconds, from forms such as 90, 45m, 26h and 1h30m."""
    text = text.strip().lower()
    if not text or _DURATION.sub("", text).strip():
        raise ValueError("a duration such as 90s, 45m, 26h or 30d")
    return sum(float(number) * _SECONDS[unit] for number, unit in _DURATION.findall(text))


def stamp(moment: datetime) -> str:
    """RFC 3339 with microseconds, as in the log, the WARCs and JSON output."""
    return moment.isoformat(timespec="microseconds")[:-6] + "Z"


def shown(moment: datetime) -> str:
    """RFC 3339 to the second, for people."""
    return moment.isoformat(timespec="seconds")[:-6] + "Z"


def to_micros(moment: datetime) -> int:
    return (moment - EPOCH) // TICK


def from_micros(micros: int) -> datetime:
    return EPOCH + micros * TICK


class Clock:
    """The time of day, but always after `floor` and after its own last reading, whatever the system clock does."""

    def __init__(self, floor: datetime = EPOCH) -> None:
        self._micros = to_micros(floor)
        self._monotonic = time.monotonic_ns() // 1000

    def now(self) -> datetime:
        monotonic, wall = time.monotonic_ns() // 1000, time.time_ns() // 1000
        if wall <= self._micros:
            # Half speed keeps the order and lets the system clock catch up.
            wall = self._micros + max(1, (monotonic - self._monotonic) // 2)
        self._micros, self._monotonic = wall, monotonic
        return from_micros(wall)
