"""Rules that make a harvest exit 4."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise, takewhile

from harvester.archive.bodies import Stored
from harvester.archive.categories import OCCASIONAL, TOLD, category_of
from harvester.archive.layout import run_number
from harvester.archive.views import Run
from harvester.changes.versions import CONTENT
from harvester.config.settings import Settings
from harvester.families import family_of, suggest_excludes
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Ledger
from harvester.harvest.progress import Warn
from harvester.harvest.scope import Scope
from harvester.harvest.tally import Tally
from harvester.harvest.watching import PhraseWatch
from harvester.urls import Patterns

_FEWEST, _FEWEST_OF_MOST, _FEWEST_FAILED = 5, 3, 10
_GROWING_RUNS = 3
_MOST_FAMILIES = 3
_MOST_TOLD = 20
_RECENT_RUNS = 30
_DELETED = "were deleted"
_FAILED = "failed, up from"


def _is_over(part: int, whole: int, percent: float) -> bool:
    """On a small site a few pages are a large share, so there it takes most of them."""
    is_enough = part >= _FEWEST or (part >= _FEWEST_OF_MOST and part * 2 > whole) or part == whole
    return is_enough and part * 100 > whole * percent


def _is_an_untold_part(run: Run) -> bool:
    return run.outcome in ("stopped", "interrupted") and not any(alarm.endswith(_DELETED) for alarm in run.alarms)


@dataclass(frozen=True)
class Alarms:
    settings: Settings
    ledger: Ledger
    captures: Captures
    scope: Scope
    tally: Tally
    warn: Warn

    def fired(self, number: int, moved: set[str]) -> list[str]:
        """`number` is the run's, and `moved` holds the old URLs of its moves."""
        ledger = self.ledger
        # A run that was killed never got to raise its alarms.
        killed = range(max(2, ledger.site("alarmed_through", number - 1) + 1), number)
        earlier = (row for run in killed for row in self.captures.index.entries_of_run(run))
        entries = chain(earlier, self.captures.fresh("added", "modified", "deleted"))
        ledger.note_site("alarmed_through", number)
        watched = list(self._watched(entries)) if number > 1 else []
        more = [f"and {len(watched) - _MOST_TOLD:,} more watched changes"] * (len(watched) > _MOST_TOLD)
        return [*self._counted(moved), *watched[:_MOST_TOLD], *more]

    def _counted(self, moved: set[str]) -> Iterator[str]:
        settings, index = self.settings, self.captures.index
        recent = [run for run in reversed(index.runs(_RECENT_RUNS)) if run.kind == "crawl"]
        # Runs that were cut short each saw only a part of what happened.
        parts = [run for run in takewhile(_is_an_untold_part, recent) if run.deleted]
        earlier = (row for run in parts for row in index.entries_of_run(run_number(run.run) or 0) if not row.moved_to)
        lost_before = self._pages_lost(earlier, moved)
        if lost := lost_before + self._pages_lost(self.captures.fresh("deleted"), moved):
            whole = lost_before + self._pages_held()
            if _is_over(lost, whole, settings.alarm_deleted):
                yield f"{lost:,} of the site's {whole:,} pages and documents {_DELETED}"
        before, now = self.tally.listed
        if _is_over(before - now, before, settings.alarm_sitemap) and before - now >= _FEWEST:
            yield f"the sitemaps list {now:,} URLs, down from {before:,}"
        failed, asked, usual = (
            self.tally.progress.counts["failed_pages"],
            self.tally.progress.counts["pages"],
            self._usual_failures(),
        )
        if (
            failed >= _FEWEST_FAILED
            and _is_over(failed, asked, settings.alarm_failed)
            and recent
            and failed > 2 * usual
        ):
            yield f"{failed:,} of {asked:,} pages and documents {_FAILED} {usual:,}"
        yield from self._backlog()

    def _is_told(self, url: str, mime: str | None) -> bool:
        known = self.ledger.get(url)
        return self.scope.is_ours(url) and category_of(known.notes if known else None, mime) in TOLD

    def _pages_lost(self, entries: Iterable[Stored], moved: set[str]) -> int:
        gone = (each.entry for each in entries if each.entry.kind == "deleted" and each.entry.url not in moved)
        stood = (row.entry for each in gone if (row := self.captures.before(each)))
        return sum(not each.location and self._is_told(each.url, each.mime) for each in stood)

    def _pages_held(self) -> int:
        """Before this run."""
        rows = self.captures.index.live_hashes()
        return sum(not location and self._is_told(url, mime) for url, _, _, mime, location, *_ in rows)

    def _backlog(self) -> Iterator[str]:
        earlier = [counts["backlog"] for counts in self.captures.index.counts(_RECENT_RUNS) if "backlog" in counts]
        sizes = [*earlier[: _GROWING_RUNS - 1][::-1], len(self.tally.backlog)]
        if len(sizes) < _GROWING_RUNS or not all(0 < one < other for one, other in pairwise(sizes)):
            return
        families = Counter(family_of(known.url) for known in self.ledger.each(self.tally.backlog))
        wanted = [
            known.url
            for known in self.ledger
            if known.notes.listed
            or known.url in self.scope.entrances
            or (known.live and not known.notes.category and family_of(known.url) not in families)
        ]
        unlisted = (known.url for known in self.ledger.each(self.tally.backlog) if not known.notes.listed)
        excludes = suggest_excludes(unlisted, wanted)
        named = ", ".join(f"{family} ({count:,})" for family, count in families.most_common(_MOST_FAMILIES))
        flags = " ".join(f"--exclude {shlex.quote(pattern)}" for pattern, _ in excludes)
        advice = f"if those are not wanted, {flags} would end it" if flags else "raise the run's limit"
        yield f"the backlog keeps growing ({', '.join(f'{size:,}' for size in sizes)} URLs), mostly {named}; {advice}"

    def _usual_failures(self) -> int:
        """The fewest since the last alarm of this kind, so a creeping rise is told, and a steady level only once."""
        counts = []
        runs = zip(
            reversed(self.captures.index.runs(_RECENT_RUNS)), self.captures.index.counts(_RECENT_RUNS), strict=True
        )
        for run, counted in (each for each in runs if each[0].kind == "crawl"):
            counts.append(counted.get("failed_pages", run.failed))
            if any(_FAILED in alarm for alarm in run.alarms):
                break
        return min(counts, default=0)

    def _watched(self, entries: Iterable[Stored]) -> Iterator[str]:
        urls, phrases = Patterns(self.settings.watch_urls), self.settings.watch_phrases
        watch = PhraseWatch(phrases, self.captures, self.warn)
        for stored in entries if urls or phrases else ():
            entry = stored.entry
            if entry.plumbing or entry.kind == "restored" or entry.source is not None:
                continue
            if urls.match(entry.url) and entry.extent in (CONTENT, None):
                yield f"the watched {entry.url} was {entry.kind}"
            known = self.ledger.get(entry.url)
            if phrases and not (known and known.notes.category in OCCASIONAL and known.notes.page_until != entry.n):
                yield from watch.alarms(stored)
