"""Questions about what imports said besides their captures."""

from datetime import datetime
from functools import cached_property

from harvester.archive.index.base import Queries
from harvester.archive.sightings import Hole, Sighting, key_of
from harvester.times import from_micros, to_micros


class HoleQueries(Queries):
    def hole_at(self, url: str, at: datetime) -> Hole | None:
        if not self._has_holes:
            return None
        where = "key = ? AND time <= ? AND ifnull(until > ?, 1)"
        return next(iter(self._holes(where, key_of(url), to_micros(at), to_micros(at))), None)

    def holes_of(self, url: str) -> list[Hole]:
        return self._holes("key = ?", key_of(url))

    def holes(self, start: datetime, end: datetime) -> list[Hole]:
        """Those that were open at some time from `start` to `end`."""
        return self._holes("time <= ? AND ifnull(until > ?, 1)", to_micros(end), to_micros(start))

    def has_sighting(self, sighting: Sighting) -> bool:
        query = "SELECT 1 FROM sightings WHERE key = ? AND seen = ? AND time = ? AND what = ?"
        return bool(self.ask(query, sighting.key, to_micros(sighting.seen), to_micros(sighting.time), sighting.what))

    def last_sighting(self, key: str, first: datetime, last: datetime) -> datetime:
        """The latest in that span, or else its start."""
        query = "SELECT max(seen) FROM sightings WHERE key = ? AND seen BETWEEN ? AND ?"
        [(seen,)] = self.ask(query, key, to_micros(first), to_micros(last))
        return first if seen is None else from_micros(seen)

    @cached_property
    def _has_holes(self) -> bool:
        return bool(self.ask("SELECT 1 FROM holes LIMIT 1"))

    @cached_property
    def _has_sightings(self) -> bool:
        return bool(self.ask("SELECT 1 FROM sightings LIMIT 1"))

    def _holes(self, where: str, *values: object) -> list[Hole]:
        rows = self.ask(f"SELECT key, url, time, confirmed, cause FROM holes WHERE {where} ORDER BY time, key", *values)
        return [Hole(key, url, from_micros(time), from_micros(last), cause) for key, url, time, last, cause in rows]
