"""A run's summary as the screens show it. It is small enough to be kept for every run."""

from dataclasses import dataclass, replace
from datetime import datetime

from harvester.archive.browsing import viewing_time
from harvester.archive.reader import Reader
from harvester.archive.views import Change, Run
from harvester.reports.summary.items import Item
from harvester.reports.summary.runs import Summary, summary_of
from harvester.reports.summary.teller import Teller

_MOST_LINES = 50
_MOST_UNFOLDED = 50


@dataclass(frozen=True)
class Line:
    label: str
    about: str
    title: str | None
    note: str
    page: str | None
    changes: list[Change]
    more: int
    """How many further changes it stands for."""
    at: datetime
    """When to show it."""


@dataclass(frozen=True)
class Told:
    summary: Summary
    lines: list[Line]


def told_of(reader: Reader, run: Run, most: int = _MOST_LINES) -> Told:
    summary = summary_of(Teller(reader), run, most)
    return Told(replace(summary, items=[]), [line_of(reader, item) for item in summary.items])


def line_of(reader: Reader, item: Item) -> Line:
    change, shown = item.changes[0], item.changes[:_MOST_UNFOLDED]
    row = reader.index.at(change.url, change.time)
    at = viewing_time(reader, row) if row else change.time
    return Line(item.label, item.about, item.title, item.note, item.page, shown, len(item.changes) - len(shown), at)
