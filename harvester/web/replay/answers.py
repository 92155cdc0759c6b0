"""The route /web/: a URL as of a time."""

import re
from datetime import datetime
from zlib import crc32

from starlette.responses import Response

from harvester.archive.answers import answer_to
from harvester.archive.index import Row
from harvester.archive.near_matches import meant_by, respelt
from harvester.errors import NotHeldError
from harvester.http.head import Head, sendable
from harvester.times import shown
from harvester.urls import folder_of, join
from harvester.web.bodies import held_body, stored_body
from harvester.web.pages import PRIVATE, sources
from harvester.web.readers import TakesLongError
from harvester.web.relations import http_date, link, memento_headers
from harvester.web.replay.documents import rewritten
from harvester.web.replay.frame import SANDBOX, framed, not_held
from harvester.web.responses import plain, read_only
from harvester.web.visit import Visit

OPEN_TO_FRAMES = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Expose-Headers": "*",
    "Cross-Origin-Resource-Policy": "cross-origin",
}
_STAMP = re.compile(r"(\d{4,20}|latest|r\d{1,12}|\*)([a-z]{2}_)?", re.ASCII)
_TOKEN = re.compile(r"[a-z0-9_.-]{1,100}")
_UNTOLD = ("set-cookie", "set-cookie2", "authorization", "www-authenticate")
# Scripts page through answers by these.
_FOR_SCRIPTS = re.compile(r"x-(?:total|page|per-page|next|prev|wp-total)[\w-]*|content-language|content-disposition")
_MOST_TOLD = 2000
_SMALL = 300_000


def replay(visit: Visit) -> Response:
    first, _, rest = visit.rest.partition("/")
    stamp = _STAMP.fullmatch(first)
    url = visit.url_in_path(rest if stamp else visit.rest)
    if stamp and stamp[1] == "*":
        return _onward(visit.to.screen("timeline", url=url))
    at, raw = visit.time(stamp[1] if stamp else "latest"), bool(stamp and stamp[2] == "id_")
    if visit.request.method not in ("GET", "HEAD"):
        return _held_answer(visit, url, at)
    if visit.is_keyed and visit.is_navigation:
        return _onward(visit.to.replay(at, url, raw=raw))
    return as_of(visit, url, at, raw=raw)


def as_of(visit: Visit, url: str, at: datetime, *, raw: bool = False) -> Response:
    row = visit.reader.index.at(url, visit.reader.time(at))
    in_frame = visit.is_navigation and not raw
    if visit.in_a_hurry and (in_frame or row is None or row.entry.size > _SMALL):
        raise TakesLongError
    if row is None and not raw:
        row = meant_by(visit.reader.index, url, visit.reader.time(at))
    held, row = row.entry.url if row else url, None if row and row.pruned else row
    if row is None or row.entry.kind == "deleted":
        response = not_held(visit, held, at) if in_frame else plain(_reason(visit, held, at), 404, PRIVATE)
    elif row.entry.location:
        response = _redirect(visit, row, at, raw)
    elif visit.is_keyed and folder_of(held) != folder_of(url):
        response = _onward(visit.to.framed(at, respelt(url, row)))
    else:
        response = framed(visit, url, row, at) if in_frame else _capture(visit, row, at, raw)
    if held != url:
        response.headers["Harvester-Near-Match"] = held
    response.headers.update(memento_headers(visit, row) if row else {"Link": link(url, "original")})
    response.headers["Vary"] = "Origin, Sec-Fetch-Dest, Upgrade-Insecure-Requests"
    return response


def _held_answer(visit: Visit, url: str, at: datetime) -> Response:
    """To a script's POST or the like. Only one that is held has `Memento-Datetime`, and replay.js goes by that."""
    request, reader = visit.request, visit.reader
    sent = request.state.sent, request.headers.get("content-type")
    if reader.index.damage() or not (held := answer_to(reader.index, request.method, url, *sent, reader.time(at))):
        return read_only()  # A damaged log may have lost a newer answer.
    head, body = reader.bodies.response(held)
    own = {"Content-Security-Policy": _policy(visit, None, raw=True), "Memento-Datetime": http_date(held.entry.time)}
    return held_body(request, body, head.status, PRIVATE | _of_the_site(head) | own)


