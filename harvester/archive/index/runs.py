"""Questions about runs, and the gaps that they left."""

import json
from datetime import datetime
from typing import NamedTuple

from harvester.archive.index.base import Queries
from harvester.archive.views import Gap, Run
from harvester.times import from_micros, to_micros


class Doubt(NamedTuple):
    """A run logged changes from `start` to `finished` that are lost, with their records."""

    run: str
    start: datetime
    finished: datetime
    settled: datetime | None

    def lasts(self, at: datetime) -> bool:
        return self.settled is None or at < self.settled

    def __str__(self) -> str:
        return f"some changes of run {self.run} are lost, so what stood from then on is not known in full"


class RunQueries(Queries):
    def runs(self, last: int = -1) -> list[Run]:
        """Oldest first; all, or the `last` so many."""
        rows = self.ask("SELECT * FROM runs WHERE summary NOT NULL ORDER BY number DESC LIMIT ?", last)
        return [_run(*row) for row in reversed(rows)]

    def run(self, number: int) -> Run | None:
        row = self._db.execute("SELECT * FROM runs WHERE number = ? AND summary NOT NULL", (number,)).fetchone()
        return row and _run(*row)

    def latest_run(self) -> Run | None:
        """A prune has seen nothing of the site, and may follow every harvest."""
        query = "SELECT * FROM runs WHERE json_extract(summary, '$.kind') != 'prune' ORDER BY number DESC LIMIT 1"
        return next((_run(*row) for row in self.ask(query)), None)

    def run_by(self, at: datetime) -> Run | None:
        """The last harvest that had started by then."""
        query = "SELECT * FROM runs WHERE started <= ? AND json_extract(summary, '$.kind') = 'crawl'"
        row = self._db.execute(f"{query} ORDER BY number DESC LIMIT 1", (to_micros(at),)).fetchone()
        return row and _run(*row)

    def before_patches(self, number: int) -> Run | None:
        """That run; or if it is a patch or a prune, the last before it that is neither."""
        while (run := self.run(number)) and run.kind in ("patch", "prune"):
            number -= 1
        return run

    def patched_end(self, number: int) -> datetime | None:
        """When the run ended, or the last of the patches that followed it, though an order came between."""
        last = self.run(number)
        while (following := self.run(number := number + 1)) and following.kind not in ("crawl", "import"):
            last = following if following.kind == "patch" else last
        return last.finished if last else None

    def head(self) -> str | None:
        row = self._db.execute("SELECT digest FROM runs ORDER BY number DESC LIMIT 1").fetchone()
        return str(row[0]) if row else None

    def span(self) -> tuple[datetime, datetime] | None:
        """From the first observation, or the first run's start, to the last run's end."""
        first, last = self._db.execute(
            "SELECT coalesce((SELECT min(time) FROM (SELECT min(time) AS time FROM entries"
            " UNION ALL SELECT min(time) FROM holes)), min(started)), max(finished) FROM runs"
        ).fetchone()
        return None if last is None else (from_micros(first), from_micros(last))

    def damage(self) -> list[tuple[int, str]]:
        return self._db.execute("SELECT run, message FROM damage").fetchall()

    def unchecked(self) -> list[tuple[int, datetime, datetime]]:
        """The harvests whose checks are lost, each with times between which it lay. The last run has none."""
        found = self.ask(
            "SELECT number, ifnull((SELECT max(finished) FROM runs WHERE number < r.number), 0),"
            " (SELECT min(started) FROM runs WHERE number > r.number) FROM unchecked JOIN runs r ON number = run"
            " WHERE ifnull(json_extract(summary, '$.kind'), 'crawl') = 'crawl'"
        )
        return [(number, from_micros(start), from_micros(end)) for number, start, end in found if end]

    def run_numbers(self) -> list[int]:
        return [number for (number,) in self._db.execute("SELECT number FROM runs ORDER BY number").fetchall()]

    def run_starts(self) -> list[int]:
        """Without patches and prunes, which give no URL its turn."""
        query = "SELECT started FROM runs WHERE json_extract(summary, '$.kind') NOT IN ('patch', 'prune')"
        return [started for (started,) in self.ask(f"{query} ORDER BY 1")]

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

    def count_gaps(self, run: int, finished: datetime) -> int:
        [(count,)] = self.ask("SELECT count(*) FROM gaps WHERE run >= ? AND first <= ?", run, to_micros(finished))
        return int(count)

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


def _run(number: int, digest: str, started: int, finished: int, summary: str) -> Run:
    return Run.of(number, from_micros(started), from_micros(finished), digest, **json.loads(summary))


def _gap(url: str, first: int, last: int, how: str, reason: str | None) -> Gap:
    return Gap(url, from_micros(first), from_micros(last), how, reason or how)
