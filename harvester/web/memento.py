"""The TimeGate and the TimeMaps of RFC 7089."""

import json
import re
from datetime import datetime
from email.utils import parsedate_to_datetime

from starlette.responses import Response

from harvester.archive.browsing import linking_time, stood
from harvester.archive.index import Row
from harvester.errors import NotHeldError
from harvester.times import shown
from harvester.web.pages import PRIVATE
from harvester.web.relations import http_date, link, links, memento_address, memento_link, pruned_header
from harvester.web.replay.answers import as_of
from harvester.web.responses import plain
from harvester.web.visit import Visit

_DATE = re.compile(r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun), \d\d [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d GMT", re.ASCII)


def timegate(visit: Visit) -> Response:
    url = visit.url_in_path(visit.rest)
    response = _negotiated(visit, url)
    response.headers["Vary"] = ", ".join(filter(None, ("accept-datetime", response.headers.get("vary"))))
    response.headers.setdefault("Link", link(url, "original"))
    return response


def _negotiated(visit: Visit, url: str) -> Response:
    try:
        at = _accepted(visit.request.headers.get("accept-datetime")) or visit.reader.time(None)
    except ValueError:
        return plain("Accept-Datetime must be a date such as: Tue, 03 Mar 2026 12:00:00 GMT", 400)
    versions = _versions(visit, url)
    if not versions or visit.reader.index.withholder(url, at):
        return plain(f"{url} is not held: {visit.reader.absence(url, at)}", 404)
    # Before the first capture the answer is the first, and a later one is not that.
    first = next(filter(stood, visit.reader.logged.versions(url)))
    row = next((row for row in reversed(versions) if row.entry.time <= at), first)
    row.require_unpruned()
    address = memento_address(visit, row)
    if visit.options.memento == "2.1":
        related = [*links(visit, url), memento_link(visit, row)]
        return Response(None, 302, PRIVATE | {"Location": address, "Link": ", ".join(related)})
    response = as_of(visit, url, linking_time(visit.reader, row))
    if visit.options.memento == "2.2":
        response.headers["Content-Location"] = address
    return response


def _accepted(text: str | None) -> datetime | None:
    if text is None:
        return None
    if not _DATE.fullmatch(text.strip()):
        raise ValueError(text)
    return parsedate_to_datetime(text).replace(microsecond=999_999)


def timemap(visit: Visit) -> Response:
    form, _, rest = visit.rest.partition("/")
    if form not in ("link", "json"):
        raise NotHeldError("a TimeMap is at /timemap/link/URL or /timemap/json/URL")
    url = visit.url_in_path(rest)
    if not (versions := _versions(visit, url)):
        raise NotHeldError(f"{url} is not held: {visit.reader.absence(url, visit.reader.time(None))}")
    body = _as_links(visit, url, versions) if form == "link" else _as_json(visit, url, versions)
    mime = "application/link-format" if form == "link" else "application/json"
    headers = {"Link": ", ".join(links(visit, url))} | pruned_header(visit.reader.index.prunes_of(url))
    return Response(body + "\n", 200, PRIVATE | headers, mime)


def _as_links(visit: Visit, url: str, versions: list[Row]) -> str:
    first, last = versions[0], versions[-1]
    span = {"from_": http_date(first.entry.time), "until": http_date(last.entry.time)}
    own = link(visit.to.absolute("timemap/link", url), "self", type="application/link-format", **span)
    mementos = (
        memento_link(visit, row, "first " * (row is first) + "last " * (row is last) + "memento") for row in versions
    )
    return ",\n".join([*links(visit, url)[:-1], own, *mementos])


def _as_json(visit: Visit, url: str, versions: list[Row]) -> str:
    mementos = [
        {
            "datetime": shown(row.entry.time),
            "uri": memento_address(visit, row),
            "raw_uri": visit.to.origin + visit.to.replay(row.entry.time, url, raw=True),
            "status": 404 if row.entry.kind == "deleted" else row.entry.status,
        }
        for row in versions
    ]
    gate = {} if visit.options.memento == "4" else {"timegate_uri": visit.to.absolute("timegate", url)}
    maps = {f"{form}_format": visit.to.absolute(f"timemap/{form}", url) for form in ("link", "json")}
    listed = {"first": mementos[0], "last": mementos[-1], "list": mementos}
    return json.dumps({"original_uri": url, **gate, "timemap_uri": maps, "mementos": listed}, indent=1)


def _versions(visit: Visit, url: str) -> list[Row]:
    return list(filter(stood, visit.reader.index.versions(url)))
