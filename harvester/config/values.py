"""Checks on single values, from TOML or the command line. Each raises ValueError with what it expected."""

import math
import re
from collections.abc import Callable, Mapping

from harvester.errors import UsageError
from harvester.families import FAMILY
from harvester.files import users_path
from harvester.networks import PrivateHosts
from harvester.times import parse_duration
from harvester.urls import Patterns, parse_url

_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?", re.ASCII | re.IGNORECASE)
_CATEGORIES = ("page", "document", "asset", "alternate", "tool")


def boolean(value: object) -> bool:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value.lower() in ("true", "false"):
        return value.lower() == "true"
    raise ValueError("true or false")


def text(value: object) -> str:
    if isinstance(value, str) and value.strip() and value.isprintable():
        return value.strip()
    raise ValueError("one line of text, without invisible characters such as a no-break space")


def integer(least: int, most: int = 2**62) -> Callable[[object], int]:
    def check(value: object) -> int:
        if isinstance(value, str) and value.isascii() and value.isdigit():
            value = int(value)
        if isinstance(value, int) and not isinstance(value, bool) and least <= value <= most:
            return value
        raise ValueError(f"a whole number from {least}" + (f" to {most}" if most < 2**62 else " up"))

    return check


def choice(*names: str) -> Callable[[object], str]:
    def check(value: object) -> str:
        if value in names:
            return str(value)
        raise ValueError(f"{', '.join(names[:-1])} or {names[-1]}")

    return check


def duration(value: object) -> float:
    seconds = value if isinstance(value, int | float) and not isinstance(value, bool) else parse_duration(str(value))
    if not (math.isfinite(seconds) and 0 <= seconds < 1e10):
        raise ValueError("a duration such as 90s, 45m, 26h or 30d")
    return float(seconds)


def positive_duration(value: object) -> float:
    if not (seconds := duration(value)):
        raise ValueError("a duration above zero")
    return seconds


def size(value: object) -> int:
    match = _SIZE.fullmatch(str(value).strip())
    if not match or not float(match[1]):
        raise ValueError("a size such as 500kB, 20MB or 2GiB")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index((match[2] or " ").lower()))


def texts(value: object) -> tuple[str, ...]:
    try:
        return tuple(map(text, value if isinstance(value, list | tuple) else [value]))
    except ValueError:
        raise ValueError("a list of strings") from None


def urls(value: object) -> tuple[str, ...]:
    try:
        return tuple(dict.fromkeys(map(parse_url, texts(value))))
    except UsageError as error:
        raise ValueError(f"a list of URLs: {error}") from None


def patterns(value: object) -> tuple[str, ...]:
    try:
        Patterns(texts(value))
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"a list of URL patterns: {error}") from None
    return texts(value)


def excludes(value: object) -> tuple[str, ...]:
    patterns([each for each in texts(value) if not each.startswith(FAMILY)])
    return texts(value)


def checked_hosts(value: object) -> tuple[str, ...]:
    items = texts(value)
    try:
        PrivateHosts(items)
    except ValueError as error:
        raise ValueError(f"a list of hosts or networks, such as wiki, 10.0.0.5:8080 or 10.0.0.0/8: {error}") from None
    return tuple(dict.fromkeys(items))


def categories(value: object) -> tuple[str, ...]:
    for rule in texts(value):
        name, _, pattern = rule.partition("=")
        if name.strip() not in _CATEGORIES or not pattern.strip():
            raise ValueError(f'a list such as "tool=/search*", each starting with one of {", ".join(_CATEGORIES)}')
        patterns(pattern)
    return texts(value)


def contact(value: object) -> str:
    if not re.fullmatch(r"[ -'*-~]+", text(value)):
        raise ValueError("an e-mail address or URL in ASCII, without parentheses")
    return text(value)


def redis_url(value: object) -> str:
    if not text(value).startswith(("redis://", "rediss://", "unix://")):
        raise ValueError("a URL that starts with redis://, rediss:// or unix://")
    return text(value)


def copy_target(value: object) -> str:
    if found := re.fullmatch(r"s3://([\w.-]{3,255})(/[^?#]*)?", given := text(value), re.ASCII | re.IGNORECASE):
        parts = [part for part in (found[2] or "").split("/") if part]
        if not {".", ".."}.intersection(parts):
            return "s3://" + "/".join((found[1], *parts))
    # A URL, or another machine as scp and rsync name it.
    if ":" in given.partition("/")[0]:
        raise ValueError("a folder on this machine or s3://BUCKET/PREFIX, with no credentials in it")
    return given


def copy_targets(value: object) -> tuple[str, ...]:
    return tuple(map(copy_target, texts(value)))


def percent(value: object) -> float:
    if isinstance(value, bool) or not re.fullmatch(r"(?:100|\d\d?)(?:\.\d+)?%?", str(value), re.ASCII):
        raise ValueError("a percentage from 0 to 100")
    return float(str(value).removesuffix("%"))


def url(value: object) -> str:
    return urls(text(value))[0]


def plain_url(value: object) -> str:
    """Nothing is guessed, and no password is taken, since the address is shown and stored."""
    if not re.match(r"https?://[^/?#@]+(?:[/?]|$)", text(value), re.IGNORECASE):
        raise ValueError("a URL that starts with http:// or https://, without a user or password")
    return url(value)


def memento_pattern(value: object) -> str:
    return choice("2.1", "2.2", "2.3", "4")(str(value))


def class_or_path(value: object) -> str | type:
    """Nothing is imported here: only a harvest runs a user's code."""
    if isinstance(value, type) or (isinstance(value, str) and re.fullmatch(r"\w+(?:\.\w+)+", value)):
        return value
    raise ValueError('the full name of a class, such as "plugins.NewsSpider"')


def scrapy_table(value: object) -> dict[str, object]:
    if not isinstance(value, Mapping):
        raise ValueError("a table, [scrapy]")
    for name in value:
        if not str(name).isupper():
            raise ValueError(f'a table of Scrapy\'s settings, in capitals; "{name}" belongs above the first [table]')
    return dict(value)


def database_url(value: object) -> str:
    """An SQLite file's path is made absolute, since later runs start anywhere."""
    if not re.match(r"[\w+]+://", url := text(value)):
        raise ValueError("a URL such as postgresql://user@host/name or sqlite:///file")
    file = re.fullmatch(r"(sqlite[\w+]*:///)([^/:].*)", url)
    return f"{file[1]}{users_path(file[2]).absolute()}" if file else url


def without_password(url: str) -> str:
    if url.startswith("sqlite"):
        return url
    url = re.sub(r"(?<=[?&])pass(?:word|wd)=[^&]*&?", "", url).rstrip("?&")
    return re.sub(r"^([\w+]+://[^:/]*):.*@", r"\1@", url)
