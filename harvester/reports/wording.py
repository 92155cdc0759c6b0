"""Amounts as people read them."""

from collections.abc import Mapping


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.0f} {unit}" if unit == "B" or count >= 9.95 else f"{count:.1f} {unit}"
        count /= 1000
    return f"{count:.1f} TB"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def by_category(counts: Mapping[str, int]) -> str:
    nouns = {"plumbing": "plumbing file", "tool": "tool page"}
    return ", ".join(counted(count, nouns.get(name, name)) for name, count in counts.items() if count)


def platform_name(name: str, tested: str | None) -> str:
    return f"{name}; its profile was {f'tested on {tested}' if tested else 'not run against the real thing'}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"
