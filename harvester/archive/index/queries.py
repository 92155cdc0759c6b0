"""The index, and its questions about entries."""

from base64 import b32encode
from collections.abc import Iterator, Mapping, Sequence, Set
from datetime import datetime
from itertools import dropwhile, islice
from typing import Literal

from harvester.archive.index.base import LAST
from harvester.archive.index.confirmations import CheckQueries
from harvester.archive.index.planning import PlanningQueries
from harvester.archive.index.pruned import PrunedQueries
from harvester.archive.index.rows import ORDER, SELECT, STANDS, Row, row_of
from harvester.archive.index.runs import Doubt, RunQueries
from harvester.archive.layout import run_id
from harvester.archive.records import Entry, How
from harvester.archive.views import Run
from harvester.times import from_micros, to_micros

# Long answers are read a page at a time, so that a slow reader never keeps a writer out.
_FIRST_PAGE, _PAGE = 128, 2000
_PAGES_TRIED = 500


class Index(RunQueries, CheckQueries, PlanningQueries, PrunedQueries):
    def last_entry(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(n), 0) FROM entries").fetchone()[0])

    def is_sound(self) -> bool:
        """Whether the file is whole, and each state still lasts until the next of its URL, or a hole."""
        order = ", ".join(ORDER)
        query = (
            f"SELECT 1 FROM (SELECT url, until, lead(time) OVER (PARTITION BY url ORDER BY {order}) AS next"
            " FROM entries) WHERE until IS NOT next AND (until IS NULL OR ifnull(until > next, 0)"
            " OR (url, until) NOT IN (SELECT url, time FROM holes WHERE url NOT NULL))"
        )
        return self._db.execute("PRAGMA quick_check").fetchone() == ("ok",) and not self._db.execute(query).fetchone()

    def lost_unrecorded(self) -> int:
        """How many records of the runs since the last repair are lost."""
        repaired = max((int(run.run[1:]) for run in self.runs() if run.kind == "repair"), default=0)
        return int(
            self._db.execute(
                "SELECT count(*) FROM entries WHERE file IS NULL AND coalesce(erased, pruned) IS NULL AND run > ?",
                (repaired,),
            ).fetchone()[0]
        )

    def doubts(self) -> list[Doubt]:
        """Each lasts until a harvest after the next repair has asked for every URL, and met no outage."""
        found = self.ask("SELECT run, start FROM doubts")
        runs, doubts = self.runs() if found else [], []
        for number, start in found:
            later = dropwhile(lambda run: run.kind != "repair", (run for run in runs if run.run > run_id(number)))
            ends = (run.finished for run in later if run.is_good and not run.deferred and not self.met_outage(run))
            [(finished,)] = self.ask("SELECT ifnull(max(finished), 0) FROM runs WHERE number <= ?", number)
            doubts.append(Doubt(run_id(number), from_micros(start), from_micros(finished), next(ends, None)))
        return doubts

    def met_outage(self, run: Run) -> bool:
        """Most pages failed. A few may do so for ever. Withheld ones count too, hence the plain walk."""
        if not run.failed:
            return False
        where = f"{STANDS} AND e.kind != 'deleted' AND e.mime = 'text/html'"
        pages = islice(Index.walk(self, where, {"at": to_micros(run.finished)}, "url"), _PAGES_TRIED)
        hows = [self.last_checks(row, run.finished)[1] for row in pages]
        return hows.count(How.FAILED) > sum(how.confirms for how in hows)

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

    def by_place(self, file: str, offset: int) -> Row | None:
        return self._one("e.file = :file AND e.offset = :offset AND e.n > 0", file=file, offset=offset)

    def with_body(self, digest: str) -> list[Row]:
        """Every capture with a `sha256:` of its body or a `sha1:` of its payload, oldest first."""
        label, _, value = digest.partition(":")
        if label == "sha1":
            return self._all("substr(e.payload, 6, 10) = ? AND +e.payload = ? ORDER BY e.time", value[:10], digest)
        return self._all("substr(e.sha256, 1, 12) = ? AND +e.sha256 = ? ORDER BY e.time", value[:12], value)

    def by_payload(self, payload: str) -> list[Row]:
        """The full records with that payload digest, oldest first."""
        where = "substr(e.payload, 6, 10) = ? AND +e.payload = ? AND e.original IS NULL AND e.n > 0"
        return self._all(f"{where} AND e.pruned IS NULL ORDER BY e.time LIMIT 20", payload[5:15], payload)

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

    def is_in_a_move(self, n: int) -> bool:
        row = self.entry(n)
        return row is not None and (row.moved_from or row.moved_to) is not None

    def _all(self, where: str, *values: object) -> list[Row]:
        return [row_of(row) for row in self._db.execute(f"{SELECT} WHERE {where}", values).fetchall()]

    def _one(self, where: str, **values: object) -> Row | None:
        row = self._db.execute(f"{SELECT} WHERE {where} LIMIT 1", values).fetchone()
        return row and row_of(row)
