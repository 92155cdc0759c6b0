"""Another tool's record as an exchange that our strict readers can read."""

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import permutations
from tempfile import SpooledTemporaryFile

from harvester.errors import UsageError
from harvester.exchange.containers import Foreign
from harvester.exchange.ranges import as_whole, is_part, whole_length
from harvester.files import chunks_of
from harvester.http.exchange import Digests, Exchange
from harvester.http.framing import Framing
from harvester.http.head import Head, MessageError, head_length, parse_head
from harvester.times import TICK, parse_time

_LONGEST_HEAD = 1 << 20
_CHUNK_LINE = re.compile(rb"[0-9a-fA-F]{1,8}[ \t]*(?:;.*)?\r?\n")


def date_of(text: str) -> datetime | None:
    """The start of a WARC or ARC date, however coarse."""
    text = text.ljust(14, "0") if text.isdigit() and len(text) > 8 else text + "-01" * {4: 2, 7: 1}.get(len(text), 0)
    try:
        return parse_time(text, start=True) + (TICK if not re.search(r"[.,]\d|^\d{15}", text) else TICK * 0)
    except UsageError:
        return None


def plain_digest(text: str) -> str | None:
    """As label:hex, whichever way it was spelled."""
    label, _, value = text.strip().rpartition(":")
    label = label.lower().replace("-", "") or "sha1"
    size = {"md5": 16, "sha1": 20, "sha256": 32, "sha512": 64}.get(label)
    with suppress(ValueError):
        if size and len(value) == 2 * size and re.fullmatch(r"[0-9a-fA-F]+", value):
            return f"{label}:{value.lower()}"
        if size and value:
            return f"{label}:{base64.b32decode(value.upper().rstrip('=') + '=' * (-len(value.rstrip('=')) % 8)).hex()}"
    return None


def holds(digest: str | None, chunks: Iterable[bytes]) -> bool:
    label, _, value = (digest or "sha1:").partition(":")
    found = hashlib.new(label, usedforsecurity=False)
    for chunk in chunks:
        found.update(chunk)
    return found.hexdigest() == value


def head_of(record: Foreign) -> Head | None:
    """Leaves the block at the body's start. None if it does not begin with an HTTP response."""
    record.block.seek(0)
    data, at = record.block.read(_LONGEST_HEAD), 0
    with suppress(MessageError):
        # A head without a body may lack its blank line.
        while data[at:].strip() and (length := head_length(data[at:] + b"\r\n\r\n" * (len(data) < _LONGEST_HEAD))):
            head, at = parse_head((data[at:] + b"\r\n\r\n")[:length]), min(len(data), at + length)
            if head.status >= 200:
                record.block.seek(at)
                return head
    return None


def exchange_of(
    record: Foreign, url: str, time: datetime, request: bytes, limit: int
) -> tuple[Exchange, Digests, bool]:
    """Also says whether the headers had to be mended. Raises MessageError if the body is not whole."""
    if record.get("warc-truncated"):
        raise MessageError("its capture was cut short")
    head = head_of(record) if record.get("warc-type") == "response" else None
    if made_up := head is None:
        record.block.seek(0)
        is_http = "http" in record.get("content-type") or record.block.read(5) == b"HTTP/"
        if record.get("warc-type") == "response" and is_http:
            raise MessageError("it holds no HTTP response")
        record.block.seek(0)
        head = parse_head(f"HTTP/1.1 200 OK\r\nContent-Type: {record.get('content-type')}\r\n\r\n".encode())
    body = SpooledTemporaryFile(1 << 20)  # noqa: SIM115 - the exchange owns it
    for chunk in chunks_of(record.block):
        body.write(chunk)
    address = record.get("warc-ip-address") if re.fullmatch(r"[\da-fA-F:.]+", record.get("warc-ip-address")) else None
    first = Exchange(url, time, address, request, head, body, body.tell())
    _check_digests(record, first)
    failure = MessageError("its body is longer than its headers say")
    for candidate in _readings(first):
        try:
            exchange = Exchange(url, time, address, request, candidate, body, first.length)
            digests = exchange.digests(limit)
            if _ends_with_its_block(exchange):
                break
        except MessageError as error:
            failure = error if candidate is head else failure
    else:
        raise failure
    exchange = _without_range(exchange) if "content-range" in head.fields else exchange
    return exchange, digests, made_up or exchange.head is not head


