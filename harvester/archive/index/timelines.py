"""Works out a URL's whole timeline again from all that is known of it, so the order of imports cannot matter.

At any time, the last look decides: a capture, a check of one, or a sighting. Only URLs with sightings need this.
"""

import sqlite3
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from harvester.archive.index.entries import Values, add_echo, page_state, rank_of, relation, since_of
from harvester.archive.index.queries import Index
from harvester.archive.sightings import CAUSES, Sighting, key_of, state_of
from harvester.times import to_micros

_DERIVED = ("kind", "repeats", "since", "until", "confirmed")


class _Unknown(NamedTuple):
    """The version that a hole stands for."""

    time: int
    cause: str


def add_sightings(db: sqlite3.Connection, run: int, sightings: Sequence[Sighting]) -> None:
    """Call once a run's entries are in."""
    values = ((each.key, to_micros(each.seen), to_micros(each.time), each.what) for each in sightings)
    db.executemany("INSERT OR IGNORE INTO sightings VALUES (?, ?, ?, ?)", values)
    if not db.execute("SELECT 1 FROM sightings").fetchone():
        return
    urls = {each.key: each.url for each in sightings if each.url}
    # A harvest only adds to the end of a timeline, which needs no more work unless that closes a hole.
    open_holes = {key for (key,) in db.execute("SELECT key FROM holes WHERE until IS NULL")}
    added = db.execute("SELECT url, source NOT NULL OR until NOT NULL FROM entries WHERE run = ?", (run,))
    urls |= {key: url for url, is_late in added if (key := key_of(url)) in open_holes or is_late}
    if unnamed := {each.key for each in sightings} - urls.keys():
        held = db.execute("SELECT url FROM entries UNION SELECT url FROM holes WHERE url NOT NULL")
        urls |= {key: url for (url,) in held if (key := key_of(url)) in unnamed}
    index = Index(db)
    for key in sorted(urls.keys() | unnamed):
        if known := db.execute("SELECT time, seen, what FROM sightings WHERE key = ?", (key,)).fetchall():
            _settle(db, index, key, urls.get(key), sorted(known))


def _settle(
    db: sqlite3.Connection, index: Index, key: str, url: str | None, sightings: list[tuple[int, int, str]]
) -> None:
    cursor = db.execute("SELECT * FROM entries WHERE url = ? ORDER BY n", (url,))
    rows = [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor]
    captures = sorted((row for row in rows if row["n"] > 0), key=rank_of)
    numbers: dict[str, list[int]] = {}
    for n, record in [*((row["n"], row["record"]) for row in rows), *_former_echoes(db, url)]:
        numbers.setdefault(record, []).append(n)
    checks = {record: [time for n in each for time in index.confirmations(n)] for record, each in numbers.items()}
    timeline = _timeline(captures, _looks(captures, checks, sightings))
    _store_holes(db, key, url, [each for each in timeline if "cause" in each])
    _store_entries(db, rows, [each for each in timeline if "cause" not in each])
    if url and "cause" in timeline[-1]:  # Nothing stands there, yet the next harvest has to ask for it.
        db.execute("INSERT OR IGNORE INTO notes (url, rest) VALUES (?, '{}')", (url,))


def _former_echoes(db: sqlite3.Connection, url: str | None) -> Iterable[tuple[int, str]]:
    return db.execute("SELECT n, record FROM former_echoes WHERE url = ?", (url,))


def _looks(
    captures: list[Values], checks: dict[str, list[int]], sightings: list[tuple[int, int, str]]
) -> dict[int, Values | _Unknown]:
    """What was found at each time when nothing was stored."""
    stored = {row["time"]: row for row in captures}
    by_state = {(row["time"], state_of(row["status"], row["sha256"], row["location"])): row for row in captures}
    seen = [(time, row) for row in captures for time in (*checks[row["record"]], row["seen_until"] or row["time"])]
    seen += [(last, by_state[time, what]) for time, last, what in sightings if (time, what) in by_state]
    found = {time: row for time, row in sorted(seen, key=lambda each: rank_of(each[1])) if time > row["time"]}
    holes: dict[int, _Unknown] = {}
    for time, last, what in sightings:
        if (time, what) in by_state:
            continue
        if filled := stored.get(time) or found.get(time):  # Another file had the version that this one lacked.
            found.setdefault(last, filled)
        else:
            holes |= dict.fromkeys((time, last), _Unknown(time, what if what in CAUSES else "lost"))
    return {time: look for time, look in (holes | found).items() if time not in stored}


def _timeline(captures: list[Values], looks: dict[int, Values | _Unknown]) -> list[Values]:
    """A look that finds what stands confirms it. Any other begins an echo, which has no number yet, or a hole."""
    steps = [*((row["time"], row) for row in captures), *looks.items()]
    timeline: list[Values] = []
    standing: object = ()
    for time, look in sorted(steps, key=lambda step: step[0]):
        state = look if isinstance(look, _Unknown) else page_state(look)
        if time not in looks or state != standing:
            begun = {"cause": look.cause} if isinstance(look, _Unknown) else look
            timeline.append(begun | {"time": time, "until": None} | ({"n": None} if time in looks else {}))
        timeline[-1]["confirmed"], standing = time, state
    for earlier, later in pairwise(timeline):
        earlier["until"] = later["time"]
    return timeline


def _store_holes(db: sqlite3.Connection, key: str, url: str | None, holes: list[Values]) -> None:
    db.execute("DELETE FROM holes WHERE key = ?", (key,))
    query = "INSERT INTO holes VALUES (:key, :time, :url, :until, :confirmed, :cause)"
    db.executemany(query, (each | {"key": key, "url": url} for each in holes))


def _store_entries(db: sqlite3.Connection, old: list[Values], new: list[Values]) -> None:
    for before, row in pairwise(new):
        is_restored = row["n"] and row["kind"] == "restored"
        row["stated"] = row["n"] and row["stated"]
        row |= relation(before, row) | {"since": since_of(before, row)} | ({"kind": "restored"} if is_restored else {})
        row["repeats"] &= before["until"] == row["time"]
    stored = {row["n"]: row for row in old}
    echoes = {(row["record"], row["time"]): row["n"] for row in old if row["n"] < 0}
    for row in new:
        if not (n := row["n"] or echoes.get((row["record"], row["time"]))):
            add_echo(db, row)
        elif (was := stored.pop(n)) and any(was[name] != row[name] for name in _DERIVED):
            changes = ", ".join(f"{name} = :{name}" for name in _DERIVED)
            db.execute(f"UPDATE entries SET {changes} WHERE n = :n", row | {"n": n})
    for row in stored.values():
        db.execute("INSERT INTO former_echoes VALUES (:n, :url, :record)", row)
        db.execute("DELETE FROM entries WHERE n = :n", row)
