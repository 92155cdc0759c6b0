"""A PDF without the dates and ids that it gets each time it is generated, and the offsets that they shift.

Nothing is interpreted: every other byte counts, so what is not understood here can only make two files differ.
"""

import hashlib
import re
import zlib
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_START = re.compile(rb"(?<!\d)(\d{1,10})\s+\d{1,5}\s+obj\b")
_END = re.compile(rb"endobj|(?<=>>)\s*+stream\r?\n")
_END_OF_STREAM = re.compile(rb"\s*endstream")
_LENGTH = re.compile(rb"/Length\s+(\d{1,10})(\s+\d+\s+R)?")
_STRING = rb"(?:\((?:[^\\()]|\\.){0,200}\)|<[\dA-Fa-f\s]{0,400}>)"
_DATE = re.compile(rb"(/(?:CreationDate|ModDate))\s*(?:%s|(\d{1,10})\s+\d+\s+R)" % _STRING, re.DOTALL)
_ID = re.compile(rb"/ID\s*\[\s*(?:%s\s*){1,2}\]|/DocChecksum\s*/\w+" % _STRING, re.DOTALL)
_OFFSET = re.compile(rb"\d{10}(?= \d{5} n)|(?:startxref|/Prev|/XRefStm)\s+\d+")
_LINEAR_OFFSET = re.compile(rb"/[LET]\s+\d+\s*|/H\s*\[[\d\s]*\]\s*")
_HINTS = re.compile(rb"\s*<<(?:\s*/(?:Filter\s*/FlateDecode|(?:Length|[A-Z])\s+\d+))+\s*>>")
_XMP_NAMES = (
    rb"(?:xmp|xap|pdf):(?:Create|Creation|Modify|Mod|Metadata)Date|(?:xmp|xap)MM:(?:Original)?(?:Document|Instance)ID"
    rb"|st(?:Evt|Ref):(?:when|instanceID|documentID)"
)
_XMP = re.compile(
    rb"""(<(?:%s)>|<dc:date>\s*<rdf:Seq>\s*<rdf:li>)[^<]*|(\s(?:%s|rdf:about)=)(?:"[^"<]*"|'[^'<]*')"""
    rb"|(?<=>)\s+(?=<\?xpacket end)" % (_XMP_NAMES, _XMP_NAMES)
)
_MOST_INFLATED = 50_000_000


class _Part(NamedTuple):
    number: int | None
    """Of an object; None for what lies between objects."""
    source: bytes
    stream: bytes = b""


def is_pdf(body: bytes) -> bool:
    return body[:1024].lstrip().startswith(b"%PDF-")


def fingerprint(body: bytes) -> bytes:
    parts = list(_unpacked(_parts(body)))
    numbers = [part.number for part in parts if part.number is not None]
    # Where an object has two versions, only the offsets say which one holds.
    is_revised = len(set(numbers)) < len(numbers)
    referred = {int(match[1]) for part in parts if part.stream for match in _LENGTH.finditer(part.source) if match[2]}
    referred |= {int(match[2]) for part in parts for match in _DATE.finditer(part.source) if match[2]}
    is_linear = b"/Linearized" in body[:1024]
    digest = hashlib.sha256()
    for number, source, stream in parts:
        if number in referred and re.fullmatch(rb"\s*(?:\d+|%s)\s*" % _STRING, source):
            continue
        if stream and is_linear and b"/S " in source and _HINTS.fullmatch(source):
            continue
        is_table = number is None or _has_type(source, b"XRef")
        data = b"" if is_table and not is_revised else stream
        for piece in (b"%a" % number, _quiet_source(source, bool(stream), is_table, is_revised), data):
            digest.update(b"%d:%s" % (len(piece), piece))
    return digest.digest()


def _quiet_source(source: bytes, has_stream: bool, is_table: bool, is_revised: bool) -> bytes:
    if has_stream:
        source = _LENGTH.sub(b"", source)
    if is_table:
        source = _ID.sub(b"", source if is_revised else _OFFSET.sub(b"", source))
    elif b"/Linearized" in source:
        source = _LINEAR_OFFSET.sub(b"", source)
    # Readers are shown the date of a comment or an attachment.
    return (source if b"/Rect" in source or has_stream else _DATE.sub(rb"\1", source)).strip()


def _parts(body: bytes) -> Iterator[_Part]:
    at = 0
    while (start := _START.search(body, at)) and (end := _END.search(body, start.end())):
        yield _Part(None, body[at : start.start()])
        source, at = body[start.end() : end.start()], end.end()
        stop = at if end[0] == b"endobj" else _stream_end(body, at, source)
        yield _Part(int(start[1]), source, body[at:stop])
        at = stop
    yield _Part(None, body[at:])


def _stream_end(body: bytes, start: int, source: bytes) -> int:
    length = _LENGTH.search(source)
    if length and not length[2] and _END_OF_STREAM.match(body, start + int(length[1])):
        return start + int(length[1])
    found = body.find(b"endstream", start)
    return len(body) if found < 0 else found


def _unpacked(parts: Iterator[_Part]) -> Iterator[_Part]:
    """Opens the two kinds of stream that can hold dates: XMP, and objects that are packed together."""
    room = _MOST_INFLATED
    for part in parts:
        is_xmp = _has_type(part.source, b"Metadata") or part.stream.startswith((b"<?xpacket", b"<x:xmpmeta"))
        data = _inflated(part, room) if is_xmp or _has_type(part.source, b"ObjStm") else None
        if data is None:
            yield part
            continue
        room -= len(data)
        yield from [part._replace(stream=_XMP.sub(rb"\1\2", data))] if is_xmp else _packed(part, data)


def _packed(part: _Part, data: bytes) -> list[_Part]:
    first = re.search(rb"/First\s+(\d{1,10})", part.source)
    index = data[: int(first[1])].split() if first else []
    if not first or not index or len(index) % 2 or not all(each.isdigit() and len(each) < 11 for each in index):
        return [part]
    starts = [int(first[1]) + int(each) for each in index[1::2]]
    if starts != sorted(starts):
        return [part]
    spans = zip(index[::2], pairwise([*starts, len(data)]), strict=True)
    wrapper = _Part(part.number, part.source.replace(first[0], b""), b"packed")
    return [wrapper, *(_Part(int(number), data[start:end]) for number, (start, end) in spans)]


def _inflated(part: _Part, room: int) -> bytes | None:
    if b"/Filter" not in part.source:
        return part.stream
    if room <= 0 or b"/DecodeParms" in part.source:
        return None
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(part.stream, room)
    except zlib.error:
        return None
    return data if inflater.eof else None


def _has_type(source: bytes, name: bytes) -> bool:
    return name in source and bool(re.search(rb"/Type\s*/%s\b" % name, source))
