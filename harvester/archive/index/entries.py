"""Puts an entry in its place in time. Its kind and `since` come from its neighbours, whichever runs logged them."""

import sqlite3
from dataclasses import fields
from functools import cache
from typing import Any

from harvester.archive.index.queries import Index
from harvester.archive.index.rows import ORDER
from harvester.archive.records import Entry, Place
from harvester.times import to_micros

Values = dict[str, Any]
_NAMES = [key.name for key in fields(Entry)]
_UP, _DOWN = ", ".join(ORDER), ", ".join(f"{column} DESC" for column in ORDER)
_TIMES = ("time", "since", "seen_until")


def add_entry(db: sqlite3.Connection, entry: Entry, run: int, place: Place | None) -> None:
    new = {name: getattr(entry, name) for name in _NAMES}
    new |= {name: to_micros(new[name]) for name in _TIMES if new[name]}
    new |= {"run": run, "stated": new["since"], "confirmed": max(new["time"], new["seen_until"] or 0)}
    new |= dict(zip(("file", "offset", "length"), place or (None, None, None), strict=True))
    _insert(db, new)
    if entry.kind == "restored":
        # Every capture of this body that had lost its record can be read again.
        db.execute("UPDATE entries SET kind = 'restored' WHERE n = ?", (entry.n,))
        db.execute(
            "UPDATE entries SET original = :n WHERE substr(sha256, 1, 12) = substr(:sha256, 1, 12)"
            " AND +sha256 = :sha256 AND coding IS :coding AND pruned IS NULL"
            " AND coalesce(original, n) IN (SELECT n FROM entries WHERE file IS NULL)",
            {"n": entry.original or entry.n, "sha256": entry.sha256, "coding": entry.coding},
        )


def _insert(db: sqlite3.Connection, new: Values) -> None:
    rank = (new["url"], *rank_of(new))
    before = after = None
    if db.execute("SELECT 1 FROM entries WHERE url = ? LIMIT 1", rank[:1]).fetchone():
        before = _one(db, f"url = ? AND ({_UP}) <= (?, ?, ?, ?) ORDER BY {_DOWN}", rank)
        if before is None or before["until"] is not None:
            after = _one(db, f"url = ? AND ({_UP}) > (?, ?, ?, ?) ORDER BY {_UP}", rank)
    echoes = _cut(db, before, new) if before else []
    new |= relation(before, new) | {"since": since_of(before, new), "until": after and after["time"]}
    if after:
        echoes += _cut(db, new, after, stored=False)
        values = relation(new, after) | {"since": since_of(new, after), "n": after["n"]}
        db.execute("UPDATE entries SET kind = :kind, repeats = :repeats, since = :since WHERE n = :n", values)
    db.execute(_insertion(tuple(new)), list(new.values()))
    for echo in echoes:
        _insert(db, _as_echo(db, echo))


def add_echo(db: sqlite3.Connection, row: Values) -> None:
    """For one whose place among its neighbours has been worked out."""
    db.execute(_insertion(tuple(row)), list(_as_echo(db, row).values()))


def _as_echo(db: sqlite3.Connection, row: Values) -> Values:
    """Checks in the log name echoes by number, so a given log must always number them alike, and none twice."""
    query = "SELECT min(0, (SELECT min(n) FROM entries), ifnull((SELECT min(n) FROM former_echoes), 0)) - 1"
    own = {"stated": None, "extent": None, "looks": 0, "moved_from": None, "moved_to": None}
    return row | own | {"n": db.execute(query).fetchone()[0]}


def rank_of(row: Values) -> tuple[int, bool, str, str]:
    """As ORDER has it."""
    return row["time"], row["status"] < 300, row["sha256"], row["location"] or ""


def since_of(before: Values | None, row: Values) -> int | None:
    """The log's own is earlier where the writer had reason to doubt the last confirmations."""
    if before is None:  # If it replaced a version that is not held, the URL was not absent until then.
        return None if row["kind"] == "modified" else row["stated"]
    return int(max(before["time"], min(before["confirmed"], row["stated"] or row["time"])))


@cache
def _insertion(columns: tuple[str, ...]) -> str:
    return f"INSERT INTO entries ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"


def _cut(db: sqlite3.Connection, row: Values, later: Values, *, stored: bool = True) -> list[Values]:
    """Ends a state where another begins. If it was confirmed after that, it stands again then: that is its echo."""
    time, confirmed, echoes = later["time"], row["confirmed"], []
    if confirmed > time:
        times = [each for each in _confirmations(db, row) if row["time"] <= each <= confirmed]
        row["confirmed"] = max([row["time"], *(each for each in times if each <= time)])
        first = min([confirmed, *(each for each in times if each > time)])
        echoes.append(row | {"time": first, "confirmed": confirmed})
    if stored:
        db.execute("UPDATE entries SET until = ?, confirmed = ? WHERE n = ?", (time, row["confirmed"], row["n"]))
    return echoes


def _confirmations(db: sqlite3.Connection, row: Values) -> list[int]:
    """An echo shares the checks of the entry whose record it has."""
    twins = db.execute("SELECT n FROM entries WHERE url = ? AND record = ?", (row["url"], row["record"])).fetchall()
    return [time for (n,) in twins for time in Index(db).confirmations(n)]


def relation(before: Values | None, row: Values) -> Values:
    stood = before is not None and before["kind"] != "deleted"
    kind = "deleted" if row["kind"] == "deleted" else "modified" if stood else "added"
    return {"kind": kind, "repeats": page_state(before) == page_state(row)}


def page_state(row: Values | None) -> tuple[object, ...] | None:
    if row is None or row["kind"] == "deleted":
        return None
    return row["status"], row["location"] or (row["mime"], row["reading"], row["sha256"])


def _one(db: sqlite3.Connection, where: str, values: tuple[object, ...]) -> Values | None:
    cursor = db.execute(f"SELECT * FROM entries WHERE {where} LIMIT 1", values)
    row = cursor.fetchone()
    return dict(zip((column[0] for column in cursor.description), row, strict=True)) if row else None
