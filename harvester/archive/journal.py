"""The journal of the run under way. Any whole prefix of it is a run that can be committed."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any
from zlib import crc32

from harvester.archive.log import to_line
from harvester.archive.records import Check, How, Place
from harvester.times import from_micros

NAME = "journal"
_CHANGED = ("added", "modified", "deleted")


class JournalWriter:
    """Lines wait in memory until `flush`, so that the WARC bytes which they name can go first."""

    def __init__(self, folder: Path) -> None:
        self._file = (folder / NAME).open("xb", buffering=0)
        self._lines: list[bytes] = []

    def __len__(self) -> int:
        return len(self._lines)

    def add(self, *line: object) -> None:
        data = to_line(line).encode()
        self._lines.append(b"%08x %b\n" % (crc32(data), data))

    def flush(self) -> None:
        data = memoryview(b"".join(self._lines))
        self._lines.clear()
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
    """A journal read back, with only the last word on each URL."""

    header: dict[str, Any]
    latest: datetime
    changes: list[dict[str, Any]] = field(default_factory=list)
    places: dict[str, Place] = field(default_factory=dict)
    warc_ends: dict[str, int] = field(default_factory=dict)
    checks: dict[str, Check] = field(default_factory=dict)
    notes: dict[str, dict[str, Any]] = field(default_factory=dict)
    site: dict[str, Any] = field(default_factory=dict)
    tallies: dict[str, str | None] = field(default_factory=dict)
    ending: dict[str, Any] = field(default_factory=dict)
    renderings: list[dict[str, Any]] = field(default_factory=list)
    closed: set[int] = field(default_factory=set)
    logs: list[str] = field(default_factory=list)
    """Files of the log that were written whole."""

    def counts(self) -> Counter[str]:
        return Counter(filter(None, self.tallies.values()))

    @property
    def is_empty(self) -> bool:
        return not (self.changes or self.checks or self.logs)

    def take(self, kind: str, *line: Any) -> None:
        getattr(self, f"_take_{kind}")(*line)

    def _take_entry(self, entry: dict[str, Any], place: list[Any], end: int, tally: str | None) -> None:
        self.changes.append(entry)
        self._take_derived(entry["record"], place, end)
        self.checks.pop(entry["url"], None)
        self.tallies[entry["url"]] = tally
        self.latest = max(self.latest, datetime.fromisoformat(entry["time"]))

    def _take_derived(self, record: str, place: list[Any], end: int) -> None:
        self.places[record] = Place(*place)
        self.warc_ends[place[0]] = max(end, self.warc_ends.get(place[0], 0))

    def _take_check(
        self, url: str, entry: int | None, how: str, micros: int, reason: str | None, tally: str | None
    ) -> None:
        self.checks[url] = Check(url, entry, How(how), from_micros(micros), reason)
        if self.tallies.get(url) not in _CHANGED:
            self.tallies[url] = tally
        self.latest = max(self.latest, self.checks[url].time)

    def _take_move(self, move: dict[str, Any], *urls: str) -> None:
        self.changes.append(move)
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

    def _take_closed(self, worker: int) -> None:
        self.closed.add(worker)

    def _take_file(self, name: str, size: int) -> None:
        self.warc_ends[name] = size

    def _take_notes(self, url: str, notes: dict[str, Any]) -> None:
        self.notes[url] = notes

    def _take_site(self, key: str, value: object) -> None:
        self.site[key] = value

    def _take_end(self, ending: dict[str, Any]) -> None:
        self.ending = ending


def _whole_lines(path: Path) -> Iterator[list[Any]]:
    with path.open("rb") as file:
        for line in file:
            if len(line) < 12 or not line.endswith(b"\n") or line[:8] != b"%08x" % crc32(line[9:-1]):
                return
            yield json.loads(line[9:])


def read_journal(folder: Path, sound: dict[str, int] | None = None) -> Journal | None:
    """Stops at the first torn line, or the first entry that lies past the `sound` bytes of its WARC file."""
    lines = _whole_lines(folder / NAME) if (folder / NAME).is_file() else iter(())
    first = next(lines, None)
    if first is None:
        return None
    journal = Journal(first[1], datetime.fromisoformat(first[1]["started"]))
    for line in lines:
        if sound is not None and line[0] in ("entry", "derived") and line[3] > sound.get(line[2][0], 0):
            break
        journal.take(*line)
    return journal
