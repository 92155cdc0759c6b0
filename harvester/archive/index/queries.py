"""The questions that the index answers."""

import json
import sqlite3
from array import array
from base64 import b32encode
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence, Set
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from harvester.archive.index import checks
from harvester.archive.index.rows import ORDER, SELECT, STANDS, Row, notes_of, row_of
from harvester.archive.records import Entry, How, Notes
from harvester.archive.views import Gap, Run
from harvester.times import from_micros, to_micros

# Long answers are read a page at a time, so that a slow reader never keeps a writer out.
_FIRST_PAGE, _PAGE = 128, 2000
LAST = 2**62
"""Beyond any entry's time or number."""
ON_FILE = "\0"
"""Stands for validators that were left in the index."""
_STANDING = "entries e INDEXED BY entries_standing"


class Standing(NamedTuple):
    """The little that planning needs of a URL's present state."""

    n: int
    live: bool
    captured: int
    confirmed: int


class Index:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._slots = lru_cache(maxsize=4096)(self._read_slots)
        self._block_runs = lru_cache(maxsize=4096)(self._read_block_runs)

    def close(self) -> None:
        self._db.close()

    def runs(self, last: int = -1) -> list[Run]:
        """Oldest first; all, or the `last` so many."""
        rows = self.ask("SELECT * FROM runs WHERE summary NOT NULL ORDER BY number DESC LIMIT ?", last)
        return [_run(*row) for row in reversed(rows)]

    def run(self, number: int) -> Run | None:
        row = self._db.execute("SELECT * FROM runs WHERE number = ? AND summary NOT NULL", (number,)).fetchone()
        return row and _run(*row)

    def run_by(self, at: datetime) -> Run | None:
        """The last harvest that had started by then."""
        query = "SELECT * FROM runs WHERE started <= ? AND json_extract(summary, '$.kind') = 'crawl'"
        row = self._db.execute(f"{query} ORDER BY number DESC LIMIT 1", (to_micros(at),)).fetchone()
        return row and _run(*row)

    def head(self) -> str | None:
        row = self._db.execute("SELECT digest FROM runs ORDER BY number DESC LIMIT 1").fetchone()
        return str(row[0]) if row else None

    def span(self) -> tuple[datetime, datetime] | None:
        """From the first observation, or the first run's start, to the last run's end."""
        first, last = self._db.execute(
            "SELECT coalesce((SELECT min(time) FROM entries), min(started)), max(finished) FROM runs"
        ).fetchone()
        return None if last is None else (from_micros(first), from_micros(last))

    def damage(self) -> list[tuple[int, str]]:
        return self._db.execute("SELECT run, message FROM damage").fetchall()

    def run_numbers(self) -> list[int]:
        return [number for (number,) in self._db.execute("SELECT number FROM runs ORDER BY number").fetchall()]

    def last_entry(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(n), 0) FROM entries").fetchone()[0])

    def is_sound(self) -> bool:
        """Whether the file is whole, and each state still lasts until the next of its URL."""
        order = ", ".join(ORDER)
        query = (
            f"SELECT 1 FROM (SELECT until, lead(time) OVER (PARTITION BY url ORDER BY {order}) AS next FROM entries)"
            " WHERE until IS NOT next"
        )
        return self._db.execute("PRAGMA quick_check").fetchone() == ("ok",) and not self._db.execute(query).fetchone()

    def lost(self) -> set[str]:
        """The URLs whose standing capture cannot be read, for want of a record."""
        query = (
            "WITH lost AS (SELECT n FROM entries WHERE file IS NULL AND erased IS NULL)"
            " SELECT url FROM entries WHERE until IS NULL AND kind != 'deleted' AND (n IN lost OR original IN lost)"
        )
        any_lost = self._db.execute("SELECT 1 FROM entries WHERE file IS NULL AND erased IS NULL").fetchone()
        return {url for (url,) in self._db.execute(query).fetchall()} if any_lost else set()

    def lost_unrecorded(self) -> int:
        """How many records of the runs since the last repair are lost."""
        repaired = max((int(run.run[1:]) for run in self.runs() if run.kind == "repair"), default=0)
        return int(
            self._db.execute(
                "SELECT count(*) FROM entries WHERE file IS NULL AND erased IS NULL AND run > ?", (repaired,)
            ).fetchone()[0]
        )

    def warc_files(self) -> dict[str, int]:
        """The least size that each WARC file must have."""
        # Stepping from file to file reads two rows for each, where GROUP BY would read every entry.
        query = (
            "WITH files (name) AS (SELECT min(file) FROM entries UNION ALL"
            " SELECT (SELECT min(file) FROM entries WHERE file > name) FROM files WHERE name NOT NULL)"
            " SELECT name, (SELECT max(offset) FROM entries WHERE file = name) FROM files WHERE name NOT NULL"
        )
        return dict(self.ask(query))

    def entries_of_run(self, run: int) -> list[Row]:
        return self._all("e.run = ? AND e.n > 0 ORDER BY e.n", run)

    def by_record(self, record: str) -> Entry | None:
        row = self._one("e.record = :record", record=record)
        return row.entry if row else None

    def entry(self, n: int) -> Row | None:
        return self._one("e.n = :n", n=n)

    def at(self, url: str, at: datetime) -> Row | None:
        """The URL's state at that time, which may be a deletion."""
        return self._one(f"e.url = :url AND {STANDS} ORDER BY e.time DESC", url=url, at=to_micros(at))

    def knows(self, url: str) -> bool:
        return bool(self.ask("SELECT 1 FROM entries WHERE url = ? LIMIT 1", url))

    def versions(self, url: str) -> list[Row]:
        return self._all("e.url = ? ORDER BY e.time, e.until IS NULL, e.until", url)

    def versions_at(self, url: str, time: datetime) -> list[Row]:
        return self._all("e.url = ? AND e.time = ?", url, to_micros(time))

    def by_source(self, *, record: str | None = None, digest: str | None = None) -> list[Row]:
        """Captures by the record id or payload digest that they had elsewhere, or have here."""
        if record:
            rows = self._db.execute(f"{SELECT} WHERE e.source = ?", (record,))
        else:
            rows = self._db.execute(f"{SELECT} WHERE e.source_digest = ? LIMIT 50", (digest,))
        label, _, value = (digest or "").partition(":")
        own = self.by_payload(f"sha1:{b32encode(bytes.fromhex(value)).decode()}") if label == "sha1" else []
        return [*map(row_of, rows.fetchall()), *own]

    def with_records(self, records: Set[str]) -> list[Row]:
        found = self._db.execute("SELECT n, record FROM entries").fetchall()
        return [row for n, record in found if record in records and (row := self.entry(n))]

    def resting_on(self, originals: Set[int]) -> list[Row]:
        """The revisits of those entries."""
        found = self._db.execute("SELECT n, original FROM entries WHERE original NOT NULL AND n > 0").fetchall()
        return [row for n, original in found if original in originals and (row := self.entry(n))]

    def confirmations(self, n: int) -> list[int]:
        block = n // checks.BLOCK
        slots = ((started, checks.read_slot(self._slots(block, run), n)) for run, started in self._block_runs(block))
        return [started + found[1] * 10**6 for started, found in slots if found and found[0].confirms]

    def by_place(self, file: str, offset: int) -> Row | None:
        return self._one("e.file = :file AND e.offset = :offset AND e.n > 0", file=file, offset=offset)

    def by_sha256(self, sha256: str) -> Row | None:
        """The first capture with that body."""
        where = "substr(e.sha256, 1, 12) = :start AND e.sha256 = :all ORDER BY e.file IS NULL, e.time"
        return self._one(where, start=sha256[:12], all=sha256)

    def by_payload(self, payload: str) -> list[Row]:
        """The full records with that payload digest, oldest first."""
        where = (
            "substr(e.payload, 6, 10) = ? AND e.payload = ? AND e.original IS NULL AND e.n > 0 ORDER BY e.time LIMIT 20"
        )
        return self._all(where, payload[5:15], payload)

    def state(self, at: datetime) -> Iterator[Row]:
        """What stood at that time, in order of URL."""
        return self.walk(f"{STANDS} AND e.kind != 'deleted'", {"at": to_micros(at)}, "url")

    def between(self, start: datetime, end: datetime) -> Iterator[Row]:
        """The entries in (start, end], oldest first."""
        return self.walk("e.time <= :end", {"end": to_micros(end)}, "time", (to_micros(start), LAST))

    def walk(
        self,
        where: str,
        values: Mapping[str, object],
        by: Literal["url", "time"],
        beyond: Sequence[object] | None = None,
        *,
        backwards: bool = False,
    ) -> Iterator[Row]:
        """The entries `e` that meet a condition in SQL, in order, from beyond a (time, n) or a (url, time, n)."""
        columns = ("e.url", "e.time", "e.n") if by == "url" else ("e.time", "e.n")
        select = SELECT.replace("entries e", f"entries e INDEXED BY entries_by_{by}")
        order = ", ".join(column + " DESC" * backwards for column in columns)
        marks = ", ".join(f":key{at}" for at in range(len(columns)))
        further, size = f"({', '.join(columns)}) {'<' if backwards else '>'} ({marks})", _FIRST_PAGE
        while True:
            keys = {f"key{at}": value for at, value in enumerate(beyond or ())}
            query = f"{select} WHERE {further if beyond else 1} AND {where} ORDER BY {order} LIMIT {size}"
            page = self._db.execute(query, {**values, **keys}).fetchall()
            yield from map(row_of, page)
            if len(page) < size:
                return
            n, url, time = page[-1][:3]
            beyond, size = (url, time, n)[-len(columns) :], _PAGE

    def ask(self, query: str, *values: object) -> list[Any]:
        """For totals and keys. What it gives is not held against restrictions."""
        return self._db.execute(query, values).fetchall()

    def last_checks(self, row: Row, at: datetime) -> tuple[datetime, How]:
        """When the entry was last confirmed by that time, and how the last run to consider it dealt with it."""
        limit, last, block = to_micros(at), None, row.entry.n // checks.BLOCK
        runs = self._block_runs(block)
        for place in range(bisect_left(runs, -limit, key=lambda each: -each[1]), len(runs)):
            run, started = runs[place]
            if run <= row.run:
                break
            found = checks.read_slot(self._slots(block, run), row.entry.n)
            if found and (time := started + found[1] * 10**6) <= limit:
                last = last or found[0]
                if found[0].confirms:
                    return from_micros(time), last
                if row.confirmed <= at:
                    return row.confirmed, last
        return row.confirmed if row.confirmed <= at else row.entry.time, last or How.FETCHED

    def last_assumed(self, row: Row) -> datetime | None:
        """The last time, after its last confirmation, that a run took the entry for unchanged without asking."""
        block, after = row.entry.n // checks.BLOCK, to_micros(row.confirmed)
        until = to_micros(row.until) if row.until else LAST
        for run, started in self._block_runs(block):
            if started <= after:
                break
            found = checks.read_slot(self._slots(block, run), row.entry.n) if started < until else None
            if found and found[0] is How.ASSUMED:
                return from_micros(started + found[1] * 10**6)
        return None

    def last_fetch(self, row: Row) -> datetime:
        """When the site last sent this very body, as against vouching for it."""
        block = row.entry.n // checks.BLOCK
        for run, started in self._block_runs(block):
            found = checks.read_slot(self._slots(block, run), row.entry.n) if run > row.run else None
            if found and found[0] is How.FETCHED:
                return from_micros(started + found[1] * 10**6)
        return row.entry.time

    def is_in_a_move(self, n: int) -> bool:
        row = self.entry(n)
        return row is not None and (row.moved_from or row.moved_to) is not None

    def records(self) -> dict[str, tuple[int, int, float]]:
        """For each URL: its looks after the first, how many of them found a change, and the seconds that they span."""
        rows = self._db.execute(
            "SELECT url, count(*) - 1 + sum(looks), count(*) - 1, max(confirmed) - min(time) FROM entries GROUP BY url"
        )
        return {url: (looks, changes, span / 1e6) for url, looks, changes, span in rows}

    def counts(self, last_runs: int) -> list[dict[str, int]]:
        """Everything that those runs counted, newest first."""
        query = "SELECT summary FROM runs WHERE summary NOT NULL ORDER BY number DESC LIMIT ?"
        return [json.loads(summary)["counts"] for (summary,) in self._db.execute(query, (last_runs,)).fetchall()]

    def gaps(self, url: str) -> list[Gap]:
        rows = self._db.execute("SELECT url, first, last, how, reason FROM gaps WHERE url = ? ORDER BY first", (url,))
        return [_gap(*row) for row in rows.fetchall()]

    def gaps_of_run(self, run: int, finished: datetime, most: int = -1) -> list[Gap]:
        query = (
            "SELECT url, first, last, how, reason FROM gaps WHERE run >= ? AND first <= ? ORDER BY how != 'failed', url"
        )
        return [_gap(*row) for row in self.ask(f"{query} LIMIT ?", run, to_micros(finished), most)]

    def last_gap(self, url: str, at: datetime) -> Gap | None:
        return next((gap for gap in reversed(self.gaps(url)) if gap.first <= at), None)

    def never_captured(self, at: datetime) -> list[Gap]:
        """The latest gap of each URL that had been asked for by then and had never given a capture."""
        rows = self._db.execute(
            "SELECT url, max(first), last, how, reason FROM gaps g WHERE first <= :at"
            " AND NOT EXISTS (SELECT 1 FROM entries e WHERE e.url = g.url AND e.time <= :at) GROUP BY url",
            {"at": to_micros(at)},
        )
        return [_gap(*row) for row in rows.fetchall()]

    def known(self, *, validators: bool = True) -> Iterator[tuple[str, Notes, Standing | None]]:
        """Every URL that a run has noted or captured. Without `validators`, any that it has read as ON_FILE."""
        both = (
            "etag, last_modified" if validators else "CASE WHEN coalesce(etag, last_modified) NOT NULL THEN 1 END, NULL"
        )
        rows = self._db.execute(
            f"SELECT k.url, rest, lastmod, {both}, n, kind != 'deleted', time, confirmed FROM notes k"
            f" LEFT JOIN {_STANDING} ON e.url = k.url AND until IS NULL UNION ALL"
            f" SELECT url, NULL, NULL, NULL, NULL, n, kind != 'deleted', time, confirmed FROM {_STANDING}"
            " WHERE until IS NULL AND url NOT IN (SELECT url FROM notes)"
        )
        for url, rest, lastmod, etag, modified, n, live, captured, confirmed in rows:
            notes = notes_of(rest, lastmod, ON_FILE if etag == 1 else etag, modified) if rest else Notes(unread=True)
            yield url, notes, None if n is None else Standing(n, bool(live), captured, confirmed)

    def validators(self, url: str) -> tuple[str | None, str | None]:
        etag, last_modified = self._db.execute("SELECT etag, last_modified FROM notes WHERE url = ?", (url,)).fetchone()
        return etag, last_modified

    def live_hashes(self, url: str | None = None) -> Iterator[tuple[Any, ...]]:
        """URL, time, status, media type, redirect target, fast hash and validators of what stands now."""
        return self._db.execute(
            f"SELECT e.url, time, status, mime, location, xxh3, reading, etag, last_modified FROM {_STANDING}"
            " LEFT JOIN notes k ON k.url = e.url WHERE until IS NULL AND kind != 'deleted'"
            + " AND e.url = :url"
            * bool(url),
            {"url": url},
        )

    def site(self) -> dict[str, Any]:
        return {key: json.loads(value) for key, value in self._db.execute("SELECT key, value FROM site").fetchall()}

    def _all(self, where: str, *values: object) -> list[Row]:
        return [row_of(row) for row in self._db.execute(f"{SELECT} WHERE {where}", values).fetchall()]

    def _one(self, where: str, **values: object) -> Row | None:
        row = self._db.execute(f"{SELECT} WHERE {where} LIMIT 1", values).fetchone()
        return row and row_of(row)

    def _read_block_runs(self, block: int) -> list[tuple[int, int]]:
        query = "SELECT run, started FROM checks JOIN runs ON number = run WHERE block = ? ORDER BY run DESC"
        return self._db.execute(query, (block,)).fetchall()

    def _read_slots(self, block: int, run: int) -> "array[int]":
        query = "SELECT data FROM checks WHERE block = ? AND run = ?"
        return checks.unpack(self._db.execute(query, (block, run)).fetchone()[0])


def _run(number: int, digest: str, started: int, finished: int, summary: str) -> Run:
    return Run.of(number, from_micros(started), from_micros(finished), digest, **json.loads(summary))


def _gap(url: str, first: int, last: int, how: str, reason: str | None) -> Gap:
    return Gap(url, from_micros(first), from_micros(last), how, reason or how)
