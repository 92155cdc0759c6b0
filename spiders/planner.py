"""A run's candidates: the sitemaps' URLs, every URL already known, and the links of what is captured."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta

from harvester.archive.records import How, Notes, Role
from harvester.changes import traps
from harvester.changes.policy import Action, Policy, decide, is_build_stamp
from harvester.content.references import Use
from harvester.errors import Remark
from harvester.harvest.context import Harvest
from harvester.harvest.ledger import Known
from harvester.times import EPOCH, from_micros, stamp
from harvester.urls import target_of
from sitemaps import parse_lastmod
from spiders.auditor import UNFINISHED
from spiders.frontier import Frontier
from spiders.spending import by_promise
from spiders.traps import Traps

_LOGOUT = re.compile(r"\b(?:log|sign)[_-]?(?:out|off)\b", re.IGNORECASE)


class Planner:
    """URLs gather until `release`; after that, each goes to the frontier as it is found."""

    def __init__(self, harvest: Harvest, frontier: Frontier, sample: Callable[[list[Known]], None]) -> None:
        self._harvest, self._frontier, self._sample = harvest, frontier, sample
        self._ledger, self._scope, self._settings = harvest.ledger, harvest.scope, harvest.settings
        unfinished = self._ledger.site(UNFINISHED)
        self._policy = Policy(
            self._settings.lastmod,
            self._settings.full,
            timedelta(seconds=self._settings.max_age),
            harvest.run.number,
            datetime.fromisoformat(unfinished) if unfinished else EPOCH,
        )
        self._gathered: list[Known] | None = []
        self._reserve: list[Known] = []
        self._fair_share: int | None = None
        self._traps = Traps(harvest)
        self._told: set[str] = set()
        self.skipped: dict[str, Known] = {}

    def take_listings(self, pages: Mapping[str, str | None], *, whole: bool) -> None:
        outside, before = [], sum(known.notes.listed and self._scope.contains(known.url) for known in self._ledger)
        for url, date in pages.items():
            known = self._ledger.get(url)
            if not self._scope.contains(url):
                outside.append(url)
                continue
            known = known or self._ledger.add(url, Notes(listed=True))
            known.date = date
            if not known.notes.listed or known.notes.depth:
                nearer = known.live and known.notes.depth > 0 and self._settings.depth is not None
                self._ledger.note(known, listed=True, depth=0, hops=0, asked=None, unread=known.notes.unread or nearer)
        self._weigh_dates([date for date in pages.values() if date])
        if whole:
            self._harvest.listed = before, len(pages) - len(outside)
            for known in self._ledger:
                if known.notes.listed and known.url not in pages:
                    self._ledger.note(known, listed=False)
                # What is no longer named as a sitemap is a resource like any other.
                if known.notes.role == Role.PLUMBING and not known.settled and not known.url.endswith("/robots.txt"):
                    self._ledger.note(known, role=Role.PAGE, unread=known.live)
        if pages and len(outside) == len(pages) and not self._scope.is_ours(outside[0]):
            self._harvest.warn(
                Remark(f"the sitemaps list only URLs of another site, such as {outside[0]}; going by links")
            )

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
        """What has waited longest goes first, so that a run that is stopped starves nothing."""
        now = self._harvest.run.clock.now()
        for known in self._ledger:
            self._plan(known, now)
        wanted, self._gathered = self._gathered or [], None
        if budget := self._settings.budget:
            spare = list(self.skipped.values()) if self._settings.lastmod == "audit" else []
            left = budget - self._harvest.progress.requests
            wanted = by_promise(self._harvest, wanted + spare, left)
            self._fair_share = max(1, left // 4)
            # A quarter is kept for the audit; what that leaves goes to the reserve.
            first = max(1, left * 3 // 4) if spare else len(wanted)
            wanted, self._reserve = wanted[:first], wanted[first:]
        else:
            wanted.sort(key=lambda known: known.last_asked)
        self.ask(wanted)

    def ask(self, wanted: list[Known]) -> None:
        self._sample(wanted[: self._settings.budget])
        for known in wanted:
            self.skipped.pop(known.url, None)
            self._frontier.add(known)

    def spend_reserve(self) -> bool:
        """Returns whether there was any. What the budget does not reach is still assumed."""
        reserve, self._reserve = [known for known in self._reserve if not known.settled], []
        for known in reserve:
            self._frontier.add(known)
        return bool(reserve)

    def ask_again(self, known: Known) -> None:
        known.settled = False
        self.skipped.pop(known.url, None)
        self._frontier.add(known)

    def take_links(self, parent: Known, links: Mapping[str, Use], body: bytes) -> None:
        """Outside the scope, only what a resource embeds is followed."""
        if self._settings.depth is None:
            links = self._ledger.not_yet_planned(links)
        inside, notes = self._scope.contains(parent.url), parent.notes
        embedded = Notes(Role.EMBED, notes.depth, nesting=notes.nesting + (notes.role == Role.EMBED))
        linked, new = Notes(Role.PAGE, notes.depth + 1), []
        for url, use in links.items():
            known = self._ledger.get(url)
            if use is Use.EMBED:
                self._found(url, embedded)
            elif inside and self._may_follow(url, use):
                if known:
                    self._found(url, linked)
                elif self._scope.tracks(url, linked):
                    new.append(url)
        admitted, sprawl = self._traps.admit(parent, new, body)
        for url in admitted:
            self._found(url, linked._replace(sprawl=sprawl))

    def _may_follow(self, url: str, use: Use) -> bool:
        if self._harvest.credentials and _LOGOUT.search(target_of(url)):
            return False
        return use is Use.LINK or self._settings.follow_actions

    def take_loaded(self, url: str, way: Notes) -> Known | None:
        """For what a browser asks for. None if it may not be."""
        if not self._may_follow(url, Use.LINK) or not self._scope.tracks(url, way):
            return None
        known = self._ledger.get(url)
        # A page that an app loads ahead stays a page, and is rendered in its turn.
        if not (known and known.notes.role == Role.PAGE and self._scope.tracks(url, known.notes) and known.planned):
            self._found(url, way if not known or not self._scope.tracks(url, known.notes) else known.notes)
        return self._ledger.get(url)

    def take_redirect(self, parent: Known, target: str) -> None:
        notes = parent.notes
        self._found(target, Notes(notes.role, notes.depth, notes.hops + 1, notes.nesting))

    def _found(self, url: str, way: Notes) -> None:
        """`way` tells how the URL was reached this time."""
        known = self._ledger.get(url)
        if known is None:
            if self._scope.tracks(url, way):
                self._plan(self._ledger.add(url, way))
            return
        notes = known.notes
        now_embedded = way.role == Role.EMBED and notes.role == Role.PAGE
        if now_embedded or (way.depth < notes.depth and self._settings.depth is not None):
            role = Role.EMBED if now_embedded else notes.role
            self._ledger.note(known, role=role, depth=min(way.depth, notes.depth), unread=known.live)
        if not known.planned:
            self._ledger.note(
                known, asked=None, hops=min(way.hops, notes.hops), nesting=min(way.nesting, notes.nesting)
            )
            self._plan(known)

    def _plan(self, known: Known, now: datetime | None = None) -> None:
        if known.planned or not self._scope.tracks(known.url, known.notes):
            return
        now = now or self._harvest.run.clock.now()
        if reason := self._cut_off(known):
            known.planned = True
            self._harvest.check(known, How.EXCLUDED, now, reason)
            if reason not in self._told:
                self._told.add(reason)
                self._harvest.warn(Remark(f"cut off {known.url[:200]} and its like: {reason}"))
            return
        confirmed = from_micros(known.confirmed_before) if known.live else None
        action = decide(known.url, known.notes, confirmed, known.hint, now, self._policy)
        known.planned = action is not Action.REST
        if action is Action.ASSUME:
            self.skipped[known.url] = known
        elif action is Action.ASK and self._gathered is not None:
            self._gathered.append(known)
        elif action is Action.ASK:
            self._frontier.add(known, after=self._fair_share)

    def _cut_off(self, known: Known) -> str | None:
        limits = self._settings.limits
        if len(known.url) > limits.url_length:
            return f"the URL is longer than {limits.url_length:,} characters (limits.url_length)"
        if known.notes.hops > limits.redirects:
            return f"it lies more than {limits.redirects} redirects away (limits.redirects)"
        if known.notes.nesting > limits.nesting:
            return f"it is embedded more than {limits.nesting} levels deep (limits.nesting)"
        return None if known.notes.listed else traps.overgrown(known.url, limits.path_repeats, limits.path_depth)

    def account_for_the_rest(self) -> None:
        """Puts on record what was not asked for."""
        now = self._harvest.run.clock.now()
        self._harvest.assume([known for known in self.skipped.values() if not known.settled], now)
        for known in self._ledger:
            if known.settled or known.url in self.skipped or not (known.planned or known.live):
                continue
            if self._scope.tracks(known.url, known.notes):
                self._harvest.check(known, How.DEFERRED, now)
                if known.planned and known.date:  # It was due, and stays so.
                    self._ledger.note(known, lastmod=None)
        self.skipped.clear()
