"""Questions about what prunes have removed."""

import json
from bisect import bisect_left
from datetime import datetime
from functools import cached_property

from harvester.archive.index.base import Queries
from harvester.archive.layout import run_id
from harvester.archive.prunes import KEPT, LAST
from harvester.times import to_micros

_STOOD = "time <= ? AND ifnull(until > max(?, time), 1)"


class PrunedQueries(Queries):
    @cached_property
    def is_pruned(self) -> bool:
        """Whether there has been any prune."""
        return bool(self.ask("SELECT 1 FROM site WHERE key = ?", LAST))

    @cached_property
    def _kept(self) -> list[datetime]:
        found = self.ask("SELECT value FROM site WHERE key = ?", KEPT)
        return sorted(datetime.fromisoformat(time) for (value,) in found for time in json.loads(value))

    def next_kept(self, time: datetime) -> datetime | None:
        """The first state from that time on that the last prune kept whole."""
        place = bisect_left(self._kept, time)
        return self._kept[place] if place < len(self._kept) else None

    def pruned_in(self, start: datetime, end: datetime) -> tuple[int, list[str]]:
        """How many URLs had a version or a rendering in that span that is pruned, and by which runs."""
        if not self.is_pruned:
            return 0, []
        [(urls, runs)] = self.ask(
            "SELECT count(DISTINCT url), group_concat(DISTINCT run) FROM"
            f" (SELECT url, pruned AS run FROM entries WHERE pruned NOT NULL AND erased IS NULL AND {_STOOD}"
            f" UNION ALL SELECT url, run FROM pruned_renderings WHERE {_STOOD})",
            *(to_micros(end), to_micros(start)) * 2,
        )
        return urls, [run_id(number) for number in sorted(map(int, runs.split(",") if runs else ()))]

    def prunes_of(self, url: str) -> list[str]:
        """The runs that pruned any of its versions."""
        query = "SELECT DISTINCT pruned FROM entries WHERE url = ? AND pruned NOT NULL AND erased IS NULL ORDER BY 1"
        return [run_id(number) for (number,) in self.ask(query, url)] if self.is_pruned else []

    def rendering_pruned_at(self, url: str, at: datetime) -> str | None:
        """The run that pruned the rendering which held at that time."""
        query = "SELECT run FROM pruned_renderings WHERE url = ? AND time <= ? AND ifnull(until > ?, 1)"
        found = self.ask(query, url, to_micros(at), to_micros(at)) if self.is_pruned else []
        return run_id(found[0][0]) if found else None
