"""W3C and RFC 822 dates, kept with their precision."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Literal

Precision = Literal["year", "month", "day", "minute", "second"]

_W3C = re.compile(
    r"(?P<year>\d{4})(?:-(?P<month>\d\d?)(?:-(?P<day>\d\d?)"
    r"(?:[T ]\s*(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?"
    r"\s*(?P<zone>Z|UTC|GMT|(?P<sign>[+-])(?P<hours>\d\d)(?::?(?P<minutes>\d\d))?)?)?)?",
    re.ASCII | re.IGNORECASE,
)
# Most dates have this form, which is read three times as fast.
_USUAL = re.compile(r"2\d{3}-\d\d-\d\dT(?:[01]\d|2[0-3]):\d\d:[0-5]\d(?:\.\d{1,6})?(?:Z|[+-][01]\d:[0-5]\d)", re.ASCII)
_LONGEST: dict[Precision, timedelta] = {
    "year": timedelta(days=366),
    "month": timedelta(days=31),
    "day": timedelta(days=1),
    "minute": timedelta(minutes=1),
    "second": timedelta(seconds=1),
}
_LENGTHS = {"year": 4, "month": 7, "day": 10, "minute": 16, "second": None}
_LAST_ZONE = timedelta(hours=12)


@dataclass(frozen=True, slots=True)
class Lastmod:
    """The span in which a site says that a page last changed. Without a zone, `start` is read as UTC."""

    start: datetime
    precision: Precision
    zoned: bool

    @property
    def end(self) -> datetime:
        """When the span is over in every time zone that it could refer to."""
        return self.start + _LONGEST[self.precision] + (timedelta() if self.zoned else _LAST_ZONE)

    def __str__(self) -> str:
        """A W3C date that parses back to this value."""
        text = self.start.isoformat().removesuffix("+00:00")
        return text[: _LENGTHS[self.precision]] + ("Z" if self.zoned else "")


@lru_cache(maxsize=4096)
def parse_lastmod(text: str) -> Lastmod | None:
    """Returns None for anything that is not a real date: a bad hint is no hint."""
    text = text.strip()
    try:
        if _USUAL.fullmatch(text):
            return Lastmod(datetime.fromisoformat(text).astimezone(UTC), "second", zoned=True)
        lastmod = _from_w3c(match) if (match := _W3C.fullmatch(text)) else _from_rfc822(text)
    except (ValueError, OverflowError):
        return None
    return lastmod if lastmod and 1000 <= lastmod.start.year < 9000 else None


def _from_w3c(match: re.Match[str]) -> Lastmod:
    start = datetime(int(match["year"]), int(match["month"] or 1), int(match["day"] or 1), tzinfo=UTC)
    if match["hour"] is None:
        return Lastmod(start, "day" if match["day"] else "month" if match["month"] else "year", zoned=False)
    start = start.replace(
        hour=int(match["hour"]),
        minute=int(match["minute"]),
        second=59 if match["second"] == "60" else int(match["second"] or 0),
        microsecond=int((match["fraction"] or "")[:6].ljust(6, "0")),
    )
    if match["sign"]:
        offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
        start += offset if match["sign"] == "-" else -offset
    return Lastmod(start, "second" if match["second"] else "minute", zoned=bool(match["zone"]))


def _from_rfc822(text: str) -> Lastmod | None:
    moment = parsedate_to_datetime(text)
    if moment.tzinfo is None:
        if not text.endswith("-0000"):  # RFC 822 requires a zone, and -0000 is UTC.
            return None
        moment = moment.replace(tzinfo=UTC)
    return Lastmod(moment.astimezone(UTC), "second" if re.search(r"\d:\d\d:\d", text) else "minute", zoned=True)
