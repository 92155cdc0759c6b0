"""Renderings in an export: a record that describes each, and after it the records of its parts."""

import hashlib
import json
import uuid
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain, pairwise
from typing import NamedTuple

from harvester.archive.bodies import Stored
from harvester.archive.records import ANSWER, Answer, Derived, Entry, Rendering
from harvester.archive.renderings import Rendered, as_read, derived, is_withheld, renderings_of
from harvester.archive.run import RunWriter
from harvester.archive.warc_store import WITHHELD
from harvester.archive.warc_writing import Fields, new_record_id
from harvester.config.settings import Limits
from harvester.exchange.certificates import ArrivingChains, is_a_chain
from harvester.exchange.containers import Foreign
from harvester.exchange.foreign import date_of, exchange_of, request_of
from harvester.exchange.selection import Selection
from harvester.http.exchange import Exchange
from harvester.http.head import MessageError
from harvester.http.tls import Tls
from harvester.times import stamp
from harvester.urls import normalise

_DERIVED, _KIND = "Harvester-Derived", "rendering"
_LARGEST = 4 * Limits().page_size


class Part(NamedTuple):
    stored: Stored
    record: str
    """Its id in the export."""
    answer: Answer | None


def renderings_in(selection: Selection) -> Iterator[Rendered]:
    """Those that held in its time, and whose page and all that it loaded are in it. Changes alone can stand on none."""
    reader, request = selection.reader, selection.request
    urls = [url for (url,) in reader.index.ask("SELECT DISTINCT url FROM renderings ORDER BY url")]
    given, start = {row.entry.n for row in selection} if urls else set(), request.start or request.end

    def belongs(row: Rendered) -> bool:
        made = row.rendering
        if request.changes_only:
            return start < made.time <= request.end
        sources = filter(None, (reader.index.at(url, made.time) for url in (made.url, *made.loaded)))
        is_current = made.time <= request.end and (row.until is None or row.until > start)
        return is_current and all(each.entry.n in given or each.entry.kind == "deleted" for each in sources)

    for url in filter(selection.covers, urls):
        rows = as_read(reader, reader.index.versions(url))
        chosen = [row for row in rows if isinstance(row, Rendered) and belongs(row)]
        following = {one.time: other for one, other in pairwise(renderings_of(reader.index, url))}
        for row in chosen:
            # Or it would stand in for one that is withheld or pruned.
            if (
                (after := following.get(row.rendering.time))
                and after.time <= request.end
                and is_withheld(reader.index, after)
            ):
                yield replace(row, rendering=replace(row.rendering, superseded=after.time))
            else:
                yield row


def parts_of(selection: Selection, row: Rendered) -> list[Part]:
    """Renderings can share a record. In an export each has its own, so that any one can be taken alone."""
    made, index = row.rendering, selection.reader.index
    found: list[tuple[Derived, str | None, Answer | None]] = [(made.dom, "text/html", None)]
    found += [(made.screenshot, "image/png", None)] if made.screenshot else []
    found += [(each.part, each.mime, each) for each in made.answers]
    return [Part(derived(index, row.capture, part, mime), _own_id(part, made), answer) for part, mime, answer in found]


def _own_id(part: Derived, rendering: Rendering) -> str:
    return f"<urn:uuid:{uuid.uuid5(uuid.NAMESPACE_URL, part.record + stamp(rendering.time))}>"


def target_of(kind: str, url: str) -> str:
    """pywb indexes records of every type, and would serve one that had the page's own URL in place of the page."""
    return f"urn:{kind}:{url}"


def description_of(row: Rendered) -> tuple[Fields, bytes]:
    made = row.rendering
    fields = {
        "WARC-Type": "metadata",
        "WARC-Record-ID": new_record_id(),
        "WARC-Date": stamp(made.time),
        "WARC-Target-URI": target_of(_KIND, made.url),
        _DERIVED: _KIND,
        "Content-Type": "application/json",
    }
    renamed = _with_parts(made, [part._replace(record=_own_id(part, made)) for part in made.parts])
    return fields, json.dumps(renamed.to_json() | {"page": row.capture.entry.sha256}).encode()


