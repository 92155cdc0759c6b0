"""A plan for a corpus. Each method gives a new one, and nothing is read until its rows are asked for."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from harvester.archive.filters import categories, url_patterns
from harvester.archive.reader import When
from harvester.arguments import OnProgress, PathLike, checking, listed
from harvester.config import values
from harvester.errors import UsageError, require
from harvester.research import outputs
from harvester.research.builtin import BUILT_IN
from harvester.research.cache import Cache
from harvester.research.choice import Choice, Criteria
from harvester.research.documents import Document
from harvester.research.engines import engine_for
from harvester.research.enrichment import Enrichment
from harvester.research.rows import CorpusRow
from harvester.research.source import Source
from harvester.research.steps import Batch, Enricher, content_keys, filtered, identified
from harvester.times import BEGINNING
from harvester.urls import host_of, parse_url

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_T = TypeVar("_T")
_Texts = str | Iterable[str]
_Step = tuple[Enrichment[Any], ...] | Callable[[CorpusRow], object]


@dataclass(frozen=True)
class Corpus:
    """A row for each chosen version, in order of URL and time. Unless a time is chosen, what stands now."""

    _source: Source
    _choice: Choice = Choice()  # noqa: RUF009 - frozen
    _steps: tuple[_Step, ...] = ()
    _engine: tuple[str, int | None, str | None] = ("local", None, None)
    _is_cached: bool = True

    def at(self, time: When) -> "Corpus":
        return replace(self, _choice=replace(self._choice, end=time, start=None, changes_only=False))

    def between(self, start: When = None, end: When = None, *, changes_only: bool = False) -> "Corpus":
        """The versions of (start, end], and unless `changes_only` those that already stood at its start."""
        return replace(
            self, _choice=replace(self._choice, end=end, start=start or BEGINNING, changes_only=changes_only)
        )

    def unrendered(self) -> "Corpus":
        """Pages as the site sent them, even where there is a rendering."""
        return replace(self, _choice=replace(self._choice, rendered=False))

    def select(
        self,
        *,
        url: _Texts = (),
        domain: _Texts = (),
        mime: _Texts = (),
        status: int | Iterable[int] = (),
        category: _Texts = (),
    ) -> "Corpus":
        """Narrows it on the index. Each takes one value or several; a domain includes its subdomains."""
        with checking():
            criteria = Criteria(
                url_patterns(listed(url)),
                tuple(host_of(parse_url(each.removeprefix("*."))) for each in listed(domain)),
                tuple(map(_media_type, listed(mime))),
                tuple(map(values.integer(100, 999), [status] if isinstance(status, int | str) else status)),
                categories(category),
            )
        return replace(self, _choice=replace(self._choice, criteria=(*self._choice.criteria, criteria)))

    def enrich(self, *enrichments: Enrichment[Any] | str | Callable[[Document], Any]) -> "Corpus":
        """Takes enrichments, the names of built-in ones, and plain functions, which are not cached."""
        held = {each.name: each for each in self.enrichments}
        fresh = []
        for each in map(_as_enrichment, enrichments):
            if each.name not in held:
                fresh.append(held.setdefault(each.name, each))
            elif held[each.name] is not each:
                raise UsageError(f'two enrichments are named "{each.name}"')
        steps, last = self._steps, self._steps[-1] if self._steps else None
        if isinstance(last, tuple):  # One reading then serves them all.
            steps, fresh = steps[:-1], [*last, *fresh]
        return replace(self, _steps=(*steps, tuple(fresh))) if fresh else self

    def filter(self, predicate: Callable[[CorpusRow], object]) -> "Corpus":
        """Rows with an error always pass. The predicate runs in this process."""
        return replace(self, _steps=(*self._steps, predicate))

    def where(self, enrichment: Enrichment[_T | None], predicate: Callable[[_T], object] = bool) -> "Corpus":
        """Enriches, and keeps the rows whose result is not None and passes."""
        return self.enrich(enrichment).filter(lambda row: (value := row[enrichment]) is not None and predicate(value))

    def using(
        self, engine: str = "local", *, workers: int | None = None, master: str | None = None, cache: bool = True
    ) -> "Corpus":
        """`local` uses all cores. `spark` uses the active session, else `master`, else local mode."""
        return replace(self, _engine=(engine, workers, master), _is_cached=cache)

    @property
    def enrichments(self) -> list[Enrichment[Any]]:
        return [each for step in self._steps if isinstance(step, tuple) for each in step]

    def __iter__(self) -> Iterator[CorpusRow]:
        with closing(self._batches()) as batches:
            yield from chain.from_iterable(batches)

    def count(self) -> int:
        return sum(map(len, self._batches()))

    def write(
        self,
        out: PathLike | None,
        format: str | None = None,  # noqa: A002 - as on the command line
        *,
        overwrite: bool = False,
        progress: OnProgress = None,
    ) -> outputs.Extract:
        """Streams to a file, or with None to standard output, as `jsonl`, `csv` or `parquet`; by default by suffix."""
        path = None if out is None else self._source.outside(Path(out))
        with closing(self._batches(progress)) as batches:
            return outputs.write(batches, self.enrichments, path, format, overwrite=overwrite)

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame([row.to_dict() for row in self], columns=outputs.columns(self.enrichments))

    def to_arrow(self) -> "pa.RecordBatchReader":
        """A stream, which DuckDB and Polars read."""
        require("pyarrow", "research", "Arrow")
        from harvester.research.arrow import reader_of

        return reader_of(self._batches(), self.enrichments)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def _batches(self, progress: OnProgress = None) -> Generator[Batch, None, None]:
        for each in self.enrichments:
            if each.needs:
                require(*each.needs, f'the enrichment "{each.name}"')
        with ExitStack() as stack:
            engine = stack.enter_context(closing(engine_for(*self._engine)))
            chosen = stack.enter_context(self._source.chosen(self._choice))
            pages = _counted(chosen.pages, progress) if progress else chosen.pages()
            batches: Iterable[Batch] = (list(map(CorpusRow, page)) for page in pages)
            if self.enrichments:
                cache = stack.enter_context(closing(Cache(chosen.cache if self._is_cached else None)))
            is_identified = self._source.knows_hashes
            for step in self._steps:
                if not isinstance(step, tuple):
                    batches = filtered(batches, step)
                    continue
                if not is_identified:
                    batches, is_identified = identified(batches, engine, cache), True
                batches = Enricher(step, engine, cache, content_keys)(batches)
            yield from filter(None, batches)


def _counted(pages: Callable[[], Iterator[list[_T]]], progress: Callable[[int, int], None]) -> Iterator[list[_T]]:
    total, done = sum(map(len, pages())), 0
    for page in pages():
        for at in range(0, len(page), 250):
            progress(done + at, total)
            yield page[at : at + 250]
        done += len(page)
    progress(total, total)


def _media_type(text: str) -> str:
    if not re.fullmatch(r"[\w.+*-]+/[\w.+*-]+", text.strip(), re.ASCII):
        raise ValueError(f'a media type such as text/html or image/*, not "{text}"')
    return text.strip().lower()


def _as_enrichment(given: Enrichment[Any] | str | Callable[[Document], Any]) -> Enrichment[Any]:
    if isinstance(given, Enrichment):
        return given
    if callable(given):
        return Enrichment(getattr(given, "__name__", "value"), given)
    if given not in BUILT_IN:
        raise UsageError(f'there is no enrichment "{given}"; there are {", ".join(BUILT_IN)}')
    return BUILT_IN[given]
