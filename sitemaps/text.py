"""The text form: a URL a line."""

import re
from collections.abc import Iterable, Iterator

from sitemaps.entries import DamagedSitemapError, Entry, NotASitemapError
from sitemaps.lastmod import parse_lastmod

_URL = re.compile(r"https?://[^\s<>]", re.IGNORECASE)
_LONGEST_LINE = 1 << 16


def read_text(pieces: Iterable[str]) -> Iterator[Entry]:
    found, stray = False, 0
    for line in _lines(pieces):
        if _URL.match(line):
            found = True
            for url, *more in (
                re.split(r"\t| +(?=\d{4}-\d\d-\d\d)", each) for each in re.split(r"\s+(?=https?://)", line)
            ):
                yield Entry(url, parse_lastmod(more[0]) if more else None)
        elif line and not line.startswith("#"):
            stray += 1
            if not found and stray > 20:
                break
    if not found:
        raise NotASitemapError("it lists no URL")
    if stray:
        raise DamagedSitemapError(f"{stray} of its lines {'is not a URL' if stray == 1 else 'are not URLs'}")


def _lines(pieces: Iterable[str]) -> Iterator[str]:
    rest = ""
    for piece in pieces:
        *lines, rest = re.split(r"[\r\n]", rest + piece)
        yield from (line.strip(" \t\xa0\x1a\0") for line in lines)
        rest = rest.lstrip()[:_LONGEST_LINE]
    yield rest.strip(" \t\xa0\x1a\0")
