"""Sorts the records of an imported file: captures, revisits, holes and renderings."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from itertools import chain, pairwise
from pathlib import Path

from harvester.archive.renderings import renderings_of
from harvester.archive.warc_store import WITHHELD
from harvester.changes.compare import unusable
from harvester.config.settings import Limits
from harvester.exchange.certificates import ArrivingChains, is_a_chain
from harvester.exchange.containers import CAPTURES, Foreign, records_in
from harvester.exchange.foreign import date_of, exchange_of, head_of, request_of, sent_in
from harvester.exchange.holes import is_hole
from harvester.exchange.import_log import ImportLog
from harvester.exchange.ranges import as_whole, whole_length
from harvester.exchange.renderings import arriving_in, is_a_description, is_an_answer
from harvester.exchange.revisits import Revisit, is_vague
from harvester.exchange.segments import Segments, is_segment
from harvester.http.head import MessageError
from harvester.urls import normalise


class RecordImporter:
    def __init__(self, log: ImportLog) -> None:
        self._log = log
        self._rendered: set[tuple[str, datetime]] = set()
        self._chains = ArrivingChains()
        self.with_renderings: dict[Path, None] = {}

    def take_file(self, path: Path, segments: Segments) -> Iterator[Revisit]:
        """A response's request stands right before or after it."""
        records = records_in(path, self._log.run.folder, self._log.result.problems.append)
        before: Foreign | None = None
        for record, after in pairwise(chain(records, [None])):
            if record and is_segment(record):
                segments.add(record, before, after)
            elif record and is_a_description(record):
                self.with_renderings[path] = None
            elif record and record.get("warc-type") in CAPTURES and not is_an_answer(record):
                yield from self._take(record, request_of(record, before, after))
            elif record and is_hole(record):
                self._log.take_hole(record)
            elif record and is_a_chain(record):
                self._chains.take(record)
            before = record

    def take_renderings(self, path: Path) -> None:
        index, result = self._log.index, self._log.result
        records = records_in(path, self._log.run.folder, lambda problem: None)  # The first reading told of those.
        for arriving in arriving_in(records, self._log.run.started, result.problems.append):
            made = arriving.rendering
            sources = [index.at(url, made.time) for url in (made.url, *made.loaded)]
            urls, page = (made.url, *made.loaded, *(each.url for each in made.answers)), sources[0]
            is_held = any(each.time == made.time for each in renderings_of(index, made.url))
            if any(map(self._log.is_erased, urls)) or any(row and (row.erased or row.pruned) for row in sources):
                result.passed_over += 1
            elif is_held or (made.url, made.time) in self._rendered:
                result.already_held += 1
            elif page is None or page.entry.sha256 != arriving.page_sha256:
                lack = "is left out, since that version of the page is not held; import it again once that is"
                result.problems.append(f"{arriving.where}: a rendering of {made.url} {lack}")
            else:
                arriving.write(self._log.run, page.entry)
                self._log.run.checkpoint()
                self._rendered.add((made.url, made.time))
                result.renderings += 1
                self._log.has_written = True

    def take_joined(self, segments: Segments) -> Iterator[Revisit]:
        for series in segments:
            try:
                record = segments.joined(series)
            except MessageError as error:
                self._log.result.problems.append(f"{series.where}: {series.url} is left out, since {error}")
            else:
                yield from self._take(record, series.request)

    def _take(self, record: Foreign, sent: Foreign | None) -> Iterator[Revisit]:
        request = sent_in(sent) if sent else b""
        url, time = (
            normalise(record.uri("warc-target-uri")),
            date_of(record.get("harvester-again") or record.get("warc-date")),
        )
        head = head_of(record) if record.get("warc-type") != "resource" else None
        head = as_whole(head) if head and whole_length(head) else head
        if url is None or not (request or b"GET ").startswith(b"GET ") or (head and unusable(head, conditional=True)):
            self._log.result.passed_over += 1
        elif time is None or time > self._log.run.started:
            self._log.result.problems.append(f"{record.where}: {url} has no date, or one in the future")
        elif record.get("warc-type") == "revisit" or (head and head.status == 304):
            revisit = Revisit.of(record, url, time, head)
            if revisit.names_nothing and is_vague(record, url):
                self._log.result.problems.append(
                    f"{record.where}: {url} is left out, since its original cannot be told"
                )
            else:
                yield revisit
        else:
            try:
                exchange, digests, mended = exchange_of(record, url, time, request, Limits().inflated_size)
            except MessageError as error:
                self._log.result.problems.append(f"{record.where}: {url} is left out, since {error}")
                return
            # That a capture was made with credentials must outlast any export and import.
            withheld = (sent.get(WITHHELD.lower()),) if sent else ()
            if self._chains.is_first_to_lack(record):
                self._log.result.problems.append(f"{record.where}: the file lacks the certificates that {url} names")
            with closing(exchange):
                tls = self._chains.tls_of(record)
                self._log.log(replace(exchange, withheld=withheld, tls=tls), digests, record, mended=mended)