def _with_parts(rendering: Rendering, parts: list[Derived]) -> Rendering:
    rest = iter(parts)
    dom, screenshot = next(rest), next(rest) if rendering.screenshot else None
    answers = tuple(each._replace(part=next(rest)) for each in rendering.answers)
    return replace(rendering, dom=dom, screenshot=screenshot, answers=answers)


def is_an_answer(record: Foreign) -> bool:
    return ANSWER.lower() in record.fields


def is_a_description(record: Foreign) -> bool:
    return record.get(_DERIVED.lower()) == _KIND


def arriving_in(records: Iterator[Foreign], now: datetime, complain: Callable[[str], None]) -> Iterator["Arriving"]:
    """Each rendering among a file's records, once all its parts have come and match their hashes."""
    arriving: Arriving | None = None
    chains = ArrivingChains()
    for record, after in pairwise(chain(records, [None])):
        assert record
        try:
            if is_a_description(record):
                arriving = Arriving(record, now)
            elif is_a_chain(record):
                chains.take(record)
            elif arriving:
                arriving.take(record, request_of(record, after), chains.tls_of(record))
            if arriving and arriving.is_whole:
                yield arriving
                arriving = None
            elif arriving and (after is None or is_a_description(after)):
                raise MessageError("a part of it is missing")
        except MessageError as error:
            complain(f"{record.where}: a rendering is left out, since {error}")
            arriving = None


class Arriving:
    """A rendering that is being imported. Each step raises MessageError if the export is not as we write it."""

    def __init__(self, description: Foreign, now: datetime) -> None:
        self.where = description.where
        try:
            data = json.loads(_block(description))
            made = self.rendering = Rendering.from_json(data)
            self.page_sha256 = data["page"]
            urls = made.url, *made.loaded, *(each.url for each in made.answers)
            words = made.cut or "", *(f"{each.method}{each.key + (each.mime or '')}" for each in made.answers)
            is_sound = all(normalise(url) == url for url in urls) and made.time <= now and made.edition >= 0
            is_sound &= made.superseded is None or made.time < made.superseded <= now
            is_sound &= all(isinstance(each, str) for each in (*words, *(part.record for part in made.parts)))
            is_sound &= len({part.record for part in made.parts}) == len(made.parts)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            is_sound = False
        if not is_sound:
            raise MessageError("its description is damaged, or dated in the future")
        self._found: dict[str, bytes | Exchange] = {}

    @property
    def is_whole(self) -> bool:
        return all(part.record in self._found for part in self.rendering.parts)

    def take(self, record: Foreign, request: Foreign | None, tls: Tls | None) -> None:
        made, own = self.rendering, record.get("warc-record-id")
        found: object
        if (part := next((each for each in made.parts if each.record == own), None)) is None:
            return
        if answer := next((each for each in made.answers if each.part == part), None):
            sent, time = _block(request) if request else b"", date_of(record.get("warc-date")) or made.time
            exchange, digests, _ = exchange_of(record, answer.url, time, sent, _LARGEST)
            withheld = (names,) if request and (names := request.get(WITHHELD.lower())) else ()
            is_same = (exchange.head.status, exchange.head.mime) == (answer.status, answer.mime)
            self._found[own] = replace(exchange, withheld=withheld, tls=tls)
            found = is_same and (digests.sha256, digests.size)
        else:
            self._found[own] = body = _block(record)
            found = hashlib.sha256(body).hexdigest(), len(body)
        if found != (part.sha256, part.size):
            raise MessageError("a part of it does not match its hash")

    def write(self, run: RunWriter, page: Entry) -> None:
        made, parts = self.rendering, list[Derived]()
        methods = {each.part.record: each.method for each in made.answers}
        for part in made.parts:
            if isinstance(found := self._found[part.record], bytes):
                written = run.warcs.append_derived(page, made.time, "text/html" if not parts else "image/png", found)
            else:
                written = run.warcs.append_answer("".join(filter(str.isalpha, methods[part.record])), found)
                found.close()
            run.log_derived(written)
            parts.append(part._replace(record=written.record))
        run.log_rendering(_with_parts(made, parts))


def _block(record: Foreign) -> bytes:
    record.block.seek(0)
    if len(block := record.block.read(_LARGEST + 1)) > _LARGEST:
        raise MessageError(f"a record of it has more than {_LARGEST:,} bytes")
    return block
