"""Amounts as people read them."""

import re
from collections.abc import Mapping
from datetime import timedelta
from urllib.parse import quote, unquote

_ESCAPES = re.compile(r"(?:%[0-9a-fA-F]{2})+")
_SYNTAX = "/?#&%=+;\\"


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.0f} {unit}" if unit == "B" or count >= 9.95 else f"{count:.1f} {unit}"
        count /= 1000
    return f"{count:.1f} TB"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def category_name(category: str) -> str:
    return {"plumbing": "crawler file", "tool": "tool page"}.get(category, category)


def by_category(counts: Mapping[str, int]) -> str:
    return ", ".join(counted(count, category_name(name)) for name, count in counts.items() if count)


def platform_name(name: str, tested: str | None) -> str:
    return f"{name}; its profile was {f'tested on {tested}' if tested else 'not run against the real thing'}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def rough(age: timedelta) -> str:
    minutes = max(1, round(age.total_seconds() / 60))
    if minutes < 90:
        return counted(minutes, "minute")
    return counted(round(minutes / 60), "hour") if minutes < 47 * 60 else counted(round(minutes / 1440), "day")


def copy_age(seconds: float | None, behind: int) -> str:
    if seconds is None:
        return "not made yet"
    return f"renewed {rough(timedelta(seconds=seconds))} ago, " + (
        f"{counted(behind, 'run')} behind" if behind else "up to date"
    )


def readable(text: str) -> str:
    """Decodes an address's escapes, except those that would hide something or make it another address."""

    def decoded(escapes: re.Match[str]) -> str:
        try:
            characters = unquote(escapes[0], errors="strict")
        except UnicodeDecodeError:
            return escapes[0]
        return "".join(each if each.isprintable() and each not in _SYNTAX else quote(each, "") for each in characters)

    # A browser shows no space at the end, and one for several.
    return re.sub(r" (?= |\Z)", "%20", _ESCAPES.sub(decoded, text))
