"""Decides for each known URL whether this run asks for it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from harvester.archive.categories import OCCASIONAL, Category
from harvester.archive.index import Index
from harvester.archive.records import How, Role
from harvester.archive.run import RunWriter
from harvester.changes import traps
from harvester.changes.policy import Action, Policy, decide, decide_occasional, has_had_its_moment, is_due
from harvester.config.settings import Settings
from harvester.errors import Remark
from harvester.harvest.ledger import Known, Ledger, Shelf
from harvester.harvest.progress import Warn
from harvester.harvest.scope import Scope
from harvester.harvest.tally import Tally
from harvester.times import EPOCH, from_micros, to_micros
from harvester.urls import Patterns
from spiders.plan.assets import is_steady
from spiders.plan.hints.tokens import Hints
from spiders.plan.page_audit import UNFINISHED
from spiders.plan.schedule import Schedule


@dataclass(eq=False)
class Planner:
    """Nothing is planned until `release`; after that, each URL is as it is found."""

    settings: Settings
    run: RunWriter
    index: Index
    ledger: Ledger
    scope: Scope
    tally: Tally
    warn: Warn
    hints: Hints
    schedule: Schedule
    leave_out: Callable[[Known], bool]

    def __post_init__(self) -> None:
        settings, unfinished = self.settings, self.ledger.site(UNFINISHED)
        self._policy = Policy(
            settings.lastmod,
            settings.full,
            timedelta(seconds=settings.max_age),
            self.run.number,
            datetime.fromisoformat(unfinished) if unfinished else EPOCH,
            self.index.run_starts(),
        )
        self._watched = Patterns(settings.watch_urls)
        self._is_released = False
        self._told: set[str] = set()

    def release(self) -> None:
        self._is_released, now = True, self.run.clock.now()
        if not (self._policy.asks_for_all or self._watched):
            self._skip_the_plain(now)
        for known in self.ledger.unplanned():
            self.plan(known, now)
        self.schedule.begin()

    def _skip_the_plain(self, now: datetime) -> None:
        """Only pages that `plan` would skip too. They are nearly all of a large site, and need not be read whole."""
        pages = self.ledger.long_unmoved(to_micros(self._policy.unaudited_before)).briefs()
        time, period, longest = to_micros(now), round(self.settings.max_age * 1e6), self.settings.limits.url_length
        self.ledger.skip(
            page
            for page in pages
            if len(page.url) <= longest and not has_had_its_moment(page.url, page.confirmed_before, time, period)
        )

    def plan_what_is_due(self) -> bool:
        """For the alternates of pages that this run has found changed. Returns whether there were any."""
        due = [each for each in self.ledger.having("due") if each.shelf == Shelf.RESTING and not each.settled]
        for known in due:
            self.schedule.add(known)
        return bool(due)

    def take_new(self, known: Known) -> None:
        if self.hints.tokens and known.notes.role == Role.PAGE:
            date, said = self.hints.about(known.url, None)
            self.ledger.mark(known, date=date, hints=said)
        self.plan(known, is_new=True)

    def plan(self, known: Known, now: datetime | None = None, *, is_new: bool = False) -> None:
        if known.planned or not self._is_released or not self.scope.tracks(known.url, known.notes):
            return
        now = now or self.run.clock.now()
        if reason := self._cut_off(known):
            self.ledger.mark(known, planned=True)
            self.tally.check(known, How.EXCLUDED, now, reason)
            if reason not in self._told:
                self._told.add(reason)
                self.warn(Remark(f"cut off {known.url[:200]} and its like: {reason}"))
        elif is_new or known.standing or known.last_asked or not self.leave_out(known):
            self._decide(known, now)

    def _decide(self, known: Known, now: datetime) -> None:
        url, notes, policy = known.url, known.notes, self._policy
        confirmed = from_micros(known.confirmed_before) if known.live else None
        is_watched = self._watched.match(url)
        if notes.category in OCCASIONAL and notes.role != Role.PLUMBING and not is_watched:
            action, shelf = decide_occasional(url, notes, confirmed, now, policy), Shelf.RESTING
        elif confirmed and not is_watched and self._may_be_sampled(known, confirmed, now):
            action, shelf = Action.ASSUME, Shelf.STEADY
        else:
            facts = {"has_news": notes.due or known.hints != notes.hints, "has_worked": known.standing is not None}
            action, shelf = decide(url, notes, confirmed, known.hint, now, policy, **facts), Shelf.SKIPPED
        if action is Action.ASK:
            self.schedule.add(known)
        elif action is Action.ASSUME or shelf is Shelf.RESTING:
            self.ledger.mark(known, shelf=shelf, planned=shelf is Shelf.SKIPPED)

    def _may_be_sampled(self, known: Known, confirmed: datetime, now: datetime) -> bool:
        notes = known.notes
        if notes.role != Role.EMBED or notes.due or notes.listed or notes.category not in (None, Category.ASSET):
            return False
        is_audited = self.settings.lastmod == "audit" and not self.settings.full
        return (
            is_audited and is_steady(known.url, notes) and not is_due(known.url, confirmed, now, self._policy.max_age)
        )

    def _cut_off(self, known: Known) -> str | None:
        limits = self.settings.limits
        if len(known.url) > limits.url_length:
            return f"the URL is longer than {limits.url_length:,} characters (limits.url_length)"
        if known.notes.hops > limits.redirects:
            return f"it lies more than {limits.redirects} redirects away (limits.redirects)"
        if known.notes.nesting > limits.nesting:
            return f"it is embedded more than {limits.nesting} levels deep (limits.nesting)"
        return None if known.notes.listed else traps.overgrown(known.url, limits.path_repeats, limits.path_depth)
