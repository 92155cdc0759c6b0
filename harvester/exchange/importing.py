"""Takes in other tools' captures. Each is logged as an observation at its own time; the index sorts out the changes.

Full records are one run and revisits a second, so that a revisit finds its original in whichever file that came.
"""

import shutil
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
from harvester.archive.restrictions import in_force
from harvester.archive.run import RunWriter
from harvester.archive.warc_store import NOT_FOUND, WITHHELD
from harvester.archive.warc_writing import sha1_digest
from harvester.arguments import OnProgress
from harvester.changes.compare import GONE, unusable
from harvester.changes.versions import EXTENTS
from harvester.config.settings import Limits
from harvester.errors import DamageError, UsageError
from harvester.exchange.containers import CAPTURES, Foreign, records_in
from harvester.exchange.foreign import date_of, exchange_of, head_of, plain_digest, reframed, request_of
from harvester.exchange.revisits import Revisit
from harvester.http.exchange import Digests, Exchange
from harvester.http.head import MessageError, parse_head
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


def import_files(layout: Layout, paths: Sequence[Path], progress: OnProgress = None) -> Import:
    if missing := [path for path in paths if not path.is_file()]:
        raise UsageError(f"{missing[0]} is not a file")
    layout.require_usable()
    read_head(layout)
    result, revisits = Import(), list[Revisit]()
    with writer_lock(layout):
        recover(layout)
        with _importer(layout, result, [path.name for path in paths]) as importer:
            for done, path in enumerate(paths, 1):
                revisits += importer.take_file(path)
                if progress:
                    progress(done, len(paths))
        with _importer(layout, result, []) as importer:
            importer.resolve(revisits)
    return result


