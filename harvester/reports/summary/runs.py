"""A run in a sentence and a few lines. It never passes what it did not check for unchanged."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain, groupby, islice

from harvester.archive.categories import TOLD
from harvester.archive.census import changes_by_sort
from harvester.archive.layout import run_id, run_number
from harvester.archive.reader import Reader
from harvester.archive.views import KINDS, Change, Run
from harvester.changes.noise.addresses import ORPHANED, SUPERSEDED
from harvester.changes.versions import LAYOUT, NOISE
from harvester.reports.diff import Difference
from harvester.reports.folding import ORDER
from harvester.reports.summary.items import ASSET, LISTING, REDIRECT, TIMES, UNTOLD, Item, label_of, single
from harvester.reports.summary.teller import Teller
from harvester.reports.wording import counted
from harvester.times import to_micros

_Counts = Counter[tuple[str, str]]

_MOST_CHANGES = 10_000
_MOST_TRIED = 5000
_BESIDES = {LISTING: "{} changed", LAYOUT: "the layout of {} changed", REDIRECT: "{} changed", ASSET: "{} changed"}
_NOUNS = {LISTING: "listing", LAYOUT: "page", REDIRECT: "redirect", ASSET: "asset"}
_PARTS = {
    "told": "to pages and documents",
    LISTING: "to lists that only quote other pages",
    LAYOUT: "only to the layout around a page's main text",
    TIMES: "only to a “… ago” that grew older",
    REDIRECT: "to redirects",
    "shown": "to pictures and the like that are told with their pages",
    ASSET: "to assets, such as pictures, styles and scripts",
    NOISE: "only to parts that a noise rule ignores",
    UNTOLD: "to feeds, print views, login forms and the like, which the summary leaves out",
    "unlisted": "not listed, being withheld or no longer counted as a change",
}
_ENDINGS = {"interrupted": "was interrupted", "damaged": "has lost its manifest"}


@dataclass(frozen=True)
class Summary:
    run: Run
    counts: Counter[tuple[str, str]]
    """By the label of a line, and category."""
    items: list[Item]
    more: int
    """How many changes have no line."""
    is_compared: bool
    """Every changed page was compared with its last version."""
    has_checked: bool
    """The site itself answered for some page or document."""
    unchecked: int
    """URLs that should have been checked, and were not."""
    breakdown: dict[str, int] = field(default_factory=dict)
    """The run's own count of changes, which is of all URLs, by the keys of `_PARTS`."""
    failure: str | None = None
    """As `failure_of`."""

    def count(self, *labels: str) -> int:
        return sum(count for (label, _), count in self.counts.items() if label in labels)

    @property
    def is_news(self) -> bool:
        return bool(self.count(*ORDER, *_BESIDES) or self.run.answered_otherwise)

    @property
    def is_whole(self) -> bool:
        """Only then does "no change" hold for the site."""
        return self.has_checked and not self.unchecked and self.run.outcome in ("complete", "partial")

    @property
    def headline(self) -> str:
        """It reads on from "Changed"."""
        articles = ", ".join(f"{names} {kind}" for kind in ORDER if (names := self._named(kind)))
        if answered := self.run.answered_otherwise:
            articles += ", " * bool(articles) + f"{counted(answered, 'rendered page')} with a new answer to a POST"
        besides = (form.format(counted(n, _NOUNS[name])) for name, form in _BESIDES.items() if (n := self.count(name)))
        rest = ", ".join(besides) if self.run.run != run_id(1) else self._with_first
        if articles:
            found = f"{articles}; {rest}" if rest else articles
        elif not self.has_checked:
            reason = "was asked for" if self.run.skipped and not self.unchecked else "could be checked"
            return f"not known, as no page {reason}" + f"; {rest}" * bool(rest)
        elif rest:
            found = rest
        elif self.is_whole:
            found = "no page or document" if self.count(UNTOLD, NOISE, TIMES) else "nothing"
        else:
            found = "none of the pages that were checked"
        if self.unchecked:
            return f"{found}; {counted(self.unchecked, 'URL')} not checked"
        return found if self.run.outcome in ("complete", "partial") else f"{found}; the run did not finish"

    @property
    def sentence(self) -> str:
        return f"The harvest {self.failure}. " * bool(self.failure) + f"Changed: {self.headline}."

    @property
    def verdict(self) -> str:
        """In a word or two."""
        if self.failure:
            return self.run.outcome.capitalize() if self.run.outcome in _ENDINGS else "Failed"
        if changed := self.count(*ORDER) + self.run.answered_otherwise:
            return counted(changed, "change")
        if not self.is_whole:
            return "Partly checked" if self.has_checked else "Not known"
        return "Minor changes" if self.is_news else "No change"

    @property
    def reckoning(self) -> str:
        """Why the run's counts differ from this summary. Empty if they do not."""
        if set(self.breakdown) <= {"told"}:
            return ""
        parts = "; ".join(f"{count:,} {_PARTS[name]}" for name, count in self.breakdown.items())
        return f"Counting every URL, the run has {counted(sum(self.breakdown.values()), 'change')}: {parts}."

    @property
    def remarks(self) -> list[str]:
        rest = f"... and {self.more:,} more: harvester changes --run {self.run.run}"
        doubt = "Too many pages changed to compare them all, so some listings and like edits are not folded."
        return [rest] * bool(self.more and self.items) + [doubt] * (not self.is_compared)

    @property
    def lines(self) -> list[tuple[str, str]]:
        return [*((item.label, item.text) for item in self.items), *(("", remark) for remark in self.remarks)]

    @property
    def _with_first(self) -> str:
        names = (counted(n, _NOUNS[name]) for name in _BESIDES if (n := self.count(name)))
        return f"also {listed}" if (listed := " and ".join(names)) else ""

    def _named(self, kind: str) -> str:
        return " and ".join(counted(n, category) for category in TOLD if (n := self.counts[kind, category]))


