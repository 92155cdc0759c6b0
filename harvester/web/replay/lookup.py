"""The capture that replay gives for a URL."""

from datetime import datetime

from harvester.archive.index import Row
from harvester.archive.index.visible import VisibleIndex
from harvester.archive.near_matches import near_match
from harvester.archive.renderings import stamped_twin, unstamped
from harvester.urls import normalise

_MOST_REDIRECTS = 20


def nearest(index: VisibleIndex, url: str, at: datetime) -> Row | None:
    """For a URL at which nothing stands."""
    if (plain := unstamped(url)) == url or index.withholder(url, at):
        return near_match(index, url, at)
    return stamped_twin(index, url, at) or index.at(plain, at) or near_match(index, plain, at)


def hops(index: VisibleIndex, url: str, at: datetime) -> list[tuple[str, Row | None]]:
    """Each URL that a browser asks for on its way through redirects, with what it is given."""
    found: list[tuple[str, Row | None]] = []
    target: str | None = url
    while target and len(found) < _MOST_REDIRECTS:
        row = index.at(target, at) or nearest(index, target, at)
        found.append((target, row))
        target = normalise(row.entry.location) if row and row.entry.location and row.entry.kind != "deleted" else None
    return found


def respelt(url: str, row: Row) -> str:
    """The capture's path, which its relative links rely on, with the query that its scripts are meant to read."""
    return row.entry.url.partition("?")[0] + "".join(url.partition("?")[1:])
