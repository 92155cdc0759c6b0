"""What is known of each URL during a run, read by cursor and in batches. Changes of notes go into the journal."""

import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple, TypedDict, Unpack

from harvester.archive.categories import Category
from harvester.archive.index import Index
from harvester.archive.index.planning import Standing
from harvester.archive.records import Notes, Role
from harvester.archive.run import RunWriter
from harvester.content.references import Use
from harvester.harvest.url_table import PLAIN, UrlTable, known_in
from harvester.harvest.url_table import Known as Known
from harvester.harvest.url_table import Shelf as Shelf

_IN_MEMORY = 25_000
_BATCH = 900


class Marks(TypedDict, total=False):
    """What holds for one run only."""

    date: str | None
    hints: dict[str, str] | None
    listed: bool
    planned: bool
    settled: bool
    shelf: Shelf


class Brief(NamedTuple):
    """Several times quicker to read than a `Known`."""

    id: int
    url: str
    entry: int | None
    confirmed_before: int


class Ledger:
    """A URL has one `Known` for as long as anyone holds it. Long lists should hold ids."""

    def __init__(self, index: Index, run: RunWriter) -> None:
        self._run, self._site = run, index.site()
        self._table = UrlTable(run.folder, index.known_rows())
        self._size, self._room = self._table.size, _IN_MEMORY
        self._cache: dict[str, Known] = {}
        self._noted: set[Known] = set()
        self._marked: set[Known] = set()
        self._old_news: set[str] = set()
        """Some of the planned URLs, since a set is the quickest to ask."""
        self._shelved: Counter[int] = Counter()
        self._alternates: dict[str, list[int]] | None = None

    def get(self, url: str) -> Known | None:
        if known := self._cache.get(url):
            return known
        known = self._table.get(url) if len(self._cache) < self._size else None
        return known and self._keep(known)

    def __getitem__(self, url: str) -> Known:
        if (known := self.get(url)) is None:
            raise KeyError(url)
        return known

    def add(self, url: str, notes: Notes) -> Known:
        self._size += 1
        self._noted.add(known := Known(self._size, url, notes))
        self._run.log_notes(url, notes)
        return self._keep(known)

    def note(self, known: Known, **changes: Any) -> None:
        if (new := known.notes._replace(**changes)) != known.notes:
            known.notes = new
            self._noted.add(known)
            self._run.log_notes(known.url, new)

    def mark(self, known: Known, **marks: Unpack[Marks]) -> None:
        if "shelf" in marks:
            self._shelved[known.shelf] -= 1
            self._shelved[marks["shelf"]] += 1
        for name, value in marks.items():
            setattr(known, name, value)
        self._marked.add(known)
        if not known.planned:
            self._old_news.discard(known.url)

    def mark_listed(self, pages: Iterable[tuple[str, str | None]]) -> int:
        """Returns how many are new. Most of a large site is not in memory, and is not read for this."""
        before, rest = self._size, iter(pages)
        while batch := list(islice(rest, _BATCH)):
            has_all = self._table.set_listed(batch) == len(batch)
            for url, date in batch:
                if not has_all or url in self._cache:
                    self.mark(self.get(url) or self.add(url, Notes(listed=True)), date=date, listed=True)
        return self._size - before

    def skip(self, pages: Iterable[Brief]) -> None:
        """Shelves them without reading them."""
        rest = iter(pages)
        while batch := list(islice(rest, _BATCH)):
            self._save(only_new=True)
            self._table.set_skipped([page.id for page in batch])
            for page in batch:
                if known := self._cache.get(page.url):
                    self.mark(known, planned=True, shelf=Shelf.SKIPPED)
                else:
                    self._shelved[Shelf.SKIPPED] += 1

    def stand(self, known: Known, standing: Standing) -> None:
        known.standing = standing
        self._noted.add(known)

    def site(self, key: str, default: Any = None) -> Any:
        return self._site.get(key, default)

    def note_site(self, key: str, value: object) -> None:
        """`value` is made of lists, dicts and scalars, so that it equals itself when read back."""
        if self._site.get(key) != value:
            self._site[key] = value
            self._run.log_site(key, value)

    def __iter__(self) -> Iterator[Known]:
        return iter(self.all())

    def all(self) -> "Selection":
        return Selection(self, "1")

    def each(self, ids: Sequence[int]) -> Iterator[Known]:
        for at in range(0, len(ids), _BATCH):
            batch = ids[at : at + _BATCH]
            self._save(only_new=True)
            rows = self._table.select("*", f"id IN ({','.join('?' * len(batch))})", *batch)
            found = {known.id: known for known in self._read(rows)}
            yield from map(found.__getitem__, batch)

    def having(self, *notes: str) -> "Selection":
        """At least those for which one of these notes is set."""
        tests = " OR ".join(f"instr(rest, '\"{name}\":')" for name in notes)
        return Selection(self, f"rest != {PLAIN} AND ({tests})")

    def containing(self, text: str) -> "Selection":
        return Selection(self, f"instr(url, '{text}')")

    def unplanned(self) -> "Selection":
        return Selection(self, "NOT planned")

    def long_unmoved(self, confirmed_since: int) -> "Selection":
        """Listed pages with nothing else to note, whose unmoved date was two days old when they last answered."""
        is_plain = f"rest = {PLAIN} AND listed AND live AND hints IS NULL AND NOT (planned OR shelf)"
        is_old = "length(date) >= 10 AND date < date(confirmed_before / 1e6, 'unixepoch', '-2 days')"
        return Selection(self, f"{is_plain} AND date = lastmod AND {is_old} AND confirmed_before >= {confirmed_since}")

    def live(self) -> "Selection":
        return Selection(self, "live")

    def plumbing(self) -> "Selection":
        return Selection(self, f'rest != {PLAIN} AND instr(rest, \'"role":"{Role.PLUMBING}"\')')

    def dated(self) -> "Selection":
        return Selection(self, "live AND date NOT NULL")

    def relisted(self) -> "Selection":
        """Those whose notes do not say what this run's listings do."""
        was_listed = "(instr(rest, '\"listed\":true') > 0)"
        return Selection(self, f"listed != {was_listed} OR (listed AND instr(rest, '\"depth\":'))")

    def on(self, shelf: Shelf) -> "Selection":
        return Selection(self, f"shelf = {shelf:d} AND NOT settled")

    def count_on(self, shelf: Shelf) -> int:
        return self._shelved[shelf]

    def assumed(self) -> "Selection":
        return Selection(self, "shelf AND live AND NOT settled")

    def left_over(self) -> "Selection":
        """What was wanted or is held, and was neither asked for nor shelved."""
        return Selection(self, "NOT (shelf OR settled) AND (planned OR live)")

    def not_yet_planned(self, links: Mapping[str, Use]) -> dict[str, Use]:
        """Those that may be news: most of a page's links are not. What is embedded in a new way is."""
        old, embed, news = self._old_news, Use.EMBED, {}
        for url in [url for url, use in links.items() if url not in old or use is embed]:
            known, use = self.get(url), links[url]
            if not known or not known.planned or known.notes.mentioned:
                news[url] = use
                continue
            old.add(known.url)
            if use is embed and (known.notes.role == Role.PAGE or known.notes.steady):
                news[url] = use
        return news

    def alternates_of(self, url: str) -> list[Known]:
        """Those that were known when this was first asked. Any that come later are fresh."""
        if self._alternates is None:
            self._alternates = {}
            for known in self.having("category"):
                if known.notes.category == Category.ALTERNATE and known.notes.of:
                    self._alternates.setdefault(known.notes.of, []).append(known.id)
        return list(self.each(self._alternates.get(url, ())))

    def close(self) -> None:
        """Makes room for the commit."""
        self._table.close()
        self._cache, self._noted, self._marked, self._alternates = {}, set(), set(), None

    def _batches(self, columns: str, where: str) -> Iterator[list[Any]]:
        """Of the URLs that were known when it began. Each batch is chosen as things then stand."""
        after, last = 0, self._size
        while True:
            self._save()
            rows = self._table.select(
                columns, f"id > ? AND id <= ? AND ({where}) ORDER BY id LIMIT {_BATCH}", after, last
            )
            if not rows:
                return
            after = rows[-1][0]
            yield rows

    def _read(self, rows: list[Any]) -> list[Known]:
        """A row is older than its `Known`, so none of those may leave memory while the rows are in hand."""
        cache = self._cache
        found = [cache.get(row[1]) or cache.setdefault(row[1], known_in(row)) for row in rows]
        self._make_room()
        return found

    def _keep(self, known: Known) -> Known:
        self._cache[known.url] = known
        self._make_room()
        return known

    def _make_room(self) -> None:
        if len(self._cache) > self._room:
            self._save()
            kept = list(map(weakref.ref, self._cache.values()))
            self._cache.clear()
            self._old_news.clear()
            self._cache.update((known.url, known) for each in kept if (known := each()))
            self._room = len(self._cache) + _IN_MEMORY

    def _save(self, *, only_new: bool = False) -> None:
        if not only_new or self._table.size < self._size:
            self._table.save(sorted(self._noted, key=attrgetter("id")), self._marked)
            self._table.size, self._noted, self._marked = self._size, set(), set()


@dataclass(frozen=True)
class Selection:
    """Can be read many times, and always as things stand."""

    ledger: Ledger
    where: str

    def __or__(self, other: "Selection") -> "Selection":
        return Selection(self.ledger, f"({self.where}) OR ({other.where})")

    def ends(self) -> list[str]:
        """The first and the last URL in order, if it has any."""
        self.ledger._save()
        return list(filter(None, self.ledger._table.select("min(url), max(url)", self.where)[0]))

    def __iter__(self) -> Iterator[Known]:
        for rows in self.ledger._batches("*", self.where):
            yield from self.ledger._read(rows)

    def briefs(self) -> Iterator[Brief]:
        for rows in self.ledger._batches("id, url, n, confirmed_before", self.where):
            yield from map(Brief._make, rows)

    def urls(self) -> Iterator[str]:
        return (url for rows in self.ledger._batches("id, url", self.where) for _, url in rows)
