"""One response from another tool's file, by its offset."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from harvester.archive.warc_reading import open_warc, read_record
from harvester.config.settings import Limits
from harvester.errors import DamageError
from harvester.exchange.containers import record_at
from harvester.exchange.foreign import exchange_of, head_of
from harvester.http.exchange import Exchange
from harvester.http.head import Head, MessageError
from harvester.times import EPOCH
from harvester.urls import normalise

_SMALL = 1 << 22


def foreign_response(path: Path, offset: int, url: str | None) -> tuple[Head, Iterable[bytes]]:
    """With `url`, it also makes sure that the index has not pointed at some other record."""
    with open_warc(path, offset) as file:
        with suppress(DamageError, MessageError):
            # Most records are as regular as our own, and gzip's checksum vouches for them.
            own = read_record(file)
            fields = own.fields
            is_plain = (
                fields.get("WARC-Type") == "response" and not {"WARC-Truncated", "WARC-Segment-Number"} & fields.keys()
            )
            if is_plain and url in (None, fields.get("WARC-Target-URI")) and int(fields["Content-Length"]) < _SMALL:
                head, pieces = own.split()
                raw = b"".join(pieces)
                if head.status >= 200 and not head.chunked and not head.codings and head.length in (None, len(raw)):
                    return head, [raw]
        record = record_at(file, offset)
    with closing(record.block):
        if url and normalise(record.uri("warc-target-uri")) != url:
            raise DamageError(f"the record at {path.name}:{offset} is of another URL; the index does not fit the file")
        if record.get("warc-type") not in ("response", "resource"):
            raise DamageError(f"the record at {path.name}:{offset} holds no response")
        exchange = exchange_of(record, url or "", EPOCH, b"", Limits().inflated_size)[0]
    return exchange.head, _then_closed(exchange)


def revisits_head(path: Path, offset: int) -> Head | None:
    """None if the revisit has no headers of its own."""
    with open_warc(path, offset) as file:
        record = record_at(file, offset)
    with closing(record.block):
        return head_of(record)


def _then_closed(exchange: Exchange) -> Iterator[bytes]:
    with closing(exchange):
        yield from exchange.decoded()
