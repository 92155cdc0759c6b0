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

    def counts(self) -> Counter[str]:
        return Counter(filter(None, self.tallies.values()))

    def take(self, kind: str, *line: Any) -> None:
        if kind == "entry":
            entry, place, end, tally = line
            self.changes.append(entry)
            self.places[entry["record"]] = Place(*place)
            self.warc_ends[place[0]] = max(end, self.warc_ends.get(place[0], 0))
            self.checks.pop(entry["url"], None)
            self.tallies[entry["url"]] = tally
            self.latest = max(self.latest, datetime.fromisoformat(entry["time"]))
        elif kind == "check":
            url, entry, how, micros, reason, tally = line
            self.checks[url] = Check(url, entry, How(how), from_micros(micros), reason)
            if self.tallies.get(url) not in ("added", "modified", "deleted"):
                self.tallies[url] = tally
            self.latest = max(self.latest, self.checks[url].time)
        elif kind == "move":
            move, *urls = line
            self.changes.append(move)
            # A half that an earlier run logged stays counted there.
            here = [url for url in urls if self.tallies.get(url) in ("added", "modified", "deleted")]
            self.tallies |= dict.fromkeys(here) | dict.fromkeys(here[-1:], "moved")
        elif kind == "file":
            self.warc_ends[line[0]] = line[1]
        elif kind == "notes":
            self.notes[line[0]] = line[1]
        elif kind == "site":
            self.site[line[0]] = line[1]
        elif kind == "end":
            self.ending = line[0]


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
        if sound is not None and line[0] == "entry" and line[3] > sound.get(line[2][0], 0):
            break
        journal.take(*line)
    return journal
