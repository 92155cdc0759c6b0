"""A file's bytes to text, going by the bytes alone, since names and media types are often wrong."""

import codecs
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain

from sitemaps.entries import DamagedSitemapError

_GZIP = b"\x1f\x8b"
_PIECE = 1 << 16
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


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
    for mark, name in _MARKS:
        if start.startswith(mark):
            return name
    if len(start) >= 4 and b"\0\0" in (start[0:4:2], start[1:4:2]):
        return "utf-16-be" if start[0] == 0 else "utf-16-le"
    if declared := _DECLARED.match(start):
        name = declared[1].decode()
        try:
            # The declaration was just read as ASCII, so an encoding that reads it otherwise is a false claim.
            if declared[0].decode(name, "sitemaps-windows-1252") == declared[0].decode() and not _is_western(name):
                return name
        except (LookupError, UnicodeError):
            pass
    return "utf-8"


def _is_western(name: str) -> bool:
    """Files that claim these are as often UTF-8, and the fallback of the UTF-8 decoder reads the rest."""
    return codecs.lookup(name).name in ("ascii", "iso8859-1", "cp1252")
