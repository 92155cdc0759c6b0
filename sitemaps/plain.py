"""Most sitemaps are one plain entry after another, which a pattern reads in a third of a parser's time."""

import re
from collections.abc import Generator, Iterator
from itertools import chain

from sitemaps.entries import Entry
from sitemaps.lastmod import parse_lastmod

_GAP = r"[ \t\r\n]*+"
_TEXT = r"[ -%'-;=?-\ud7ff]{0,2000}+"  # No markup, entity or control character.
_ROOT = re.compile(rf"""<urlset(?:[ \t\r\n]++[a-zA-Z:]++="[!#-%'-;=?-~ \t\r\n]*+")*+{_GAP}>""")
_HINTS = rf"(?:<changefreq>[a-z]*+</changefreq>{_GAP}|<priority>[0-9.]*+</priority>{_GAP})*+"
_ENTRY = re.compile(
    rf"{_GAP}<url>{_GAP}<loc>{_GAP}(http{_TEXT}(?:&amp;{_TEXT}){{0,30}}+){_GAP}</loc>{_GAP}{_HINTS}"
    rf"(?:<lastmod>({_TEXT})</lastmod>{_GAP}{_HINTS})?</url>"
)
_LONGEST_ENTRY = 1 << 13


def read_plain(pieces: Iterator[str]) -> Generator[Entry, None, Iterator[str]]:
    """Reads up to the first thing that is not plain. Returns the document without what was read."""
    text = next(pieces)
    if not (root := _ROOT.match(text)):
        return chain([text], pieces)
    at, breaks = root.end(), []
    while True:
        start = at
        while entry := _ENTRY.match(text, at):
            url, date = entry.groups()
            yield Entry(url.replace("&amp;", "&").rstrip(), parse_lastmod(date) if date else None)
            at = entry.end()
        breaks.append(text.count("\n", start, at))
        text, at = text[at:], 0
        if "</url>" in text or len(text) > _LONGEST_ENTRY or (piece := next(pieces, None)) is None:
            # The line breaks stay, so that an error names the right line.
            return chain([root[0]], ("\n" * count for count in breaks), [text], pieces)
        text += piece
