"""Writing WARC 1.1 records through warcio, a gzip member each.

warcio is given each block whole, and never its HTTP head apart: it would parse that and write it anew, which
percent-encodes Latin-1 and drops lines without a colon.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from itertools import chain, product
from typing import Protocol

from isal import isal_zlib
from warcio.recordloader import ArcWarcRecord
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from harvester.files import CHUNK
from harvester.times import stamp
from harvester.version import VERSION

RESPONSE = "application/http; msgtype=response"
REQUEST = "application/http; msgtype=request"
SAME_PAYLOAD = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
SOFTWARE = f"Harvester/{VERSION}"

# On real pages it is five times as fast as ISA-L's best level, for 5% more bytes.
_LEVEL = 1
_BASE32_PAIRS = list(map("".join, product("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", repeat=2)))

Fields = Mapping[str, str | None]
Watch = Callable[[bytes], None] | None
"""Is shown the records' bytes before they are compressed."""


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


def new_record_id() -> str:
    """A random UUID, made in a third of the time that the uuid module takes."""
    x = os.urandom(16).hex()
    return f"<urn:uuid:{x[:8]}-{x[8:12]}-4{x[13:16]}-{'89ab'[int(x[16], 16) & 3]}{x[17:20]}-{x[20:]}>"


def sha1_digest(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha1(usedforsecurity=False)
    for chunk in chunks:
        digest.update(chunk)
    return sha1_label(digest.digest())


def sha1_label(digest: bytes) -> str:
    """base64.b32encode would take longer than the hash of a page."""
    number = int.from_bytes(digest)
    return "sha1:" + "".join([_BASE32_PAIRS[number >> shift & 1023] for shift in range(150, -1, -10)])


class _Members:
    """Makes a gzip member of what is written up to each `flush`, which warcio calls at the end of a record."""

    def __init__(self, file: Writable, watch: Watch) -> None:
        self._file, self._watch = file, watch
        self.begin(0)

    def begin(self, length: int) -> None:
        self._pieces: list[bytes] = []
        # Most records are small, and one call is much cheaper than several.
        self._compressor = isal_zlib.compressobj(_LEVEL, wbits=31) if length > CHUNK else None

    def write(self, data: bytes) -> None:
        if self._watch:
            self._watch(data)
        if self._compressor:
            self._file.write(self._compressor.compress(data))
        else:
            self._pieces.append(data)

    def flush(self) -> None:
        compressor = self._compressor
        self._file.write(compressor.flush() if compressor else isal_zlib.compress(b"".join(self._pieces), _LEVEL, 31))


class _Block:
    """Pieces as the stream that warcio copies. They keep their sizes, since it only passes them on."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces = filter(None, pieces)

    def read(self, _size: int) -> bytes:
        return next(self._pieces, b"")


class _Warcio(WARCWriter):  # type: ignore[misc]
    def ensure_digest(self, record: ArcWarcRecord, block: bool = True, payload: bool = True) -> None:
        """The digests come with the fields. Not knowing where a head ends, warcio would hash it into the payload."""


class RecordWriter:
    def __init__(self, file: Writable, watch: Watch = None) -> None:
        self._members = _Members(file, watch)
        self._warcio = _Warcio(self._members, gzip=False)

    def write(
        self, fields: Fields, head: bytes, body: Callable[[], Iterable[bytes]] = tuple, body_length: int = 0
    ) -> None:
        """The block is `head` and then `body()`, which is called twice: for the digest, and to write."""
        headers = StatusAndHeaders("", (), protocol="WARC/1.1")
        # A file's name may hold bytes that are no text, which warcio cannot encode.
        headers.headers = [
            (name, value if value.isascii() else value.encode(errors="replace").decode())
            for name, value in fields.items()
            if value is not None
        ]
        length = len(head) + body_length
        headers.headers += ("WARC-Block-Digest", sha1_digest(chain([head], body()))), ("Content-Length", str(length))
        block = _Block(chain([head], body()))
        self._members.begin(length)
        # The record's type is in its fields alone: told of a revisit, warcio would leave the block out.
        self._warcio.write_record(ArcWarcRecord("warc", None, headers, block, None, None, length))

    def write_resource(self, fields: Fields, block: bytes) -> None:
        """For a block that is all payload."""
        self.write({**fields, "WARC-Payload-Digest": sha1_digest([block])}, block)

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
