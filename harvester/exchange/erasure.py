"""Writes, under new names, the WARC files that are to take the place of those with erased records."""

import json
from collections import defaultdict
from collections.abc import Mapping, Set
from functools import partial
from pathlib import Path
from typing import IO, Any

from harvester.archive.bodies import Bodies
from harvester.archive.index import Index, Row
from harvester.archive.layout import Layout
from harvester.archive.records import Rendering
from harvester.archive.run import RunWriter
from harvester.archive.warc_reading import open_warc, read_record, scan
from harvester.archive.warc_writing import RecordWriter
from harvester.errors import DamageError
from harvester.exchange.warcs import as_response
from harvester.files import CHUNK


def replace_warcs(layout: Layout, index: Index, run: RunWriter, rows: list[Row]) -> dict[str, Any]:
    """Returns what the manifest says of it. A revisit that rests on an erased record becomes a full one first."""
    erased = {row.entry.record for row in rows}
    numbers = {row.entry.n for row in index.with_records(erased)}
    promoted = {
        row.entry.record: row for row in index.resting_on(numbers) if row.entry.record not in erased and row.place
    }
    shown = _derived_from(index, rows)
    erased |= shown.keys()
    files = sorted(
        {row.place.file for row in (*rows, *promoted.values()) if row.place} | set(filter(None, shown.values()))
    )
    if any(row.place is None for row in rows):
        raise DamageError("a damaged WARC file may still hold part of that; restore it, or remove it yourself")
    for number, name in enumerate(files, 1):
        target = run.folder / f"{run.folder.name}-{number:03}.warc.gz"
        with target.open("xb") as file:
            RecordWriter(file).write_info(target.name, run.started, {"description": f"Replaces {name}"})
            _copy(layout.warcs / name, file, erased, promoted, Bodies(layout.warcs))
            run.log_file(target.name, file.tell())
    return {"retired": files, "records": sorted(erased), "promoted": sorted(promoted)}


def _derived_from(index: Index, rows: list[Row]) -> dict[str, str | None]:
    """The renderings that may show those captures, each record with its file."""
    lives = defaultdict(list)
    for row in rows:
        lives[row.entry.url].append((row.entry.time, row.until))
    found = {}
    for (data,) in index.ask("SELECT data FROM renderings"):
        made = Rendering.from_json(json.loads(data))
        spans = (span for url in (made.url, *made.loaded) for span in lives.get(url, ()))
        if any(first <= made.time and (until is None or made.time < until) for first, until in spans):
            for part in made.parts:
                [(found[part.record],)] = index.ask("SELECT file FROM derived WHERE record = ?", part.record)
    return found


def _copy(source: Path, out: IO[bytes], erased: Set[str], promoted: Mapping[str, Row], bodies: Bodies) -> None:
    with open_warc(source) as file:
        for record, length in scan(source):
            record_id = record.get("WARC-Record-ID") or ""
            if record.get("WARC-Type") == "warcinfo" or {record_id, record.get("WARC-Concurrent-To")} & erased:
                continue
            file.seek(record.offset)
            if row := promoted.get(record_id):
                head, size = read_record(file).split()[0].raw, sum(map(len, bodies.raw(row)))
                RecordWriter(out).write(as_response(record), head, partial(bodies.raw, row), size)
                continue
            while length:
                length -= out.write(file.read(min(length, CHUNK)))
