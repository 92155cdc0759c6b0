"""Phrase search across sites."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import TYPE_CHECKING

from harvester.archive.layout import Layout
from harvester.arguments import OnProgress
from harvester.errors import HarvesterError, one_line
from harvester.sites.listing import Listing

if TYPE_CHECKING:
    from harvester.research.search import Period

_SHOWN_URLS = 3
_MOST_COUNTED = 1000


@dataclass(frozen=True)
class SiteFindings:
    site: str
    title: str | None
    urls: int = 0
    """At how many addresses it was found. Counting stops at a thousand."""
    periods: "list[Period]" = field(default_factory=list)
    """The last at each of the first few."""
    unread: int = 0
    """Files that could not be searched."""
    is_partial: bool = False
    """Some versions are withheld or lost, and were not searched."""
    error: str | None = None


class Searching(Listing):
    def search(self, phrase: str, tag: str | None = None, progress: OnProgress = None) -> Iterator[SiteFindings]:
        """One for each site, by name, whether or not the phrase was found there. `progress` is of a site's index."""
        from harvester.content.phrases import phrase_tokens

        phrase_tokens(phrase)
        for name, of in self._standings(tag).items():
            nothing = SiteFindings(name, of.record.title)
            try:
                is_empty = not (of.runs or of.problem)
                yield nothing if is_empty else _findings(nothing, Layout(self._layout.root / name), phrase, progress)
            except (HarvesterError, OSError, sqlite3.DatabaseError) as error:
                yield SiteFindings(name, of.record.title, error=self.without_place(one_line(error)))

    def last_orders(self, tag: str | None = None) -> dict[str, str | None]:
        """For each site that a search covers, its last run that was no harvest. After another, findings are stale."""
        return {name: of.last_order for name, of in self._standings(tag).items()}


def _findings(site: SiteFindings, layout: Layout, phrase: str, progress: OnProgress) -> SiteFindings:
    from harvester.archive.reader import Reader
    from harvester.research.search import Scope, Search
    from harvester.research.text_index import TextIndex
    from harvester.times import BEGINNING
    from harvester.urls import Patterns

    with closing(Reader(layout)) as reader, closing(TextIndex(reader)) as texts:
        texts.catch_up(progress, retry=False)
        period = reader.period(BEGINNING, None)
        search = Search(reader, texts, phrase, Scope(Patterns([]), *period))
        by_url = islice(groupby(search.periods(), lambda each: each.url), _SHOWN_URLS)
        periods = [list(group)[-1] for _, group in by_url]
        urls = sum(1 for _ in islice(search.counts(), _MOST_COUNTED)) if periods else 0
        left_out = reader.told_holes(*period) + reader.told_pruned(*period)
        is_partial = bool(reader.index.orders or left_out or reader.index.damage())
        return SiteFindings(site.site, site.title, urls, periods, len(search.unread()), is_partial)
