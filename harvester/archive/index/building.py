"""Adds committed runs to the index."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial, reduce
from pathlib import Path
from typing import Any

from harvester.archive import log, prunes
from harvester.archive.erasures import Erasures
from harvester.archive.index import checks
from harvester.archive.index.entries import add_entry
from harvester.archive.index.queries import Index
from harvester.archive.index.removals import mark_erased, mark_pruned, move_records
from harvester.archive.index.timelines import add_sightings
from harvester.archive.layout import Layout, run_id
from harvester.archive.manifest import Manifest, read_manifest, sound_manifest
from harvester.archive.places import Places
from harvester.archive.reconstruction import lost_changes
from harvester.archive.records import Entry, How, Place, Rendering
from harvester.archive.sightings import Sighting, read_sightings
from harvester.archive.spares import read_spare
from harvester.archive.warc_reading import salvage
from harvester.errors import DamageError
from harvester.files import sha256_of
from harvester.times import to_micros

_GAPS = (How.FAILED, How.ABSENT, How.EXCLUDED)


def add_run(
    db: sqlite3.Connection, erasures: Erasures, number: int, places: Mapping[str, Place] | None = None, lost: str = ""
) -> None:
    """`places` spares the run's own writer a scan of the WARCs. Damage is noted, and the rest is indexed.

    `lost` names a file of its log whose loss stands, though it is whole again.
    """
    layout = erasures.layout
    path = layout.manifest(number)
    db.execute("INSERT INTO runs (number, digest) VALUES (?, ?)", (number, sha256_of(path) if path.is_file() else ""))
    try:
        _refuse(lost, layout.name_of(path))
        manifest = read_manifest(layout, number)
        _add_summary(db, manifest)
    except DamageError as error:
        _note(db, number, error)
        manifest = None
    find = partial(_find_places, erasures.paths(number, manifest))
    if number in erasures.by_run:
        _add_removal(db, erasures, number, find)
        places = {}  # It logs no record of its own.
    elif places is None:
        places = find()
    if manifest is None and number not in erasures.by_run:
        _add_lost_changes(db, erasures, number, None, places)
    if manifest is None:
        _add_sightings(db, layout, number, layout.files_of(number))
        return
    try:
        _refuse(lost, manifest.file(log.CHANGES))
        _add_changes(db, log.read_lines(layout, manifest, log.CHANGES), number, places)
    except DamageError as error:
        _note(db, number, error)
        _add_lost_changes(db, erasures, number, manifest, places)
    _add_sightings(db, layout, number, [layout.root / name for name in manifest.files])
    for add in (
        partial(_add_checks, db, layout, manifest),
        partial(_add_notes, db, erasures.notes(manifest)),
        partial(_add_renderings, places, db, layout, manifest),
    ):
        try:
            add()
        except DamageError as error:
            _note(db, number, error)
    db.executemany("DELETE FROM damage WHERE file = ?", [(Path(loss["file"]).name,) for loss in manifest.losses])


def _refuse(lost: str, name: str | None) -> None:
    if lost == name:
        raise DamageError(f"{name} came back after its entries had been numbered anew", Path(lost))


def changes_lost_by(index: Index, erasures: Erasures, number: int) -> list[dict[str, Any]]:
    above = _last_entry_before(index, erasures.layout, number)
    return lost_changes(erasures, number, sound_manifest(erasures.layout, number), above, index.by_record)


def _last_entry_before(index: Index, layout: Layout, number: int) -> int:
    previous = sound_manifest(layout, number - 1)
    [(indexed,)] = index.ask("SELECT coalesce(max(n), 0) FROM entries WHERE run < ?", number)
    return max(int(indexed), previous.last_entry if previous else 0)


def _add_removal(
    db: sqlite3.Connection, erasures: Erasures, number: int, find: Callable[[], Mapping[str, Place]]
) -> None:
    move_records(db, erasures.by_run[number]["retired"], find)
    mark_erased(db, erasures.by_run[number])
    if number in erasures.prunes:
        notes = {prunes.LAST: run_id(number), prunes.KEPT: erasures.by_run[number].get("kept", [])}
        _add_notes(db, ({"site": key, "value": value} for key, value in notes.items()))
        try:
            mark_pruned(db, number, erasures.pruned_by(number))
        except DamageError as error:
            _note(db, number, error)


def _note(db: sqlite3.Connection, number: int, error: DamageError) -> None:
    db.execute("INSERT INTO damage VALUES (?, ?, ?)", (number, error.path.name if error.path else "", str(error)))
    if error.path and error.path.name.endswith((log.CHECKS, ".manifest.json")):
        db.execute("INSERT OR IGNORE INTO unchecked VALUES (?)", (number,))


def _add_lost_changes(
    db: sqlite3.Connection, erasures: Erasures, number: int, manifest: Manifest | None, places: Mapping[str, Place]
) -> None:
    index = Index(db)
    above, lines = _last_entry_before(index, erasures.layout, number), changes_lost_by(index, erasures, number)
    _add_changes(db, lines, number, places)
    times = [to_micros(datetime.fromisoformat(line["time"])) for line in lines if "time" in line]
    if manifest and len(times) < manifest.last_entry - above:
        start = 0 if manifest.kind == "import" else to_micros(manifest.started)
        db.execute("INSERT INTO doubts VALUES (?, ?, ?, ?)", (number, above, manifest.last_entry, start))
    if times and not manifest:
        summary = json.dumps({"kind": "crawl", "outcome": "damaged", "counts": {}, "alarms": []})
        # An import's entries are older than its run.
        [(before,)] = index.ask("SELECT coalesce(max(finished), 0) FROM runs")
        query = "UPDATE runs SET started = ?, finished = ?, summary = ? WHERE number = ?"
        db.execute(query, (max(before, min(times)), max(before, *times) + 1, summary, number))


def _misnumbered(db: sqlite3.Connection) -> list[range]:
    """With some of its entries missing, a run's others were numbered anew. Only runs after the repair know them so."""
    query = "SELECT above, last FROM doubts WHERE run IN (SELECT run FROM damage WHERE file LIKE ?)"
    return [range(above + 1, last + 1) for above, last in db.execute(query, (f"%{log.CHANGES}",))]


