"""What a run could not capture, with the pages that link to what is not found."""

from dataclasses import dataclass

from harvester.archive.categories import TOLD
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


@dataclass(frozen=True)
class Gaps:
    listed: list[Missed]
    has_more: bool
    is_traced: bool
    """Every page was searched for the links."""


def gaps_of(reader: Reader, run: Run, most: int) -> Gaps:
    gaps = reader.index.gaps_of_run(run_number(run.run) or 0, run.finished, most + 1)
    links, titles, listed = Links(reader, run.finished, _MOST_READ), Titles(reader), []
    linking = links.to([gap.url for gap in gaps[:most] if gap.how == How.ABSENT])
    for gap in gaps[:most]:
        rows = sorted((row for row, _ in linking.get(gap.url, ())), key=lambda row: reader.category(row) not in TOLD)
        named = [(row.entry.url, titles.shown(row)) for row in rows[:_MOST_NAMED]]
        listed.append(Missed(gap.url, gap.reason, named, len(rows) - len(named)))
    return Gaps(listed, len(gaps) > most, links.is_whole)
