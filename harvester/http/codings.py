"""Streaming decoders. A body that may be cut is an error, and no piece is large, whatever the input."""

import struct
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, chain
from typing import Any, cast

import brotli
from zlib_ng import zlib_ng

from harvester.files import CHUNK
from harvester.http.framing import Framing
from harvester.http.head import Head, MessageError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_MOST_CODINGS = 4
_LARGEST_REDIRECT = 1 << 20
_ERRORS = cast("tuple[type[Exception], ...]", (zlib_ng.error, brotli.error, zstd.ZstdError))


class _NoChecksumError(EOFError):
    """All of a stream's data came, and only a part of its checksum."""


def decode(head: Head, raw: Iterable[bytes]) -> Iterator[bytes]:
    """The body that a browser would see, from the bytes that followed the head."""
    return _of_redirect(head, iter(raw)) if head.location else _body(head, raw)


def _of_redirect(head: Head, raw: Iterator[bytes]) -> Iterator[bytes]:
    """No browser reads it, so servers get away with anything. One that cannot be decoded stays as it came."""
    start = b""
    while len(start) <= _LARGEST_REDIRECT and (piece := next(raw, None)) is not None:
        start += piece
    if len(start) > _LARGEST_REDIRECT or _can_be_read(head, start):
        yield from _body(head, chain([start], raw))
    elif start:
        yield start


def _can_be_read(head: Head, raw: bytes) -> bool:
    try:
        for size in accumulate(map(len, _body(head, [raw]))):
            if size > _LARGEST_REDIRECT:
                break
    except MessageError:
        return False
    return True


def _body(head: Head, raw: Iterable[bytes]) -> Iterator[bytes]:
    # Browsers ignore codings that they do not know, such as the common "Content-Encoding: UTF-8".
    codings = [name for name in head.codings if name in _DECODERS]
    if len(codings) > _MOST_CODINGS:
        raise MessageError(f"the body has more than {_MOST_CODINGS} content codings")
    framing, size = Framing(head), 0
    stream: Iterator[bytes] = filter(None, map(framing.feed, raw))
    for name in reversed(codings):
        stream = _decoded(name, stream, framing)
    for piece in stream:
        size += len(piece)
        yield piece
    # Some servers give the length that the body had before they compressed it.
    if not (codings and size == head.length):
        framing.finish()


def _decoded(name: str, stream: Iterator[bytes], framing: Framing) -> Iterator[bytes]:
    start = b""
    while len(start) < 2 and (chunk := next(stream, None)) is not None:
        start += chunk
    if not start:
        return
    try:
        yield from filter(None, _DECODERS[name](start, chain([start], stream)))
    except EOFError as error:
        if not (isinstance(error, _NoChecksumError) and framing.done):
            raise MessageError(f"the {name} body is cut short") from None
    except _ERRORS:
        raise MessageError(f"the {name} body is damaged") from None


def _inflate(stream: Iterator[bytes], window: int) -> Iterator[bytes]:
    add, nothing = (zlib_ng.crc32, 0) if window == 31 else (zlib_ng.adler32, 1)
    inflater, checksum, size = zlib_ng.decompressobj(window), nothing, 0
    for data in stream:
        piece = b""
        while data or (len(piece) == CHUNK and not inflater.eof):
            if inflater.eof:
                if window != 31 or data[0] != 0x1F:
                    break  # Stray bytes after a whole stream, which browsers ignore too.
                inflater, checksum, size = zlib_ng.decompressobj(window), nothing, 0
            yield (piece := inflater.decompress(data, CHUNK))
            checksum, size = add(piece, checksum), size + len(piece)
            data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    if inflater.eof:
        return
    # Some servers leave the trailer out. If the one that they owe ends the stream, none of its data is missing.
    trailer = {31: struct.pack("<II", checksum, size % 2**32), 15: checksum.to_bytes(4)}.get(window, b"")
    if not _ends_with(inflater, trailer):
        is_begun = any(_ends_with(inflater, trailer[at:]) for at in range(1, len(trailer)))
        raise _NoChecksumError if is_begun else EOFError


def _ends_with(inflater: Any, rest: bytes) -> bool:
    trial = inflater.copy()
    with suppress(*_ERRORS):
        return not trial.decompress(rest) and trial.eof and not trial.unused_data
    return False


def _gzip(start: bytes, stream: Iterator[bytes]) -> Iterator[bytes]:
    return _inflate(stream, 31)


def _deflate(start: bytes, stream: Iterator[bytes]) -> Iterator[bytes]:
    wrapped = start[0] & 0x0F == 8 and int.from_bytes(start[:2]) % 31 == 0
    return _inflate(stream, 15 if wrapped else -15)


def _brotli(start: bytes, stream: Iterator[bytes]) -> Iterator[bytes]:
    decoder = brotli.Decompressor()
    for data in stream:
        yield decoder.process(data, output_buffer_limit=CHUNK)
        while not decoder.is_finished() and (more := decoder.process(b"", output_buffer_limit=CHUNK)):
            yield more
    if not decoder.is_finished():
        raise EOFError


def _zstd(start: bytes, stream: Iterator[bytes]) -> Iterator[bytes]:
    decoder = zstd.ZstdDecompressor()
    for data in stream:
        while data or not (decoder.eof or decoder.needs_input):
            if decoder.eof:
                decoder = zstd.ZstdDecompressor()
            yield decoder.decompress(data, CHUNK)
            data = decoder.unused_data if decoder.eof else b""
    if not decoder.eof:
        raise EOFError


_DECODERS: dict[str, Callable[[bytes, Iterator[bytes]], Iterator[bytes]]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