def counts_by_label(reader: Reader, run: Run) -> Counter[tuple[str, str]]:
    """As `Summary.counts`, from the index alone: a listing counts as a page."""
    counts: Counter[tuple[str, str]] = Counter()
    for sort, count in changes_by_sort(reader, run_number(run.run) or 0).items():
        counts[label_of(*sort), sort.category] += count * (sort.category != "plumbing")
    return +counts


def summary_of(teller: Teller, run: Run, most: int) -> Summary:
    """Gives lines for at `most` so many articles. With none, no capture is read."""
    reader = teller.reader
    counts = logged = counts_by_label(reader, run)
    items, more, is_compared = [], 0, True
    if most and counts:
        is_huge = counts.total() > _MOST_CHANGES
        folded = teller.fold(_foremost(reader, run) if is_huge else reader.changes(None, None, run.run))
        items = [item for item in folded.items if item.is_article]
        # No listing is told while an article is not.
        besides = (
            item for item in folded.items if not item.is_article and (len(items) <= most or item.label != LISTING)
        )
        items = [teller.titled(item) for item in chain(items[:most], besides)]
        items = [replace(item, note="and perhaps more") if is_huge and item.about else item for item in items]
        told = len({change for item in items for change in item.changes})
        more = max(0, sum(count for (label, _), count in counts.items() if label != UNTOLD) - told)
        more *= is_huge or len(items) < len(folded.items)
        counts, is_compared = counts if is_huge else +folded.counts, folded.is_whole and not is_huge
    has_checked, unchecked = _has_checked(reader, run, counts), _unchecked(reader, run)
    breakdown = _breakdown(run, logged, counts)
    return Summary(run, counts, items, more, is_compared, has_checked, unchecked, breakdown, failure_of(reader, run))


def failure_of(reader: Reader, run: Run) -> str | None:
    """It reads on from "The harvest". One that ran to its end has failed too if every page that it asked for did."""
    if run.kind != "crawl":
        return None
    if run.is_good and (not run.failed or _has_checked(reader, run, counts_by_label(reader, run))):
        return None
    return _ENDINGS.get(run.outcome, "failed")


def _has_checked(reader: Reader, run: Run, counts: _Counts) -> bool:
    return any(category in TOLD for _, category in counts) or _has_confirmed_a_page(reader, run)


