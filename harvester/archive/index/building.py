"""Adds committed runs to the index."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from harvester.archive import log
from harvester.archive.index import checks
from harvester.archive.layout import Layout
from harvester.archive.manifest import Manifest, read_manifest
from harvester.archive.records import Entry, How, Place
from harvester.archive.warc_reading import salvage
from harvester.errors import DamageError
from harvester.files import sha256_of
from harvester.times import to_micros

_GAPS = (How.FAILED, How.ABSENT, How.EXCLUDED)


def add_run(db: sqlite3.Connection, layout: Layout, number: int, places: Mapping[str, Place] | None = None) -> None:
    """`places` spares the run's own writer a scan of the WARCs. Damage is noted, and the rest is indexed."""
    path = layout.manifest(number)
    db.execute("INSERT INTO runs (number, digest) VALUES (?, ?)", (number, sha256_of(path) if path.is_file() else ""))
    with _noting_damage(db, number):
        manifest = read_manifest(layout, number)
        _add_summary(db, manifest)
        with _noting_damage(db, number):
            _add_changes(db, layout, manifest, _find_places(layout, manifest) if places is None else places)
        with _noting_damage(db, number):
            _add_checks(db, layout, manifest)
        with _noting_damage(db, number):
            _add_notes(db, layout, manifest)


@contextmanager
def _noting_damage(db: sqlite3.Connection, number: int) -> Iterator[None]:
    try:
        yield
    except DamageError as error:
        db.execute("INSERT INTO damage VALUES (?, ?)", (number, str(error)))


def _add_summary(db: sqlite3.Connection, manifest: Manifest) -> None:
    summary = {"kind": manifest.kind, "outcome": manifest.outcome, "counts": manifest.counts, "alarms": manifest.alarms}
    db.execute(
        "UPDATE runs SET started = ?, finished = ?, summary = ? WHERE number = ?",
        (to_micros(manifest.started), to_micros(manifest.finished), json.dumps(summary), manifest.number),
    )
    before = db.execute("SELECT digest FROM runs WHERE number = ? AND summary NOT NULL", (manifest.number - 1,))
    if any(digest != manifest.previous for (digest,) in before.fetchall()):
        message = f"the manifest of run {manifest.number} does not follow the one before it"
        db.execute("INSERT INTO damage VALUES (?, ?)", (manifest.number - 1, message))


def _find_places(layout: Layout, manifest: Manifest) -> dict[str, Place]:
    places = {}
    for path in (layout.root / name for name in manifest.files if name.endswith(".warc.gz")):
        # A lost record makes no answer wrong: reading its body fails, and says why.
        with suppress(DamageError):
            for record, length in salvage(path):
                if record.get("WARC-Type") != "request":
                    places[record.get("WARC-Record-ID") or ""] = Place(path.name, record.offset, length)
    return places


def _add_changes(db: sqlite3.Connection, layout: Layout, manifest: Manifest, places: Mapping[str, Place]) -> None:
    for line in log.read_lines(layout, manifest, log.CHANGES):
        if "move" in line:
            old, new = line["move"]
            db.execute("UPDATE entries SET moved_to = ? WHERE n = ?", (new, old))
            db.execute("UPDATE entries SET moved_from = ? WHERE n = ?", (old, new))
        else:
            entry = Entry.from_json(line)
            _add_entry(db, entry, manifest.number, places.get(entry.record))


def _add_entry(db: sqlite3.Connection, entry: Entry, run: int, place: Place | None) -> None:
    """Kind and `since` come from the entry's neighbours in time, whichever runs logged those."""
    time, gone = to_micros(entry.time), entry.kind == "deleted"
    before = db.execute(
        "SELECT n, kind, confirmed, time FROM entries WHERE url = ? AND time <= ? ORDER BY time DESC, n DESC LIMIT 1",
        (entry.url, time),
    ).fetchone()
    after = db.execute(
        "SELECT n, kind, time FROM entries WHERE url = ? AND time > ? ORDER BY time, n LIMIT 1", (entry.url, time)
    ).fetchone()
    since = to_micros(entry.since) if entry.since else None
    if before:
        db.execute("UPDATE entries SET until = ? WHERE n = ?", (time, before[0]))
        # The log's own value is earlier where the writer had reason to doubt the last confirmations.
        since = max(before[3], min(before[2], since or time, time))
    if after:
        kind = _kind(stood=not gone, gone=after[1] == "deleted")
        db.execute("UPDATE entries SET kind = ?, since = ? WHERE n = ?", (kind, time, after[0]))
    db.execute(
        f"INSERT INTO entries VALUES ({', '.join('?' * 23)}, 0, NULL, NULL, ?)",
        (
            *(entry.n, entry.url, time, _kind(stood=bool(before) and before[1] != "deleted", gone=gone), entry.status),
            *(entry.record, entry.size, entry.sha256, entry.xxh3, entry.payload, since, entry.mime, entry.location),
            *(entry.coding, entry.original, entry.extent, entry.plumbing, run, after and after[2], time),
            *(place or (None, None, None)),
            entry.reading,
        ),
    )


def _kind(*, stood: bool, gone: bool) -> str:
    return "deleted" if gone else "modified" if stood else "added"


def _add_checks(db: sqlite3.Connection, layout: Layout, manifest: Manifest) -> None:
    started, run = to_micros(manifest.started), manifest.number
    groups = [log.unpack_checks(line) for line in log.read_lines(layout, manifest, log.CHECKS)]
    db.executemany("INSERT INTO checks VALUES (?, ?, ?)", ((b, run, data) for b, data in checks.pack(groups).items()))
    for group in groups:
        times = [started + seconds * 10**6 for seconds in group.seconds]
        if group.how.confirms:
            pairs = zip(times, group.entries, strict=False)
            db.executemany("UPDATE entries SET confirmed = max(confirmed, ?), looks = looks + 1 WHERE n = ?", pairs)
        elif group.how in _GAPS:
            for key, time in zip(group.urls or group.entries, times, strict=True):
                _add_gap(db, key, time, run, group)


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


def _add_notes(db: sqlite3.Connection, layout: Layout, manifest: Manifest) -> None:
    for line in log.read_lines(layout, manifest, log.NOTES):
        if "site" in line:
            db.execute("INSERT OR REPLACE INTO site VALUES (?, ?)", (line["site"], log.to_line(line["value"])))
        else:
            db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (line.pop("url"), log.to_line(line)))
