"""The journal of the run under way. Any whole prefix of it is a run that can be committed.

A line is a batch of facts under one checksum. It counts whole or not at all, so it needs only each URL's last notes.
"""

import json
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path
from sys import intern
from typing import Any
from zlib import crc32

from harvester.archive.log import to_line
from harvester.archive.records import Check, How, Notes, Place
from harvester.times import from_micros

NAME = "journal"
_CHANGED = ("added", "modified", "deleted")


class JournalWriter:
    """Facts wait in memory until `flush`, so that the WARC bytes which they name can go first."""

    def __init__(self, folder: Path) -> None:
        self._file = (folder / NAME).open("xb", buffering=0)
        self._facts: list[tuple[object, ...]] = []
        self._notes: dict[str, Notes] = {}

    def __len__(self) -> int:
        return len(self._facts) + len(self._notes)

    def add(self, *fact: object) -> None:
        self._facts.append(fact)

    def add_notes(self, url: str, notes: Notes) -> None:
        self._notes[url] = notes

    def flush(self) -> None:
        facts = [*self._facts, *(("notes", url, notes.to_json()) for url, notes in self._notes.items())]
        self._facts, self._notes = [], {}
        text = to_line(facts).encode()
        data = memoryview(b"%08x %b\n" % (crc32(text), text) if facts else b"")
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError:
            # Later lines must never follow a hole: notes without their entry would vouch for the wrong version.
            self._file.close()
            raise

    def fileno(self) -> int:
        return self._file.fileno()

    def close(self) -> None:
        self._file.close()


@dataclass
class Journal:
    """A journal read back, with only the last word on each URL. Entries and notes are too many to hold."""

    path: Path
    header: dict[str, Any]
    latest: datetime
    last_entry: int
    batches: int = 0
    places: dict[str, Place] = field(default_factory=dict)
    warc_ends: dict[str, int] = field(default_factory=dict)
    checks: dict[str, Check] = field(default_factory=dict)
    waits: list[Check] = field(default_factory=list)
    """Gaps that stay on record, whatever their URLs answered later."""
    assumed: dict[datetime, "array[int]"] = field(default_factory=dict)
    noted: dict[str, int] = field(default_factory=dict)
    """The batch with each URL's last notes."""
    site: dict[str, Any] = field(default_factory=dict)
    tallies: dict[str, str | None] = field(default_factory=dict)
    ending: dict[str, Any] = field(default_factory=dict)
    renderings: list[dict[str, Any]] = field(default_factory=list)
    closed: set[int] = field(default_factory=set)
    logs: list[str] = field(default_factory=list)
    """Files of the log that were written whole."""
    has_changes: bool = False

    def counts(self) -> Counter[str]:
        return Counter(filter(None, self.tallies.values())) + Counter(skipped=sum(map(len, self.assumed.values())))

    @property
    def is_empty(self) -> bool:
        return not (self.has_changes or self.checks or self.waits or self.assumed or self.logs)

    def lines(self) -> Iterator[tuple[bool, dict[str, Any]]]:
        """The lines of the log's changes and notes, each with whether it is a change."""
        for key, value in self.site.items():
            yield False, {"site": key, "value": value}
        for number, batch in enumerate(
            islice(_batches(self.path), self.batches * bool(self.has_changes or self.noted))
        ):
            for fact in batch:
                if fact[0] in ("entry", "move"):
                    yield True, fact[1]
                elif fact[0] == "notes" and self.noted[fact[1]] == number:
                    yield False, {"url": fact[1], **fact[2]}

    def take(self, batch: list[list[Any]]) -> None:
        for kind, *details in batch:
            if kind != "run":
                getattr(self, f"_take_{kind}")(*details)
        self.batches += 1

    def _take_entry(self, entry: dict[str, Any], place: list[Any], end: int, tally: str | None) -> None:
        self.has_changes, self.last_entry = True, max(self.last_entry, entry["n"])
        self._take_derived(entry["record"], place, end)
        self.checks.pop(entry["url"], None)
        self.tallies[intern(entry["url"])] = tally and intern(tally)
        self.latest = max(self.latest, datetime.fromisoformat(entry["time"]))

    def _take_derived(self, record: str, place: list[Any], end: int) -> None:
        self.places[record] = Place(intern(place[0]), place[1], place[2])
        self.warc_ends[place[0]] = max(end, self.warc_ends.get(place[0], 0))

    def _take_check(
        self, url: str, entry: int | None, how: str, micros: int, reason: str | None, tally: str | None
    ) -> None:
        url = intern(url)
        self.checks[url] = Check(url, entry, How(how), from_micros(micros), reason and intern(reason))
        if self.tallies.get(url) not in _CHANGED:
            self.tallies[url] = tally and intern(tally)
        self.latest = max(self.latest, self.checks[url].time)

    def _take_wait(self, url: str, micros: int, reason: str) -> None:
        self.waits.append(Check(url, None, How.FAILED, from_micros(micros), reason))
        self.latest = max(self.latest, from_micros(micros))

    def _take_assumed(self, micros: int, entries: list[int]) -> None:
        self.assumed.setdefault(time := from_micros(micros), array("q")).extend(entries)
        self.latest = max(self.latest, time)

    def _take_move(self, move: dict[str, Any], *urls: str) -> None:
        self.has_changes = True
        # A half that an earlier run logged stays counted there.
        here = [url for url in urls if self.tallies.get(url) in _CHANGED]
        self.tallies |= dict.fromkeys(here) | dict.fromkeys(here[-1:], "moved")

    def _take_rendering(self, rendering: dict[str, Any]) -> None:
        self.renderings.append(rendering)
        self.latest = max(self.latest, datetime.fromisoformat(rendering["time"]))

    def _take_database(self, sizes: dict[str, int], time: str) -> None:
        self.warc_ends |= {name: size for name, size in sizes.items() if name.endswith(".warc.gz")}
        self.logs += [name for name in sizes if name not in self.warc_ends]
        self.latest = max(self.latest, datetime.fromisoformat(time))

    def _take_whole(self, name: str) -> None:
        self.logs.append(name)

    def _take_closed(self, worker: int) -> None:
        self.closed.add(worker)

    def _take_file(self, name: str, size: int) -> None:
        self.warc_ends[name] = size

    def _take_notes(self, url: str, notes: dict[str, Any]) -> None:
        self.noted[intern(url)] = self.batches

    def _take_site(self, key: str, value: object) -> None:
        self.site[key] = value

    def _take_end(self, ending: dict[str, Any]) -> None:
        self.ending = ending


def _batches(path: Path) -> Iterator[list[list[Any]]]:
    with path.open("rb") as file:
        for line in file:
            if len(line) < 12 or not line.endswith(b"\n") or line[:8] != b"%08x" % crc32(line[9:-1]):
                return
            batch = json.loads(line[9:])
            # A run that an earlier release left unfinished has one fact on each line.
            yield [batch] if isinstance(batch[0], str) else batch


def read_journal(folder: Path, sound: dict[str, int] | None = None) -> Journal | None:
    """Stops at the first torn line, or the first with an entry that lies past the `sound` bytes of its WARC file."""
    journal, path = None, folder / NAME
    for batch in _batches(path) if path.is_file() else ():
        if journal is None:
            header = batch[0][1]
            journal = Journal(path, header, datetime.fromisoformat(header["started"]), header["last_entry"])
        stored = (fact for fact in batch if fact[0] in ("entry", "derived"))
        if sound is not None and any(end > sound.get(place[0], 0) for _, _, place, end, *_ in stored):
            break
        journal.take(batch)
    return journal
