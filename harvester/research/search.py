"""When a phrase stood where."""

from collections.abc import Iterator, Set
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import groupby, pairwise

from harvester.archive.browsing import stood, viewing_time
from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.archive.renderings import Rendered, as_read, renderings_of
from harvester.content.phrases import Snippet, is_only_cut, may_be_cut, phrase_tokens, snippet, snippets
from harvester.pages.titles import Titles
from harvester.research.text_index import Problem, TextIndex, key_of
from harvester.times import TICK, to_micros
from harvester.urls import Patterns

_Stretch = tuple[Row | None, list[Row], Row | None]


@dataclass(frozen=True, slots=True)
class Period:
    """The phrase came in (`absent_before`, `first_seen`] and went in (`last_seen`, `absent_after`].

    All four are answers of the site. What runs only assumed, from an unmoved `lastmod`, is told apart.
    """

    url: str
    absent_before: datetime | None
    first_seen: datetime
    last_seen: datetime
    absent_after: datetime | None
    assumed_absent_until: datetime | None
    """Runs after `absent_before` took the page for unchanged up to then, without asking."""
    assumed_present_until: datetime | None
    """Runs after `last_seen` took the page for unchanged up to then, without asking."""
    standing: bool
    """It is in the URL's newest version."""
    snippet: Snippet
    shown_at: tuple[datetime | None, ...]
    """For each bound, a time as of which the archive shows the capture behind it."""
    title: str | None = None
    """Of the last version with the phrase."""
    moved_from: str | None = None
    """The page came from that URL, and had the phrase there too."""
    moved_to: str | None = None
    """The page went to that URL, and the phrase with it."""
    last_snippet: Snippet | None = None
    """Of the last version, if that has a new one or lacks `snippet`: other words can reverse a phrase's meaning."""
    versions: int = 1
    """How many the page had in the period. Those between the first and the last are not quoted."""


@dataclass(frozen=True)
class Scope:
    urls: Patterns
    start: datetime | None = None
    end: datetime | None = None


