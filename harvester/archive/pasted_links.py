"""The URL that a person means by what they typed or pasted."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

from harvester.archive.near_matches import near_match, spellings
from harvester.archive.reader import Reader
from harvester.errors import UsageError
from harvester.urls import has_scheme, normalise, origin_of, resolve, site_of, target_of

_SCHEMES = ("https", "http")
_WRAPPED = re.compile(r"""[<("'\u201c\u2018](.+)[>)"'\u201d\u2019]""")
_ESCAPE = re.compile("%[0-9a-fA-F]{2}")
_UNRESERVED = re.compile(r"[\w.~-]", re.ASCII)
# What a sentence or a mail program leaves at the end of a link.
_TRAILING = re.compile(r"(?:[.,;:!)]|%E2%80%8[BEF]|%C2%A0){1,5}\Z")


def pasted_url(reader: Reader, text: str, home: str | None) -> str:
    """Without a scheme, `news.html` may be a host or a path. It is whichever the archive knows."""
    text = inner[1] if (inner := _WRAPPED.fullmatch(text)) and (has_scheme(inner[1]) or text[0] != "(") else text
    readings = [] if has_scheme(text) or not home else list(filter(None, _readings(reader, text, home)))
    known = (url for url in readings if nearest_known(reader, url))
    return next(known, None) or next(iter(readings), None) or reader.held_url(text)


def nearest_known(reader: Reader, url: str) -> str | None:
    """The URL itself if it was ever captured; otherwise a near match, under either scheme and with or without `www`.

    Escapes may be written otherwise, and punctuation may follow. The search ends at a withheld spelling, so that no
    other stands in for it.
    """
    index, now = reader.index, reader.time(None)
    origins = [origin_of(url), *(f"{scheme}://{www}{site_of(url)}" for www in ("", "www.") for scheme in _SCHEMES)]
    forms = (normalise(origin + target) for target in _targets(target_of(url)) for origin in origins)
    for form in dict.fromkeys(filter(None, forms)):
        for each in (form, *spellings(form)):
            if index.knows(each) or index.holes_of(each):
                return each
        if row := near_match(index, form, now):
            return row.entry.url
    return None


def _targets(target: str) -> Iterator[str]:
    """WordPress writes its escapes in small letters, and browsers in capitals."""
    for each in (target, _TRAILING.sub("", target)):
        yield each
        plain = _ESCAPE.sub(lambda it: letter if _UNRESERVED.match(letter := unquote(it[0])) else it[0], each)
        yield _ESCAPE.sub(lambda it: it[0].upper(), plain)
        yield _ESCAPE.sub(lambda it: it[0].lower(), plain)


def _readings(reader: Reader, text: str, home: str) -> Iterator[str | None]:
    """The likeliest first."""
    as_host = None
    with suppress(UsageError):
        as_host = reader.held_url(text.removeprefix("//"))
    first, slash, _ = text.removeprefix("//").partition("/")
    if as_host and (site_of(as_host) == site_of(home) or (slash and ("." in first or ":" in first))):
        yield as_host
    yield normalise(f"{origin_of(home)}/{text.removeprefix('/')}")
    yield resolve(home, text)
    yield as_host
