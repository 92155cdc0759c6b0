"""A file's bytes to text, going by the bytes alone, since names and media types are often wrong."""

import codecs
import json
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain

from w3lib.encoding import html_body_declared_encoding

from sitemaps.entries import DamagedSitemapError

_GZIP = b"\x1f\x8b"
_PIECE = 1 << 16


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("sitemaps-windows-1252", _as_windows_1252)


def to_text(chunks: Iterable[bytes], max_bytes: int) -> Iterator[str]:
    start, stream = _peek(chunks)
    for _ in range(2):  # A server may gzip a .gz file once more.
        if start.startswith(_GZIP):
            start, stream = _peek(_inflate(stream))
    decoder = codecs.getincrementaldecoder(_encoding(start))("sitemaps-windows-1252")
    size = 0
    for chunk in stream:
        size += len(chunk)
        if size > max_bytes:
            raise DamagedSitemapError(f"it is larger than the limit of {max_bytes:,} bytes (limits.sitemap_size)")
        for at in range(0, len(chunk), _PIECE):
            # Joined templates leave byte-order marks anywhere.
            yield decoder.decode(chunk[at : at + _PIECE]).replace("\ufeff", "")
    yield decoder.decode(b"", final=True)


def _peek(chunks: Iterable[bytes]) -> tuple[bytes, Iterator[bytes]]:
    stream, start = iter(chunks), b""
    try:
        while len(start) < 200 and (chunk := next(stream, None)) is not None:
            start += chunk
    except DamagedSitemapError as error:
        return start, _then_raise(start, error)
    return start, chain([start], stream)


def _then_raise(chunk: bytes, error: Exception) -> Iterator[bytes]:
    yield chunk
    raise error


def _inflate(chunks: Iterator[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(31)
    try:
        for data in chunks:
            while data:
                if inflater.eof:
                    if data[0] != _GZIP[0]:
                        return
                    inflater = zlib.decompressobj(31)
                yield inflater.decompress(data, _PIECE)
                data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        yield inflater.flush()
    except zlib.error as error:
        raise DamagedSitemapError(f"its gzip data is damaged ({error})") from None
    if not inflater.eof:
        raise DamagedSitemapError("it is cut short: the gzip data ends early")


def _encoding(start: bytes) -> str:
    """Files that claim a Western encoding are as often UTF-8, and the UTF-8 decoder's fallback reads the rest."""
    declared = html_body_declared_encoding(start.lstrip())
    return json.detect_encoding(start) if declared in (None, "utf-8", "cp1252", "replacement") else str(declared)
