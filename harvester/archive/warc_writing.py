"""Writing WARC 1.1 records, a gzip member each, with the HTTP bytes untouched."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from itertools import chain, product
from typing import IO

from isal import isal_zlib

from harvester.files import CHUNK
from harvester.times import stamp
from harvester.version import VERSION

RESPONSE = "application/http; msgtype=response"
REQUEST = "application/http; msgtype=request"
SAME_PAYLOAD = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
SOFTWARE = f"Harvester/{VERSION}"

# ISA-L's best. On real pages it is about seven times as fast as gzip's 9, for about a tenth more bytes.
_LEVEL = 3
_BASE32_PAIRS = list(map("".join, product("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", repeat=2)))

Fields = Mapping[str, str | None]


def new_record_id() -> str:
    """A random UUID, made in a third of the time that the uuid module takes."""
    x = os.urandom(16).hex()
    return f"<urn:uuid:{x[:8]}-{x[8:12]}-4{x[13:16]}-{'89ab'[int(x[16], 16) & 3]}{x[17:20]}-{x[20:]}>"


def sha1_digest(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha1(usedforsecurity=False)
    for chunk in chunks:
        digest.update(chunk)
    # base64.b32encode would take longer than the hash of a page.
    number = int.from_bytes(digest.digest())
    return "sha1:" + "".join([_BASE32_PAIRS[number >> shift & 1023] for shift in range(150, -1, -10)])


class RecordWriter:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def write(
        self, fields: Fields, head: bytes, body: Callable[[], Iterable[bytes]] = tuple, body_length: int = 0
    ) -> None:
        """The block is `head` and then `body()`, which is called twice: for the digest, and to write."""
        digest, length = sha1_digest(chain([head], body())), len(head) + body_length
        lines = "".join([f"{name}: {value}\r\n" for name, value in fields.items() if value is not None])
        start = f"WARC/1.1\r\n{lines}WARC-Block-Digest: {digest}\r\nContent-Length: {length}\r\n\r\n"
        pieces = chain((start.encode(errors="replace"), head), body(), (b"\r\n\r\n",))
        if length <= CHUNK:  # Most records are small, and one call is much cheaper than several.
            self._file.write(isal_zlib.compress(b"".join(pieces), _LEVEL, 31))
        else:
            compressor = isal_zlib.compressobj(_LEVEL, wbits=31)
            self._file.writelines(map(compressor.compress, pieces))
            self._file.write(compressor.flush())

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
