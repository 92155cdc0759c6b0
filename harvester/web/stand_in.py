"""The archive's answer in place of a failing site's."""

import re
from datetime import datetime

from starlette.requests import Request
from starlette.responses import Response

from harvester.archive.index import Row
from harvester.archive.near_matches import near_match, respelt
from harvester.archive.publicity import is_public
from harvester.archive.reader import Reader
from harvester.content.text import decode_text
from harvester.http.head import sendable
from harvester.urls import folder_of, normalise, origin_of
from harvester.web import notice
from harvester.web.bodies import Spool, held_body, stored_body
from harvester.web.origin import relative
from harvester.web.relations import http_date, link

_KEPT = re.compile(
    r"content-(?:type|language|disposition|security-policy)|x-(?:frame|content-type)-options|x-robots-tag"
    r"|access-control-allow-origin|referrer-policy|refresh"
)
_LARGEST_MARKED = 5_000_000
_DECORATION = re.compile(r"(?:image|font|audio|video)/|text/css")


def stand_in(request: Request, reader: Reader, url: str, spool: Spool) -> Response | None:
    """The newest version, or its deletion. None if there is nothing that the public may be given."""
    now = reader.time(None)
    row = reader.index.at(url, now) or near_match(reader.index, url, now)
    if row is None or reader.index.damage():  # A damaged log may have lost a deletion or a restriction.
        return None
    entry = row.entry
    marks = {
        "Cache-Control": "no-store",
        "Harvester-Fallback": "archived",
        "Memento-Datetime": http_date(entry.time),
        "Link": link(entry.url, "original"),
    } | ({} if entry.url == url else {"Harvester-Near-Match": entry.url})
    if entry.kind == "deleted":
        return notice.error("This page no longer exists.", 410 if entry.status == 410 else 404, marks)
    if not is_public(reader, row):
        return None
    if entry.location:
        target = normalise(entry.location) and relative(entry.location, [origin_of(url)])
        return Response(None, entry.status, marks | {"Location": target}) if target else None
    if folder_of(entry.url) != folder_of(url) and notice.is_navigation(request):
        return Response(None, 302, marks | {"Location": relative(respelt(url, row), [origin_of(url)])})
    return _capture(request, reader, row, now, spool, marks)


def _capture(
    request: Request, reader: Reader, row: Row, now: datetime, spool: Spool, marks: dict[str, str]
) -> Response:
    entry, head = row.entry, reader.bodies.head(row)
    headers = {name: sendable(", ".join(values)) for name, values in head.fields.items() if _KEPT.fullmatch(name)}
    headers |= marks
    if not _DECORATION.match(entry.mime or ""):
        is_near = "Harvester-Near-Match" in marks and entry.mime == "text/html"
        words = notice.words(reader.capture(row, now).checked, entry.url if is_near else None)
        headers["Server-Timing"] = notice.timing(words)
        if entry.mime == "text/html" and entry.size <= _LARGEST_MARKED:
            body = reader.bodies.read(row)
            body = notice.added(request, body, decode_text(body, head.charset).encoding, words, headers)
            return held_body(request, body, entry.status, headers)
    return stored_body(request, reader.bodies, row, spool, headers)
