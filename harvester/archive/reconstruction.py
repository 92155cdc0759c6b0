"""A run's change entries, worked out again from its WARC records, for when its part of the log is lost."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import xxhash

from harvester.archive.records import Entry
from harvester.archive.warc_reading import Record, open_warc, read_record, salvage
from harvester.archive.warc_store import ENTRY, NOT_FOUND
from harvester.http.codings import decode
from harvester.urls import join

FindOriginal = Callable[[str], Entry | None]
"""From a record id to its entry."""


def entries_in(paths: list[Path], last_entry: int, find_original: FindOriginal) -> Iterator[Entry]:
    """Entries are numbered in the order of their records, unless those say otherwise. Moves and extents stay lost."""
    captures = (
        (path, found)
        for path in paths
        for found, _ in salvage(path)
        if found.get("WARC-Type") in ("response", "revisit")
    )
    numbered = [
        (int(found.get(ENTRY) or n), path, found.offset) for n, (path, found) in enumerate(captures, last_entry + 1)
    ]
    for n, path, offset in sorted(numbered):
        with open_warc(path, offset) as file:
            if entry := _entry(n, read_record(file), find_original):
                yield entry


def _entry(n: int, record: Record, find_original: FindOriginal) -> Entry | None:
    url, (head, raw) = record.fields["WARC-Target-URI"], record.split()
    entry = Entry(
        n=n,
        url=url,
        time=datetime.fromisoformat(record.fields["WARC-Date"]),
        kind="deleted" if head.status in (404, 410) or record.get(NOT_FOUND) else "modified",
        status=head.status,
        record=record.fields["WARC-Record-ID"],
        size=0,
        sha256="",
        xxh3="",
        payload=record.fields["WARC-Payload-Digest"],
        mime=head.mime,
        location=head.location and (join(url, head.location) or head.location),
        coding=head.coding,
        reading=head.reading,
    )
    if record.get("WARC-Type") == "revisit":
        first = find_original(record.fields["WARC-Refers-To"])
        return first and replace(entry, size=first.size, sha256=first.sha256, xxh3=first.xxh3, original=first.n)
    fast, strong, size = xxhash.xxh3_128(), hashlib.sha256(), 0
    for chunk in decode(head, raw):
        fast.update(chunk)
        strong.update(chunk)
        size += len(chunk)
    return replace(entry, size=size, sha256=strong.hexdigest(), xxh3=fast.hexdigest())
