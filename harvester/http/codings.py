"""Strict, streaming decoders. A stream that ends early is an error, and no piece is large, whatever the input."""

import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import cast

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
_ERRORS = cast("tuple[type[Exception], ...]", (zlib_ng.error, brotli.error, zstd.ZstdError))


def decode(head: Head, raw: Iterable[bytes]) -> Iterator[bytes]:
    """The body that a browser would see, from the bytes that followed the head."""
    # Browsers ignore codings that they do not know, such as the common "Content-Encoding: UTF-8".
    codings = [name for name in head.codings if name in _DECODERS]
    if len(codings) > _MOST_CODINGS:
        raise MessageError(f"the body has more than {_MOST_CODINGS} content codings")
    stream = _unframed(head, raw)
    for name in reversed(codings):
        stream = _decoded(name, stream)
    return stream


def _unframed(head: Head, raw: Iterable[bytes]) -> Iterator[bytes]:
    framing = Framing(head)
    yield from filter(None, map(framing.feed, raw))
    framing.finish()


def _decoded(name: str, stream: Iterator[bytes]) -> Iterator[bytes]:
    start = b""
    while len(start) < 2 and (chunk := next(stream, None)) is not None:
        start += chunk
    if not start:
        return
    try:
        yield from filter(None, _DECODERS[name](start, chain([start], stream)))
    except EOFError:
        raise MessageError(f"the {name} body is cut short") from None
    except _ERRORS:
        raise MessageError(f"the {name} body is damaged") from None


def _inflate(stream: Iterator[bytes], window: int) -> Iterator[bytes]:
    inflater = zlib_ng.decompressobj(window)
    for data in stream:
        while data:
            if inflater.eof:
                if window != 31 or data[0] != 0x1F:
                    break  # Stray bytes after a whole stream, which browsers ignore too.
                inflater = zlib_ng.decompressobj(window)
            yield inflater.decompress(data, CHUNK)
            data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    if not inflater.eof:
        yield inflater.flush()
    if not inflater.eof:
        raise EOFError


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
