"""Writes a change to WARC: in full, or as a revisit when those very bytes are already held."""

import asyncio
from datetime import datetime
from functools import partial
from weakref import WeakValueDictionary

from harvester.archive.bodies import Stored
from harvester.archive.records import Entry, Role
from harvester.archive.warc_store import ENTRY, Packed, Written
from harvester.archive.warc_writing import Fields, sha1_digest
from harvester.changes.compare import Verdict
from harvester.errors import DamageError
from harvester.harvest.ledger import Known
from harvester.harvest.loop import sized
from harvester.harvest.observation import Observation, Received
from harvester.harvest.open_run import OpenRun
from harvester.http.exchange import Exchange
from harvester.times import from_micros
from pipelines.base import Pipeline


class WriteWarc(Pipeline):
    def __init__(self, harvest: OpenRun) -> None:
        super().__init__(harvest)
        # Of two equal bodies that arrive together, the second has to wait to become a revisit.
        self._twins: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def process(self, item: Observation) -> None:
        if item.received and item.verdict and item.verdict.is_stored:
            await self._write(item, item.received, item.verdict)

    async def _write(self, item: Observation, received: Received, verdict: Verdict) -> None:
        harvest, exchange, digests = self.harvest, received.exchange, received.digests
        known = harvest.ledger[item.url]
        away = exchange.elsewhere
        payload = away.payload if away else await sized(exchange.length, lambda: sha1_digest(exchange.raw()))
        async with self._twins.setdefault(payload, asyncio.Lock()):
            original = await self._original(received, payload)
            # Across several files, the order of records no longer gives their numbers.
            number = harvest.run.next_entry_number() if harvest.settings.workers > 1 else None
            details = original.entry if original else None, item.soft_gone, {ENTRY: str(number)} if number else {}
            written = (away and await away.write(*details)) or await self._write_here(exchange, payload, *details)
        item.written, item.original = written, original
        item.entry = Entry(
            n=number or harvest.run.next_entry_number(),
            url=item.url,
            time=exchange.time,
            kind=verdict.value,
            status=received.status,
            record=written.record,
            size=digests.size,
            sha256=digests.sha256,
            xxh3=digests.xxh3,
            payload=payload,
            since=self._since(known, item),
            mime=exchange.head.mime,
            location=None if item.soft_gone else received.location,
            coding=exchange.head.coding,
            original=original.entry.n if original else None,
            extent=item.extent if verdict in (Verdict.MODIFIED, Verdict.ADDED) else None,
            reading=exchange.head.reading,
            plumbing=known.notes.role == Role.PLUMBING,
        )

    async def _write_here(
        self, exchange: Exchange, payload: str, original: Entry | None, not_found: bool, marks: Fields
    ) -> Written:
        pack = partial(self.harvest.run.warcs.pack, exchange, payload, original, not_found=not_found, marks=marks)
        return await self._append(await sized(exchange.length, pack))

    def _since(self, known: Known, item: Observation) -> datetime | None:
        if known.standing is None:
            return datetime.fromisoformat(known.notes.asked) if known.notes.asked else None
        index = self.harvest.captures.index
        # The 304s of a server that lies have confirmed nothing.
        if item.distrusted and known.live and (row := index.entry(known.standing.n)):
            return index.last_fetch(row)
        return from_micros(known.standing.confirmed)

    async def _append(self, packed: Packed) -> Written:
        harvest = self.harvest
        async with harvest.writing:
            # After a failed write the file's end is unknown, and nothing more may go into it.
            if harvest.stop.error:
                raise harvest.stop.error
            try:
                return await sized(packed.length, partial(harvest.run.warcs.append, packed))
            except OSError as error:
                harvest.stop.abort(error)
                raise

    async def _original(self, received: Received, payload: str) -> Stored | None:
        # Replay tools serve a revisit's headers over the original's bytes, and take any 3xx revisit as empty.
        if received.status != 200 or not received.digests.size:
            return None
        wanted = (200, received.digests.sha256, received.exchange.head.coding)
        for stored in self.harvest.captures.originals(payload):
            entry = stored.entry
            if (entry.status, entry.sha256, entry.coding) == wanted and await self._is_whole(stored):
                return stored
        return None

    async def _is_whole(self, stored: Stored) -> bool:
        """A good copy is in hand, so it must not be traded for a damaged one."""
        if self.harvest.captures.is_of_this_run(stored.entry.n):
            return True
        try:
            await sized(stored.entry.size, lambda: sum(map(len, self.harvest.captures.bodies.decoded(stored))))
        except DamageError:
            return False
        return True
