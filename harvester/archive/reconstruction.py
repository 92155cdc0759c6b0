"""A run's changes for when their file or its manifest is lost: from a spare, or worked out from the WARC records."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import xxhash

from harvester.archive import log
from harvester.archive.erasures import Erasures
from harvester.archive.manifest import Manifest
from harvester.archive.records import ANSWER, Entry
from harvester.archive.spares import read_spare
from harvester.archive.warc_reading import ENTRY, NOT_FOUND, Record, open_warc, read_record, salvage
from harvester.errors import DamageError
from harvester.http.codings import decode
from harvester.urls import join

FindOriginal = Callable[[str], Entry | None]
"""From a record id to its entry."""


def lost_changes(
    erasures: Erasures, number: int, manifest: Manifest | None, last_entry: int, find_original: FindOriginal
) -> list[dict[str, Any]]:
    """The lines of its changes, as far as they can be had. `last_entry` is that of the run before."""
    if (spare := read_spare(erasures.layout, "changes", number)) is not None:
        return spare
    found: dict[str, Entry] = {}
    warcs = [path for path in erasures.paths(number, manifest) if path.is_file()]
    for entry in entries_in(warcs, last_entry, lambda record: found.get(record) or find_original(record)):
        found[entry.record] = entry
    for path in () if manifest else erasures.layout.files_of(number):
        # Without its manifest the file is believed if it agrees with every record.
        with suppress(DamageError, KeyError, TypeError, ValueError):
            lines = log.read_unlisted(path) if path.name.endswith(log.CHANGES) else []
            logged = {_facts(Entry.from_json(line)) for line in lines if "move" not in line}
            if logged and logged >= set(map(_facts, found.values())):
                return lines
    return [entry.to_json() for entry in found.values()]


def _facts(entry: Entry) -> tuple[object, ...]:
    return entry.record, entry.url, entry.time, entry.status, entry.sha256


def entries_in(paths: list[Path], last_entry: int, find_original: FindOriginal) -> Iterator[Entry]:
    """Entries are numbered in the order of their records, unless those say otherwise. Moves and extents stay lost."""
    captures = (
        (path, found)
        for path in paths
        for found, _ in salvage(path)
        if found.get("WARC-Type") in ("response", "revisit") and not found.get(ANSWER)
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
        source="" if record.get("Harvester-Imported") else None,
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
