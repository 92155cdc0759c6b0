"""Questions about the checks of one entry."""

import sqlite3
from array import array
from bisect import bisect_left
from datetime import datetime
from functools import lru_cache

from harvester.archive.index import checks
from harvester.archive.index.base import LAST
from harvester.archive.index.holes import HoleQueries
from harvester.archive.index.rows import Row
from harvester.archive.records import How
from harvester.archive.sightings import key_of
from harvester.times import from_micros, to_micros


class CheckQueries(HoleQueries):
    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self._slots = lru_cache(maxsize=4096)(self._read_slots)
        self._block_runs = lru_cache(maxsize=4096)(self._read_block_runs)

    def confirmations(self, n: int) -> list[int]:
        block = n // checks.BLOCK
        slots = ((started, checks.read_slot(self._slots(block, run), n)) for run, started in self._block_runs(block))
        return [started + found[1] * 10**6 for started, found in slots if found and found[0].confirms]

    def last_checks(self, row: Row, at: datetime) -> tuple[datetime, How]:
        """When the entry was last confirmed by that time, and how the last run to consider it dealt with it."""
        checked, how = self._own_checks(row, at)
        if self._has_sightings and checked < row.confirmed:
            is_past = row.confirmed <= at
            checked = row.confirmed if is_past else self.last_sighting(key_of(row.entry.url), checked, at)
        return checked, how

    def _own_checks(self, row: Row, at: datetime) -> tuple[datetime, How]:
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

    def _read_block_runs(self, block: int) -> list[tuple[int, int]]:
        query = "SELECT run, started FROM checks JOIN runs ON number = run WHERE block = ? ORDER BY run DESC"
        return self._db.execute(query, (block,)).fetchall()

    def _read_slots(self, block: int, run: int) -> "array[int]":
        query = "SELECT data FROM checks WHERE block = ? AND run = ?"
        return checks.unpack(self._db.execute(query, (block, run)).fetchone()[0])
