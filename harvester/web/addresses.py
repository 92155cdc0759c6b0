"""The server's own URLs, and the times and archived URLs within them."""

import calendar
import re
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import unquote, urlencode

from harvester.errors import UsageError
from harvester.times import asked_time

_PERIOD = re.compile(r"\d{4}(?:\d\d){0,5}", re.ASCII)


@dataclass(frozen=True, slots=True)
class Addresses:
    origin: str
    prefix: str
    key: str
    """Lets a replayed page, which has neither origin nor cookies, load captures and nothing else."""

    def screen(self, path: str = "", /, **query: object) -> str:
        given = {
            name: digits(value) if isinstance(value, datetime) else value for name, value in query.items() if value
        }
        return f"{self.prefix}/{path}{'?' * bool(given)}{urlencode(given, safe=':/')}"

    def replay(self, at: datetime, url: str, *, raw: bool = False) -> str:
        return f"{self.prefix}/web/{digits(at)}{'id_' * raw}/{url}"

    @property
    def keyed(self) -> str:
        return f"{self.prefix}/key/{self.key}"

    def framed(self, at: datetime, url: str, *, raw: bool = False) -> str:
        return f"{self.keyed}/web/{digits(at)}{'id_' * raw}/{url}"

    def absolute(self, route: str, url: str) -> str:
        return f"{self.origin}{self.prefix}/{route}/{url}"


def digits(at: datetime) -> str:
    """Fourteen mean the end of their second."""
    return f"{at.year:04}{at:%m%d%H%M%S}" + ("" if at.microsecond == 999_999 else f"{at.microsecond:06}")


def padded(text: str, *, start: bool = False) -> datetime:
    """As `asked_time`, which it extends to a year, a month, an hour and a minute in digits."""
    if _PERIOD.fullmatch(text):
        if len(text) == 6 and not start and 1 <= int(text[4:]) <= 12:
            text += str(calendar.monthrange(int(text[:4]), int(text[4:]))[1])
        text += ("00000101000000" if start else "99991231235959")[len(text) :]
    elif not text:
        raise UsageError("a time is missing")
    return asked_time(text, start=start)


def archived_url(rest: str, query: str) -> str:
    """From the end of a request's path. Proxies merge the scheme's slashes, and some clients escape the whole URL."""
    rest = unquote(rest) if re.match(r"https?%3a", rest, re.IGNORECASE) else rest
    rest = re.sub(r"\A(https?):/+", r"\1://", rest, flags=re.IGNORECASE)
    return rest + "?" * bool(query) + query
