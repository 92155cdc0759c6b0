"""Writing WARC 1.1 records, a gzip member each, with the HTTP bytes untouched."""

import base64
import hashlib
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from itertools import chain
from typing import IO, Any

from warcio.recordloader import ArcWarcRecord
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter
from zlib_ng import zlib_ng

from harvester.files import CHUNK
from harvester.times import stamp
from harvester.version import VERSION

RESPONSE = "application/http; msgtype=response"
REQUEST = "application/http; msgtype=request"
SAME_PAYLOAD = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
SOFTWARE = f"Harvester/{VERSION}"

# Several times faster than gzip's usual 9, for about a tenth more bytes.
_LEVEL = 3

Fields = Mapping[str, str | None]


def new_record_id() -> str:
    return f"<urn:uuid:{uuid.uuid4()}>"


def sha1_digest(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha1(usedforsecurity=False)
    for chunk in chunks:
        digest.update(chunk)
    return "sha1:" + base64.b32encode(digest.digest()).decode()


def gzip_member(record: bytes) -> bytes:
    return zlib_ng.compress(record, _LEVEL, 31)


class RecordWriter:
    def __init__(self, file: IO[bytes], *, plain: bool = False) -> None:
        """With `plain`, the caller makes each record a gzip member."""
        self._writer = WARCWriter(file if plain else _Member(file), gzip=False, warc_version="1.1")

    def write(
        self, fields: Fields, head: bytes, body: Callable[[], Iterable[bytes]] = tuple, body_length: int = 0
    ) -> None:
        """The block is `head` and then `body()`, which is called twice: for the digest, and to write."""
        headers = [(name, value) for name, value in fields.items() if value is not None]
        headers.append(("WARC-Block-Digest", sha1_digest(chain([head], body()))))
        record = ArcWarcRecord(
            "warc",
            fields["WARC-Type"],
            StatusAndHeaders("", headers, protocol="WARC/1.1"),
            _Reader(iter(body())),
            _RawHead(head),
            None,
            len(head) + body_length,
        )
        self._writer.write_record(record)

    def write_info(self, filename: str, time: datetime, about: Fields) -> None:
        about = {"software": SOFTWARE, "format": "WARC File Format 1.1", **about}
        block = "".join(f"{name}: {' '.join(value.split())}\r\n" for name, value in about.items() if value)
        fields = {
            "WARC-Type": "warcinfo",
            "WARC-Record-ID": new_record_id(),
            "WARC-Date": stamp(time),
            "WARC-Filename": " ".join(filename.split()),
            "Content-Type": "application/warc-fields",
        }
        self.write(fields, block.encode())


class _RawHead:
    """Stands in for warcio's parsed headers, whose round trip would alter the bytes."""

    def __init__(self, raw: bytes) -> None:
        self.headers_buff = raw

    def compute_headers_buffer(self, header_filter: object = None) -> None:
        pass


class _Reader:
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)

    def read(self, size: int = -1) -> bytes:
        return next(self._chunks, b"")


class _Member:
    """warcio flushes at the end of each record, which is where a gzip member has to end."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._compressor: Any = None
        self._waiting = b""

    def write(self, data: bytes) -> None:
        self._waiting += data
        if len(self._waiting) > CHUNK:
            self._compressor = self._compressor or zlib_ng.compressobj(_LEVEL, wbits=31)
            self._file.write(self._compressor.compress(self._waiting))
            self._waiting = b""

    def flush(self) -> None:
        if self._compressor:
            self._file.write(self._compressor.compress(self._waiting) + self._compressor.flush())
        else:  # Most records are small, and one call is much cheaper than several.
            self._file.write(gzip_member(self._waiting))
        self._compressor, self._waiting = None, b""