def _without_range(exchange: Exchange) -> Exchange:
    """A range counts the bytes without their chunk framing, but with their content coding."""
    head = exchange.head
    length = sum(map(len, map(Framing(head).feed, exchange.raw())))
    if head.status == 200 and is_part(head, length):
        raise MessageError("it has only a range of its body")
    if (whole := whole_length(head)) is None:
        return exchange
    if length != whole:
        raise MessageError(f"it has {length:,} of the {whole:,} bytes of its range")
    return replace(exchange, head=as_whole(head))


def _check_digests(record: Foreign, exchange: Exchange) -> None:
    """Tools differ in what they hash, so a record is damaged only if no reading bears out any of its digests."""
    block, payload = (plain_digest(record.get(f"warc-{name}-digest")) for name in ("block", "payload"))
    record.block.seek(0)
    if not (block or payload) or holds(block, chunks_of(record.block)) or holds(payload, exchange.raw()):
        return
    with suppress(MessageError):
        if holds(payload, map(Framing(exchange.head).feed, exchange.raw())) or holds(payload, exchange.decoded()):
            return
    raise MessageError("it does not match its digests")


def _readings(exchange: Exchange) -> Iterator[Head]:
    """Many tools take the chunking or the coding off a body, and leave the header that announces it."""
    head, start = exchange.head, next(exchange.raw(), b"")
    yield head
    stale = ["transfer-encoding"] * (head.chunked and not _CHUNK_LINE.match(start))
    yield _without(head, stale)
    if not exchange.length and head.status >= 300:  # A browser does not hand over the body of a redirect.
        yield _without(head, ["content-length", "transfer-encoding"])
    if head.codings and not start.startswith((b"\x1f\x8b", b"\x78", b"\x28\xb5")) and b"\0" not in start[:200]:
        yield _without(head, [*stale, "content-encoding", "content-length"])
    with suppress(MessageError):
        if (head.length or 0) < exchange.length:
            yield _without(head, [*stale, "content-length"])


def _without(head: Head, names: list[str]) -> Head:
    pattern = rb"(?im)^(?=(?:%b)[ \t]*:)" % "|".join(names).encode()
    return parse_head(re.sub(pattern, b"X-Archive-Orig-", head.raw)) if names else head


def _ends_with_its_block(exchange: Exchange) -> bool:
    framing = Framing(exchange.head)
    for chunk in exchange.raw():
        framing.feed(chunk)
    return framing.excess <= 4 or exchange.head.chunked or exchange.head.status in (204, 304)


def reframed(head: Head, like: Head) -> Head:
    """The headers with the length and codings of another response, whose bytes they are to stand over."""
    names = ["content-length", "content-encoding", "transfer-encoding"]
    if all(head.tokens(name) == like.tokens(name) for name in names):
        return head
    lines = "".join(f"{name.title()}: {value}\r\n" for name in names for value in like.fields.get(name, ()))
    return parse_head(_without(head, names).raw.rstrip(b"\r\n") + b"\r\n" + lines.encode("latin-1") + b"\r\n")


def request_of(response: Foreign, *neighbours: Foreign | None) -> Foreign | None:
    return next((each for each in neighbours if each and _belongs(each, response)), None)


def sent_in(request: Foreign) -> bytes:
    request.block.seek(0)
    return request.block.read(_LONGEST_HEAD)


def _belongs(request: Foreign, response: Foreign) -> bool:
    if request.get("warc-type") != "request" or request.uri("warc-target-uri") != response.uri("warc-target-uri"):
        return False
    links = {
        (one.uri("warc-concurrent-to"), other.uri("warc-record-id")) for one, other in permutations((request, response))
    }
    if any(named for named, _ in links):
        return any(named and named == own for named, own in links)
    return request.get("warc-date")[:16] == response.get("warc-date")[:16]