def _breakdown(run: Run, logged: _Counts, folded: _Counts) -> dict[str, int]:
    """Folding moves changes out of those to pages, and tells some assets with their pages."""
    parts = dict.fromkeys(_PARTS, 0)
    for (label, category), count in folded.items():
        if label in parts and category != "plumbing":  # A run does not count its sitemaps.
            parts[label] += count
    parts["shown"] = sum(count for (label, _), count in logged.items() if label == ASSET) - parts[ASSET]
    parts["told"] = logged.total() - sum(parts.values())
    parts["unlisted"] = sum(getattr(run, kind) for kind in KINDS) - logged.total()
    return {name: count for name, count in parts.items() if count > 0}


def lines_of(teller: Teller, changes: Iterable[Change], *, fold: bool, by_time: bool) -> Iterator[Item]:
    for _, of_run in groupby(changes, key=lambda change: change.run):
        group = list(of_run)
        if fold:
            items: Iterable[Item] = teller.fold(group).items
        else:
            items = map(single, group if by_time else sorted(group, key=_place))
        yield from map(teller.titled, items)


def with_listings(reader: Reader, differences: list[Difference], start: datetime, end: datetime) -> list[Difference]:
    """Marks the pages whose every change of content in the range was that of a listing."""
    teller, listings, articles = Teller(reader), set[str](), set[str]()
    for _, group in groupby(reader.changes(start, end, None), key=lambda change: change.run):
        if teller.is_spent:
            return differences
        for item in teller.fold(group).items:
            if item.is_article or item.label == LISTING:
                (articles if item.is_article else listings).update(change.url for change in item.changes)
    listings -= articles
    return [replace(each, listing=True) if each.url in listings else each for each in differences]


def _place(change: Change) -> tuple[bool, bool, int]:
    return change.category not in TOLD, change.extent in (LAYOUT, NOISE), ORDER.index(change.kind)


def _foremost(reader: Reader, run: Run) -> Iterator[Change]:
    order = (
        "kind != 'deleted' AND ifnull(mime, '') NOT IN ('text/html', 'application/pdf'),"
        " ifnull(extent, 'content') != 'content', coalesce(moved_from, moved_to) NOT NULL AND kind = 'deleted',"
        " kind != 'deleted', moved_from IS NULL, kind != 'added', n"
    )
    query = f"SELECT n FROM entries WHERE run = ? ORDER BY {order} LIMIT {_MOST_CHANGES}"
    rows = (reader.logged.entry(n) for (n,) in reader.index.ask(query, run_number(run.run)))
    return filter(None, (reader.change(row) for row in rows if row))


def _has_confirmed_a_page(reader: Reader, run: Run) -> bool:
    """Icons that answer while every page fails say nothing of the site."""
    if run.kind != "crawl":
        return True
    if not run.unchanged + sum(getattr(run, kind) for kind in KINDS):
        return False
    if not (run.failed or run.deferred or run.excluded or run.refused):
        return True
    tried = 0
    for row in islice(reader.logged.state(run.finished), _MOST_TRIED):
        tried += 1
        is_confirmed = reader.index.last_checks(row, run.finished)[0] >= run.started
        if is_confirmed and not row.entry.location and reader.category(row) in TOLD:
            return True
    return tried == _MOST_TRIED and run.unchanged > run.failed + run.deferred + run.excluded + run.refused


def _unchecked(reader: Reader, run: Run) -> int:
    """A held page that robots.txt has closed is unchecked too; one that was never held, or has lapsed, is not."""
    query = (
        "SELECT url, reason FROM gaps"
        " WHERE how = 'excluded' AND run >= ? AND first <= ? AND url IN (SELECT url FROM entries)"
    )
    urls = reader.index.ask(query, run_number(run.run), to_micros(run.finished)) if run.excluded else []
    rows = (reader.logged.at(url, run.finished) for url, reason in urls if reason not in (ORPHANED, SUPERSEDED))
    closed = sum(reader.category(row) in TOLD for row in rows if row and row.entry.kind != "deleted")
    return run.failed + run.deferred + closed
