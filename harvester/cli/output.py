"""Printing. A site's text is never allowed to drive the terminal."""

import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Any

from harvester.errors import Exit, HarvesterError, one_line

_CONTROL = re.compile(r"[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_SHOWN_PROBLEMS = 5


def plain(text: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode-escape").decode(), text)


def say(text: str = "") -> None:
    with reader_may_leave():
        print(plain(text))


def warn(message: str) -> None:
    with suppress(OSError):  # A closed terminal must not end a harvest.
        print(f"harvester: {plain(message)}", file=sys.stderr)


@contextmanager
def reader_may_leave() -> Iterator[None]:
    """For output that can be cut short without changing the outcome, as in `harvester ls | head`."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def warn_each(problems: Mapping[str, str], label: str, total: int | None = None) -> None:
    for url, reason in islice(problems.items(), _SHOWN_PROBLEMS):
        warn(f"{label} {url}: {reason}")
    if (more := (total or len(problems)) - _SHOWN_PROBLEMS) > 0:
        warn(f"... and {more:,} more")


def emit(rows: Iterable[Any], **more: object) -> None:
    from harvester.archive.views import to_json

    with reader_may_leave():
        for row in rows:
            print(json.dumps((row if isinstance(row, dict) else to_json(row)) | more))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str | Callable[[], str]) -> None:
    """Streams: the first rows set the widths. A heading that starts with > is aligned right."""
    lines = ([plain(f"{cell:,}" if isinstance(cell, int) else str(cell or "")) for cell in row] for row in rows)
    first = list(islice(lines, 2000))
    if not first:
        warn(empty() if callable(empty) else empty)
        return
    titles = [heading.lstrip(">") for heading in headings]
    widths = [max(map(len, column)) for column in zip(titles, *first, strict=True)]
    with reader_may_leave():
        for line in chain([titles], first, lines):
            cells = zip(line, widths, headings, strict=True)
            print("  ".join(cell.rjust(w) if h.startswith(">") else cell.ljust(w) for cell, w, h in cells).rstrip())


def guarded(action: Callable[[], int]) -> int:
    """Turns every foreseen error into one line and an exit status."""
    import sqlite3

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        return action()
    except HarvesterError as error:
        warn(str(error))
        return error.status
    except OSError as error:
        warn(one_line(error))
        return Exit.FAILED
    except sqlite3.DatabaseError as error:
        warn(f"the index cannot be used ({error}); `harvester rebuild` remakes it")
        return Exit.FAILED
    except KeyboardInterrupt:
        return 130
