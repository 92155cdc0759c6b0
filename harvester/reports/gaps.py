"""What a run could not capture, with the pages that link to what is not found."""

from dataclasses import dataclass

from harvester.archive.browsing import ChangeFilter, changes_page, is_page
from harvester.archive.categories import TOLD, Category
from harvester.archive.layout import run_number
from harvester.archive.reader import Reader
from harvester.archive.records import How
from harvester.archive.views import Run
from harvester.pages.links import Links
from harvester.pages.titles import Titles

_MOST_READ = 100_000_000
_MOST_NAMED = 5


@dataclass(frozen=True)
class Missed:
    url: str
    reason: str
    linked_from: list[tuple[str, str | None]]
    """The URL and title of the first few."""
    more: int
    title: str | None = None
    """Of the last version that was held."""


@dataclass(frozen=True)
class Gaps:
    listed: list[Missed]
    has_more: bool
    is_traced: bool
    """Every page was searched for the links."""
    total: int
    """At least: only so many deletions are looked at."""


def gaps_of(reader: Reader, run: Run, most: int) -> Gaps:
    """A page that the run found deleted is among them while other pages still link to it."""
    number = run_number(run.run) or 0
    gaps = reader.index.gaps_of_run(number, run.finished, most + 1)
    deletions = changes_page(reader, ChangeFilter(kind="deleted", run=number), size=most).items if run.deleted else []
    gone = [change.url for _, change in deletions if change.category not in (Category.ALTERNATE, Category.TOOL)]
    links, titles = Links(reader, run.finished, _MOST_READ), Titles(reader)
    linking = links.to([gap.url for gap in gaps[:most] if gap.how == How.ABSENT] + gone)

    def missed(url: str, reason: str) -> Missed:
        rows = sorted((row for row, _ in linking.get(url, ())), key=lambda row: reader.category(row) not in TOLD)
        named = [(row.entry.url, titles.shown(row)) for row in rows[:_MOST_NAMED]]
        held = (row for row in reversed(reader.index.versions(url)) if row.entry.time <= run.finished and is_page(row))
        return Missed(url, reason, named, len(rows) - len(named), titles.shown(next(held, None)))

    listed = [missed(gap.url, gap.reason) for gap in gaps[:most]]
    listed += [missed(url, "deleted") for url in gone if any(reader.category(row) in TOLD for row, _ in linking[url])]
    # With orders in force, all of the gaps have been read, to leave out those that are withheld.
    unlisted = (len(gaps) if reader.index.orders else reader.index.count_gaps(number, run.finished)) - len(gaps[:most])
    return Gaps(listed[:most], len(listed) + unlisted > most, links.is_whole, len(listed) + unlisted)