@contextmanager
def _importer(layout: Layout, result: Import, names: list[str]) -> Iterator["_Importer"]:
    with closing(open_index(layout)) as index:
        if damage := index.damage():
            raise DamageError(f"{damage[0][1]}; run `harvester verify`")
        run = RunWriter(layout, read_head(layout), "import", {"files": names}, {"description": "Imported captures"})
        importer = _Importer(index, Bodies(layout.warcs), run, result)
        try:
            yield importer
            importer.link_moves()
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
        self.has_written = False

    def take_file(self, path: Path) -> Iterator[Revisit]:
        """A response's request stands right before or after it."""
        records = records_in(path, self._run.folder, self._result.problems.append)
        before: Foreign | None = None
        for record, after in pairwise(chain(records, [None])):
            if record and record.get("warc-type") in CAPTURES:
                yield from self._take(record, request_of(record, before, after))
            before = record

    def _take(self, record: Foreign, sent: Foreign | None) -> Iterator[Revisit]:
        request = _read(sent) if sent else b""
        url, time = (
            normalise(record.uri("warc-target-uri")),
            date_of(record.get("harvester-again") or record.get("warc-date")),
        )
        head = head_of(record) if record.get("warc-type") != "resource" else None
        if url is None or not (request or b"GET ").startswith(b"GET ") or (head and unusable(head, conditional=True)):
            self._result.passed_over += 1
        elif time is None or time > self._run.started:
            self._result.problems.append(f"{record.where}: {url} has no date, or one in the future")
        elif record.get("warc-type") == "revisit" or (head and head.status == 304):
            yield Revisit.of(record, url, time, head)
        else:
            try:
                exchange, digests, mended = exchange_of(record, url, time, request, Limits().inflated_size)
            except MessageError as error:
                self._result.problems.append(f"{record.where}: {url} is left out, since {error}")
                return
            # That a capture was made with credentials must outlast any export and import.
            withheld = (sent.get(WITHHELD.lower()),) if sent else ()
            with closing(exchange):
                self._log(replace(exchange, withheld=withheld), digests, record, mended=mended)

    def resolve(self, revisits: list[Revisit]) -> None:
        """Takes these, and those that earlier imports left waiting. A revisit may refer to an earlier one."""
        left, originals = [], dict[str, Row]()
        for revisit in sorted(dict.fromkeys([*self._waiting, *revisits]), key=lambda each: each.time):
            original = originals.get(revisit.refers_to) or revisit.original(self._index)
            if revisit.names_nothing or self._is_erased(revisit.url) or (original and original.erased):
                self._result.passed_over += 1
            elif revisit.is_empty:
                self._take_empty(revisit)
            elif original and original.body_place:
                originals |= {revisit.record: original} if revisit.record else {}
                self._repeat(revisit, original)
            else:
                left.append(revisit)
        self._result.waiting = len(set(left) & set(revisits))
        if (waiting := list(dict.fromkeys(each.for_the_log() for each in left))) != self._waiting:
            self._run.log_site(WAITING, waiting)
            self.has_written = True

    def _is_erased(self, url: str) -> bool:
        return any(order.names(url) for order in self._erasures)

    def _take_empty(self, revisit: Revisit) -> None:
        own = parse_head((revisit.head or "").encode("latin-1"))
        head = reframed(own, _BODILESS) if own.tokens("content-length") != ["0"] else own
        exchange = Exchange(revisit.url, datetime.fromisoformat(revisit.time), None, b"", head, BytesIO(), 0)
        self._log(exchange, exchange.digests(0), None, mended=head is not own)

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
            self._log(
                replace(base, head=head), Digests(entry.size, entry.xxh3, entry.sha256), None, mended=head is not own
            )

    def _is_held(self, url: str, time: datetime, state: tuple[int, str, str | None]) -> bool:
        entries = [*self._taken.get(url, ()), *(row.entry for row in self._index.versions_at(url, time))]
        return any((each.time, each.status, each.sha256, each.location) == (time, *state) for each in entries)

    def _log(self, exchange: Exchange, digests: Digests, record: Foreign | None, *, mended: bool) -> None:
        url, head, fields = exchange.url, exchange.head, record.fields if record else {}
        if self._is_erased(url):
            self._result.passed_over += 1
            return
        soft = NOT_FOUND.lower() in fields
        location = None if soft or not head.location else join(url, head.location) or head.location
        if self._is_held(url, exchange.time, (head.status, digests.sha256, location)):
            self._result.already_held += 1
            return
        payload = sha1_digest(exchange.raw())
        original = self._original(exchange, payload) if head.status == 200 and digests.size else None
        marks = {"Harvester-Imported": "mended headers" if mended else "as found"}
        packed = self._run.warcs.pack(exchange, payload, original, not_found=soft, marks=marks)
        written = self._run.warcs.append(packed)
        gone = soft or head.status in GONE
        entry = Entry(
            *(self._run.next_entry_number(), url, exchange.time, "deleted" if gone else "added", head.status),
            *(written.record, digests.size, digests.sha256, digests.xxh3, payload),
            since=date_of(fields["harvester-since"]) if "harvester-since" in fields else None,
            mime=head.mime,
            location=location,
            coding=head.coding,
            original=original.n if original else None,
            extent=fields.get("harvester-extent") if fields.get("harvester-extent") in EXTENTS else None,
            plumbing=url.endswith("/robots.txt") or "harvester-plumbing" in fields,
            reading=head.reading,
            source=record.uri("warc-record-id") if record else "",
            source_digest=plain_digest(fields.get("warc-payload-digest", "")),
            seen_until=date_of(fields["harvester-confirmed"]) if "harvester-confirmed" in fields else None,
        )
        self._enter(entry, fields.get("harvester-moved-from"))
        self._run.log_entry(entry, written, None)
        self._run.checkpoint()

    def _enter(self, entry: Entry, moved_from: str | None) -> None:
        self._taken.setdefault(entry.url, []).append(entry)
        if entry.status == 200 and entry.original is None:
            self._originals[entry.payload, entry.coding] = entry
        if moved_from:
            self._moves.append((moved_from, entry))
        # The validators may now be those of another version than the one that stands.
        if notes := self._notes.pop(entry.url, None):
            self._run.log_notes(entry.url, notes._replace(etag=None, last_modified=None, lastmod=None, unread=True))
        self._result.imported += 1
        self.has_written = True

    def _original(self, exchange: Exchange, payload: str) -> Entry | None:
        held = (row.entry for row in self._index.by_payload(payload) if row.place)
        fitting = (each for each in held if (each.status, each.coding) == (200, exchange.head.coding))
        return self._originals.get((payload, exchange.head.coding)) or next(fitting, None)

    def link_moves(self) -> None:
        for url, new in self._moves:
            if ends := self._taken.get(url):
                self._run.log_move(min(ends, key=lambda each: abs(each.time - new.time)), new)


def _read(request: Foreign) -> bytes:
    request.block.seek(0)
    return request.block.read(1 << 20)