def _add_summary(db: sqlite3.Connection, manifest: Manifest) -> None:
    summary = {"kind": manifest.kind, "outcome": manifest.outcome, "counts": manifest.counts, "alarms": manifest.alarms}
    db.execute(
        "UPDATE runs SET started = ?, finished = ?, summary = ? WHERE number = ?",
        (to_micros(manifest.started), to_micros(manifest.finished), json.dumps(summary), manifest.number),
    )
    query = "SELECT digest FROM runs WHERE number = ? AND number NOT IN (SELECT run FROM damage)"
    if any(digest != manifest.previous for (digest,) in db.execute(query, (manifest.number - 1,)).fetchall()):
        name = f"{run_id(manifest.number - 1)}.manifest.json"
        _note(
            db, manifest.number - 1, DamageError(f"{name} is not the manifest that the next run followed", Path(name))
        )


def _find_places(warcs: list[Path]) -> Places:
    places = Places()
    for path in warcs:
        # A lost record makes no answer wrong: reading its body fails, and says why.
        with suppress(DamageError):
            for record, length in salvage(path):
                if record.get("WARC-Type") != "request":
                    places.add(record.get("WARC-Record-ID") or "", path.name, record.offset, length)
    return places


def _add_changes(
    db: sqlite3.Connection, lines: Iterable[dict[str, Any]], number: int, places: Mapping[str, Place]
) -> None:
    unsure = _misnumbered(db)
    for line in lines:
        if "move" not in line:
            entry = Entry.from_json(line)
            if entry.original and any(entry.original in each for each in unsure):
                # No entry has the number 0, so with that the body reads as lost.
                same = Index(db).by_payload(entry.payload)
                entry = replace(entry, original=next((row.entry.n for row in same), 0))
            add_entry(db, entry, number, places.get(entry.record))
        elif not any(n in each for n in line["move"] for each in unsure):
            old, new = line["move"]
            db.execute("UPDATE entries SET moved_to = ? WHERE n = ?", (new, old))
            db.execute("UPDATE entries SET moved_from = ? WHERE n = ?", (old, new))


