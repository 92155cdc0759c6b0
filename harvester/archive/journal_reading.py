"""A journal read back, with only the last word on each URL."""

import json
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any

from harvester.archive.journal import NAME, batches_in
from harvester.archive.log import CheckRow, to_line
from harvester.archive.places import Places
from harvester.archive.records import How
from harvester.archive.scratch import Scratch
from harvester.times import from_micros, to_micros

_TABLES = """
CREATE TABLE urls (url PRIMARY KEY, tally, how, reason, entry, seconds) WITHOUT ROWID;
CREATE TABLE assumed (entry, seconds);
CREATE TABLE notes (url)
"""
_CHANGED = "tally IN ('added', 'modified', 'deleted')"
_ENTRY = "INSERT OR REPLACE INTO urls (url, tally) VALUES (?, ?)"
_CHECK = (
    "INSERT INTO urls VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (url) DO UPDATE"
    f" SET tally = iif({_CHANGED}, tally, excluded.tally),"
    " (how, reason, entry, seconds) = (excluded.how, excluded.reason, excluded.entry, excluded.seconds)"
)


class Journal:
    def __init__(self, path: Path, header: dict[str, Any]) -> None:
        self._path, self.header = path, header
        self._started = self._latest = to_micros(datetime.fromisoformat(header["started"]))
        self.last_entry: int = header["last_entry"]
        self.places = Places()
        self.warc_ends: dict[str, int] = {}
        self.site: dict[str, Any] = {}
        self.ending: dict[str, Any] = {}
        self.closed: set[int] = set()
        self.logs: list[str] = []
        """Files of the log that were written whole."""
        self.has_changes = self.has_notes = self.has_renderings = self.has_chains = self._has_checks = False
        self._batches = self._assumed = self._chains = 0
        self._waits: list[CheckRow] = []
        """Gaps that stay on record, whatever their URLs answered later."""
        self._scratch = Scratch(_TABLES)

    @property
    def latest(self) -> datetime:
        return from_micros(self._latest)

    @property
    def is_empty(self) -> bool:
        return not (self.has_changes or self._has_checks or self._waits or self._assumed or self.logs)

    def counts(self) -> Counter[str]:
        tallies = dict(self._scratch.each("SELECT tally, count(*) FROM urls WHERE tally != '' GROUP BY tally"))
        return Counter(tallies) + Counter(skipped=self._assumed)

    def confirmations(self) -> int:
        counts = self._scratch.each("SELECT how, count(*) FROM urls WHERE how NOT NULL GROUP BY how")
        return sum(count for how, count in counts if How(how).confirms)

    def checks(self) -> Iterator[CheckRow]:
        """In the order that `pack_checks` needs."""
        own = self._scratch.each(
            "SELECT how, reason, entry IS NULL, ifnull(entry, url), seconds FROM urls WHERE how NOT NULL"
            " ORDER BY 1, 2, 3, 4"
        )
        return chain(
            sorted(self._waits),
            ((how, reason and json.loads(reason), *rest) for how, reason, *rest in own),
            self._scratch.each("SELECT ?, NULL, 0, entry, seconds FROM assumed ORDER BY entry", How.ASSUMED.value),
        )

    def renderings(self) -> Iterator[dict[str, Any]]:
        return (fact[1] for fact in self._facts() if fact[0] == "rendering") if self.has_renderings else iter(())

    def chains(self) -> Iterator[dict[str, Any]]:
        """Stops at the last, which is seldom far into the journal."""
        return islice((fact[1] for fact in self._facts() if fact[0] == "chain"), self._chains)

    def lines(self) -> Iterator[tuple[bool, dict[str, Any]]]:
        """The lines of the log's changes and notes, each with whether it is a change."""
        for key, value in self.site.items():
            yield False, {"site": key, "value": value}
        last_notes = self._scratch.each("SELECT max(rowid) FROM notes GROUP BY url ORDER BY 1")
        number, wanted = 0, next(last_notes, None)
        for fact in self._facts() if self.has_changes or self.has_notes else ():
            if fact[0] in ("entry", "move"):
                yield True, fact[1]
            elif fact[0] == "notes" and (number := number + 1,) == wanted:
                yield False, {"url": fact[1], **fact[2]}
                wanted = next(last_notes, None)

    def _facts(self) -> Iterator[list[Any]]:
        return chain.from_iterable(islice(batches_in(self._path), self._batches))

    def take(self, batch: list[list[Any]]) -> None:
        for kind, *details in batch:
            if kind not in ("run", "notes"):
                getattr(self, f"_take_{kind}")(*details)
        if noted := [fact[1:2] for fact in batch if fact[0] == "notes"]:
            self.has_notes = True
            self._scratch.change_each("INSERT INTO notes VALUES (?)", noted)
        self._batches += 1

    def _reach(self, time: int | str) -> int:
        """Returns the whole seconds since the start."""
        micros = time if isinstance(time, int) else to_micros(datetime.fromisoformat(time))
        self._latest = max(self._latest, micros)
        return (micros - self._started) // 10**6

    def _take_entry(self, entry: dict[str, Any], place: list[Any], end: int, tally: str | None) -> None:
        self.has_changes, self.last_entry = True, max(self.last_entry, entry["n"])
        self._take_derived(entry["record"], place, end)
        self._scratch.change(_ENTRY, entry["url"], tally)
        self._reach(entry["time"])

    def _take_derived(self, record: str, place: list[Any], end: int) -> None:
        self.places.add(record, *place)
        self.warc_ends[place[0]] = max(end, self.warc_ends.get(place[0], 0))

    def _take_check(
        self, url: str, entry: int | None, how: str, micros: int, reason: str | None, tally: str | None
    ) -> None:
        self._has_checks = True
        # As JSON, since a reason may quote bytes that are no text.
        self._scratch.change(_CHECK, url, tally, how, reason and to_line(reason), entry, self._reach(micros))

    def _take_wait(self, url: str, micros: int, reason: str) -> None:
        self._waits.append((How.FAILED, reason, True, url, self._reach(micros)))

    def _take_assumed(self, micros: int, entries: list[int]) -> None:
        statement = "INSERT INTO assumed SELECT value, ? FROM json_each(?)"
        self._assumed += self._scratch.change(statement, self._reach(micros), to_line(entries))

    def _take_move(self, move: dict[str, Any], *urls: str) -> None:
        self.has_changes = True
        # A half that an earlier run logged stays counted there.
        here = [url for url in urls if self._scratch.one(f"SELECT 1 FROM urls WHERE url = ? AND {_CHANGED}", url)]
        for url in here:
            self._scratch.change("UPDATE urls SET tally = ? WHERE url = ?", "moved" if url == here[-1] else None, url)

    def _take_rendering(self, rendering: dict[str, Any]) -> None:
        self.has_renderings = True
        self._reach(rendering["time"])

    def _take_chain(self, _line: dict[str, Any]) -> None:
        self.has_chains, self._chains = True, self._chains + 1

    def _take_database(self, sizes: dict[str, int], time: str) -> None:
        self.warc_ends |= {name: size for name, size in sizes.items() if name.endswith(".warc.gz")}
        self.logs += [name for name in sizes if name not in self.warc_ends]
        self._reach(time)

    def _take_whole(self, name: str) -> None:
        self.logs.append(name)

    def _take_closed(self, worker: int) -> None:
        self.closed.add(worker)

    def _take_file(self, name: str, size: int) -> None:
        self.warc_ends[name] = size

    def _take_site(self, key: str, value: object) -> None:
        self.site[key] = value

    def _take_end(self, ending: dict[str, Any]) -> None:
        self.ending = ending


def read_journal(folder: Path, sound: dict[str, int] | None = None) -> Journal | None:
    """Stops at the first torn line, or the first with an entry that lies past the `sound` bytes of its WARC file."""
    journal, path = None, folder / NAME
    for batch in batches_in(path) if path.is_file() else ():
        journal = journal or Journal(path, batch[0][1])
        stored = (fact for fact in batch if fact[0] in ("entry", "derived"))
        if sound is not None and any(end > sound.get(place[0], 0) for _, _, place, end, *_ in stored):
            break
        journal.take(batch)
    return journal
