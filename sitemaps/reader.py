"""Tells the forms apart and resolves their URLs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from ada_url import join_url

from sitemaps.decoding import to_text
from sitemaps.entries import Entry, NotASitemapError
from sitemaps.text import read_text
from sitemaps.xml import read_xml

# The protocol allows 50 MiB, and real sites overshoot it.
MAX_BYTES = 200_000_000


def read(chunks: Iterable[bytes], base: str | None = None, max_bytes: int = MAX_BYTES) -> Iterator[Entry]:
    """Yields entries as they are read, then raises `SitemapError` if the document was not whole."""
    pieces, start = to_text(chunks, max_bytes), ""
    for piece in pieces:
        start = (start + piece).lstrip()
        if "<" in start or start.lower().startswith(("http://", "https://")) or len(start) > 2000:
            break
    if not start:
        raise NotASitemapError("it is empty")
    is_xml = "<" in start and not start.lower().startswith(("http://", "https://", "#"))
    for entry in (read_xml if is_xml else read_text)(chain([start], pieces)):
        is_plain = entry.url.startswith(("http://", "https://")) and not (entry.media or entry.translations)
        yield entry if not base or is_plain else _resolved(entry, base)


def _resolved(entry: Entry, base: str) -> Entry:
    def absolute(url: str) -> str:
        try:
            return url if url.startswith(("http://", "https://")) else str(join_url(base, url))
        except ValueError:
            return url

    media, translations = (tuple(map(absolute, urls)) for urls in (entry.media, entry.translations))
    return replace(entry, url=absolute(entry.url), media=media, translations=translations)
