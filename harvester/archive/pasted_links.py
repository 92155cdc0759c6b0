"""The URL that a person means by what they typed or pasted."""

from collections.abc import Iterator
from contextlib import suppress

from harvester.archive.near_matches import near_match, spellings
from harvester.archive.reader import Reader
from harvester.errors import UsageError
from harvester.urls import has_scheme, normalise, origin_of, resolve, site_of, target_of

_SCHEMES = ("https", "http")


def pasted_url(reader: Reader, text: str, home: str | None) -> str:
    """Without a scheme, `news.html` may be a host or a path. It is whichever the archive knows."""
    readings = [] if has_scheme(text) or not home else list(filter(None, _readings(reader, text, home)))
    known = (url for url in readings if nearest_known(reader, url))
    return next(known, None) or next(iter(readings), None) or reader.held_url(text)


def nearest_known(reader: Reader, url: str) -> str | None:
    """The URL itself if it was ever captured; otherwise a near match, under either scheme and with or without `www`.

    The search ends at a withheld spelling, so that no other stands in for it.
    """
    index, now = reader.index, reader.time(None)
    origins = [origin_of(url), *(f"{scheme}://{www}{site_of(url)}" for www in ("", "www.") for scheme in _SCHEMES)]
    for form in dict.fromkeys(filter(None, (normalise(origin + target_of(url)) for origin in origins))):
        for each in (form, *spellings(form)):
            if index.knows(each) or index.holes_of(each):
                return each
        if row := near_match(index, form, now):
            return row.entry.url
    return None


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
