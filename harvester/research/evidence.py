"""The captures that bound a phrase's periods, with what they need to be shown."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.archive.sightings import Hole
from harvester.content.phrases import unquoted
from harvester.exchange.selection import Request, Selection
from harvester.research.search import Period
from harvester.times import EPOCH, stamp

_BOUNDS = ("Absent before", "First seen", "Last seen", "Absent after")


@dataclass(frozen=True)
class _Request(Request):
    phrase: str = ""
    limits: str = ""

    def __str__(self) -> str:
        what = f'Evidence of when "{self.phrase}" stood on the site, up to {stamp(self.end)}'
        return f"{what}{self.limits}; this is not a whole site"


def limits_of(urls: Sequence[str], start: datetime | None, end: datetime | None) -> str:
    """Without this, the periods on the cover sheet would be taken for all that there are."""
    limits = [f"URLs that match {' or '.join(urls)}"] if urls else []
    span = " ".join(f"{word} {stamp(time)}" for word, time in (("after", start), ("up to", end)) if time)
    limits += [f"periods that may reach into the time {span}"] * bool(span)
    return f", LIMITED to {' and to '.join(limits)}" if limits else ""


class Evidence(Selection):
    def __init__(
        self, reader: Reader, phrase: str, limits: str, periods: Sequence[Period], unread: Mapping[str, str]
    ) -> None:
        super().__init__(
            reader, _Request(reader.time(None), EPOCH, phrase=" ".join(unquoted(phrase).split()), limits=limits)
        )
        self._periods, self._unread = periods, unread
        self._rows: dict[int, Row] = {}
        self._absent: dict[str, str] = {}
        seen: set[tuple[str, datetime]] = set()
        for url, at in ((period.url, at) for period in periods for at in period.shown_at if at):
            if row := reader.index.at(url, at):
                self._take(row, at, seen)

    def _take(self, page: Row, at: datetime, seen: set[tuple[str, datetime]]) -> None:
        waiting = [page]
        while waiting:
            row = waiting.pop()
            self._rows[row.entry.n] = row
            for url in self._needs(row) if row.entry.kind != "deleted" else ():
                if (url, at) not in seen:
                    seen.add((url, at))
                    if (found := self.reader.index.at(url, at)) and found.entry.kind != "deleted":
                        waiting.append(found)
                    else:
                        self._absent[url] = self.reader.absence(url, at)

    def __iter__(self) -> Iterator[Row]:
        return iter(sorted(self._rows.values(), key=lambda row: (row.entry.time, row.entry.n)))

    def could_cover(self, url: str) -> bool:
        return False

    def holes(self) -> Iterator[Hole]:
        """Of its own URLs, so that no capture in it seems to outlast its version."""
        urls = {row.entry.url for row in self._rows.values()}
        return (hole for hole in Selection(self.reader, self.request).holes() if hole.url in urls)

    def absent(self) -> dict[str, str]:
        return self._absent

    def findings(self) -> Iterator[str]:
        for period in self._periods:
            yield from ("", period.url, f"  {''.join(period.snippet)}")
            yield from [f"  When last seen: {''.join(period.last_snippet)}"] if period.last_snippet else ()
            if period.versions > 2:
                yield f"  Versions in between, which are left out and may be worded otherwise: {period.versions - 2:,}"
            times = (period.absent_before, period.first_seen, period.last_seen, period.absent_after)
            for label, time, at in zip(_BOUNDS, times, period.shown_at, strict=True):
                entry = row.entry if at and (row := self.reader.index.at(period.url, at)) else None
                proof = f"capture of {stamp(entry.time)}, {entry.status}, sha256:{entry.sha256}" if entry else "the log"
                unknown = "it is in the newest version" if label == _BOUNDS[-1] and period.standing else "unknown"
                yield f"  {label + ':':<15}{f'{stamp(time)}  {proof}' if time else unknown}"
            for way, url in (("came from", period.moved_from), ("moved to", period.moved_to)):
                if url:
                    yield f"  The page {way} {url}, and the phrase with it"
            for state, time in (("absent", period.assumed_absent_until), ("present", period.assumed_present_until)):
                if time:
                    yield f"  Only assumed {state}, from the sitemap, until {stamp(time)}"
        yield from ("", "A time later than its capture is that of a check in the archive's log, which confirmed it.")
        yield from (f"Could not be searched: {url}: {reason}" for url, reason in self._unread.items())
