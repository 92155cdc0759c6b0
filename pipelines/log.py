"""Logs each observation, as a change entry or a check, and notes what the next run has to know."""

from typing import Any

from harvester.archive.records import How
from harvester.changes.compare import Verdict, describe, validators
from harvester.harvest.ledger import Known
from harvester.harvest.observation import Observation, Received
from harvester.times import stamp
from pipelines.base import Pipeline


class WriteLog(Pipeline):
    async def process_item(self, item: Observation) -> Observation:
        harvest, known = self.harvest, self.harvest.ledger[item.url]
        notes = _notes(known, item, item.received) if item.received else {}
        if item.problem:
            harvest.check(known, item.problem.how, item.time, item.problem.reason)
            # A page that could not be asked for is not assumed next time.
            chosen = harvest.settings.is_limited and item.problem.how is How.FAILED
            harvest.ledger.note(known, lastmod=None, tried=stamp(item.time) if chosen else None)
        elif item.verdict and item.verdict.is_stored:
            assert item.entry
            assert item.written
            # A journal may end after any line. Where two versions are in play, no validator may vouch for either.
            interim = {"lastmod": None, "etag": None, "last_modified": None} if item.held else notes
            harvest.ledger.note(known, **interim, unread=not item.is_gone)
            harvest.run.log_entry(
                item.entry,
                item.written,
                harvest.tally(known, item.entry.kind if item.verdict.is_change else "unchanged"),
            )
            harvest.ledger.enter(known, item.entry, item.written.place, item.original)
        elif item.received:
            self._check(known, item, item.received)
        harvest.ledger.note(known, **notes)
        harvest.run.checkpoint()
        return item

    def _check(self, known: Known, item: Observation, received: Received) -> None:
        if item.verdict is Verdict.ABSENT:
            how = How.FETCHED if known.standing else How.ABSENT
            self.harvest.check(
                known, how, item.time, "the site's not-found page" if item.soft_gone else describe(received.status)
            )
        elif item.verdict is Verdict.UNCHANGED:
            self.harvest.check(known, How.FETCHED, item.time)
        else:
            # A 304 vouches for the body that its validators came with, which may not be the stored one.
            exact = item.verdict is Verdict.NOT_MODIFIED and not known.notes.equivalent
            self.harvest.check(known, How.NOT_MODIFIED if exact else How.EQUIVALENT, item.time)


def _notes(known: Known, item: Observation, received: Received) -> dict[str, Any]:
    notes: dict[str, Any] = {"lastmod": known.date, "tried": None}
    if item.is_gone:
        return notes | {"dead_since": known.notes.dead_since or stamp(item.time), "asked": stamp(item.time)}
    if item.verdict is Verdict.NOT_MODIFIED:
        # Keeping the validators that came with the body is safe even where the 304 carries others.
        return notes
    etag, last_modified = (None, None) if received.location else validators(received.exchange.head)
    equivalent = item.verdict is Verdict.EQUIVALENT and not received.location
    return notes | {
        "etag": etag,
        "last_modified": last_modified,
        "equivalent": equivalent,
        "dead_since": None,
        "asked": None,
    }