def _add_sightings(db: sqlite3.Connection, layout: Layout, number: int, files: list[Path]) -> None:
    try:
        sightings = read_sightings(files)
    except DamageError as error:
        _note(db, number, error)
        sightings = list(map(Sighting.from_json, read_spare(layout, "sightings", number) or ()))
        if not sightings:
            db.execute("INSERT OR IGNORE INTO doubts VALUES (?, 0, 0, 0)", (number,))
    add_sightings(db, number, sightings)


def _add_checks(db: sqlite3.Connection, layout: Layout, manifest: Manifest) -> None:
    started, run = to_micros(manifest.started), manifest.number
    blocks, unsure = checks.Blocks(), _misnumbered(db)
    for line in log.read_lines(layout, manifest, log.CHECKS):
        blocks.add(group := reduce(log.CheckGroup.without, unsure, log.unpack_checks(line)))
        times = (started + seconds * 10**6 for seconds in group.seconds)
        if group.how.confirms:
            pairs = zip(times, group.entries, strict=False)
            db.executemany("UPDATE entries SET confirmed = max(confirmed, ?), looks = looks + 1 WHERE n = ?", pairs)
        elif group.how in _GAPS:
            for key, time in zip(group.urls or group.entries, times, strict=True):
                _add_gap(db, key, time, run, group)
    db.executemany("INSERT INTO checks VALUES (?, ?, ?)", ((block, run, data) for block, data in blocks.packed()))


def _add_gap(db: sqlite3.Connection, key: object, time: int, run: int, group: log.CheckGroup) -> None:
    found = (key,) if group.urls else db.execute("SELECT url FROM entries WHERE n = ?", (key,)).fetchone()
    if found is None:
        return
    extended = db.execute(
        "UPDATE gaps SET last = ?, run = ? WHERE url = ? AND run = ? AND how = ? AND reason IS ?",
        (time, run, found[0], run - 1, group.how, group.reason),
    )
    if not extended.rowcount:
        values = (found[0], time, time, run, group.how, group.reason)
        db.execute("INSERT OR REPLACE INTO gaps VALUES (?, ?, ?, ?, ?, ?)", values)


def _add_notes(db: sqlite3.Connection, lines: log.Lines) -> None:
    for line in lines:
        if "site" in line:
            db.execute("INSERT OR REPLACE INTO site VALUES (?, ?)", (line["site"], log.to_line(line["value"])))
        else:
            own = [line.pop(name, None) for name in ("url", "lastmod", "etag", "last_modified")]
            db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?, ?)", (*own, log.to_line(line)))


def _add_renderings(places: Mapping[str, Place], db: sqlite3.Connection, layout: Layout, manifest: Manifest) -> None:
    for line in (each for each in log.read_lines(layout, manifest, log.RENDERINGS) if "dom" in each):
        rendering = Rendering.from_json(line)
        values = (rendering.url, to_micros(rendering.time), manifest.number, rendering.dom.record, log.to_line(line))
        db.execute("INSERT INTO renderings VALUES (NULL, ?, ?, ?, ?, ?)", values)
        for answer in rendering.answers:
            db.execute("INSERT OR IGNORE INTO answers VALUES (?, ?, ?)", (answer.key, values[1], rendering.url))
        for part in rendering.parts:
            place = places.get(part.record) or (None, None, None)
            db.execute("INSERT OR IGNORE INTO derived VALUES (?, ?, ?, ?)", (part.record, *place))
