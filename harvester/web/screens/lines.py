"""A run's summary as the screens show it. It is small enough to be kept for every run."""

from dataclasses import dataclass, replace
from datetime import datetime

from harvester.archive.browsing import earlier_version, viewing_time
from harvester.archive.reader import Reader
from harvester.archive.views import Change, Run
from harvester.pages.titles import Titles
from harvester.reports.summary.items import Item
from harvester.reports.summary.runs import Summary, summary_of
from harvester.reports.summary.teller import Teller

_MOST_LINES = 50
_MOST_UNFOLDED = 50


@dataclass(frozen=True)
class Member:
    change: Change
    title: str | None
    compared: int | None
    """The entry to ask a diff of, if there is an earlier version and neither is withheld."""
    stood: datetime | None
    """When the page that it deleted or moved stood at its address, if that can be shown."""


@dataclass(frozen=True)
class Line:
    label: str
    about: str
    title: str | None
    note: str
    page: str | None
    members: list[Member]
    more: int
    """How many further changes it stands for."""
    at: datetime
    """When to show it."""
    pruned: str = ""
    """As `Item.pruned`."""


@dataclass(frozen=True)
class Told:
    summary: Summary
    lines: list[Line]


def told_of(reader: Reader, run: Run, most: int = _MOST_LINES) -> Told:
    summary = summary_of(teller := Teller(reader), run, most)
    return Told(replace(summary, items=[]), [line_of(reader, teller.titles, item) for item in summary.items])


def line_of(reader: Reader, titles: Titles, item: Item) -> Line:
    change, shown = item.changes[0], item.changes[:_MOST_UNFOLDED]
    row = reader.index.at(change.url, change.time)
    at = viewing_time(reader, row) if row else change.time
    members = [_member(reader, each, titles.shown_for(each) if item.about else None) for each in shown]
    more = len(item.changes) - len(shown)
    return Line(item.label, item.about, item.title, item.note, item.page, members, more, at, item.pruned)


def _member(reader: Reader, change: Change, title: str | None) -> Member:
    after = before = None
    if change.kind in ("modified", "moved") and not change.pruned:
        after = reader.after(change) or reader.index.at(change.url, change.time)
    if change.kind in ("deleted", "moved"):
        before = reader.before(change)
    compared = after.entry.n if after and earlier_version(reader, after) else None
    return Member(change, title, compared, before.entry.time if before else None)
