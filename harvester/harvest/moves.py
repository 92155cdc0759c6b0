"""Links the deletions and additions of a run that are really moves."""

from collections import Counter, deque
from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import chain

from harvester.archive.bodies import Stored
from harvester.archive.categories import OCCASIONAL
from harvester.archive.records import Entry
from harvester.archive.run import RunWriter
from harvester.changes.moves import Candidate, match
from harvester.changes.similarity import shingles, sketch
from harvester.content.links import forwards_to
from harvester.content.relations import relations_of
from harvester.content.text import HTML
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Ledger
from harvester.times import TICK
from harvester.urls import normalise

_SAMPLE = 30
_FOLDERS = 200
_SMALL_FORWARDING_PAGE = 3000
_MOST_HOPS = 10


def _is_page(entry: Entry) -> bool:
    return entry.mime in (*HTML, None)


def _parent(url: str) -> str:
    return url.partition("?")[0].rstrip("/").rpartition("/")[0]


@dataclass(frozen=True)
class Moves:
    run: RunWriter
    ledger: Ledger
    captures: Captures

    def log(
        self,
    ) -> set[str]:
        """Returns the old URLs."""
        if next(self._appeared(), None) is None:
            return set()
        left = ((each.entry, self._vanished(each)) for each in self._entries("deleted", "modified"))
        latest, vanished = {}, {}
        for entry, found in left:
            if found:
                latest[entry.url], vanished[entry.url] = entry, found
        added = self._appeared() if vanished else ()
        new = {each.entry.url: each for each in added if each.entry.status == 200}
        if not vanished or not new:
            return set()
        common = self._boilerplate(vanished.keys() | new.keys())
        sources = [self._candidate(old, common, target, lasting) for old, target, lasting in vanished.values()]
        pairs = match(sources, [self._candidate(each, common) for each in new.values()])
        for source, target in pairs.items():
            self.run.log_move(latest[source.url], new[target.url].entry)
            self.captures.moves[source.url] = target.url
            for alternate in self.ledger.alternates_of(source.url):
                self.ledger.note(alternate, of=target.url)
        return set(self.captures.moves)

    def _entries(self, *kinds: str) -> Iterator[Stored]:
        """This run's, and those of the run before if that was cut short: it may have seen only one half of a move."""
        last = self.captures.index.before_patches(self.run.number - 1)
        if last is None:
            return
        earlier = (
            self.captures.index.between(last.started - TICK, last.finished)
            if last.kind == "crawl" and last.outcome in ("stopped", "interrupted")
            else ()
        )
        newest = {row.entry.url: row for row in earlier if not self.captures.index.is_in_a_move(row.entry.n)}
        standing = (row for url, row in newest.items() if not self.captures.is_fresh(self.ledger[url]))
        for each in chain(standing, self.captures.fresh(*kinds)):
            notes = self.ledger[each.entry.url].notes
            is_minor = notes.category in OCCASIONAL and notes.page_until != each.entry.n
            if each.entry.kind in kinds and not each.entry.plumbing and not is_minor:
                yield each

    def _appeared(self) -> Iterator[Stored]:
        """A page that moves back takes the place of the redirect that it had left."""
        for each in self._entries("added", "modified"):
            old = self.captures.before(each.entry) if each.entry.kind == "modified" else None
            if each.entry.kind == "added" or (old and self._leads_to(old) and not self._leads_to(each)):
                yield each

    def _vanished(self, now: Stored) -> tuple[Stored, str | None, bool] | None:
        """The page that stood there, where it now leads, and whether for good."""
        entry = now.entry
        leads_to = self._leads_to(now) if entry.kind == "modified" else None
        canonical = self._canonical(now) if entry.kind == "modified" and not leads_to else None
        if entry.kind != "deleted" and not (leads_to or canonical):
            return None
        old = self.captures.before(entry)
        if old is None or old.entry.status != 200 or self._leads_to(old) or (canonical and self._canonical(old)):
            return None
        if canonical:
            return old, canonical, True
        for _ in range(_MOST_HOPS):
            hop = self.captures.stored(leads_to)
            if not hop or not (further := self._leads_to(hop)):
                break
            leads_to = further
        return old, leads_to, entry.status in (200, 301, 308)

    def _leads_to(self, stored: Stored) -> str | None:
        """Static sites redirect with a small page that has a meta refresh."""
        entry = stored.entry
        if entry.location:
            return normalise(entry.location)
        version = self.captures.version(stored) if entry.size < _SMALL_FORWARDING_PAGE and _is_page(entry) else None
        return forwards_to(entry.url, version.quiet.text) if version and version.quiet else None

    def _canonical(self, stored: Stored) -> str | None:
        """The other address that a page names as its own."""
        version = self.captures.version(stored) if _is_page(stored.entry) else None
        if version is None or b"canonical" not in version.body:
            return None
        canonical = relations_of(version.url, version.head, version.body).canonical
        return canonical if canonical != version.url else None

    def _shingles(self, stored: Stored) -> set[int]:
        version = self.captures.version(stored) if _is_page(stored.entry) else None
        return shingles(version.page.words) if version and version.page else set()

    def _candidate(
        self, stored: Stored, common: Set[int], leads_to: str | None = None, permanent: bool = False
    ) -> Candidate:
        entry = stored.entry
        found = self._shingles(stored)
        own = found - common
        # An empty file, or a stub that other pages share, is evidence of nothing.
        telling = entry.size > 0 and (bool(own) or not _is_page(entry))
        return Candidate(entry.url, entry.sha256 if telling else None, sketch(own), leads_to, permanent)

    def _boilerplate(self, involved: Set[str]) -> set[int]:
        """Runs of words that several of the pages that stayed have in their main text."""
        counts = Counter(shingle for stored in self._staying(involved) for shingle in self._shingles(stored))
        return {shingle for shingle, count in counts.items() if count >= 2}

    def _staying(self, involved: Set[str]) -> Iterator[Stored]:
        live = self.ledger.live()
        nearby = {folder: deque[str](maxlen=4) for folder in sorted(set(map(_parent, involved)))[:_FOLDERS]}
        step, spread = max(1, sum(url not in involved for url in live.urls()) // _SAMPLE), set()
        for at, url in enumerate(url for url in live.urls() if url not in involved):
            spread.update([url] * (at % step == 0))
            nearby.get(_parent(url), deque()).append(url)
        return filter(None, map(self.captures.stored, spread.union(*nearby.values())))
