"""Which captures go into an export."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from fnmatch import fnmatchcase
from itertools import chain

from harvester.archive.browsing import stood
from harvester.archive.index import Index, Row
from harvester.archive.reader import Reader
from harvester.archive.renderings import renderings_of
from harvester.archive.sightings import Hole, key_of
from harvester.content.links import links_of
from harvester.content.references import Use
from harvester.content.syntaxes import may_name_files
from harvester.content.text import LARGEST_PARSED
from harvester.errors import DamageError
from harvester.times import EPOCH, TICK, stamp
from harvester.urls import Patterns, normalise


@dataclass(frozen=True)
class Request:
    """Without `start`, the state at `end`. With it, the changes of (start, end], after the state at `start`."""

    end: datetime
    start: datetime | None = None
    changes_only: bool = False
    urls: Sequence[str] = ()
    mimes: Sequence[str] = ()

    def __str__(self) -> str:
        if self.start is None:
            what = f"The site as it stood at {stamp(self.end)}"
        elif self.start <= EPOCH:
            what = f"The site's whole history up to {stamp(self.end)}"
        elif self.changes_only:
            what = f"ONLY THE CHANGES after {stamp(self.start)} and up to {stamp(self.end)}; this is not a whole site"
        else:
            what = f"The site as it stood at {stamp(self.start)}, and every change up to {stamp(self.end)}"
        chosen = " and ".join(" or ".join(each) for each in (self.urls, self.mimes) if each)
        return what + (f", limited to {chosen} and what those embed" if chosen else "")


class Selection:
    """Can be gone through many times, and holds only URLs in memory."""

    def __init__(self, reader: Reader, request: Request) -> None:
        self.reader, self.request = reader, request
        self._patterns = Patterns(request.urls)
        self._chosen = self._choose() if request.urls or request.mimes else None

    def __iter__(self) -> Iterator[Row]:
        return (row for row in self._everything(self.reader.index) if self.covers(row.entry.url))

    def covers(self, url: str) -> bool:
        return self._chosen is None or url in self._chosen

    def could_cover(self, url: str) -> bool:
        """For a URL that has no capture, and so no media type."""
        return self.covers(url) or not self._patterns or self._patterns.match(url)

    def may_name(self, url: str) -> bool:
        """Whether the records and the cover sheet may mention that URL or pattern."""
        return True

    def holes(self) -> Iterator[Hole]:
        """The versions that would be in it if they were not withheld or pruned, or had come with an import."""
        index, request = self.reader.index, self.request
        for row in self._everything(index.unrestricted()) if index.orders or index.is_pruned else ():
            if self.could_cover(row.entry.url) and stood(row) and not index.entry(row.entry.n):
                if self.reader.logged.entry(row.entry.n):
                    yield replace(self.hole_for(row, "pruned"), run=row.pruned)
                else:
                    yield self.hole_for(row, "erased" if row.erased else "withheld")
        yield from self._doubted() if index.doubts() else ()
        start = request.start or request.end
        for hole in index.holes(start, request.end):
            if (hole.url is None or self.could_cover(hole.url)) and not (request.changes_only and hole.time <= start):
                last = index.last_sighting(hole.key, hole.time, min(hole.confirmed, request.end))
                yield replace(hole, confirmed=last, url=None if index.withholds_from(hole.url or "") else hole.url)

    def _doubted(self) -> Iterator[Hole]:
        """Where a run's changes are lost without trace, any version that it did not confirm may have ended there."""
        index, end = self.reader.index, self.request.end
        starts = [doubt.start for doubt in index.doubts()]
        for row in self:
            times = {max(start, row.entry.time + TICK) for start in (*starts, self.confirmed(row) + TICK)}
            for time in sorted(time for time in times if time <= end and (row.until is None or time < row.until)):
                if index.doubt_about(row, time):
                    yield Hole(key_of(row.entry.url), row.entry.url, time, time, "lost")

    def hole_for(self, row: Row, cause: str) -> Hole:
        return Hole(key_of(row.entry.url), row.entry.url, row.entry.time, self.confirmed(row), cause)

    def confirmed(self, row: Row) -> datetime:
        return min(row.confirmed, self.reader.index.last_checks(row, self.request.end)[0])

    def absent(self) -> dict[str, str]:
        """What the chosen pages embed and did not stand at the end, with the reason."""
        rows = ((url, self.reader.index.at(url, self.request.end)) for url in self._chosen or ())
        return {
            url: self.reader.absence(url, self.request.end)
            for url, row in rows
            if not row or row.entry.kind == "deleted"
        }

    def findings(self) -> Iterator[str]:
        """Lines for the cover sheet, if the selection is meant to show something."""
        return iter(())

    def _everything(self, index: Index) -> Iterator[Row]:
        request = self.request
        if request.start is None:
            return index.state(request.end)
        return chain(
            () if request.changes_only else index.state(request.start), index.between(request.start, request.end)
        )

    def _choose(self) -> set[str]:
        """A URL is taken with all its versions, so that a deletion is never left out of its history."""
        at_start = self.reader.logged.state(self.request.start) if self.request.start else ()
        chosen = {row.entry.url for row in chain(at_start, self._everything(self.reader.logged)) if self._matches(row)}
        waiting = list(chosen)
        while waiting:
            fresh = {url for row in self._versions(waiting.pop()) for url in self._needs(row)} - chosen
            chosen |= fresh
            waiting += fresh
        return chosen

    def _matches(self, row: Row) -> bool:
        entry, mimes = row.entry, self.request.mimes
        if self._patterns and not self._patterns.match(entry.url):
            return False
        # A deletion has the type of the error page, not that of what was deleted.
        typed = self._versions(entry.url, ever=True) if mimes and entry.kind == "deleted" else [row]
        return not mimes or any(fnmatchcase(each.entry.mime or "", mime.lower()) for each in typed for mime in mimes)

    def _versions(self, url: str, *, ever: bool = False) -> list[Row]:
        start, end = self.request.start or self.request.end, self.request.end
        rows = (
            row for row in self.reader.logged.versions(url) if row.entry.kind != "deleted" and row.entry.time <= end
        )
        return [row for row in rows if ever or row.until is None or row.until > start]

    def _needs(self, row: Row) -> list[str]:
        entry = row.entry
        if entry.location:
            return list(filter(None, [normalise(entry.location)]))
        if may_name_files(entry.mime, entry.url) and entry.size <= LARGEST_PARSED:
            with suppress(DamageError):  # The export itself reports it.
                links = links_of(entry.url, *self.reader.bodies.response(row))
                made = renderings_of(self.reader.index, entry.url)
                own = (each for each in made if entry.time <= each.time < (row.until or each.time + TICK))
                return [url for url, use in links.items() if use in (Use.EMBED, Use.MENTION)] + [
                    url for each in own for url in each.loaded
                ]
        return []
