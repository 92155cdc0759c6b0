"""Which records a prune removes. Everything is marked to go, and then whatever something needs is taken off."""

import json
from collections.abc import Callable, Iterable, Iterator

from harvester.archive import log
from harvester.archive.index import Index
from harvester.archive.records import Rendering
from harvester.archive.renderings import held_until
from harvester.archive.restrictions import Order
from harvester.archive.scratch import Scratch
from harvester.retention.states import Kept
from harvester.times import from_micros, stamp, to_micros

_TABLES = """
CREATE TABLE going (record PRIMARY KEY, url, file, offset, length) WITHOUT ROWID;
CREATE TABLE renderings (n INTEGER PRIMARY KEY, url, time, until);
CREATE TABLE keys (key PRIMARY KEY) WITHOUT ROWID
"""
_ANSWERS = (
    "SELECT n, time, lead(time) OVER (ORDER BY time) FROM answers LEFT JOIN renderings USING (url, time) WHERE key = ?"
)
_UNPRUNED = "SELECT n, data FROM renderings WHERE (url, time) NOT IN (SELECT url, time FROM pruned_renderings)"


class Plan:
    """It lies on disk. In `going`, a record without a URL is part of a rendering."""

    def __init__(self, index: Index, kept: Kept) -> None:
        self._index, self._kept, self._scratch = index, kept, Scratch(_TABLES)
        # A deletion or a redirect is small, and is the evidence of what became of a page.
        bodies = "file NOT NULL AND kind != 'deleted' AND location IS NULL"
        rows = index.each(f"SELECT time, until, record, url, file, offset, length FROM entries WHERE {bodies}")
        self._mark(row[2:] for row in rows if not kept.needs(*row[:2]))
        # A version that stood a second time has one record for both.
        self.spare(
            record for record, *span in index.each("SELECT record, time, until FROM entries") if kept.needs(*span)
        )
        self._mark_renderings()
        self._settle()

    def spare(self, records: Iterable[str]) -> None:
        self._scratch.change_each("DELETE FROM going WHERE record = ?", ((record,) for record in records))

    def spare_held(self, hold: Order, records: Iterable[str]) -> None:
        self.spare(records)
        self._spare_renderings(lambda made: any(map(hold.names, (made.url, *(each.url for each in made.answers)))))
        self._settle()

    def spare_files(self, names: list[str]) -> None:
        def lies_there(made: Rendering) -> bool:
            query = "SELECT file FROM derived WHERE record = ?"
            return any(file in names for part in made.parts for (file,) in self._index.ask(query, part.record))

        self._spare_renderings(lies_there)
        self._scratch.change_each("DELETE FROM going WHERE file = ?", ((name,) for name in names))
        self._settle()

    def has(self, record: str | None) -> bool:
        return bool(self._scratch.one("SELECT 1 FROM going WHERE record = ?", record))

    def files(self) -> list[str]:
        return [file for (file,) in self._scratch.each("SELECT DISTINCT file FROM going ORDER BY file")]

    def versions(self) -> int:
        return int(self._scratch.one("SELECT count(url) FROM going")[0])

    def renderings(self) -> int:
        return int(self._scratch.one("SELECT count(*) FROM renderings")[0])

    def bytes(self) -> int:
        """Without their requests, whose size the index does not have."""
        return int(self._scratch.one("SELECT total(length) FROM going")[0])

    def lines(self) -> log.Lines:
        """Of the prune's list."""
        for record, url, file, offset in self._scratch.each("SELECT record, url, file, offset FROM going ORDER BY 2"):
            yield {"record": record} | ({"url": url, "warc": f"{file}:{offset}"} if url else {})
        for url, time, until in self._scratch.each("SELECT url, time, until FROM renderings"):
            yield {"url": url, "time": stamp(from_micros(time)), "until": stamp(from_micros(until))}

    def _mark(self, rows: Iterable[tuple[object, ...]]) -> None:
        self._scratch.change_each("INSERT OR IGNORE INTO going VALUES (?, ?, ?, ?, ?)", rows)

    def _renderings(self) -> Iterator[tuple[int, Rendering]]:
        return ((n, Rendering.from_json(json.loads(data))) for n, data in self._index.each(_UNPRUNED))

    def _is_going(self, n: int) -> bool:
        return bool(self._scratch.one("SELECT 1 FROM renderings WHERE n = ?", n))

    def _spare_renderings(self, is_spared: Callable[[Rendering], bool]) -> None:
        spared = ((n,) for n, made in self._renderings() if is_spared(made))
        self._scratch.change_each("DELETE FROM renderings WHERE n = ?", spared)

    def _mark_renderings(self) -> None:
        index, following = self._index, "SELECT min(time) FROM renderings WHERE url = ? AND time > ?"
        for n, made in self._renderings():
            [(next_made,)] = index.ask(following, made.url, time := to_micros(made.time))
            until = held_until(index, made, next_made and from_micros(next_made))
            # A page that was not rendered again still gets its answers from here.
            answering = made.answers and self._kept.needs(time, next_made) and self._stands_later(made)
            if until and not (answering or self._kept.needs(time, to_micros(until))):
                self._scratch.change("INSERT INTO renderings VALUES (?, ?, ?, ?)", n, made.url, time, to_micros(until))
                for part in made.parts:
                    query = "SELECT record, NULL, file, offset, length FROM derived WHERE record = ? AND file NOT NULL"
                    self._mark(index.ask(query, part.record))
            else:
                self._scratch.change_each("INSERT OR IGNORE INTO keys VALUES (?)", ((it.key,) for it in made.answers))
        # Replay gives the latest answer to a request, whichever page's rendering has it.
        for (key,) in self._scratch.each("SELECT key FROM keys"):
            needed = (row[:1] for row in index.each(_ANSWERS, key) if self._kept.needs(*row[1:]))
            self._scratch.change_each("DELETE FROM renderings WHERE n = ?", needed)

    def _stands_later(self, made: Rendering) -> bool:
        query = "SELECT time, until FROM entries WHERE url = ? AND kind != 'deleted' AND ifnull(until > ?, 1)"
        return any(self._kept.needs(*span) for span in self._index.ask(query, made.url, to_micros(made.time)))

    def _settle(self) -> None:
        """A rendering that stays needs its records and what it was made from; a revisit needs its original."""
        for made in (made for n, made in self._renderings() if not self._is_going(n)):
            sources = filter(None, (self._index.at(url, made.time) for url in (made.url, *made.loaded)))
            self.spare([*(part.record for part in made.parts), *(row.entry.record for row in sources)])
        revisits = self._index.each("SELECT e.record, o.record FROM entries e JOIN entries o ON o.n = e.original")
        for record, original in revisits:
            if not self.has(record):
                self.spare([original])
