"""Decides for each known URL whether this run asks for it, and puts on record what it did not."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta

from harvester.archive.categories import OCCASIONAL, Category
from harvester.archive.records import How, Notes, Role
from harvester.changes import traps
from harvester.changes.policy import Action, Policy, decide, decide_occasional, is_build_stamp, is_due
from harvester.errors import Remark
from harvester.harvest.context import Harvest
from harvester.harvest.ledger import Known
from harvester.times import EPOCH, from_micros, stamp
from harvester.urls import Patterns
from sitemaps import parse_lastmod
from spiders.auditor import UNFINISHED
from spiders.categoriser import Categoriser
from spiders.plan.assets import is_steady
from spiders.plan.hints import Hints
from spiders.schedule import Schedule


class Planner:
    """Nothing is planned until `release`; after that, each URL is as it is found."""

    def __init__(
        self, harvest: Harvest, schedule: Schedule, categoriser: Categoriser, leave_out: Callable[[Known], bool]
    ) -> None:
        self._harvest, self._schedule, self._categoriser, self._leave_out = harvest, schedule, categoriser, leave_out
        self._ledger, self._scope, self._settings = harvest.ledger, harvest.scope, harvest.settings
        unfinished = self._ledger.site(UNFINISHED)
        self._policy = Policy(
            self._settings.lastmod,
            self._settings.full,
            timedelta(seconds=self._settings.max_age),
            harvest.run.number,
            datetime.fromisoformat(unfinished) if unfinished else EPOCH,
            harvest.index.run_starts(),
        )
        self._hints, self._watched = Hints(), Patterns(self._settings.watch_urls)
        self._is_released = False
        self._told: set[str] = set()
        self.skipped: dict[str, Known] = {}
        """The pages that a hint vouches for."""
        self.steady: dict[str, Known] = {}
        """The assets that need only be sampled."""
        self._resting: dict[str, Known] = {}

    def take_listings(self, pages: dict[str, str | None], hints: Hints, *, whole: bool, comparable: bool) -> None:
        """`pages` are the sitemaps'. `comparable`: the sources that list pages are those of the last run."""
        self._hints = hints
        self._weigh_dates([date for date in pages.values() if date])
        if pages and not any(map(self._scope.contains, pages)) and not self._scope.is_ours(first := next(iter(pages))):
            self._harvest.warn(Remark(f"the sitemaps list only URLs of another site, such as {first}; going by links"))
        pages |= dict.fromkeys(hints.dates.keys() - pages.keys())
        before = sum(known.notes.listed and self._scope.contains(known.url) for known in self._ledger)
        now = sum(self._take_listed(url, date) for url, date in pages.items())
        if hints.tokens:
            self._take_hints(pages)
        if whole:
            self._harvest.listed = (before, now) if comparable else (0, 0)
            self._take_unlisted(pages)

    def _take_listed(self, url: str, date: str | None) -> bool:
        if not self._scope.contains(url):
            return False
        known = self._ledger.get(url) or self._ledger.add(url, Notes(listed=True))
        known.date = date
        if not known.notes.listed or known.notes.depth:
            nearer = known.live and known.notes.depth > 0 and self._settings.depth is not None
            self._ledger.note(known, listed=True, depth=0, hops=0, asked=None, unread=known.notes.unread or nearer)
        return True

    def _take_hints(self, pages: Mapping[str, str | None]) -> None:
        for url in self._hints.tokens:
            # A feed's links often carry tracking parameters, and then they are no page's own address.
            is_plain = "?" not in url and self._scope.contains(url) and not self._categoriser.by_rule(url)
            if is_plain and self._ledger.get(url) is None and self._settings.depth != 0:
                self._ledger.add(url, Notes(depth=1))
        for known in self._ledger:
            if known.notes.role == Role.PAGE:
                known.date, known.hints = self._hints.about(known.url, pages.get(known.url))

    def _take_unlisted(self, pages: Mapping[str, str | None]) -> None:
        for known in self._ledger:
            if known.notes.listed and known.url not in pages:
                self._ledger.note(known, listed=False, due=known.live, unread=known.live)
            # What is no longer named as a sitemap or a feed is a resource like any other.
            is_unused = known.notes.role == Role.PLUMBING and not known.settled
            if is_unused and not known.url.endswith("/robots.txt") and known.url not in self._harvest.platform.feeds:
                self._ledger.note(known, role=Role.PAGE, unread=known.live)

    def _weigh_dates(self, dates: list[str]) -> None:
        harvest = self._harvest
        telling = [min(dates), dates[0], max(dates)][: len(dates)] if dates else []
        harvest.is_stamped = is_build_stamp([date for date in map(parse_lastmod, telling) if date])
        ahead = stamp(harvest.run.started + timedelta(hours=14))
        harvest.evidence.update(
            lastmod_listed=len(dates),
            lastmod_stamped=harvest.is_stamped,
            lastmod_future=sum(date > ahead for date in dates),
        )

    def adapt_to_scope(self) -> None:
        """Links that were passed over under another scope may be wanted now."""
        ledger = self._ledger
        if ledger.site("scope") != self._scope.signature():
            for known in ledger:
                if known.live and known.notes.role != Role.PLUMBING:
                    ledger.note(known, unread=True)
            ledger.note_site("scope", self._scope.signature())

    def adapt_to_noise_rules(self) -> None:
        """What was noise under other rules may be a change now, and a 304 would hide it."""
        ledger, settings = self._ledger, self._settings
        rules = [list(map(str, settings.noise)), settings.keep_noise, settings.learn_noise]
        if ledger.site("noise_rules") != rules:
            for known in ledger:
                if known.notes.equivalent:
                    ledger.note(known, etag=None, last_modified=None, lastmod=None)
            ledger.note_site("noise_rules", rules)

    def release(self) -> None:
        self._is_released, now = True, self._harvest.run.clock.now()
        for known in self._ledger:
            self.plan(known, now)
        self._schedule.begin()

    def ask(self, wanted: list[Known]) -> None:
        """For what an audit takes out of the skipped."""
        for known in wanted:
            self.skipped.pop(known.url, None)
        self._schedule.send(wanted)

    def ask_again(self, known: Known) -> None:
        known.settled = False
        self.ask([known])

    def plan_what_is_due(self) -> bool:
        """For the alternates of pages that this run has found changed. Returns whether there were any."""
        due = [known for known in self._resting.values() if known.notes.due and not (known.planned or known.settled)]
        for known in due:
            self._schedule.add(known)
        return bool(due)

    def take_new(self, known: Known) -> None:
        if self._hints.tokens and known.notes.role == Role.PAGE:
            known.date, known.hints = self._hints.about(known.url, None)
        self.plan(known, is_new=True)

    def plan(self, known: Known, now: datetime | None = None, *, is_new: bool = False) -> None:
        if known.planned or not self._is_released or not self._scope.tracks(known.url, known.notes):
            return
        now = now or self._harvest.run.clock.now()
        if reason := self._cut_off(known):
            known.planned = True
            self._harvest.check(known, How.EXCLUDED, now, reason)
            if reason not in self._told:
                self._told.add(reason)
                self._harvest.warn(Remark(f"cut off {known.url[:200]} and its like: {reason}"))
        elif is_new or known.standing or known.last_asked or not self._leave_out(known):
            self._decide(known, now)

    def _decide(self, known: Known, now: datetime) -> None:
        url, notes, policy = known.url, known.notes, self._policy
        confirmed = from_micros(known.confirmed_before) if known.live else None
        is_watched = self._watched.match(url)
        if notes.category in OCCASIONAL and notes.role != Role.PLUMBING and not is_watched:
            action, shelf = decide_occasional(url, notes, confirmed, now, policy), self._resting
        elif confirmed and not is_watched and self._may_be_sampled(known, confirmed, now):
            action, shelf = Action.ASSUME, self.steady
        else:
            facts = {"has_news": notes.due or known.hints != notes.hints, "has_worked": known.standing is not None}
            action, shelf = decide(url, notes, confirmed, known.hint, now, policy, **facts), self.skipped
            known.planned = action is Action.ASSUME
        if action is Action.ASSUME or (action is Action.REST and shelf is self._resting):
            shelf[url] = known
        elif action is Action.ASK:
            self._schedule.add(known)

    def _may_be_sampled(self, known: Known, confirmed: datetime, now: datetime) -> bool:
        notes = known.notes
        if notes.role != Role.EMBED or notes.due or notes.listed or notes.category not in (None, Category.ASSET):
            return False
        is_audited = self._settings.lastmod == "audit" and not self._settings.full
        return (
            is_audited and is_steady(known.url, notes) and not is_due(known.url, confirmed, now, self._policy.max_age)
        )

    def _cut_off(self, known: Known) -> str | None:
        limits = self._settings.limits
        if len(known.url) > limits.url_length:
            return f"the URL is longer than {limits.url_length:,} characters (limits.url_length)"
        if known.notes.hops > limits.redirects:
            return f"it lies more than {limits.redirects} redirects away (limits.redirects)"
        if known.notes.nesting > limits.nesting:
            return f"it is embedded more than {limits.nesting} levels deep (limits.nesting)"
        return None if known.notes.listed else traps.overgrown(known.url, limits.path_repeats, limits.path_depth)

    def _assumed(self) -> Iterator[Known]:
        yield from (known for known in self.skipped.values() if not known.settled)
        for shelf in (self.steady, self._resting):
            yield from (known for known in shelf.values() if known.live and not (known.settled or known.planned))

    def account_for_the_rest(self) -> None:
        """Puts on record what was not asked for."""
        harvest, now, assumed = self._harvest, self._harvest.run.clock.now(), list(self._assumed())
        harvest.assume(assumed, now)
        for known in assumed:
            known.settled = True
        for known in self._ledger:
            if known.settled or not (known.planned or known.live) or not self._scope.tracks(known.url, known.notes):
                continue
            if not (known.standing or known.last_asked or known.notes.category in OCCASIONAL):
                harvest.backlog.append(known)
            harvest.check(known, How.DEFERRED, now)
            if known.planned and known.date and known.hints == known.notes.hints:  # It was due, and stays so.
                self._ledger.note(known, lastmod=known.notes.lastmod if known.date != known.notes.lastmod else None)
        self.skipped.clear()
