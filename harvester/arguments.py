"""What the library takes from a caller, and how it refuses what is wrong."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from harvester.errors import UsageError

PathLike = str | os.PathLike[str]
OnProgress = Callable[[int, int], None] | None
"""Is told how many of how many are done."""


def listed(values: Iterable[str]) -> list[str]:
    """A single string is one value, and not its letters."""
    return [values] if isinstance(values, str) else list(values)


@contextmanager
def checking(lead: str = "expected") -> Iterator[None]:
    """Around the checks of `harvester.config.values`, whose errors say only what they expected."""
    try:
        yield
    except ValueError as error:
        raise UsageError(f"{lead} {error}") from None
