"""The headers and addresses by which RFC 7089 ties a memento to its original."""

from collections.abc import Iterable
from datetime import datetime
from email.utils import format_datetime

from harvester.archive.browsing import linking_time
from harvester.archive.index import Row
from harvester.web.visit import Visit


def http_date(moment: datetime) -> str:
    return format_datetime(moment, usegmt=True)


def link(target: str, relation: str, **more: str) -> str:
    """Angle brackets are the one thing that a parsed URL cannot hold."""
    return f'<{target}>; rel="{relation}"' + "".join(f'; {name.rstrip("_")}="{value}"' for name, value in more.items())


def links(visit: Visit, url: str) -> list[str]:
    gate = [] if visit.options.memento == "4" else [link(visit.to.absolute("timegate", url), "timegate")]
    timemap = link(visit.to.absolute("timemap/link", url), "timemap", type="application/link-format")
    return [link(url, "original"), *gate, timemap]


def memento_address(visit: Visit, row: Row) -> str:
    return visit.to.origin + visit.to.replay(linking_time(visit.reader, row), row.entry.url)


def memento_link(visit: Visit, row: Row, relation: str = "memento") -> str:
    return link(memento_address(visit, row), relation, datetime=http_date(row.entry.time))


def memento_headers(visit: Visit, row: Row) -> dict[str, str]:
    return {"Memento-Datetime": http_date(row.entry.time), "Link": ", ".join(links(visit, row.entry.url))}


def pruned_header(runs: Iterable[str]) -> dict[str, str]:
    """For a list whose format has no way to say that versions are missing from it. It names the latest prunes."""
    return {"Harvester-Pruned": ", ".join(named)} if (named := sorted(runs)[-20:]) else {}
