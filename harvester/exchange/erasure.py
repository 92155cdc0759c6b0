"""Finds every record of the captures that an order covers, and takes them out of the WARC files."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from harvester.archive import log
from harvester.archive.bodies import Bodies
from harvester.archive.erasures import Erasures
from harvester.archive.index import Index, Row
from harvester.archive.manifest import sound_manifest
from harvester.archive.records import Answer, Rendering
from harvester.archive.renderings import answers_under
from harvester.archive.replacing import Replacer
from harvester.archive.restrictions import Order
from harvester.archive.warc_reading import Record, salvage
from harvester.archive.warc_writing import RecordWriter
from harvester.exchange.warcs import as_response


class CaptureErasure:
    """A revisit that rests on an erased record is `promoted` to a full one."""

    def __init__(self, erasures: Erasures, index: Index, order: Order, rows: list[Row]) -> None:
        self._erasures, self._index, self._order = erasures, index, order
        self._bodies = Bodies(erasures.layout.warcs)
        self._named = {record for (record,) in index.ask("SELECT record FROM entries UNION SELECT record FROM derived")}
        erased = {row.entry.record for row in rows}
        resting = index.resting_on({row.entry.n for row in index.with_records(erased)})
        self.promoted = {
            row.entry.record: row for row in resting if row.entry.record not in erased and row.place and row.body_place
        }
        homes = {row.entry.record: (row.run, row.place and row.place.file) for row in (*rows, *self.promoted.values())}
        self.renderings = _with_sharers(index, list(_showing(index, order, rows)))
        homes |= _homes_of(index, {part.record for made in self.renderings for part in made.parts})
        self.records = homes.keys() - self.promoted.keys()
        files = {f"warcs/{file}" for _, file in homes.values() if file}
        # Part of a lost record may be left in a damaged file, and all of it in one that comes back from a backup.
        unplaced = {name for run, file in set(homes.values()) if not file for name in self._warcs_of(run)}
        files |= {name for name in unplaced if not erasures.is_whole(name) or self._holds_any(name)}
        self.files = sorted(files | {name for name in self._with_unnamed_records() if self._holds_any(name)})

    def carry_out(self, replacer: Replacer) -> None:
        for name in self.files:
            replacer.warc(name, self._edit)

    def _edit(self, record: Record, out: RecordWriter) -> bool:
        if row := self.promoted.get(record.get("WARC-Record-ID") or ""):
            body = partial(self._bodies.raw, row)
            out.write(as_response(record), record.split()[0].raw, body, sum(map(len, body())))
        return bool(row) or self._is_erased(record)

    def _is_erased(self, record: Record) -> bool:
        ids = {record.get("WARC-Record-ID"), record.get("WARC-Concurrent-To")}
        if ids & self._named:
            return bool(ids & self.records)
        return self._order.names(record.get("WARC-Target-URI") or "") and record.get("WARC-Type") != "warcinfo"

    def _warcs_of(self, run: int) -> list[str]:
        names = self._erasures.homes(run, sound_manifest(self._erasures.layout, run))
        return [name for name in names if not self._erasures.first_name(name).endswith("-database.warc.gz")]

    def _holds_any(self, name: str) -> bool:
        path = self._erasures.layout.root / name
        return path.is_file() and any(self._is_erased(record) for record, _ in salvage(path))

    def _with_unnamed_records(self) -> Iterator[str]:
        """A lost worker leaves records that the log does not name, and so does a lost part of the log."""
        counts, above = dict(self._index.ask("SELECT run, count(*) FROM entries WHERE n > 0 GROUP BY run")), 0
        for run in range(1, self._erasures.last + 1):
            manifest = sound_manifest(self._erasures.layout, run)
            renderings = manifest and manifest.file(log.RENDERINGS)
            is_told = manifest and counts.get(run, 0) == manifest.last_entry - above
            if run not in self._erasures.by_run and not (
                is_told and (not renderings or self._erasures.is_whole(renderings))
            ):
                yield from self._warcs_of(run)
            above = manifest.last_entry if manifest else above


def _renderings(index: Index) -> Iterator[tuple[int, Rendering]]:
    rows = index.ask("SELECT run, data FROM renderings ORDER BY n")
    return ((run, Rendering.from_json(json.loads(data))) for run, data in rows)


def covered_answers(index: Index, order: Order) -> set[Answer]:
    """The stored answers to POSTs and the like that the order covers."""
    return {answer for _, made in _renderings(index) for answer in answers_under(order, made)}


def _showing(index: Index, order: Order, rows: list[Row]) -> Iterator[Rendering]:
    """The renderings that may show those captures, or an answer that the order covers."""
    lives = defaultdict(list)
    for row in rows:
        lives[row.entry.url].append((row.entry.time, row.until))
    for _, made in _renderings(index):
        spans = (span for url in (made.url, *made.loaded) for span in lives.get(url, ()))
        is_shown = any(first <= made.time and (until is None or made.time < until) for first, until in spans)
        if is_shown or answers_under(order, made):
            yield made


def _with_sharers(index: Index, renderings: list[Rendering]) -> list[Rendering]:
    """One that loses a record leaves the index, so no later erasure would find its others."""
    while True:
        parts = {part for made in renderings for part in made.parts}
        sharers = [made for _, made in _renderings(index) if parts.intersection(made.parts)]
        if len(sharers) == len(renderings):
            return sharers
        renderings = sharers


def _homes_of(index: Index, records: set[str]) -> dict[str, tuple[int, str | None]]:
    """Each of those renderings' records, with the run that first made it and its file."""
    found: dict[str, tuple[int, str | None]] = {}
    for run, made in _renderings(index):
        for record in records.intersection(part.record for part in made.parts) - found.keys():
            [(file,)] = index.ask("SELECT file FROM derived WHERE record = ?", record)
            found[record] = run, file
    return found
