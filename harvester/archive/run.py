"""A run under way. It writes only under work/, which readers ignore."""

import os
import secrets
import time
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Any

from harvester.archive import log
from harvester.archive.chains import line_of
from harvester.archive.journal import JournalWriter
from harvester.archive.layout import Layout, run_id
from harvester.archive.manifest import Manifest
from harvester.archive.records import Check, Entry, Notes, Rendering
from harvester.archive.warc_store import WarcStore, Written
from harvester.archive.warc_writing import SOFTWARE, Fields
from harvester.files import sync
from harvester.http.tls import Chain, chain_id
from harvester.times import EPOCH, Clock, stamp, to_micros

# A kill costs at most this much finished work, and a power cut at most the longer time.
_FLUSH_FACTS = 80
_FLUSH_SECONDS = 1.0
_SYNC_SECONDS = 30.0
_MOST_WAITING = 12_000


class RunWriter:
    """`tally` names the count of the run's summary that a URL goes into, if any."""

    def __init__(
        self, layout: Layout, head: Manifest | None, kind: str, settings: dict[str, Any], about: Fields
    ) -> None:
        self.number = head.number + 1 if head else 1
        self.archive_id = (head.archive if head else None) or str(uuid.uuid4())
        self.clock = Clock(head.finished if head else EPOCH)
        self.started = self.clock.now()
        self._last_entry = head.last_entry if head else 0
        # The random part keeps apart the files of two writers that both believe they hold the lock.
        self.folder = layout.work / f"{run_id(self.number)}-{self.started:%Y%m%d%H%M%S}-{secrets.token_hex(3)}"
        self.folder.mkdir()
        self.warcs = WarcStore(self.folder, {"isPartOf": f"urn:uuid:{self.archive_id}", **about})
        self._journal = JournalWriter(self.folder)
        self._chains: set[str] = set()
        self._flushed = self._synced = time.monotonic()
        header = {
            "archive": self.archive_id,
            "number": self.number,
            "previous": head and head.digest,
            "software": SOFTWARE,
            "started": stamp(self.started),
            "kind": kind,
            "settings": settings,
            "last_entry": self._last_entry,
        }
        self._journal.add("run", header)
        self._journal.flush()
        sync(layout.work)

    def next_entry_number(self) -> int:
        self._last_entry += 1
        return self._last_entry

    def log_entry(self, entry: Entry, written: Written, tally: str | None) -> None:
        self._log_chain(written.chain)
        self._journal.add("entry", entry.to_json(), written.place, written.end, tally)

    def _log_chain(self, chain: Chain) -> None:
        """Before the first record that names it, so that every prefix of the journal has the chains of its records."""
        if chain and (name := chain_id(chain)) not in self._chains:
            self._chains.add(name)
            self._journal.add("chain", line_of(chain))

    def log_move(self, old: Entry, new: Entry) -> None:
        self._journal.add("move", {"move": [old.n, new.n]}, old.url, new.url)

    def log_file(self, name: str, size: int) -> None:
        """For a WARC file that was written whole, and has no new entry."""
        self._journal.add("file", name, size)

    def log_whole(self, suffix: str, lines: Iterable[dict[str, Any]]) -> str:
        """Writes a further file of the log, and returns its path within the archive."""
        log.write_lines(path := self.folder / f"{self.folder.name}{suffix}", lines)
        self._journal.add("whole", path.name)
        return f"log/{path.name}"

    def log_closed(self, worker: int) -> None:
        """The worker will write no more."""
        self._journal.add("closed", worker)

    def log_derived(self, written: Written) -> None:
        self._log_chain(written.chain)
        self._journal.add("derived", written.record, written.place, written.end)

    def log_rendering(self, rendering: Rendering) -> None:
        self._journal.add("rendering", rendering.to_json())

    def log_unrendered(self, url: str, reason: str) -> None:
        self._journal.add("rendering", {"url": url, "time": stamp(self.clock.now()), "problem": reason})

    def log_database(self, sizes: dict[str, int], time: datetime) -> None:
        """For files that are whole and synced."""
        self._journal.add("database", sizes, stamp(time))
        self._journal.flush()

    def log_check(self, check: Check, tally: str | None) -> None:
        self._journal.add("check", check.url, check.entry, check.how, to_micros(check.time), check.reason, tally)
        self._keep_small()

    def log_wait(self, url: str, reason: str) -> None:
        """Written at once, since a run that seems to hang may well be killed."""
        self._journal.add("wait", url, to_micros(self.clock.now()), reason)
        self.warcs.flush()
        self._journal.flush()

    def log_assumed(self, entries: Iterable[int], time: datetime) -> None:
        """For entries whose URLs have nothing else logged in this run. Each counts as skipped."""
        rest = iter(entries)
        while some := list(islice(rest, _MOST_WAITING)):
            self._journal.add_assumed(to_micros(time), some)
            self._keep_small()

    def log_notes(self, url: str, notes: Notes) -> None:
        self._journal.add_notes(url, notes)
        self._keep_small()

    def _keep_small(self) -> None:
        if len(self._journal) > _MOST_WAITING:
            self.checkpoint()

    def log_site(self, key: str, value: object) -> None:
        self._journal.add("site", key, value)

    def checkpoint(self) -> None:
        """Call often, between captures. It writes only when enough has gathered."""
        now = time.monotonic()
        if len(self._journal) < _FLUSH_FACTS and now - self._flushed < _FLUSH_SECONDS:
            return
        self._flushed = now
        self.warcs.flush()
        self._journal.flush()
        if now - self._synced > _SYNC_SECONDS:
            self._synced = now
            self.warcs.sync()
            os.fsync(self._journal.fileno())

    def end(
        self,
        outcome: str,
        counts: dict[str, int],
        alarms: list[str],
        losses: Sequence[object] = (),
        *,
        erasure: object = None,
    ) -> None:
        self.warcs.close()
        ending = {"outcome": outcome, "counts": counts, "alarms": alarms, "losses": losses, "erasure": erasure}
        self._journal.add("end", ending | {"finished": stamp(self.clock.now())})
        self._journal.flush()
        os.fsync(self._journal.fileno())
        self._journal.close()

    def abandon(self) -> None:
        """Leaves the work for the next writer to recover, saving what still can be."""
        with suppress(OSError, ValueError):
            self.warcs.close()
        with suppress(OSError, ValueError):
            self._journal.flush()
        self._journal.close()
