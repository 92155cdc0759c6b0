"""The URLs in a list of image candidates."""

import re
from collections.abc import Iterator

_CANDIDATE = re.compile(r"[\s,]*+(\S++)", re.ASCII)
# lazysizes also puts a bar between the lists for different media.
_NEXT = re.compile(r",|\s\|(?=\s)")
_DESCRIPTOR = re.compile(r"\s[\d.]{1,8}[wx]\s*+(?:,|$)")


def candidates(value: str) -> Iterator[tuple[str, int, int]]:
    """Each with its span. A URL runs to the next space, so it may hold commas."""
    at = 0
    while match := _CANDIDATE.match(value, at):
        url, at = match[1].rstrip(","), match.end()
        yield url, match.start(1), match.start(1) + len(url)
        if url == match[1]:
            if not (separator := _NEXT.search(value, at)):
                return
            at = separator.end()


def has_descriptor(value: str) -> bool:
    return bool(_DESCRIPTOR.search(value))
