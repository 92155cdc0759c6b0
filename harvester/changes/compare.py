"""An answer beside what is held: its hash, its status and its validators."""

import re
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import StrEnum
from functools import lru_cache
from http import HTTPStatus
from typing import NamedTuple

from harvester.http.head import Head

GONE = (404, 410)
REFUSED = (401, 403)
TEMPORARY = (302, 303, 307)
_CODING_MARK = re.compile(r'(?:[-;](?:gzip|br|zstd|deflate))+(?="$)')
_TIME_AND_SIZE = re.compile(r'(?:W/)?"([0-9a-f]{8})-[0-9a-f]+"')


class Held(NamedTuple):
    """The stored capture's hash, with the newest validators. `captured` tells which capture is meant."""

    captured: int
    status: int
    mime: str | None
    location: str | None
    xxh3: str
    reading: str | None
    etag: str | None = None
    last_modified: str | None = None


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    mime: str | None
    location: str | None
    xxh3: str
    reading: str | None


class Verdict(StrEnum):
    ADDED = "added"
    MODIFIED = "modified"
    DELETED = "deleted"
    RESTORED = "restored"
    """Unchanged, but stored again because its record was lost."""
    UNCHANGED = "unchanged"
    NOT_MODIFIED = "not-modified"
    EQUIVALENT = "equivalent"
    ABSENT = "absent"
    FAILED = "failed"

    @property
    def is_change(self) -> bool:
        return self in (Verdict.ADDED, Verdict.MODIFIED, Verdict.DELETED)

    @property
    def is_stored(self) -> bool:
        return self.is_change or self is Verdict.RESTORED


def unusable(head: Head, *, conditional: bool) -> str | None:
    """Why a response says nothing about the resource, if that is so."""
    status = head.status
    if status in GONE or head.location or (status == 304 and conditional) or (200 <= status < 300 and status != 206):
        return None
    if status in (206, 304):
        return f"HTTP {status}, which was not asked for"
    return f"HTTP {status} without a Location" if 300 <= status < 400 else describe(status)


def describe(status: int) -> str:
    try:
        return f"HTTP {status} {HTTPStatus(status).phrase}"
    except ValueError:
        return f"HTTP {status}"


def validators(head: Head) -> tuple[str | None, str | None]:
    """The ETag and Last-Modified that can be relied on later.

    A file that was fetched in the second of its last edit can be edited again in that second, and no validator made
    from whole seconds would show it (RFC 9110, 8.8.2.2). nginx makes its ETag from that time and the size.
    """
    etag, modified = (
        value if value and _is_sendable(value) else None for value in map(head.get, ("etag", "last-modified"))
    )
    try:
        edited, sent = _seconds(modified or ""), _seconds(head.get("date") or "")
    except (ValueError, OverflowError):
        return etag, modified
    if edited < sent:
        return etag, modified
    timed = _TIME_AND_SIZE.fullmatch(etag or "")
    return None if timed and int(timed[1], 16) == edited else etag, None


def conditions(held: Held) -> dict[str, str]:
    """Apache adds -gzip or -br to the tag of a body that it compresses, and then knows only the tag without it."""
    etag = held.etag or ""
    tags = ", ".join(dict.fromkeys((_CODING_MARK.sub("", etag), etag)))
    return {
        name: value for name, value in (("If-None-Match", tags), ("If-Modified-Since", held.last_modified)) if value
    }


def contradicts(held: Held, head: Head) -> bool:
    """Whether a 304 describes another version than the one held, as after a rollback to an older file."""
    etag, modified = head.get("etag"), head.get("last-modified")
    if held.etag and etag:
        return _bare(etag) != _bare(held.etag)
    return bool(not held.etag and modified and modified != held.last_modified)


def _bare(etag: str) -> str:
    """Servers mark the tag of a compressed body, but not that of their 304."""
    return re.sub(r'^W/|"|[-;](?:gzip|br|zstd|deflate)', "", etag)


def _is_sendable(value: str) -> bool:
    return len(value) < 1000 and not re.search(r"[\0-\x1f\x7f]", value)


@lru_cache(maxsize=256)
def _seconds(date: str) -> float:
    return parsedate_to_datetime(date).timestamp()


def differs(held: Held | None, answer: Answer) -> bool:
    """Whether the answer has something that is not held. Nobody sees the body of a redirect."""
    if held is None or (answer.status, answer.location) != (held.status, held.location):
        return answer.status not in (304, *GONE)
    return not answer.location and not has_the_body(held, answer)


def has_the_body(held: Held, answer: Answer) -> bool:
    return (answer.mime, answer.xxh3, answer.reading) == (held.mime, held.xxh3, held.reading)
