"""CDXJ and classic CDX indexes."""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from urllib.parse import quote, unquote_to_bytes

from harvester.archive.records import Entry, Place
from harvester.exchange.post_queries import query_of
from harvester.urls import origin_of, split_origin, target_of

CDX_HEADING = " CDX N b a m s k r M S V g"

_UNESCAPED = "!\"$&'()*+,-./:;<=>?@[\\]^_`{|}~"
_SESSION = re.compile(r"(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}(?:&|$)")


def surt(url: str) -> str:
    """The sort key that pywb uses. It merges URLs that differ, so it is never an identity."""
    scheme, host, port = split_origin(origin_of(url))
    name = ",".join(reversed(re.sub(r"^www\d*\.", "", host.strip("[]").rstrip(".")).split(".")))
    path, _, query = target_of(url).partition("?")
    path = re.sub(r"/+", "/", _escaped_once(path))
    query = "&".join(sorted(_SESSION.sub("", _escaped_once(query)).split("&"), key=lambda pair: pair.split("=", 1)))
    usual = port == (443 if scheme == "https" else 80)
    return f"{name}{'' if usual else f':{port}'}){path.removesuffix('/') or '/'}{'?' * bool(query)}{query}"


def _escaped_once(text: str) -> str:
    data = text.encode()
    while (plainer := unquote_to_bytes(data)) != data:
        data = plainer
    return quote(data, safe=_UNESCAPED).lower()


def cdxj_line(entry: Entry, place: Place, record_digest: str | None = None) -> str:
    fields = cdxj_fields(entry, place) | ({"recordDigest": record_digest} if record_digest else {})
    return f"{surt(entry.url)} {entry.time:%Y%m%d%H%M%S} {json.dumps(fields)}"


def answer_line(entry: Entry, place: Place, record_digest: str, method: str, request: bytes) -> str:
    """The key has the method and the body, so that it is not taken for a capture of the URL."""
    query = query_of(request)
    key = surt(f"{entry.url}{'&' if '?' in entry.url else '?'}__wb_method={method}&{query}")
    fields = cdxj_fields(entry, place) | {"recordDigest": record_digest, "method": method, "requestBody": query}
    return f"{key} {entry.time:%Y%m%d%H%M%S} {json.dumps(fields)}"


def cdxj_fields(entry: Entry, place: Place) -> dict[str, str]:
    return {
        "url": entry.url,
        "mime": entry.mime or "unk",
        "status": str(entry.status),
        "digest": entry.payload,
        "length": str(place.length),
        "offset": str(place.offset),
        "filename": place.file,
    }


def cdx_line(entry: Entry, place: Place) -> str:
    cells = (surt(entry.url), f"{entry.time:%Y%m%d%H%M%S}", entry.url, entry.mime or "unk", entry.status)
    rest = (entry.payload.removeprefix("sha1:"), entry.location or "-", "-", place.length, place.offset, place.file)
    return " ".join(re.sub(r"\s", "%20", str(cell)) for cell in (*cells, *rest))


def in_order(lines: Iterable[str]) -> Iterator[bytes]:
    """Sorted bytewise, on disk."""
    with closing(sqlite3.connect("")) as db:
        db.execute("CREATE TABLE lines (line BLOB)")
        db.executemany("INSERT INTO lines VALUES (?)", ((f"{line}\n".encode(),) for line in lines))
        yield from (line for (line,) in db.execute("SELECT line FROM lines ORDER BY line"))
