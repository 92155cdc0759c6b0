"""Joins a record that its writer split into segments, which may lie in several files and come in any order."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

from harvester.exchange.containers import CAPTURES, Foreign
from harvester.exchange.foreign import holds, plain_digest, request_of, sent_in
from harvester.files import CHUNK, chunks_of
from harvester.http.head import MessageError


class _Piece(NamedTuple):
    start: int
    length: int
    sha256: str
    is_vouched: bool
    """It has a block digest, and that holds."""


@dataclass
class Series:
    """The segments of one record, as far as they have been seen."""

    where: str
    url: str
    first: Foreign | None = None
    pieces: dict[int, _Piece] = field(default_factory=dict)
    last: dict[str, str] = field(default_factory=dict)
    """The fields of the segment that gives the total length."""
    requests: list[Foreign] = field(default_factory=list)
    problem: str | None = None

    @property
    def is_complete(self) -> bool:
        count = len(self.pieces)
        return bool(self.first) and _number(self.last) == count == max(self.pieces, default=None)

    @property
    def request(self) -> Foreign | None:
        return self.first and request_of(self.first, *self.requests)


def is_segment(record: Foreign) -> bool:
    return "warc-segment-number" in record.fields or record.get("warc-type") == "continuation"


def origin_of(segment: Foreign) -> str:
    """The id of its record's first segment."""
    return segment.uri("warc-segment-origin-id" if segment.get("warc-type") == "continuation" else "warc-record-id")


def _number(fields: dict[str, str], name: str = "warc-segment-number") -> int | None:
    text = fields.get(name, "")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else None


class Segments:
    """Their blocks wait in one temporary file."""

    def __init__(self, spool_folder: Path) -> None:
        self._folder = str(spool_folder)
        self._spool = SpooledTemporaryFile(CHUNK, dir=self._folder)  # noqa: SIM115 - until `close`
        self._series: dict[str, Series] = {}

    def close(self) -> None:
        self._spool.close()

    def __iter__(self) -> Iterator[Series]:
        """Those that are, or may be, of a capture."""
        return (each for each in self._series.values() if not each.first or each.first.get("warc-type") in CAPTURES)

    def add(self, segment: Foreign, *neighbours: Foreign | None) -> Series:
        url, number = segment.uri("warc-target-uri"), _number(segment.fields)
        series = self._series.setdefault(origin_of(segment) or segment.where, Series(segment.where, url))
        requests = (each for each in neighbours if each and each.get("warc-type") == "request")
        series.requests += [replace(each, block=BytesIO(sent_in(each))) for each in requests]
        if is_first := segment.get("warc-type") != "continuation":
            series.first, series.where, series.url = replace(segment, block=BytesIO()), segment.where, url
        if "warc-segment-total-length" in segment.fields:
            series.last = segment.fields
        piece = self._keep(segment)
        if not number or is_first != (number == 1):
            series.problem = "one of its segments is wrongly numbered"
        elif series.pieces.setdefault(number, piece).sha256 != piece.sha256:
            series.problem = f"its segment {number} is there twice, and differs"
        elif not (is_first or piece.is_vouched) and plain_digest(segment.get("warc-block-digest")):
            series.problem = f"its segment {number} does not match its digest"
        return series

    def _keep(self, segment: Foreign) -> _Piece:
        start, digest = self._spool.seek(0, 2), hashlib.sha256()
        segment.block.seek(0)
        for chunk in chunks_of(segment.block):
            digest.update(chunk)
            self._spool.write(chunk)
        segment.block.seek(0)
        is_vouched = holds(plain_digest(segment.get("warc-block-digest")), chunks_of(segment.block))
        return _Piece(start, self._spool.tell() - start, digest.hexdigest(), is_vouched)

    def joined(self, series: Series) -> Foreign:
        """Raises MessageError unless every segment is there and whole."""
        if series.problem or not (series.first and series.is_complete):
            raise MessageError(series.problem or "some of its segments are not among the files")
        pieces = [series.pieces[number] for number in sorted(series.pieces)]
        if sum(piece.length for piece in pieces) != _number(series.last, "warc-segment-total-length"):
            raise MessageError("its segments do not add up to their stated length")
        block, digest = SpooledTemporaryFile(CHUNK, dir=self._folder), hashlib.sha256()  # noqa: SIM115 - the record's
        for piece in pieces:
            self._spool.seek(piece.start)
            for left in range(piece.length, 0, -CHUNK):
                digest.update(chunk := self._spool.read(min(left, CHUNK)))
                block.write(chunk)
        fields = {name: value for name, value in series.first.fields.items() if not name.startswith("warc-segment-")}
        fields |= {name: value for name, value in series.last.items() if name == "warc-truncated"}
        # A block digest is of its own segment, and a payload digest of the whole.
        if all(piece.is_vouched for piece in pieces):
            fields["warc-block-digest"] = f"sha256:{digest.hexdigest()}"
        elif pieces[0].is_vouched:
            del fields["warc-block-digest"]
        return replace(series.first, fields=fields, block=block)
