"""Checks a sample of the pages that hints would skip, and widens the check as far as the misses reach."""

from array import array
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import islice

from harvester.archive.categories import OCCASIONAL
from harvester.archive.index import Index
from harvester.archive.records import Notes, Role
from harvester.archive.run import RunWriter
from harvester.changes import audit
from harvester.changes.audit import Miss, Skippable
from harvester.changes.compare import Verdict
from harvester.changes.policy import is_restless
from harvester.changes.versions import CONTENT
from harvester.config.settings import Settings
from harvester.harvest.ledger import Known, Ledger, Shelf
from harvester.harvest.observation import Observation
from harvester.harvest.scope import Scope
from harvester.harvest.tally import Tally
from harvester.times import stamp, to_micros
from sitemaps import parse_lastmod
from spiders.plan.hints.survey import Survey
from spiders.plan.hints.tokens import LASTMOD, LISTINGS, spoken

UNFINISHED = "unfinished_audit"
_MOST_LEADS = 50


@dataclass(eq=False)
class PageAudit:
    """Make it once the sitemaps are read."""

    settings: Settings
    run: RunWriter
    index: Index
    ledger: Ledger
    scope: Scope
    tally: Tally
    survey: Survey

    def __post_init__(self) -> None:
        self._dated, self._skipped = self.ledger.dated(), self.ledger.on(Shelf.SKIPPED)
        ends = self._dated.ends() if self.settings.lastmod == "audit" else []
        self._is_on, self._section_of = bool(ends), audit.section_finder(ends)
        self._asked: Counter[str] = Counter()
        self._misses: list[Miss] = []
        self._alarming: list[Miss] = []
        self._premature = array("q")
        self._handled = 0
        self._sampled = self._stirred = self._has_edits = False
        self._leads: set[str] = set()
        self._followed = set(self.scope.entrances)
        self._restyled: set[str] = set()
        self._inherited = self.ledger.site(UNFINISHED)

    def saw(self, known: Known, before: Notes, observation: Observation) -> None:
        verdict = observation.verdict
        if known.notes.category in OCCASIONAL:
            return
        changed = verdict is not None and verdict.is_change
        self._stirred |= changed
        if changed and self.ledger.count_on(Shelf.SKIPPED) and observation.extent in (CONTENT, None):
            self._leads.update(audit.listings_above(known.url))
            self._has_edits |= known.notes.role == Role.PAGE
        elif changed and self._is_on and known.date and observation.held:
            self._restyled.add(self._section_of(known.url))
        if observation.held and verdict is not Verdict.FAILED and (known.date or known.hints):
            self._weigh(known, before, observation, changed=changed)

    def _weigh(self, known: Known, before: Notes, observation: Observation, *, changed: bool) -> None:
        now, then = spoken(known.date, known.hints), spoken(before.lastmod, before.hints)
        complete = {**self.survey.sources, **({LASTMOD: True} if LASTMOD in then else {})}
        moved = [name for name in now if name in complete and now[name] != then.get(name)]
        for name in moved:
            self._count(name, "moved", "moved_truly", changed=changed)
        if LASTMOD in moved:
            dates = [date.start for each in (then, now) if (date := parse_lastmod(each[LASTMOD]))]
            self.tally.evidence["lastmod_backwards"] += dates != sorted(dates)
        if not changed and any(complete[name] for name in moved) and not self.survey.is_stamped:
            self._premature.append(known.id)
        if not (known.hint and before.lastmod) or (not moved and known.confirmed_before < to_micros(known.hint.end)):
            return
        # A date does not claim to cover a comment, or what a listing quotes.
        if all(complete[name] for name in moved) and now.get(LISTINGS) == then.get(LISTINGS):
            for name in (name for name in now if complete.get(name) and name not in moved):
                self._count(name, "unmoved", "unmoved_falsely", changed=changed)
        if now == then:
            self._audit(known, before, observation, changed=changed)

    def _count(self, source: str, checked: str, found: str, *, changed: bool) -> None:
        prefix = "lastmod_" if source == LASTMOD else f"hint:{source}:"
        self.tally.evidence.update({prefix + checked: 1, prefix + found: changed})

    def _audit(self, known: Known, before: Notes, observation: Observation, *, changed: bool) -> None:
        if not self._is_on:
            return
        self._asked[section := self._section_of(known.url)] += 1
        if changed:
            self._misses.append(miss := Miss(known.url, section, observation.extent in (CONTENT, None)))
            expected = known.url in self._followed and miss.in_content
            if not expected and not is_restless(before, self.run.number):
                self._alarming.append(miss)
                self.ledger.note_site(UNFINISHED, self._inherited or stamp(self.run.started))

    def next_round(self, unjudged: Collection[str]) -> list[int]:
        """The ids of the skipped pages that the evidence so far calls for. The `unjudged` may turn out as changes."""
        self._stirred |= bool(unjudged)
        self._followed.update(listing for url in unjudged for listing in audit.listings_above(url))
        if not self._is_on or not self.ledger.count_on(Shelf.SKIPPED):
            return []
        named = filter(None, map(self.ledger.get, sorted(self._leads, key=len)))
        leads = list(islice((known for known in named if known.shelf == Shelf.SKIPPED), _MOST_LEADS))
        if self._has_edits and self.survey.sources:
            leads += [known for known in self._skipped if known.hints and LISTINGS in known.hints]
        self._followed.update(known.url for known in leads)
        self._leads.clear()
        return list(dict.fromkeys([*(known.id for known in leads), *self._widened(), *self._first_sample()]))

    def _first_sample(self) -> list[int]:
        if self._sampled:
            return []
        self._sampled, is_stirred = True, self._stirred or self.tally.progress.has_changes
        ids = self._sample(audit.sample_size(self.ledger.count_on(Shelf.SKIPPED), stirred=is_stirred))
        # A new layout on a page that was fetched anyway points to its section's template.
        return ids + (self._sample(4, self._restyled.__contains__) if self._restyled else [])

    def _widened(self) -> list[int]:
        fresh, self._handled = self._alarming[self._handled :], len(self._alarming)
        if not fresh:
            return []
        if audit.is_site_wide(self._alarming, self._asked):
            return [page.id for page in self._skipped.briefs()]
        hit = {miss.section for miss in fresh}
        inside = [page.id for page in self._skipped.briefs() if self._section_of(page.url) in hit]
        is_news = not hit <= {miss.section for miss in self._alarming[: -len(fresh)]}
        return inside + (self._sample(audit.SECOND_SAMPLE, lambda section: section not in hit) if is_news else [])

    @cached_property
    def _folders(self) -> set[str]:
        return audit.folders_among(self._dated.urls())

    def _sample(self, size: int, is_wanted: Callable[[str], bool] = lambda section: True) -> list[int]:
        """`is_wanted` is asked about each page's section."""
        starts, section_of, folders = self.index.run_starts(), self._section_of, self._folders
        sizes = Counter(filter(is_wanted, map(section_of, self._skipped.urls())))
        pages = (
            Skippable(url, section, len(starts) - bisect(starts, confirmed), audit.as_folder(url) in folders)
            for _, url, _, confirmed in self._skipped.briefs()
            if is_wanted(section := section_of(url))
        )
        return [self.ledger[url].id for url in audit.sample(pages, size, sizes)]

    def finish(self) -> None:
        """Call when the audit has run its course."""
        ledger = self.ledger
        if not self._is_on:
            return
        sizes = Counter(map(self._section_of, self._dated.urls() if self._misses else ()))
        for url in audit.changed_alone(self._misses, sizes):
            ledger.note(ledger[url], restless=self.run.number)
        # A date that moved without its page may be ahead of a cache, unless it is old and the site often does that.
        for known in ledger.each(self._premature):
            if len(self._premature) <= 2 or (known.hint and self.run.started - known.hint.end < timedelta(days=1)):
                ledger.note(known, lastmod=None)
        ledger.note_site(UNFINISHED, None)
