"""Corpora and phrase search."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from harvester.api.folder import Folder
from harvester.archive.filters import url_patterns
from harvester.archive.reader import When
from harvester.arguments import OnProgress, PathLike, listed
from harvester.errors import UsageError
from harvester.times import BEGINNING

if TYPE_CHECKING:
    from harvester.exchange.export import Export
    from harvester.research import Corpus
    from harvester.research.search import Period


@dataclass(frozen=True)
class Findings:
    periods: "list[Period]"
    unread: dict[str, str]
    """URL to reason, for what could not be searched."""
    is_partial: bool
    """Some of that has a text, which damage or a missing extra kept from being read."""
    evidence: "Export | None" = None

    def __iter__(self) -> "Iterator[Period]":
        return iter(self.periods)

    def __len__(self) -> int:
        return len(self.periods)


class Researching(Folder):
    def corpus(self) -> "Corpus":
        """Everything that stands now, as a plan to narrow and enrich."""
        from harvester.research import Corpus
        from harvester.research.source import Archived

        return Corpus(Archived(self._reader, self._layout.outside, self._warn_of_holes))

    def search(
        self,
        phrase: str,
        start: When = None,
        end: When = None,
        *,
        urls: Iterable[str] = (),
        evidence: PathLike | None = None,
        overwrite: bool = False,
        progress: OnProgress = None,
    ) -> Findings:
        """Each URL and period in which the phrase stood there. `evidence` names a WACZ to write, if any is found."""
        from harvester.content.phrases import phrase_tokens
        from harvester.research.search import Scope, Search
        from harvester.research.text_index import TextIndex
        from harvester.urls import Patterns

        phrase_tokens(phrase)  # Refused before the index is built for it.
        chosen = listed(urls)
        patterns, out = Patterns(url_patterns(chosen)), self._layout.outside(evidence) if evidence else None
        if out and (out.suffix.lower() != ".wacz" or (out.exists() and not overwrite)):
            raise UsageError(f"the evidence needs a new file that ends in .wacz, not {out}")
        with self._reader() as reader, closing(TextIndex(reader)) as texts:
            first, last = reader.period(start or BEGINNING, end)
            self._warn_of_holes(reader, first, last)
            texts.catch_up(progress)
            search = Search(reader, texts, phrase, Scope(patterns, first, last))
            periods, problems = list(search.periods()), search.unread()
            if reader.index.orders and not periods:
                self._warn("versions that are withheld were not searched")
            unread = {url: problem.reason for url, problem in problems.items()}
            found = Findings(periods, unread, any(problem.is_ours for problem in problems.values()))
            if not (out and periods):
                return found
            from harvester.exchange.export import Options, export_selection
            from harvester.research.evidence import Evidence, limits_of

            limits = limits_of(chosen, first if start else None, last if last < reader.time(None) else None)
            selection = Evidence(reader, phrase, limits, periods, unread)
            written = export_selection(selection, out, Options(overwrite=overwrite))
            return replace(found, evidence=written)
