"""Takes in other tools' captures. Each is logged as an observation at its own time; the index sorts out the changes.

Full records are one run, revisits a second and renderings a third, so that each finds what it stands on in any file.
"""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from io import BytesIO
from itertools import chain, pairwise
from pathlib import Path
from tempfile import SpooledTemporaryFile

from harvester.archive.bodies import Bodies
from harvester.archive.commit import commit_finished, recover
from harvester.archive.index import Index, Row, open_index
from harvester.archive.layout import Layout
from harvester.archive.lock import writer_lock
from harvester.archive.manifest import read_head
from harvester.archive.records import Entry
from harvester.archive.renderings import renderings_of
from harvester.archive.restrictions import in_force
from harvester.archive.run import RunWriter
from harvester.archive.sightings import FILES, Sighting, key_of, state_of
from harvester.archive.warc_store import NOT_FOUND, REBUILT, WITHHELD
from harvester.archive.warc_writing import sha1_digest
from harvester.arguments import OnProgress
from harvester.changes.compare import GONE, unusable
from harvester.changes.versions import EXTENTS
from harvester.config.settings import Limits
from harvester.errors import DamageError, UsageError
from harvester.exchange.certificates import ArrivingChains, is_a_chain
from harvester.exchange.containers import CAPTURES, Foreign, NoRecordError, is_importable, records_in
from harvester.exchange.foreign import date_of, exchange_of, head_of, plain_digest, reframed, request_of, sent_in
from harvester.exchange.holes import hole_in, is_hole
from harvester.exchange.ranges import as_whole, whole_length
from harvester.exchange.renderings import arriving_in, is_a_description, is_an_answer
from harvester.exchange.revisits import Revisit, is_vague
from harvester.exchange.segments import Segments, is_segment
from harvester.http.exchange import Digests, Exchange
from harvester.http.head import MessageError, parse_head
from harvester.times import to_micros
from harvester.urls import join, normalise

