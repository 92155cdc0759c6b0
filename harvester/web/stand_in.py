"""The archive's answer in place of a failing site's."""

import re

from starlette.requests import Request
from starlette.responses import Response

from harvester.archive.publicity import is_public
from harvester.archive.reader import Reader
from harvester.content.text import decode_text
from harvester.http.head import sendable
from harvester.urls import normalise, origin_of
from harvester.web.bodies import Spool, held_body, stored_body
from harvester.web.origin import relative
from harvester.web.relations import http_date, link
from harvester.web.responses import plain

_KEPT = re.compile(
    r"content-(?:type|language|disposition|security-policy)|x-(?:frame|content-type)-options|x-robots-tag"
    r"|access-control-allow-origin|referrer-policy|refresh"
)
_LARGEST_MARKED = 5_000_000
_NOTICE = (
    '<div role="status" style="position:fixed;inset:auto 0 0;z-index:2147483647;padding:8px 16px;background:#222;'
    'color:#fff;font:14px/1.4 system-ui,sans-serif;text-align:center">This site is not answering at the moment.'
    " You are seeing an archived copy, last confirmed on {:%Y-%m-%d at %H:%M} UTC.</div>"
)


def stand_in(request: Request, reader: Reader, url: str, spool: Spool) -> Response | None:
    """The newest version, or its deletion. None if there is nothing that the public may be given."""
    now = reader.time(None)
    row = reader.index.at(url, now)
    if row is None or reader.index.damage():  # A damaged log may have lost a deletion or a restriction.
        return None
    entry = row.entry
    marks = {
        "Cache-Control": "no-store",
        "Harvester-Fallback": "archived",
        "Memento-Datetime": http_date(entry.time),
        "Link": link(url, "original"),
    }
    if entry.kind == "deleted":
        return plain("This page no longer exists.", 410 if entry.status == 410 else 404, marks)
    if not is_public(reader, row):
        return None
    head = reader.bodies.head(row)
    if entry.location:
        target = normalise(entry.location) and relative(entry.location, [origin_of(url)])
        return Response(None, entry.status, marks | {"Location": target}) if target else None
    headers = {
        name: sendable(", ".join(values)) for name, values in head.fields.items() if _KEPT.fullmatch(name)
    } | marks
    if entry.mime == "text/html" and entry.size <= _LARGEST_MARKED:
        body = reader.bodies.read(row)
        notice = _NOTICE.format(reader.capture(row, now).checked).encode(decode_text(body, head.charset).encoding)
        return held_body(request, body + notice, entry.status, headers)
    return stored_body(request, reader.bodies, row, spool, headers)
