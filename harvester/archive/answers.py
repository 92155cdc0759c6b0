"""The answers to a script's POST and the like. Each belongs to a rendering, and is no version of any URL."""

import hashlib
import json
import re
from dataclasses import replace
from datetime import datetime

from harvester.archive.bodies import Stored
from harvester.archive.index.visible import VisibleIndex
from harvester.archive.records import Rendering
from harvester.archive.renderings import derived, is_withheld, unstamped
from harvester.times import to_micros

LARGEST_SENT = 1_000_000
_BOUNDARY = re.compile(r'multipart/.*boundary="?([^";\s]+)', re.IGNORECASE)


def request_key(method: str, url: str, sent: bytes, content_type: str | None) -> str:
    """Leaves out what a browser makes up anew for each request."""
    if boundary := _BOUNDARY.match(content_type or ""):
        sent = sent.replace(boundary[1].encode(), b"")
    return hashlib.sha256(f"{method} {unstamped(url)}\n".encode() + sent).hexdigest()


def answer_to(
    index: VisibleIndex, method: str, url: str, sent: bytes, content_type: str | None, at: datetime
) -> Stored | None:
    """The latest answer to that very request. If that is withheld or erased, no older one takes its place."""
    key = request_key(method, url, sent, content_type)
    query = (
        "SELECT data FROM answers LEFT JOIN renderings USING (url, time)"
        " WHERE key = ? AND time <= ? ORDER BY time DESC LIMIT 1"
    )
    [(data,)] = index.ask(query, key, to_micros(at)) or [(None,)]
    rendering = Rendering.from_json(json.loads(data)) if data else None
    page = rendering and index.at(rendering.url, rendering.time)
    if not (rendering and page) or is_withheld(index, rendering):
        return None
    if rendering.superseded and rendering.superseded <= at:
        return None
    answer = next(each for each in rendering.answers if each.key == key)
    stored = derived(index, page, answer.part, answer.mime)
    return replace(stored, entry=replace(stored.entry, n=0, url=answer.url, time=rendering.time, status=answer.status))
