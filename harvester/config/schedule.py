"""When a site is due."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from harvester.config import values
from harvester.errors import UsageError
from harvester.times import EPOCH

_DAY = 86_400
_LONGEST_SLACK = 60
_NIGHTLY, _CLOCK_CHANGE = timedelta(hours=22), timedelta(hours=1)
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_WORDS = {"hourly": "1h", "daily": "1d", "nightly": "1d", "weekly": "1w", "fortnightly": "2w", "monthly": "30d"}
_WORDS |= {"quarterly": "91d", "yearly": "365d", "annually": "365d", "annual": "365d"}
_UNITS = {
    "minute": (1, "m"),
    "hour": (1, "h"),
    "day": (1, "d"),
    "week": (1, "w"),
    "month": (30, "d"),
    "year": (365, "d"),
}


@dataclass(frozen=True)
class Schedule:
    """`cron` comes before `every`. Without a zone, it is the machine's."""

    every: str = "1d"
    cron: str | None = None
    timezone: str | None = None
    paused: bool = False

    def __str__(self) -> str:
        # 6m may have been meant as months.
        every = re.sub(r"^(\d+)m$", lambda found: f"{found[1]} minute{'s' * (found[1] != '1')}", self.every)
        return (self.cron or f"every {every}") + (f" ({self.timezone})" if self.timezone else "")

    def after(self, last: datetime) -> datetime:
        """When the next is due, if one was asked for at `last`. However long ago that was, one is due."""
        if self.cron:
            times = CronSim(_NICKNAMES.get(self.cron, self.cron), last.astimezone(self.zone))
            # In an hour that the clock repeats, the first answer can lie before `last`.
            return next(due for each in times if (due := each.astimezone(UTC)) > last)
        days, rest = divmod(seconds := values.duration(self.every), _DAY)
        if rest:
            return last + timedelta(seconds=seconds)
        # Whole days go by the calendar, so that a nightly cron line never comes a moment too early for them.
        return self._start_of(last.astimezone(self.zone).date() + timedelta(days))

    def first(self, added: datetime) -> datetime:
        return self.after(added) if self.cron else added

    def slack(self, pause: timedelta) -> timedelta:
        """How early a cron line may come for an interval, if the one before it came `pause` ago.

        No two start on the very second, and a clock change can move a nightly one to the hour before midnight.
        """
        if self.cron:
            return timedelta()
        if (seconds := values.duration(self.every)) % _DAY:
            return timedelta(seconds=min(_LONGEST_SLACK, seconds / 20))
        return _CLOCK_CHANGE if pause > _NIGHTLY else timedelta()

    @property
    def zone(self) -> ZoneInfo:
        if self.timezone:
            return ZoneInfo(self.timezone)
        from tzlocal import get_localzone

        try:
            return get_localzone()
        except (KeyError, ValueError, OSError):
            raise UsageError("the machine's time zone is not known; set timezone, such as Europe/Berlin") from None

    def _start_of(self, day: date) -> datetime:
        return datetime.combine(day, time(), self.zone).astimezone(UTC)


def interval(value: object) -> str:
    typed = values.text(value) if isinstance(value, str) else ""
    if re.search(r"\d ?M$", typed):
        raise ValueError("clear about its unit: write 6 months or 6 minutes")
    text = _WORDS.get(typed.lower(), typed.lower()).removeprefix("every ")  # As `sites list` shows it.
    if found := re.fullmatch(rf"(\d{{1,9}})? ?({'|'.join(_UNITS)})s?", text):
        times, unit = _UNITS[found[2]]
        text = f"{int(found[1] or 1) * times}{unit}"
    try:
        # A bare 7 would pass for seconds.
        if text[-1:].isalpha() and 1 <= values.duration(text) <= 3660 * _DAY:
            return text.replace(" ", "")
    except ValueError:
        pass
    raise ValueError("an interval such as 6h, 1d or 2w")


def cron(value: object) -> str:
    text = " ".join(str(value).split())
    try:
        if len((expression := _NICKNAMES.get(text, text)).split()) != 5:
            raise CronSimError("it does not have five fields")
        next(CronSim(expression, EPOCH))
    except (CronSimError, StopIteration) as error:
        raise ValueError(
            f'a cron expression such as "30 2 * * 1-5": {str(error).lower() or "it never comes"}'
        ) from None
    return text


def timezone(value: object) -> str:
    try:
        return str(ZoneInfo(values.text(value)))
    except (KeyError, ValueError, OSError):
        raise ValueError("a time zone such as Europe/Berlin or UTC") from None