class Search:
    def __init__(self, reader: Reader, texts: TextIndex, phrase: str, scope: Scope) -> None:
        self._reader, self._texts, self._scope = reader, texts, scope
        self._wanted = phrase_tokens(phrase)
        self._unreadable = texts.unreadable()
        self._titles = Titles(reader)
        self._is_cut: dict[str, bool] = {}

    def unread(self) -> dict[str, Problem]:
        """By URL, for the versions in the scope of which nobody can say whether they have it."""
        return {
            url: problems[key]
            for url, problems in sorted(self._unreadable.items())
            if self._is_chosen(url)
            for row in self._versions(url)
            if (key := key_of(row.entry)) in problems and self._overlaps(row.entry.time, row.until)
        }

    def periods(self, after: str = "") -> Iterator[Period]:
        """In order of URL and time. A period is given whole if it may reach into the scope."""
        for url in self._candidates:
            if url > after:
                yield from self.periods_at(url)

    def periods_at(self, url: str) -> list[Period]:
        return [self._period(*stretch) for stretch in self._stretches(url)]

    def passages(self, period: Period) -> list[tuple[datetime, Snippet]]:
        """If the text around any occurrence changed: each wording that came or went, and since when it was there."""
        [rows] = (rows for _, rows, _ in self._stretches(period.url) if rows[0].entry.time == period.first_seen)
        versions = [(row.entry.time, self._snippets(row)) for row in rows]
        lasting = set.intersection(*(set(wordings) for _, wordings in versions))
        return [
            (time, wording)
            for (_, earlier), (time, wordings) in pairwise([(period.first_seen, {}), *versions])
            for wording in wordings
            if wording not in earlier and wording not in lasting
        ]

    def counts(self) -> Iterator[tuple[str, int]]:
        """Each URL that has periods, and how many. It is far quicker than `periods`."""
        return ((url, count) for url in self._candidates if (count := len(self._stretches(url))))

    @cached_property
    def _matching(self) -> dict[str, set[str]]:
        return self._texts.matching(self._wanted)

    @cached_property
    def _candidates(self) -> list[str]:
        return sorted(filter(self._is_chosen, self._matching))

    def _keys(self, url: str) -> set[str]:
        """Of the URL's texts that have the phrase."""
        keys = self._matching.get(url, set())
        for key in (key for key in keys if key not in self._is_cut):
            self._is_cut[key] = may_be_cut(self._wanted) and is_only_cut(self._texts.text(key), self._wanted)
        return {key for key in keys if not self._is_cut[key]}

    def _stretches(self, url: str) -> list[_Stretch]:
        return [
            (before, rows, beyond)
            for before, rows, beyond in _stretches(self._versions(url), self._keys(url))
            if self._overlaps(rows[0].entry.since or rows[0].entry.time, rows[-1].until)
        ]

    def _is_chosen(self, url: str) -> bool:
        return not self._scope.urls or self._scope.urls.match(url)

    def _overlaps(self, first: datetime, until: datetime | None) -> bool:
        start, end = self._scope.start, self._scope.end
        return (end is None or first <= end) and (start is None or until is None or until > start)

    def _versions(self, url: str) -> list[Row]:
        end = self._reader.time(None)
        rows = [row for row in self._reader.index.versions(url) if stood(row) and row.entry.time <= end]
        return as_read(self._reader, rows)

    def _period(self, before: Row | None, rows: list[Row], beyond: Row | None) -> Period:
        first, last, index = rows[0], rows[-1], self._reader.index
        url, began = first.entry.url, (first.capture if isinstance(first, Rendered) else first).entry.time
        is_first_ever = not (
            before or index.ask("SELECT 1 FROM entries WHERE url = ? AND time < ?", url, to_micros(began))
        )
        moved_from, moved_to = self._source(first), self._destination([*rows[1:], *filter(None, [beyond])])
        # The log takes back confirmations that later proved doubtful.
        last_seen = min(last.confirmed, (beyond and beyond.entry.since) or last.confirmed)
        before, beyond = (row if row and self._shows_absence(row) else None for row in (before, beyond))
        absent_before = first.entry.since if before or is_first_ever else None
        return Period(
            url=url,
            absent_before=absent_before,
            first_seen=first.entry.time,
            last_seen=max(last_seen, last.entry.time),
            absent_after=beyond.entry.time if beyond else None,
            assumed_absent_until=index.last_assumed(before) if before else None,
            assumed_present_until=index.last_assumed(last),
            standing=last.until is None,
            snippet=snippet(self._text(first), self._wanted),
            shown_at=tuple(viewing_time(self._reader, row) if row else None for row in (before, first, last, beyond)),
            title=self._titles.shown(last),
            moved_from=moved_from,
            moved_to=moved_to,
            last_snippet=self._new_snippet(first, last) if len(rows) > 1 else None,
            versions=len(rows),
        )

    def _text(self, row: Row) -> str:
        return self._texts.text(key_of(row.entry) or "")

    def _snippets(self, row: Row) -> dict[Snippet, None]:
        """A set, in the order of the text."""
        return dict.fromkeys(snippets(self._text(row), self._wanted))

    def _new_snippet(self, first: Row, last: Row) -> Snippet | None:
        old, new = self._snippets(first), self._snippets(last)
        came = next((each for each in new if each not in old), None)
        return came or (None if next(iter(old), None) in new else next(iter(new), None))

    def _source(self, first: Row) -> str | None:
        other = self._reader.index.entry(first.moved_from) if first.moved_from else None
        return other.entry.url if other and self._had_it(other.entry.url, other.entry.time - TICK) else None

    def _destination(self, rows: list[Row]) -> str | None:
        """A page that names its new address as canonical has moved, though the old one still answers."""
        last = next((row for row in reversed(rows) if row.moved_to), None)
        other = self._reader.index.entry(last.moved_to) if last and last.moved_to else None
        if other and self._had_it(other.entry.url, viewing_time(self._reader, other)):
            return other.entry.url
        return None

    def _had_it(self, url: str, at: datetime) -> bool:
        rows = (row for row in self._versions(url) if row.entry.time <= at and (row.until is None or at < row.until))
        return any(key_of(row.entry) in self._keys(url) for row in rows)

    def _shows_absence(self, row: Row) -> bool:
        """Of a page that scripts build, only a whole rendering does."""
        if isinstance(row, Rendered):
            is_whole = not row.rendering.cut
        else:
            is_page = key_of(row.entry) and row.entry.mime == "text/html"
            is_whole = not (is_page and renderings_of(self._reader.index, row.entry.url))
        return is_whole and key_of(row.entry) not in self._unreadable.get(row.entry.url, {})


def _stretches(versions: list[Row], keys: Set[str]) -> Iterator[_Stretch]:
    """The unbroken runs of versions with the phrase, and their neighbours. What is withheld leaves a hole."""
    rows: list[Row | None] = [None]
    for row in versions:
        rows += [row] if rows[-1] is None or rows[-1].until == row.entry.time else [None, row]
    rows.append(None)
    has_it = [each is not None and key_of(each.entry) in keys for each in rows]
    for is_there, group in groupby(range(len(rows)), has_it.__getitem__):
        if is_there:
            places = list(group)
            start, end = places[0], places[-1]
            yield rows[start - 1], list(filter(None, rows[start : end + 1])), rows[end + 1]
