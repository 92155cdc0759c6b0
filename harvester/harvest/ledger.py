"""What is known of each URL during a run. Every change to it goes into the journal."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from harvester.archive.bodies import Stored
from harvester.archive.categories import Category
from harvester.archive.index import Index
from harvester.archive.index.planning import ON_FILE, Standing
from harvester.archive.records import Entry, Notes, Place, Role
from harvester.archive.run import RunWriter
from harvester.changes.compare import Held
from harvester.changes.hashes import Hashes, RedisDownError
from harvester.content.references import Use
from harvester.harvest.fresh import Fresh
from harvester.times import to_micros
from sitemaps import Lastmod, parse_lastmod


@dataclass(slots=True, eq=False)
class Known:
    url: str
    notes: Notes
    standing: Standing | None = None
    date: str | None = None
    """What a sitemap says of it in this run. As text, it takes no room where it equals `notes.lastmod`."""
    confirmed_before: int = 0
    """When earlier runs last confirmed its state, in microseconds."""
    planned: bool = False
    settled: bool = False
    """This run has logged something for it."""
    hints: dict[str, str] | None = None
    """What each source says of it in this run, unless only a sitemap speaks of it."""

    @property
    def hint(self) -> Lastmod | None:
        return parse_lastmod(self.date) if self.date else None

    @property
    def live(self) -> bool:
        return self.standing is not None and self.standing.live

    @property
    def last_asked(self) -> int:
        """By earlier runs; 0 if never."""
        notes = self.notes
        if not (notes.asked or notes.tried):
            return self.confirmed_before
        return max(self.confirmed_before, to_micros(datetime.fromisoformat(max(notes.asked or "", notes.tried or ""))))


class Ledger:
    def __init__(self, index: Index, hashes: Hashes, run: RunWriter, warn: Callable[[str], None]) -> None:
        self._index, self._run, self._warn = index, run, warn
        self._hashes: Hashes | None = hashes
        self._known = {
            url: Known(url, notes, standing, None, standing.confirmed if standing else 0)
            for url, notes, standing in index.known(validators=False)
        }
        self._site = index.site()
        self._fresh, self._last_before = Fresh(run.folder), index.last_entry()
        self._revalidated: set[str] = set()
        self._alternates: dict[str, list[Known]] | None = None
        self.lost = index.lost()
        """URLs whose standing capture has lost its record."""
        for url in self.lost:
            self.note(self._known[url], etag=None, last_modified=None, lastmod=None)

    def __iter__(self) -> Iterator[Known]:
        return iter(list(self._known.values()))

    def __getitem__(self, url: str) -> Known:
        return self._known[url]

    def get(self, url: str) -> Known | None:
        return self._known.get(url)

    def not_yet_planned(self, links: Mapping[str, Use]) -> dict[str, Use]:
        """Those that may be news: most of a page's links are not. What is embedded in a new way is."""
        get, embed, page = self._known.get, Use.EMBED, Role.PAGE
        return {
            url: use
            for url, use in links.items()
            if not (known := get(url))
            or not known.planned
            or known.notes.mentioned
            or (use is embed and (known.notes.role == page or known.notes.steady))
        }

    def alternates_of(self, url: str) -> list[Known]:
        """Those that were known when this was first asked. Any that come later are fresh."""
        if self._alternates is None:
            self._alternates = {}
            for known in self._known.values():
                if known.notes.category == Category.ALTERNATE and known.notes.of:
                    self._alternates.setdefault(known.notes.of, []).append(known)
        return self._alternates.get(url, [])

    def add(self, url: str, notes: Notes) -> Known:
        known = self._known[url] = Known(url, notes)
        self._run.log_notes(url, notes)
        return known

    def note(self, known: Known, **changes: Any) -> None:
        old = self._whole_notes(known)
        if (new := old._replace(**changes)) != old:
            known.notes = new
            self._run.log_notes(known.url, new)
            if known.standing and (new.etag, new.last_modified) != (old.etag, old.last_modified):
                self._revalidated.add(known.url)

    def _whole_notes(self, known: Known) -> Notes:
        """Most URLs of a large site are not asked for, so their validators are read only when needed."""
        if known.notes.etag is not ON_FILE:
            return known.notes
        etag, last_modified = self._index.validators(known.url)
        return known.notes._replace(etag=etag, last_modified=last_modified)

    def site(self, key: str, default: Any = None) -> Any:
        return self._site.get(key, default)

    def note_site(self, key: str, value: object) -> None:
        """`value` is made of lists, dicts and scalars, so that it equals itself when read back."""
        if self._site.get(key) != value:
            self._site[key] = value
            self._run.log_site(key, value)

    def enter(self, known: Known, entry: Entry, place: Place, original: Stored | None) -> None:
        time = to_micros(entry.time)
        known.standing = Standing(entry.n, entry.kind != "deleted", time, time)
        self._fresh.add(Stored(entry, place, original.place if original else place))

    def fresh(self, *kinds: str) -> Iterator[Stored]:
        """This run's entries of those kinds, where they are still their URL's newest."""
        for stored in self._fresh.of_kinds(*kinds):
            if (standing := self._known[stored.entry.url].standing) and standing.n == stored.entry.n:
                yield stored

    def is_fresh(self, known: Known) -> bool:
        return known.standing is not None and known.standing.n > self._last_before

    def stored(self, known: Known) -> Stored | None:
        """The URL's newest entry, of this run or an earlier one."""
        if known.standing is None:
            return None
        return (self._fresh.get if self.is_fresh(known) else self._index.entry)(known.standing.n)

    def originals(self, payload: str) -> list[Stored]:
        """Full records with these very bytes after their headers."""
        fresh = self._fresh.original(payload)
        return [fresh] if fresh else list(self._index.by_payload(payload)) if self._run.number > 1 else []

    async def held(self, url: str) -> Held | None:
        """Redis is believed only when it speaks of the capture that the log has last; otherwise the index is asked."""
        known = self._known.get(url)
        if known is None or known.standing is None or not known.standing.live:
            return None
        if self._hashes and url not in self._revalidated:
            try:
                held = await self._hashes.get(url)
            except RedisDownError as error:
                if self._hashes:
                    self._warn(f"{error}; going on without it")
                self._hashes = held = None
            if held and held.captured == known.standing.captured:
                return held
        return self._from_log(known)

    def touched(self) -> list[str]:
        """The URLs whose hash or validators have changed."""
        return [url for url, known in self._known.items() if self.is_fresh(known) or url in self._revalidated]

    def close(self) -> None:
        """Makes room for the commit."""
        self._fresh.close()
        self._known, self._revalidated, self._alternates = {}, set(), None

    def _from_log(self, known: Known) -> Held | None:
        stored = self.stored(known) if known.live else None
        if stored is None:
            return None
        entry, notes = stored.entry, self._whole_notes(known)
        time = to_micros(entry.time)
        return Held(
            time, entry.status, entry.mime, entry.location, entry.xxh3, entry.reading, notes.etag, notes.last_modified
        )
