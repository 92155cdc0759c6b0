"""Checks a run's pages, and if asked to, patches what they lack until they ask for nothing more."""

from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime

from harvester.archive.layout import Layout, run_number
from harvester.archive.quality import PATCHABLE, CheckedPage, Quality
from harvester.archive.reader import Reader
from harvester.archive.views import Run
from harvester.arguments import OnProgress
from harvester.config.settings import Settings
from harvester.errors import Exit, NotHeldError, PrunedError, UsageError
from harvester.harvest.patch import Patch, Wanted
from harvester.harvest.progress import Report
from harvester.qa.pages import Replays
from harvester.qa.sample import Templates, is_page, pages_of
from harvester.reports.qa_files import save

_WITH_PAGES = ("crawl", "import")
_MOST_PATCHES = 6


class Check:
    def __init__(self, layout: Layout, settings: Settings, progress: OnProgress) -> None:
        self._layout, self._settings, self._progress = layout, settings, progress
        self._pages: dict[str, CheckedPage] = {}
        self._done = self._total = 0

    def run(
        self,
        reader: Reader,
        name: str | None,
        whole_site: bool = False,
        every_page: bool = False,
        harvest: Callable[[Patch], Report] | None = None,
    ) -> Quality:
        """`harvest` makes a patch."""
        run = _chosen(reader, name)
        self._number, self._is_last = run_number(run.run) or 0, run == _chosen(reader, None)
        if harvest and not self._is_last:
            raise UsageError(f"a patch cannot add to {run.run}, since later runs exist; try --whole-site without --run")
        at = self._time(reader)
        if (prunes := reader.index.pruned_in(at, at)[1]) and not self._is_last:
            raise PrunedError(f"{run.run} cannot be checked: part of its state was pruned by {', '.join(prunes)}")
        standing = (row for row in reader.index.state(at) if is_page(reader, row))
        templates = Templates(reader, standing if whole_site else pages_of(reader, self._number, at))
        urls = templates.every() if every_page else templates.sample(self._number)
        wanted = self._replay(urls)
        patches = self._patch(templates, dict(wanted), harvest) if harvest else []
        with closing(Reader(self._layout)) as now:
            counts = len(templates.every()), len(templates.urls)
            unsampled = sum(self._pages.keys().isdisjoint(each) for each in templates.urls.values())
            pages = list(self._pages.values())
            found = Quality(run.run, self._time(now), datetime.now(UTC), whole_site, *counts, unsampled, pages, patches)
            save(now, found)
        return found

    def _patch(self, templates: Templates, wanted: dict[str, Wanted], harvest: Callable[[Patch], Report]) -> list[Run]:
        """A script that has been patched in may ask for more."""
        needs = {url: self._patchable(url) for url in self._pages}
        wanted |= self._replay(templates.with_own_needs(needs))
        patches: list[Run] = []
        tried: set[str] = set()
        while wanted and len(patches) < _MOST_PATCHES:
            patches.append((report := harvest(wanted)).run)
            tried |= wanted.keys()
            again = self._replay([url for url in self._pages if not self._patchable(url).isdisjoint(wanted)])
            is_stopped = report.run.outcome in ("stopped", "interrupted") or report.status == Exit.FAILED
            wanted = {} if is_stopped else {url: each for url, each in again.items() if url not in tried}
        return patches

    def _patchable(self, url: str) -> set[str]:
        return {each.url for each in self._pages[url].causes if each.cause in PATCHABLE}

    def _replay(self, urls: list[str]) -> Patch:
        def advance() -> None:
            self._done += 1
            if self._progress:
                self._progress(self._done, self._total)

        self._total += len(urls)
        with closing(Reader(self._layout)) as reader:
            replays = Replays(reader, self._settings, self._time(reader))
            self._pages |= replays.check(urls, advance)
        return replays.wanted

    def _time(self, reader: Reader) -> datetime:
        return reader.time(None if self._is_last else reader.index.patched_end(self._number))


def _chosen(reader: Reader, name: str | None) -> Run:
    if name in (None, "latest"):
        if found := next((run for run in reversed(reader.index.runs()) if run.kind in _WITH_PAGES), None):
            return found
        raise NotHeldError(f"{reader.layout.root} has no harvest or import yet")
    run = reader.run(name or "")
    run = reader.index.before_patches(run_number(run.run) or 0) or run
    if run.kind not in _WITH_PAGES:
        raise UsageError(f"{run.run} is no harvest or import, so it has no pages to check")
    return run
