"""Reads anybody's WARC file once through, keeping no block, and checks each record against its own digests."""

import hashlib
import io
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import IO

from harvester.exchange.checking.room import Room
from harvester.exchange.compression import BrokenError, members_of
from harvester.exchange.containers import fields_in
from harvester.exchange.foreign import plain_digest
from harvester.files import CHUNK
from harvester.http.framing import Framing
from harvester.http.head import MessageError, head_length, parse_head

_START = re.compile(rb"(?:\xef\xbb\xbf)?WARC/\d+\.\d+\s*$")
_STATUS = re.compile(rb"HTTP/\S+ +(\d{3})")
_HEAD_END = re.compile(rb"\r?\n\r?\n")
_LONGEST_LINE = 1 << 16
_MOST_LINES = 500
_KEPT = 1 << 20


@dataclass
class Checked:
    """Field names are in lower case. In a compressed file, `offset` and `end` are those of gzip members."""

    offset: int
    fields: dict[str, str]
    end: int = 0
    start: bytes = b""
    """Of its block."""
    holds: dict[str, bool] = field(default_factory=dict)
    """For "block" and "payload", if it has such a digest of what it holds."""

    def get(self, name: str) -> str:
        return self.fields.get(name.lower(), "")

    def uri(self, name: str) -> str:
        return self.get(name).removeprefix("<").removesuffix(">")

    @property
    def kind(self) -> str:
        return self.get("warc-type")

    @property
    def status(self) -> str | None:
        return found[1].decode() if (found := _STATUS.match(self.start)) else None

    def __str__(self) -> str:
        url = self.uri("warc-target-uri")
        return f"the record at offset {self.offset}" + f" ({url[:300]})" * bool(url)


def first_bytes(file: IO[bytes]) -> bytes:
    """Unpacked, if it is compressed."""
    with suppress(BrokenError):
        members = members_of(file)
        return (io.BufferedReader(members) if members else file).read(4096)
    return b""


def is_warc(start: bytes) -> bool:
    return bool(_START.match(start.lstrip(b"\r\n").partition(b"\n")[0]))


def checked_records(name: str, file: IO[bytes], room: Room | None = None) -> Iterator[Checked]:
    """Raises BrokenError where the file can no longer be read. Until then, `file` is the reader's own."""
    size, members = file.seek(0, os.SEEK_END), members_of(file)
    stream = io.BufferedReader(members, CHUNK) if members else file
    room, last = room or Room(size), None
    while True:
        for _ in range(_MOST_LINES):
            offset, line = 0 if members else stream.tell(), stream.readline(_LONGEST_LINE)
            if not line or line.strip(b"\r\n\0"):
                break
        offset = members.member if members and line else offset if line else size
        if last:
            last.end = offset
            yield last
        if not line:
            return
        if not _START.match(line):
            raise BrokenError(offset, "this is no record, or the one before it has the wrong length")
        last = Checked(offset, _header(stream, offset, line))
        length = int(last.get("content-length"))
        room.take_record(name, length if members else 0)
        _read_block(last, _pieces(stream, offset, length))


def _header(stream: IO[bytes], offset: int, first: bytes) -> dict[str, str]:
    lines = [first]
    while len(lines) < _MOST_LINES and lines[-1].strip():
        lines.append(stream.readline(_LONGEST_LINE))
    fields = {name.lower(): value for name, value in fields_in(b"".join(lines)).items()}
    if lines[-1].strip() or not lines[-1] or not re.fullmatch(r"\d{1,18}", fields.get("content-length", ""), re.ASCII):
        raise BrokenError(offset, "the record's header is damaged or cut short")
    return fields


def _pieces(stream: IO[bytes], offset: int, left: int) -> Iterator[bytes]:
    while left:
        if not (data := stream.read(min(left, _KEPT))):
            raise BrokenError(offset, "the record is cut short")
        left -= len(data)
        yield data


class _Digest:
    def __init__(self, stated: str | None) -> None:
        label, _, self._value = (stated or "").partition(":")
        self._hash = hashlib.new(label, usedforsecurity=False) if stated else None

    def update(self, data: bytes) -> None:
        if self._hash:
            self._hash.update(data)

    def holds(self) -> bool:
        return self._hash is not None and self._hash.hexdigest() == self._value


def _read_block(record: Checked, pieces: Iterator[bytes]) -> None:
    """Tools differ in whether a payload's digest is taken with its chunk framing."""
    stated = {name: plain_digest(record.get(f"warc-{name}-digest")) for name in ("block", "payload")}
    # These have the digest of a payload that they do not hold, or not all of.
    if record.kind == "revisit" or record.get("warc-segment-number"):
        stated["payload"] = None
    block, raw, unframed = _Digest(stated["block"]), _Digest(stated["payload"]), _Digest(stated["payload"])
    record.start = next(pieces, b"")
    skipped, framing = _http_head(record)
    for piece in chain([record.start], pieces):
        block.update(piece)
        body, skipped = piece[skipped:], 0
        raw.update(body)
        try:
            unframed.update(framing.feed(body) if framing else b"")
        except MessageError:
            framing = None
    holds = {"block": block.holds(), "payload": raw.holds() or bool(framing and unframed.holds())}
    if record.get("warc-truncated") and not holds["payload"]:
        stated["payload"] = None
    record.holds = {name: holds[name] for name in stated if stated[name]}


def _http_head(record: Checked) -> tuple[int, Framing | None]:
    """Its length; and for a body in chunks, what takes their framing off."""
    start = record.start
    if record.kind not in ("response", "request") or not (start[:4].upper() == b"HTTP" or _is_http(record)):
        return 0, None
    with suppress(MessageError):
        if record.kind == "response" and (length := head_length(start)):
            head = parse_head(start[:length])
            return length, Framing(head) if head.chunked else None
    return found.end() if (found := _HEAD_END.search(start)) else len(start), None


def _is_http(record: Checked) -> bool:
    return record.get("content-type").startswith("application/http") or record.uri("warc-target-uri")[:4] == "http"