WAITING = "waiting_revisits"
_BODILESS = parse_head(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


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


def import_files(layout: Layout, paths: Sequence[Path], progress: OnProgress = None) -> Import:
    paths = [file for path in paths for file in _files_of(path)]
    layout.require_usable()
    read_head(layout)
    result, revisits = Import(files=len(paths)), list[Revisit]()
    with writer_lock(layout):
        recover(layout)
        with (
            _importer(layout, result, [path.name for path in paths]) as importer,
            closing(Segments(layout.work)) as segments,
        ):
            for done, path in enumerate(paths, 1):
                try:
                    revisits += importer.take_file(path, segments)
                except NoRecordError:
                    result.unreadable.append(path)
                if progress:
                    progress(done, len(paths))
            revisits += importer.take_joined(segments)
            rendered = list(importer.with_renderings)
        with _importer(layout, result, []) as importer:
            importer.resolve(revisits)
        if rendered:
            with _importer(layout, result, [path.name for path in rendered]) as importer:
                for path in rendered:
                    importer.take_renderings(path)
    return result


def _files_of(path: Path) -> list[Path]:
    """A folder, such as a bag, stands for the WARC, ARC and WACZ files below it."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise UsageError(f"{path} is not a file")
    if not (files := sorted(_below(path, set()))):
        raise UsageError(f"{path} holds no WARC, ARC or WACZ file")
    return files


def _below(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Unlike a glob, this follows links, and passes over nothing that cannot be read."""
    seen.add(folder.resolve())
    for each in sorted(folder.iterdir()):
        if each.is_dir():
            yield from () if each.resolve() in seen or each.name == "lost+found" else _below(each, seen)
        elif is_importable(each.name):
            yield from _files_of(each)


@contextmanager
def _importer(layout: Layout, result: Import, names: list[str]) -> Iterator["_Importer"]:
    with closing(open_index(layout)) as index:
        if damage := index.damage():
            raise DamageError(f"{damage[0][1]}; run `harvester verify`")
        run = RunWriter(layout, read_head(layout), "import", {"files": names}, {"description": "Imported captures"})
        importer = _Importer(index, Bodies(layout.warcs), run, result)
        try:
            yield importer
            importer.finish()
            run.end("partial" if result.problems else "complete", {"requests": 0}, [])
        except BaseException:
            # The files are still there, so an import that is cut short is simply made again.
            run.abandon()
            shutil.rmtree(run.folder, ignore_errors=True)
            raise
    if importer.has_written:
        manifest, places = commit_finished(layout, run.folder)
        result.runs.append(manifest.run)
        open_index(layout, hints={manifest.number: places}).close()
    else:
        shutil.rmtree(run.folder)


class _Importer:
    def __init__(self, index: Index, bodies: Bodies, run: RunWriter, result: Import) -> None:
        self._index, self._bodies, self._run, self._result = index, bodies, run, result
        self._notes = {url: notes for url, notes, _ in index.known()}
        self._waiting = [Revisit(*each) for each in index.site().get(WAITING, [])]
        self._erasures = in_force(index.site(), "erasure")
        self._taken: dict[str, list[Entry]] = {}
        self._originals: dict[tuple[str, str | None], Entry] = {}
        self._moves: list[tuple[str, Entry]] = []
        self._sightings: set[Sighting] = set()
        self._rendered: set[tuple[str, datetime]] = set()
        self._chains = ArrivingChains()
        self.with_renderings: dict[Path, None] = {}
        self.has_written = False

    def take_file(self, path: Path, segments: Segments) -> Iterator[Revisit]:
        """A response's request stands right before or after it."""
        records = records_in(path, self._run.folder, self._result.problems.append)
        before: Foreign | None = None
        for record, after in pairwise(chain(records, [None])):
            if record and is_segment(record):
                segments.add(record, before, after)
            elif record and is_a_description(record):
                self.with_renderings[path] = None
            elif record and record.get("warc-type") in CAPTURES and not is_an_answer(record):
                yield from self._take(record, request_of(record, before, after))
            elif record and is_hole(record):
                self._take_hole(record)
            elif record and is_a_chain(record):
                self._chains.take(record)
            before = record

    def take_renderings(self, path: Path) -> None:
        index, result = self._index, self._result
        records = records_in(path, self._run.folder, lambda problem: None)  # The first reading told of those.
        for arriving in arriving_in(records, self._run.started, result.problems.append):
            made = arriving.rendering
            sources = [index.at(url, made.time) for url in (made.url, *made.loaded)]
            urls, page = (made.url, *made.loaded, *(each.url for each in made.answers)), sources[0]
            is_held = any(each.time == made.time for each in renderings_of(index, made.url))
            if any(map(self._is_erased, urls)) or any(row and (row.erased or row.pruned) for row in sources):
                result.passed_over += 1
            elif is_held or (made.url, made.time) in self._rendered:
                result.already_held += 1
            elif page is None or page.entry.sha256 != arriving.page_sha256:
                lack = "is left out, since that version of the page is not held; import it again once that is"
                result.problems.append(f"{arriving.where}: a rendering of {made.url} {lack}")
            else:
                arriving.write(self._run, page.entry)
                self._run.checkpoint()
                self._rendered.add((made.url, made.time))
                result.renderings += 1
                self.has_written = True

    def take_joined(self, segments: Segments) -> Iterator[Revisit]:
        for series in segments:
            try:
                record = segments.joined(series)
            except MessageError as error:
                self._result.problems.append(f"{series.where}: {series.url} is left out, since {error}")
            else:
                yield from self._take(record, series.request)

    def _take_hole(self, record: Foreign) -> None:
        if (hole := hole_in(record)) is None or hole.seen > self._run.started:
            self._result.problems.append(f"{record.where}: the mark of a hole is damaged, or dated in the future")
        else:
            self._result.holes += 1
            self._sight(hole)

    def _confirm(self, record: Foreign, url: str, time: datetime, state: str, held: Entry | None) -> None:
        """Also for a capture that is already held: a later export knows of later confirmations."""
        seen = date_of(record.get("harvester-confirmed"))
        if seen and seen > self._run.started:
            self._result.problems.append(f"{record.where}: {url} has a confirmation in the future")
        elif seen and seen > time and not (held and to_micros(seen) in self._index.confirmations(held.n)):
            self._sight(Sighting(key_of(url), time, seen, state, url))

    def _sight(self, sighting: Sighting) -> None:
        if not self._index.has_sighting(sighting):
            self._sightings.add(sighting)

    def _take(self, record: Foreign, sent: Foreign | None) -> Iterator[Revisit]:
        request = sent_in(sent) if sent else b""
        url, time = (
            normalise(record.uri("warc-target-uri")),
            date_of(record.get("harvester-again") or record.get("warc-date")),
        )
        head = head_of(record) if record.get("warc-type") != "resource" else None
        head = as_whole(head) if head and whole_length(head) else head
        if url is None or not (request or b"GET ").startswith(b"GET ") or (head and unusable(head, conditional=True)):
            self._result.passed_over += 1
        elif time is None or time > self._run.started:
            self._result.problems.append(f"{record.where}: {url} has no date, or one in the future")
        elif record.get("warc-type") == "revisit" or (head and head.status == 304):
            revisit = Revisit.of(record, url, time, head)
            if revisit.names_nothing and is_vague(record, url):
                self._result.problems.append(f"{record.where}: {url} is left out, since its original cannot be told")
            else:
                yield revisit
        else:
            try:
                exchange, digests, mended = exchange_of(record, url, time, request, Limits().inflated_size)
            except MessageError as error:
                self._result.problems.append(f"{record.where}: {url} is left out, since {error}")
                return
            # That a capture was made with credentials must outlast any export and import.
            withheld = (sent.get(WITHHELD.lower()),) if sent else ()
            if self._chains.is_first_to_lack(record):
                self._result.problems.append(f"{record.where}: the file lacks the certificates that {url} names")
            with closing(exchange):
                tls = self._chains.tls_of(record)
                self._log(replace(exchange, withheld=withheld, tls=tls), digests, record, mended=mended)

    def resolve(self, revisits: list[Revisit]) -> None:
        """Takes these, and those that earlier imports left waiting. A revisit may refer to any other."""
        unresolved, originals = defaultdict[str, list[Revisit]](list), dict[str, Row]()
        queue = sorted(dict.fromkeys([*self._waiting, *revisits]), key=lambda each: each.time)
        for revisit in queue:
            original = originals.get(revisit.refers_to) or revisit.original(self._index)
            if original and revisit.record and (original.erased or original.pruned or original.body_place):
                originals[revisit.record] = original
                queue += unresolved.pop(revisit.record, ())
            if revisit.names_nothing or revisit.lacks_body:
                self._result.passed_over += 1
            elif self._is_erased(revisit.url) or (original and original.erased):
                body = original.entry.sha256 if original else None
                self._pass_over(revisit.url, datetime.fromisoformat(revisit.time), body)
            elif revisit.is_empty:
                self._take_empty(revisit)
            elif original and original.body_place:
                self._repeat(revisit, original)
            elif original and original.pruned:
                self._pass_over(revisit.url, datetime.fromisoformat(revisit.time), original.entry.sha256, "pruned")
            else:
                unresolved[revisit.refers_to].append(revisit)
        left = sorted(chain(*unresolved.values()), key=lambda each: each.time)
        self._result.waiting = len(set(left) & set(revisits))
        if (waiting := list(dict.fromkeys(each.for_the_log() for each in left))) != self._waiting:
            self._run.log_site(WAITING, waiting)
            self.has_written = True

    def _is_erased(self, url: str, sha256: str | None = None) -> bool:
        return any(each.names(url) or each.covers_twin(url, sha256) for each in self._erasures)

    def _pass_over(self, url: str, time: datetime, sha256: str | None, cause: str = "erased") -> None:
        """What an erasure or a prune keeps out leaves a hole, wherever an older version could be given in its place."""
        self._result.passed_over += 1
        standing = self._index.at(url, time)
        is_known = self._index.versions_at(url, time) or (standing and standing.entry.sha256 == sha256)
        if not (is_known or (self._is_erased(url) and (standing is None or standing.erased))):
            self._sight(Sighting(key_of(url), time, time, cause))

    def _take_empty(self, revisit: Revisit) -> None:
        own = parse_head((revisit.head or "").encode("latin-1"))
        head = reframed(own, _BODILESS) if own.tokens("content-length") != ["0"] else own
        exchange = Exchange(revisit.url, datetime.fromisoformat(revisit.time), None, b"", head, BytesIO(), 0)
        self._log(exchange, exchange.digests(0), None, mended=head is not own, source=revisit.record)

    def _repeat(self, revisit: Revisit, original: Row) -> None:
        """The revisit keeps its own headers, if it has any, over the original's bytes."""
        entry, body = original.entry, SpooledTemporaryFile(1 << 20)  # noqa: SIM115 - the exchange owns it
        for chunk in self._bodies.raw(original):
            body.write(chunk)
        base = Exchange(
            revisit.url, datetime.fromisoformat(revisit.time), None, b"", self._bodies.head(original), body, body.tell()
        )
        own = parse_head(revisit.head.encode("latin-1")) if revisit.head else None
        head = reframed(own, base.head) if own else base.head
        with closing(base):
            if (head.status == 204) != (entry.status == 204):  # The same bytes are a body under one and not the other.
                self._result.problems.append(f"{revisit.url} is left out, since its revisit does not fit its original")
                return
            digests = Digests(entry.size, entry.xxh3, entry.sha256)
            self._log(replace(base, head=head), digests, None, mended=head is not own, source=revisit.record)

    def _held(self, url: str, time: datetime, state: str) -> Entry | None:
        entries = chain(self._taken.get(url, ()), (row.entry for row in self._index.versions_at(url, time)))
        then = (each for each in entries if each.time == time and each.n > 0)
        return next((each for each in then if state_of(each.status, each.sha256, each.location) == state), None)

    def _log(
        self, exchange: Exchange, digests: Digests, record: Foreign | None, *, mended: bool, source: str = ""
    ) -> None:
        url, head, fields = exchange.url, exchange.head, record.fields if record else {}
        if self._is_erased(url, digests.sha256):
            self._pass_over(url, exchange.time, digests.sha256)
            return
        soft = NOT_FOUND.lower() in fields
        location = None if soft or not head.location else join(url, head.location) or head.location
        held = self._held(url, exchange.time, state := state_of(head.status, digests.sha256, location))
        if record and "harvester-confirmed" in fields:
            self._confirm(record, url, exchange.time, state, held)
        if held:
            self._note_move(fields, held)
            self._result.already_held += 1
            return
        payload = sha1_digest(exchange.raw())
        original = self._original(exchange, payload) if head.status == 200 and digests.size else None
        exchange = replace(exchange, rebuilt=fields.get(REBUILT.lower()))
        marks = {"Harvester-Imported": "mended headers" if mended else "as found"}
        packed = self._run.warcs.pack(exchange, payload, original, not_found=soft, marks=marks)
        written = self._run.warcs.append(packed)
        since = date_of(fields["harvester-since"]) if "harvester-since" in fields else None
        is_new = fields.get("harvester-change", "added") == "added"
        kind = "deleted" if soft or head.status in GONE else "added" if is_new else "modified"
        entry = Entry(
            *(self._run.next_entry_number(), url, exchange.time, kind, head.status),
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
        self._run.log_entry(entry, written, None)
        self._run.checkpoint()

    def _enter(self, entry: Entry) -> None:
        self._taken.setdefault(entry.url, []).append(entry)
        if entry.status == 200 and entry.original is None:
            self._originals[entry.payload, entry.coding] = entry
        self._forget_validators(entry.url)
        self._result.imported += 1
        self.has_written = True

    def _note_move(self, fields: dict[str, str], new: Entry) -> None:
        if (url := fields.get("harvester-moved-from")) and url != new.url:
            self._moves.append((url, new))

    def _forget_validators(self, url: str) -> None:
        """They may now be those of another version than the one that stands."""
        if notes := self._notes.pop(url, None):
            self._run.log_notes(url, notes._replace(etag=None, last_modified=None, lastmod=None, unread=True))

    def _original(self, exchange: Exchange, payload: str) -> Entry | None:
        held = (row.entry for row in self._index.by_payload(payload) if row.place)
        fitting = (each for each in held if (each.status, each.coding) == (200, exchange.head.coding))
        return self._originals.get((payload, exchange.head.coding)) or next(fitting, None)

    def finish(self) -> None:
        for url, new in self._moves:
            entries = chain(self._taken.get(url, ()), (row.entry for row in self._index.versions(url)))
            ends = [each for each in entries if each.n > 0 and (each.kind == "deleted" or each.location)]
            if ends and not self._index.is_in_a_move(new.n):
                self._run.log_move(min(ends, key=lambda each: abs(each.time - new.time)), new)
                self.has_written = True
        if keys := {each.key for each in self._sightings}:
            for url in [url for url in self._notes if key_of(url) in keys]:
                self._forget_validators(url)
            for suffix in FILES:
                self._run.log_whole(suffix, map(Sighting.to_json, sorted(self._sightings, key=lambda each: each[:4])))
            self.has_written = True
