"""One response from another tool's file, by its offset."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import takewhile
from pathlib import Path
from tempfile import gettempdir

from harvester.archive.warc_reading import open_warc, read_record
from harvester.config.settings import Limits
from harvester.errors import DamageError
from harvester.exchange.containers import CAPTURES, WARC_NAME, Foreign, fields_in, record_at, records_from
from harvester.exchange.foreign import exchange_of, head_of
from harvester.exchange.ranges import as_whole, whole_length
from harvester.exchange.segments import Segments, is_segment, origin_of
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
            own = read_record(file, fields_in)
            fields = {name.lower(): value for name, value in own.fields.items()}
            is_plain = (
                fields.get("warc-type") == "response" and not {"warc-truncated", "warc-segment-number"} & fields.keys()
            )
            if is_plain and url in (None, fields.get("warc-target-uri")) and int(own.fields["Content-Length"]) < _SMALL:
                head, pieces = own.split()
                raw = b"".join(pieces)
                is_as_sent = not (head.chunked or head.codings or "content-range" in head.fields)
                if head.status >= 200 and is_as_sent and head.length in (None, len(raw)):
                    return head, [raw]
        record = record_at(file, offset)
    record = joined(path, record) if is_segment(record) else record
    with closing(record.block):
        if url and normalise(record.uri("warc-target-uri")) != url:
            raise DamageError(f"the record at {path.name}:{offset} is of another URL; the index does not fit the file")
        if record.get("warc-type") not in ("response", "resource"):
            raise DamageError(f"the record at {path.name}:{offset} holds no response")
        exchange = exchange_of(record, url or "", EPOCH, b"", Limits().inflated_size)[0]
    return exchange.head, _then_closed(exchange)


def joined(path: Path, first: Foreign) -> Foreign:
    """The whole record of a first segment. Raises MessageError."""
    with closing(Segments(Path(gettempdir()))) as segments:
        series = segments.add(first)
        for record in _places_for_segments(path, first.offset):
            if is_segment(record) and origin_of(record) == origin_of(first) and segments.add(record).is_complete:
                break
        return segments.joined(series)


def _places_for_segments(path: Path, offset: int) -> Iterator[Foreign]:
    """No index lists a continuation. It follows in the same file, or opens another in that folder."""
    with open_warc(path) as file:
        yield from records_from(file, offset)
    others = (each for each in path.parent.iterdir() if WARC_NAME.search(each.name) and each != path and each.is_file())
    for other in sorted(others, key=lambda each: (each < path, each)):
        with open_warc(other) as file:
            yield from takewhile(lambda each: each.get("warc-type") not in CAPTURES, records_from(file, 0))


def has_whole_range(path: Path, offset: int) -> bool:
    """For a 206, of which an index cannot tell."""
    with suppress(DamageError):
        return bool((head := _head_at(path, offset)) and whole_length(head))
    return False


def revisits_head(path: Path, offset: int) -> Head | None:
    """None if the revisit has no headers of its own."""
    head = _head_at(path, offset)
    return as_whole(head) if head and whole_length(head) else head


def _head_at(path: Path, offset: int) -> Head | None:
    with open_warc(path, offset) as file:
        record = record_at(file, offset)
    with closing(record.block):
        return head_of(record)


def _then_closed(exchange: Exchange) -> Iterator[bytes]:
    with closing(exchange):
        yield from exchange.decoded()
