"""Writes what an import brings into its run, unless the archive has it already or has erased it."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain
from pathlib import Path

from harvester.archive.index import Index
from harvester.archive.records import Entry
from harvester.archive.restrictions import in_force
from harvester.archive.run import RunWriter
from harvester.archive.sightings import FILES, Sighting, key_of, state_of
from harvester.archive.warc_store import NOT_FOUND, REBUILT
from harvester.archive.warc_writing import sha1_digest
from harvester.changes.compare import GONE
from harvester.changes.versions import EXTENTS
from harvester.exchange.containers import Foreign
from harvester.exchange.foreign import date_of, plain_digest
from harvester.exchange.holes import hole_in
from harvester.http.exchange import Digests, Exchange
from harvester.times import to_micros
from harvester.urls import join


@dataclass
class Import:
    runs: list[str] = field(default_factory=list)
    imported: int = 0
    already_held: int = 0
    passed_over: int = 0
    """Error responses, answers to POST and the like, erased URLs, and records that are not of the web."""
    waiting: int = 0
    """Revisits of these files whose original no import has brought yet."""
    problems: list[str] = field(default_factory=list)
    holes: int = 0
    """Versions that an export marks as withheld, erased, lost or pruned."""
    unreadable: list[Path] = field(default_factory=list)
    """Files that are of no format that can be imported."""
    files: int = 0
    renderings: int = 0


class ImportLog:
    def __init__(self, index: Index, run: RunWriter, result: Import) -> None:
        self.index, self.run, self.result = index, run, result
        self._notes = {url: notes for url, notes, _ in index.known()}
        self._erasures = in_force(index.site(), "erasure")
        self._taken: dict[str, list[Entry]] = {}
        self._originals: dict[tuple[str, str | None], Entry] = {}
        self._moves: list[tuple[str, Entry]] = []
        self._sightings: set[Sighting] = set()
        self.has_written = False

    def take_hole(self, record: Foreign) -> None:
        if (hole := hole_in(record)) is None or hole.seen > self.run.started:
            self.result.problems.append(f"{record.where}: the mark of a hole is damaged, or dated in the future")
        else:
            self.result.holes += 1
            self._sight(hole)

    def _confirm(self, record: Foreign, url: str, time: datetime, state: str, held: Entry | None) -> None:
        """Also for a capture that is already held: a later export knows of later confirmations."""
        seen = date_of(record.get("harvester-confirmed"))
        if seen and seen > self.run.started:
            self.result.problems.append(f"{record.where}: {url} has a confirmation in the future")
        elif seen and seen > time and not (held and to_micros(seen) in self.index.confirmations(held.n)):
            self._sight(Sighting(key_of(url), time, seen, state, url))

    def _sight(self, sighting: Sighting) -> None:
        if not self.index.has_sighting(sighting):
            self._sightings.add(sighting)

    def is_erased(self, url: str, sha256: str | None = None) -> bool:
        return any(each.names(url) or each.covers_twin(url, sha256) for each in self._erasures)

    def pass_over(self, url: str, time: datetime, sha256: str | None, cause: str = "erased") -> None:
        """What an erasure or a prune keeps out leaves a hole, wherever an older version could be given in its place."""
        self.result.passed_over += 1
        standing = self.index.at(url, time)
        is_known = self.index.versions_at(url, time) or (standing and standing.entry.sha256 == sha256)
        if not (is_known or (self.is_erased(url) and (standing is None or standing.erased))):
            self._sight(Sighting(key_of(url), time, time, cause))

    def _held(self, url: str, time: datetime, state: str) -> Entry | None:
        entries = chain(self._taken.get(url, ()), (row.entry for row in self.index.versions_at(url, time)))
        then = (each for each in entries if each.time == time and each.n > 0)
        return next((each for each in then if state_of(each.status, each.sha256, each.location) == state), None)

    def log(
        self, exchange: Exchange, digests: Digests, record: Foreign | None, *, mended: bool, source: str = ""
    ) -> None:
        url, head, fields = exchange.url, exchange.head, record.fields if record else {}
        if self.is_erased(url, digests.sha256):
            self.pass_over(url, exchange.time, digests.sha256)
            return
        soft = NOT_FOUND.lower() in fields
        location = None if soft or not head.location else join(url, head.location) or head.location
        held = self._held(url, exchange.time, state := state_of(head.status, digests.sha256, location))
        if record and "harvester-confirmed" in fields:
            self._confirm(record, url, exchange.time, state, held)
        if held:
            self._note_move(fields, held)
            self.result.already_held += 1
            return
        payload = sha1_digest(exchange.raw())
        original = self._original(exchange, payload) if head.status == 200 and digests.size else None
        exchange = replace(exchange, rebuilt=fields.get(REBUILT.lower()))
        marks = {"Harvester-Imported": "mended headers" if mended else "as found"}
        packed = self.run.warcs.pack(exchange, payload, original, not_found=soft, marks=marks)
        written = self.run.warcs.append(packed)
        since = date_of(fields["harvester-since"]) if "harvester-since" in fields else None
        is_new = fields.get("harvester-change", "added") == "added"
        kind = "deleted" if soft or head.status in GONE else "added" if is_new else "modified"
        entry = Entry(
            *(self.run.next_entry_number(), url, exchange.time, kind, head.status),
            *(written.record, digests.size, digests.sha256, digests.xxh3, payload),
            since=since and min(since, exchange.time),
            mime=head.mime,
            location=location,
            coding=head.coding,
            original=original.n if original else None,
            extent=fields.get("harvester-extent") if fields.get("harvester-extent") in EXTENTS else None,
            plumbing=url.endswith("/robots.txt") or "harvester-plumbing" in fields,
            reading=head.reading,
            source=record.uri("warc-record-id") if record else source,
            source_digest=plain_digest(fields.get("warc-payload-digest", "")),
        )
        self._enter(entry)
        self._note_move(fields, entry)
        self.run.log_entry(entry, written, None)
        self.run.checkpoint()

    def _enter(self, entry: Entry) -> None:
        self._taken.setdefault(entry.url, []).append(entry)
        if entry.status == 200 and entry.original is None:
            self._originals[entry.payload, entry.coding] = entry
        self._forget_validators(entry.url)
        self.result.imported += 1
        self.has_written = True

    def _note_move(self, fields: dict[str, str], new: Entry) -> None:
        if (url := fields.get("harvester-moved-from")) and url != new.url:
            self._moves.append((url, new))

    def _forget_validators(self, url: str) -> None:
        """They may now be those of another version than the one that stands."""
        if notes := self._notes.pop(url, None):
            self.run.log_notes(url, notes._replace(etag=None, last_modified=None, lastmod=None, unread=True))

    def _original(self, exchange: Exchange, payload: str) -> Entry | None:
        held = (row.entry for row in self.index.by_payload(payload) if row.place)
        fitting = (each for each in held if (each.status, each.coding) == (200, exchange.head.coding))
        return self._originals.get((payload, exchange.head.coding)) or next(fitting, None)

    def finish(self) -> None:
        for url, new in self._moves:
            entries = chain(self._taken.get(url, ()), (row.entry for row in self.index.versions(url)))
            ends = [each for each in entries if each.n > 0 and (each.kind == "deleted" or each.location)]
            if ends and not self.index.is_in_a_move(new.n):
                self.run.log_move(min(ends, key=lambda each: abs(each.time - new.time)), new)
                self.has_written = True
        if keys := {each.key for each in self._sightings}:
            for url in [url for url in self._notes if key_of(url) in keys]:
                self._forget_validators(url)
            for suffix in FILES:
                self.run.log_whole(suffix, map(Sighting.to_json, sorted(self._sightings, key=lambda each: each[:4])))
            self.has_written = True
