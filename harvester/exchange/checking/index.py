"""Checks a package's CDXJ indexes against the records that they point to."""

import gzip
import hashlib
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, Any

from harvester.exchange.checking.package import Package
from harvester.exchange.checking.parts import range_of
from harvester.exchange.checking.result import MOST_PROBLEMS, FileVerification
from harvester.exchange.checking.room import Room
from harvester.exchange.checking.warcs import Warcs, as_text
from harvester.exchange.foreign import date_of, plain_digest
from harvester.files import CHUNK
from harvester.urls import normalise

INDEX_NAME = re.compile(r"indexes/[^/]+\.cdxj?(?:\.gz)?")
_LONGEST_LINE = 16 << 20
_LEAST_LINE = 500
_LINES = """
SELECT told, lines.offset, length, time, lines.url, lines.digest, lines.status, whole, end, records.url, date,
    records.digest, records.status
FROM lines LEFT JOIN records ON (records.file, records.offset) = (?, lines.offset) WHERE name = ? ORDER BY 2
"""
_UNLISTED = """
SELECT offset, url FROM records WHERE file = ? AND kind IN ('response', 'revisit') AND url LIKE 'http%'
    AND offset NOT IN (SELECT offset FROM lines WHERE name = ?)
"""


class Index:
    """All of a package's indexes as one. A line names its WARC file without the folder."""

    def __init__(self, package: Package, warcs: Warcs, found: FileVerification) -> None:
        self._package, self._warcs, self._found, self._scratch = package, warcs, found, warcs.scratch
        self._scratch.change("CREATE TABLE lines (told, name, offset, length, time, url, digest, status, whole)")
        self._scratch.change("CREATE INDEX by_line ON lines (name, offset)")
        self._path = ""

    def read(self, path: str) -> None:
        self._path = where = self._package.where(path)
        with self._package.open(path) as file:
            try:
                lines = _lines(where, file, self._package.room)
                self._scratch.change_each("INSERT INTO lines VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", self._rows(lines))
            except (gzip.BadGzipFile, EOFError, zlib.error):
                self._found.fault(where, "is damaged or cut short")

    def _rows(self, lines: Iterable[bytes]) -> Iterator[tuple[object, ...]]:
        for number, line in enumerate(lines, 1):
            if number == 1 and line.startswith(b" CDX"):
                self._found.warnings.append(f"{self._path} is a classic CDX file, whose lines are not checked")
                self._path = ""
                return
            try:
                if line.strip() and not line.startswith(b"!"):
                    yield f"line {number}", *_parsed(line)
            except (ValueError, KeyError, TypeError, IndexError, RecursionError):
                self._found.fault(self._path, f"is damaged: line {number} is no line of an index")

    def check(self, path: str, file: IO[bytes]) -> None:
        """For a WARC file that has been read to its end."""
        if not self._path:
            return
        where, name = as_text(self._package.where(path)), as_text(path.rpartition("/")[2])
        for told, offset, length, time, url, digest, status, whole, end, *own in self._scratch.each(
            _LINES, where, name
        ):
            # In a file that is not compressed, some tools leave the blank lines out of a record's length.
            wrong = "place" if end is None or not 0 <= end - offset - length <= 4 else None
            wrong = wrong or _difference((url, time, digest, status), *own)
            if wrong or (whole and not _is_digest_of(whole, file, offset, length)):
                problem = f"{told} ({url[:300]}) differs from {name} in the record's {wrong or 'hash'}"
                self._found.fault(self._path, f"does not match the records: {problem}")
        unlisted = 0
        for offset, url in self._scratch.each(_UNLISTED, where, name):
            unlisted += 1
            if self._warcs.parts.has_ours:
                self._found.fault(self._path, f"lacks the record at offset {offset} of {name} ({url[:300]})")
        if unlisted and not self._warcs.parts.has_ours:
            self._found.warnings.append(f"the index leaves out {unlisted:,} of the captures in {name}")

    def finish(self, paths: Iterable[str]) -> None:
        held = {path.rpartition("/")[2] for path in paths}
        for (name,) in self._scratch.each("SELECT DISTINCT name FROM lines LIMIT ?", len(held) + MOST_PROBLEMS):
            if name not in held:
                self._found.fault(self._path, f"points into {name[:300]}, which is not there")
        if self._path:
            self._found.shown("Each line of the index matches its record.")


def _lines(where: str, file: IO[bytes], room: Room) -> Iterator[bytes]:
    stream = gzip.GzipFile(fileobj=file) if where.endswith(".gz") else file
    while line := stream.readline(_LONGEST_LINE):
        room.take(where, max(len(line), _LEAST_LINE))
        yield line


def _parsed(line: bytes) -> tuple[Any, ...]:
    key, _, rest = line.partition(b" {")
    fields = json.loads(b"{" + rest)
    offset, length = int(fields["offset"]), int(fields["length"])
    if not 0 <= min(offset, length) <= max(offset, length) < 1 << 62:
        raise ValueError
    names = ("filename", "url", "digest", "status", "recordDigest")
    name, url, digest, status, whole = (str(fields.get(each, "")).encode(errors="replace").decode() for each in names)
    time = key.split()[-1].decode()
    return name.rpartition("/")[2], offset, length, time, url, plain_digest(digest), status, plain_digest(whole)


def _difference(line: tuple[Any, ...], url: str, date: str, digest: str | None, status: str | None) -> str | None:
    its_url, its_time, its_digest, its_status = line
    if its_url != url and (normalise(its_url.strip("<>")) or its_url) != (normalise(url) or url):
        return "URL"
    if (time := date_of(date)) and its_time[:14] != f"{time:%Y%m%d%H%M%S}":
        return "time"
    if digest and its_digest and digest[:4] == its_digest[:4] and digest != its_digest:
        return "payload digest"
    return "status" if status and its_status.isdigit() and status != its_status else None


def _is_digest_of(stated: str, file: IO[bytes], offset: int, length: int) -> bool:
    """Some tools hash a record as it lies in the file, and some as it is unpacked."""
    label, _, value = stated.partition(":")
    for pieces in (range_of(file, offset, offset + length), _inflated(range_of(file, offset, offset + length))):
        digest = hashlib.new(label, usedforsecurity=False)
        with suppress(zlib.error):
            for piece in pieces:
                digest.update(piece)
        if digest.hexdigest() == value:
            return True
    return False


def _inflated(pieces: Iterable[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(31)
    for piece in pieces:
        yield inflater.decompress(piece, CHUNK)
        while inflater.unconsumed_tail and not inflater.eof:
            yield inflater.decompress(inflater.unconsumed_tail, CHUNK)
    yield inflater.flush()
