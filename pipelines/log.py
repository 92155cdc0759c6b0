"""Logs each observation, as a change entry or a check, and notes what the next run has to know."""

from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.signalmanager import SignalManager

from harvester.archive.categories import OCCASIONAL
from harvester.archive.records import How, Role
from harvester.changes.compare import REFUSED, Verdict, describe, validators
from harvester.errors import HarvesterError
from harvester.harvest.alternates import mark_alternates
from harvester.harvest.ledger import Known
from harvester.harvest.observation import Observation, Problem, Received, observation_logged
from harvester.times import stamp
from pipelines.base import Pipeline

_BROKEN = (400, 405, 406, 422, 500, 501)


class WriteLog(Pipeline):
    _signals: SignalManager | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        pipeline = super().from_crawler(crawler)
        pipeline._signals = crawler.signals
        return pipeline

    async def process(self, item: Observation) -> None:
        if item.verdict is None or (item.verdict.is_stored and not item.written):
            raise HarvesterError(f"a subclass of a pipeline has not done its base's work for {item.url}")
        harvest, known = self.harvest, self.harvest.ledger[item.url]
        notes = _notes(known, item, item.received) if item.received else {}
        if item.received and harvest.run.number > 1:
            # Before the entry, so that no kill leaves them standing.
            mark_alternates(harvest.ledger, harvest.captures, known, item)
        if item.problem:
            self._fail(known, item, item.problem)
        elif item.verdict and item.verdict.is_stored:
            assert item.entry
            assert item.written
            # A journal may end after any line. Where two versions are in play, no validator may vouch for either.
            interim = {"lastmod": None, "etag": None, "last_modified": None} if item.held else notes
            harvest.ledger.note(known, **interim, unread=not item.is_gone)
            harvest.run.log_entry(
                item.entry,
                item.written,
                harvest.tally.count(known, item.entry.kind if item.verdict.is_change else "unchanged"),
            )
            harvest.captures.enter(known, item.entry, item.written.place, item.original)
        elif item.received:
            self._check(known, item, item.received)
        harvest.ledger.note(known, **notes)
        harvest.run.checkpoint()
        if self._signals:
            self._signals.send_catch_log(observation_logged, observation=item)

    def _fail(self, known: Known, item: Observation, problem: Problem) -> None:
        harvest, notes = self.harvest, known.notes
        # Some sites answer their own broken links with a 400 or a 500.
        is_broken = problem.status in _BROKEN and not (known.standing or notes.listed)
        is_vital = notes.role == Role.PLUMBING or item.url in harvest.scope.entrances
        is_refusal = (problem.status in REFUSED or is_broken) and not is_vital
        is_old_news = is_refusal and notes.refused and notes.category not in OCCASIONAL
        harvest.tally.check(known, problem.how, item.time, problem.reason, "refused" if is_old_news else "")
        if is_old_news and known.live and harvest.scope.is_ours(item.url):
            harvest.tally.refusals[item.url] = problem.reason
        # A page that could not be asked for is not assumed next time.
        chosen = harvest.settings.is_limited and problem.how is How.FAILED
        due = known.live and problem.how is How.FAILED and (notes.category in OCCASIONAL or notes.role == Role.EMBED)
        tried = stamp(item.time) if chosen else None
        harvest.ledger.note(known, lastmod=None, tried=tried, refused=is_refusal, due=due)
        if is_broken and is_old_news:
            harvest.ledger.note(known, dead_since=notes.dead_since or stamp(item.time), asked=stamp(item.time))

    def _check(self, known: Known, item: Observation, received: Received) -> None:
        if item.verdict is Verdict.ABSENT:
            how = How.FETCHED if known.standing else How.ABSENT
            reason = "the site's not-found page" if received.status < 400 else describe(received.status)
            self.harvest.tally.check(known, how, item.time, reason)
        elif item.verdict is Verdict.UNCHANGED:
            self.harvest.tally.check(known, How.FETCHED, item.time)
        else:
            # A 304 vouches for the body that its validators came with, which may not be the stored one.
            exact = item.verdict is Verdict.NOT_MODIFIED and not known.notes.equivalent
            self.harvest.tally.check(known, How.NOT_MODIFIED if exact else How.EQUIVALENT, item.time)


def _notes(known: Known, item: Observation, received: Received) -> dict[str, Any]:
    notes: dict[str, Any] = {"lastmod": known.date, "hints": known.hints, "tried": None, "due": False}
    notes |= {"refused": False, "doubted": 0}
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
        "immutable": known.notes.role == Role.EMBED and "immutable" in received.exchange.head.tokens("cache-control"),
        "dead_since": None,
        "asked": None,
    }