def _reason(visit: Visit, url: str, at: datetime) -> str:
    try:
        visit.reader.standing(url, visit.reader.time(at))
    except NotHeldError as error:
        return str(error)
    return f"{url} is not held as of {shown(at)}"


def _onward(address: str, status: int = 302) -> Response:
    return Response(None, status, PRIVATE | {"Location": address})


def _redirect(visit: Visit, row: Row, at: datetime, raw: bool) -> Response:
    entry = row.entry
    if not (target := join(entry.url, entry.location or "")):
        return plain(f"{entry.url} redirected to {entry.location}, which is not on the web.", entry.status, PRIVATE)
    response = _onward((visit.to.framed if visit.is_keyed else visit.to.replay)(at, target, raw=raw), entry.status)
    response.headers["X-Archive-Orig-Location"] = target
    return response


def _capture(visit: Visit, row: Row, at: datetime, raw: bool) -> Response:
    request, bodies, entry = visit.request, visit.reader.bodies, row.entry
    headers = PRIVATE | {"Cache-Control": "private, no-cache", "X-DNS-Prefetch-Control": "off"}
    is_verbatim = raw or visit.is_for_data(entry.mime)
    variant = "" if is_verbatim else f"-{crc32(f'{visit.to.key}{at}'.encode()):x}"
    headers["ETag"] = f'"{entry.n}-{entry.sha256[:24]}{variant}"'
    if entry.status == 200 and headers["ETag"] in request.headers.get("if-none-match", ""):
        return Response(None, 304, headers)
    head = bodies.head(row)
    headers |= _of_the_site(head) | {"Content-Security-Policy": _policy(visit, entry.mime, raw)}
    if not is_verbatim and (document := rewritten(visit, row, head, at)):
        body, headers["Content-Type"] = document
        return held_body(request, body, entry.status, headers)
    if entry.mime != "application/pdf":
        # Sites do label their scripts wrongly, and the sandbox holds whatever a browser makes of a body.
        del headers["X-Content-Type-Options"]
    return stored_body(request, bodies, row, visit.spool, headers)


def _of_the_site(head: Head) -> dict[str, str]:
    """The site's headers could set cookies, policies and reporting, so nearly all are only told, under other names."""
    headers, room = {}, _MOST_TOLD
    for name, values in head.fields.items():
        value = sendable(", ".join(values))
        # A proxy refuses a long head.
        if _TOKEN.fullmatch(name) and name not in _UNTOLD and (needed := len(name) + len(value) + 20) < room:
            room -= needed
            headers[name if _FOR_SCRIPTS.fullmatch(name) else f"X-Archive-Orig-{name}"] = value
    if head.mime:
        # Made anew, since a browser takes the last of several types and the policy goes by the first.
        headers["Content-Type"] = head.mime + (f"; charset={sendable(head.charset)}" if head.charset else "")
    return headers


def _policy(visit: Visit, mime: str | None, raw: bool) -> str:
    own = sources(visit.to, f"{visit.to.keyed}/")
    shim = sources(visit.to, f"{visit.to.prefix}/static/replay.js")
    policy = f"default-src {own} {shim} data: blob: 'unsafe-inline' 'unsafe-eval'; form-action {own}"
    if raw:
        policy = "default-src data: 'unsafe-inline'; img-src 'self' data:; media-src 'self'; form-action 'none'"
    policy += "" if visit.is_keyed else "; frame-ancestors 'self'"
    # Browsers show no PDF in a sandbox. Their viewers keep its scripts from the web by themselves.
    return policy if mime == "application/pdf" else f"{policy}; sandbox {'allow-downloads' if raw else SANDBOX}"
