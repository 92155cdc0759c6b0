"""Checks a sample of the pages that hints would skip, and widens the check as far as the misses reach."""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Collection
from datetime import timedelta

from harvester.archive.categories import OCCASIONAL
from harvester.archive.records import Notes, Role
from harvester.changes import audit
from harvester.changes.audit import Miss, Skippable
from harvester.changes.compare import Verdict
from harvester.changes.policy import is_restless
from harvester.changes.versions import CONTENT
from harvester.harvest.context import Harvest
from harvester.harvest.ledger import Known
from harvester.harvest.observation import Observation
from harvester.times import stamp, to_micros
from sitemaps import parse_lastmod
from spiders.plan.hints import LASTMOD, LISTINGS, spoken

UNFINISHED = "unfinished_audit"
_MOST_LEADS = 50


class Auditor:
    """`skipped` holds the pages not asked for so far. `ask` takes some of them out of it."""

    def __init__(self, harvest: Harvest, skipped: dict[str, Known], ask: Callable[[list[Known]], None]) -> None:
        self._harvest, self._skipped, self._ask = harvest, skipped, ask
        self._dated: list[str] = []
        self._section_of = audit.section_finder([])
        self._listings: set[str] = set()
        self._asked: Counter[str] = Counter()
        self._misses: list[Miss] = []
        self._alarming: list[Miss] = []
        self._premature: list[Known] = []
        self._handled = 0
        self._sampled = self._stirred = self._has_edits = False
        self._leads: set[str] = set()
        self._followed: set[str] = set()
        self._restyled: set[str] = set()
        self._inherited = harvest.ledger.site(UNFINISHED)

    def begin(self) -> None:
        """Call once the sitemaps are read."""
        self._followed |= self._harvest.scope.entrances
        if self._harvest.settings.lastmod == "audit":
            self._dated = [known.url for known in self._harvest.ledger if known.date and known.live]
            self._section_of, self._listings = audit.section_finder(self._dated), audit.listings_among(self._dated)

    def saw(self, known: Known, before: Notes, observation: Observation) -> None:
        verdict = observation.verdict
        if known.notes.category in OCCASIONAL:
            return
        changed = verdict is not None and verdict.is_change
        self._stirred |= changed
        if changed and self._skipped and observation.extent in (CONTENT, None):
            # The listings above a page show its title, so they change with it.
            self._leads.update(page for folder in audit.folders_above(known.url) for page in audit.pages_for(folder))
            self._has_edits |= known.notes.role == Role.PAGE
        elif changed and self._dated and known.date and observation.held:
            self._restyled.add(self._section_of(known.url))
        if observation.held and verdict is not Verdict.FAILED and (known.date or known.hints):
            self._weigh(known, before, observation, changed=changed)

    def _weigh(self, known: Known, before: Notes, observation: Observation, *, changed: bool) -> None:
        now, then = spoken(known.date, known.hints), spoken(before.lastmod, before.hints)
        complete = {**self._harvest.sources, **({LASTMOD: True} if LASTMOD in then else {})}
        moved = [name for name in now if name in complete and now[name] != then.get(name)]
        for name in moved:
            self._count(name, "moved", "moved_truly", changed=changed)
        if LASTMOD in moved:
            dates = [date.start for each in (then, now) if (date := parse_lastmod(each[LASTMOD]))]
            self._harvest.evidence["lastmod_backwards"] += dates != sorted(dates)
        if not changed and any(complete[name] for name in moved) and not self._harvest.is_stamped:
            self._premature.append(known)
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
        self._harvest.evidence.update({prefix + checked: 1, prefix + found: changed})

    def _audit(self, known: Known, before: Notes, observation: Observation, *, changed: bool) -> None:
        if not self._dated:
            return
        self._asked[section := self._section_of(known.url)] += 1
        if changed:
            self._misses.append(miss := Miss(known.url, section, observation.extent in (CONTENT, None)))
            expected = known.url in self._followed and miss.in_content
            if not expected and not is_restless(before, self._harvest.run.number):
                self._alarming.append(miss)
                self._harvest.ledger.note_site(UNFINISHED, self._inherited or stamp(self._harvest.run.started))

    def next_round(self, *, stirred: bool) -> bool:
        """Asks for what the evidence so far calls for. Returns False when that is nothing."""
        self._stirred |= stirred
        if not self._dated or not self._skipped:
            return False
        leads = sorted(self._leads & self._skipped.keys(), key=len)[:_MOST_LEADS]
        if self._has_edits and self._harvest.sources:
            leads += [url for url, known in self._skipped.items() if known.hints and LISTINGS in known.hints]
        self._followed.update(leads)
        self._leads.clear()
        urls = [*leads, *self._widened(), *self._first_sample()]
        self._ask([self._skipped[url] for url in dict.fromkeys(urls)])
        return bool(urls)

    def _first_sample(self) -> list[str]:
        if self._sampled:
            return []
        self._sampled = True
        size = audit.sample_size(len(self._skipped), stirred=self._stirred or self._harvest.progress.has_changes)
        # A new layout on a page that was fetched anyway points to its section's template.
        restyled = [url for url in self._skipped if self._section_of(url) in self._restyled] if self._restyled else []
        return [*self._sample(self._skipped, size), *self._sample(restyled, 4)]

    def _widened(self) -> list[str]:
        fresh, self._handled = self._alarming[self._handled :], len(self._alarming)
        if not fresh:
            return []
        if audit.is_site_wide(self._alarming, self._asked):
            return list(self._skipped)
        hit = {miss.section for miss in fresh}
        inside = [url for url in self._skipped if self._section_of(url) in hit]
        is_news = not hit <= {miss.section for miss in self._alarming[: -len(fresh)]}
        outside = [url for url in self._skipped if self._section_of(url) not in hit]
        return inside + (self._sample(outside, audit.SECOND_SAMPLE) if is_news else [])

    def _sample(self, urls: Collection[str], size: int) -> list[str]:
        starts, skipped, section_of = self._harvest.index.run_starts(), self._skipped, self._section_of
        ages = (len(starts) - bisect(starts, skipped[url].confirmed_before) for url in urls)
        pages = (
            Skippable(url, section_of(url), age, url in self._listings) for url, age in zip(urls, ages, strict=True)
        )
        return audit.sample(pages, size, Counter(map(section_of, urls)))

    def finish(self) -> None:
        """Call when the audit has run its course."""
        ledger = self._harvest.ledger
        if not self._dated:
            return
        sizes = Counter(map(self._section_of, self._dated if self._misses else ()))
        for url in audit.changed_alone(self._misses, sizes):
            ledger.note(ledger[url], restless=self._harvest.run.number)
        # A date that moved without its page may be ahead of a cache, unless it is old and the site often does that.
        for known in self._premature:
            if len(self._premature) <= 2 or (
                known.hint and self._harvest.run.started - known.hint.end < timedelta(days=1)
            ):
                ledger.note(known, lastmod=None)
        ledger.note_site(UNFINISHED, None)
