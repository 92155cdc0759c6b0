"""Puts an entry in its place in time. Its kind and `since` come from its neighbours, whichever runs logged them."""

import sqlite3
from dataclasses import fields
from functools import cache
from typing import Any

from harvester.archive.index.queries import Index
from harvester.archive.index.rows import ORDER
from harvester.archive.records import Entry, Place
from harvester.times import to_micros

_Values = dict[str, Any]
_NAMES = [key.name for key in fields(Entry)]
_UP, _DOWN = ", ".join(ORDER), ", ".join(f"{column} DESC" for column in ORDER)
_TIMES = ("time", "since", "seen_until")


def add_entry(db: sqlite3.Connection, entry: Entry, run: int, place: Place | None) -> None:
    new = {name: getattr(entry, name) for name in _NAMES}
    new |= {name: to_micros(new[name]) for name in _TIMES if new[name]}
    new |= {"run": run, "confirmed": max(new["time"], new["seen_until"] or 0)}
    new |= dict(zip(("file", "offset", "length"), place or (None, None, None), strict=True))
    _insert(db, new)
    if entry.kind == "restored":
        # Every capture of this body that had lost its record can be read again.
        db.execute("UPDATE entries SET kind = 'restored' WHERE n = ?", (entry.n,))
        db.execute(
            "UPDATE entries SET original = :n WHERE substr(sha256, 1, 12) = substr(:sha256, 1, 12)"
            " AND +sha256 = :sha256 AND coding IS :coding"
            " AND coalesce(original, n) IN (SELECT n FROM entries WHERE file IS NULL)",
            {"n": entry.original or entry.n, "sha256": entry.sha256, "coding": entry.coding},
        )


def _insert(db: sqlite3.Connection, new: _Values) -> None:
    rank = (new["url"], new["time"], new["status"] < 300, new["sha256"], new["location"] or "")
    before = after = None
    if db.execute("SELECT 1 FROM entries WHERE url = ? LIMIT 1", rank[:1]).fetchone():
        before = _one(db, f"url = ? AND ({_UP}) <= (?, ?, ?, ?) ORDER BY {_DOWN}", rank)
        if before is None or before["until"] is not None:
            after = _one(db, f"url = ? AND ({_UP}) > (?, ?, ?, ?) ORDER BY {_UP}", rank)
    echoes = _cut(db, before, new) if before else []
    # The log's own `since` is earlier where the writer had reason to doubt the last confirmations.
    since = max(before["time"], min(before["confirmed"], new["since"] or new["time"])) if before else new["since"]
    new |= _relation(before, new) | {"since": since, "until": after and after["time"]}
    if after:
        echoes += _cut(db, new, after, stored=False)
        values = _relation(new, after) | {"since": new["confirmed"], "n": after["n"]}
        db.execute("UPDATE entries SET kind = :kind, repeats = :repeats, since = :since WHERE n = :n", values)
    db.execute(_insertion(tuple(new)), list(new.values()))
    for echo in echoes:
        _insert(db, echo | {"n": min(0, db.execute("SELECT min(n) FROM entries").fetchone()[0]) - 1})


@cache
def _insertion(columns: tuple[str, ...]) -> str:
    return f"INSERT INTO entries ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"


def _cut(db: sqlite3.Connection, row: _Values, later: _Values, *, stored: bool = True) -> list[_Values]:
    """Ends a state where another begins. If it was confirmed after that, it stands again then: that is its echo."""
    time, confirmed, echoes = later["time"], row["confirmed"], []
    if confirmed > time:
        times = [each for each in _confirmations(db, row) if row["time"] <= each <= confirmed]
        row["confirmed"] = max([row["time"], *(each for each in times if each <= time)])
        first = min([confirmed, *(each for each in times if each > time)])
        own = {"time": first, "confirmed": confirmed, "since": None, "extent": None, "looks": 0}
        echoes.append(row | own | {"moved_from": None, "moved_to": None})
    if stored:
        db.execute("UPDATE entries SET until = ?, confirmed = ? WHERE n = ?", (time, row["confirmed"], row["n"]))
    return echoes


def _confirmations(db: sqlite3.Connection, row: _Values) -> list[int]:
    """An echo shares the checks of the entry whose record it has."""
    twins = db.execute("SELECT n FROM entries WHERE url = ? AND record = ?", (row["url"], row["record"])).fetchall()
    return [time for (n,) in twins for time in Index(db).confirmations(n)]


def _relation(before: _Values | None, row: _Values) -> _Values:
    stood = before is not None and before["kind"] != "deleted"
    kind = "deleted" if row["kind"] == "deleted" else "modified" if stood else "added"
    return {"kind": kind, "repeats": _state(before) == _state(row)}


def _state(row: _Values | None) -> tuple[object, ...] | None:
    if row is None or row["kind"] == "deleted":
        return None
    return row["status"], row["location"] or (row["mime"], row["reading"], row["sha256"])


def _one(db: sqlite3.Connection, where: str, values: tuple[object, ...]) -> _Values | None:
    cursor = db.execute(f"SELECT * FROM entries WHERE {where} LIMIT 1", values)
    row = cursor.fetchone()
    return dict(zip((column[0] for column in cursor.description), row, strict=True)) if row else None
