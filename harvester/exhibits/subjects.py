"""What an exhibit shows: a page at a time, a change, or a phrase's period."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from string import ascii_uppercase
from typing import Literal

from harvester.archive.browsing import is_page, is_version, viewing_time
from harvester.archive.index import Row
from harvester.archive.reader import Reader, When
from harvester.content.phrases import Snippet, phrase_tokens, unquoted
from harvester.errors import DamageError, NotHeldError, UsageError
from harvester.reports.diff import Differ, Difference, noise_of
from harvester.reports.moves import earlier_address, later_address
from harvester.research.search import Period, Scope, Search
from harvester.research.text_index import TextIndex
from harvester.times import shown
from harvester.urls import Patterns, normalise

_MOST_REDIRECTS = 20


@dataclass(frozen=True)
class View:
    """What one address showed at one time."""

    role: str
    row: Row
    at: datetime
    """Its pictures and other files are taken as of this time."""
    redirects: tuple[Row, ...] = ()
    """Those that led to `row`."""
    label: str = "A"

    @property
    def first(self) -> Row:
        return self.redirects[0] if self.redirects else self.row

    @property
    def captured(self) -> datetime:
        """When the page and the way to it had both been captured."""
        return max(row.entry.time for row in (*self.redirects, self.row))

    @property
    def is_gone(self) -> bool:
        return self.row.entry.kind == "deleted"


@dataclass(frozen=True)
class Subject:
    kind: Literal["page", "change", "phrase"]
    url: str
    views: Sequence[View]
    asked: datetime | None = None
    """For a page: the time that was named, which may be after the last run."""
    difference: Difference | None = None
    between: int = 0
    """How many versions lie between those that are shown."""
    phrase: str = ""
    period: Period | None = None
    other_periods: Sequence[Period] = ()
    passages: Sequence[tuple[datetime, Snippet]] = ()
    """The wordings around the phrase that came or went."""

    def view(self, role: str) -> View | None:
        return next((each for each in self.views if each.role == role), None)


@dataclass(frozen=True)
class Question:
    url: str
    at: When = None
    start: When = None
    end: When = None
    phrase: str | None = None

    def __post_init__(self) -> None:
        if self.end is not None and self.start is None:
            raise UsageError("a change needs its start: give --from")
        if self.start is not None and (self.at is not None or self.phrase is not None):
            raise UsageError("give either --from and --to for a change, or --at or --phrase")
        if self.phrase is not None:
            phrase_tokens(self.phrase)


def subject_of(reader: Reader, question: Question) -> Subject:
    url = reader.held_url(question.url)
    if question.phrase is not None:
        found = _phrase(reader, url, question.phrase, question.at)
    elif question.start is not None:
        found = _change(reader, url, *reader.period(question.start, question.end))
    else:
        view = _view(reader, "page", url, reader.time_held(question.at))
        found = Subject("page", url, [view], None if question.at in (None, "latest") else reader.asked(question.at))
    labelled = [replace(view, label=label) for view, label in zip(found.views, ascii_uppercase, strict=False)]
    times = [view.first.entry.time for view in labelled if view.first.entry.url == found.url]
    versions = (row.entry.time for row in reader.logged.versions(found.url) if is_version(row))
    return replace(found, views=labelled, between=sum(times[0] < at < times[-1] and at not in times for at in versions))


def _state(reader: Reader, url: str, at: datetime) -> Row:
    """As `Reader.standing`, but the evidence of a deletion is an answer too."""
    row = reader.index.at(url, at)
    if row and (doubt := reader.index.doubt_about(row, at)):
        raise DamageError(f"{url} cannot be given as of {shown(at)}: {doubt}")
    return row or reader.standing(url, at)


def _view(reader: Reader, role: str, url: str, at: datetime) -> View:
    rows = [_state(reader, url, at)]
    # A time within a run would show a page without the files that the run went on to fetch.
    at = max(at, viewing_time(reader, rows[0]))
    while rows[-1].entry.kind != "deleted" and len(rows) <= _MOST_REDIRECTS:
        target = normalise(rows[-1].entry.location or "")
        if not target or not reader.index.at(target, at) or any(row.entry.url == target for row in rows):
            break
        rows.append(_state(reader, target, at))
    return View(role, rows[-1], at, tuple(rows[:-1]))


def _change(reader: Reader, url: str, start: datetime, end: datetime) -> Subject:
    was = reader.index.at(url, start)
    if (was is None or was.entry.kind == "deleted") and not reader.index.withholder(url, start):
        url = earlier_address(reader, url, start, end)
    before, after = _view(reader, "before", url, start), _view(reader, "after", url, end)
    views = [before, after]
    if is_page(before.first) and (new := later_address(reader, url, start, end)) not in (url, after.row.entry.url):
        views = [before, replace(after, role="left"), _view(reader, "after", new, end)]
    difference = Differ(reader, noise_of(reader), before.at, views[-1].at).versions(before.row, views[-1].row)
    return Subject("change", url, views, difference=difference)


def _phrase(reader: Reader, url: str, phrase: str, at: When) -> Subject:
    """The latest period, or the one that `at` falls in."""
    time, words = reader.time_held(at), " ".join(unquoted(phrase).split())
    if at is not None or not reader.index.versions(url):
        _state(reader, url, time)
    with closing(TextIndex(reader)) as texts:
        texts.catch_up()
        search = Search(reader, texts, phrase, Scope(Patterns([])))
        periods, unread = search.periods_at(url), search.unread().get(url)
        period = next((each for each in reversed(periods) if each.first_seen <= time), None)
        if not period or (at is not None and period.absent_after and period.absent_after <= time):
            raise NotHeldError(_not_found(reader, url, words, periods, unread.reason if unread else None))
        passages = search.passages(period)
    bounds = zip(("before", "first", "last", "after"), period.shown_at, strict=True)
    views = [View(role, _state(reader, url, when), when) for role, when in bounds if when]
    views = [view for view in views if view.role != "last" or view.at != period.shown_at[1]]
    others = [each for each in periods if each is not period]
    return Subject("phrase", url, views, phrase=words, period=period, other_periods=others, passages=passages)


def _not_found(reader: Reader, url: str, words: str, periods: Sequence[Period], unread: str | None) -> str:
    if periods:
        spans = ", and ".join(f"from {shown(each.first_seen)} to {shown(each.last_seen)}" for each in periods)
        return f'"{words}" is not in the version of {url} at that time; it was seen there {spans}'
    reasons = [*unshown_versions(reader, url).values(), *filter(None, [unread])]
    rest = f", but not every version could be searched: {reasons[0]}" if reasons else ""
    if (row := reader.index.at(url, reader.time(None))) and row.entry.location:
        rest += f"; it redirects to {row.entry.location}, so try that address"
    return f'"{words}" was not found in any version of {url}{rest}'


def unshown_versions(reader: Reader, url: str) -> dict[datetime, str]:
    """When each version began that is withheld, erased, pruned or lost, and which of those it is."""
    index = reader.index
    hidden = [row.entry.time for row in index.unrestricted().versions(url) if not index.entry(row.entry.n)]
    times = sorted({*hidden, *(hole.time for hole in index.holes_of(url))})
    return {time: reader.absence(url, time) for time in times}
