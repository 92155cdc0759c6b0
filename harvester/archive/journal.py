"""The journal of the run under way. Any whole prefix of it is a run that can be committed.

A line is a batch of facts under one checksum. It counts whole or not at all, so it needs only each URL's last notes.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zlib import crc32

from harvester.archive.log import to_line
from harvester.archive.records import Notes

NAME = "journal"


class JournalWriter:
    """Facts wait in memory until `flush`, so that the WARC bytes which they name can go first."""

    def __init__(self, folder: Path) -> None:
        self._file = (folder / NAME).open("xb", buffering=0)
        self._facts: list[tuple[object, ...]] = []
        self._notes: dict[str, Notes] = {}
        self._assumed = 0

    def __len__(self) -> int:
        return len(self._facts) + len(self._notes) + self._assumed

    def add(self, *fact: object) -> None:
        self._facts.append(fact)

    def add_assumed(self, micros: int, entries: list[int]) -> None:
        self.add("assumed", micros, entries)
        self._assumed += len(entries)

    def add_notes(self, url: str, notes: Notes) -> None:
        self._notes[url] = notes

    def flush(self) -> None:
        facts = [*self._facts, *(("notes", url, notes.to_json()) for url, notes in self._notes.items())]
        self._facts, self._notes, self._assumed = [], {}, 0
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


def batches_in(path: Path) -> Iterator[list[list[Any]]]:
    with path.open("rb") as file:
        for line in file:
            if len(line) < 12 or not line.endswith(b"\n") or line[:8] != b"%08x" % crc32(line[9:-1]):
                return
            batch = json.loads(line[9:])
            # A run that an earlier release left unfinished has one fact on each line.
            yield [batch] if isinstance(batch[0], str) else batch
