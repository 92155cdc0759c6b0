"""The other addresses at which the archive holds a page, or held it."""

from collections import defaultdict
from collections.abc import Iterator

from harvester.archive.bodies import Bodies
from harvester.archive.categories import Category
from harvester.archive.index import Index, Row
from harvester.exchange.likeness import Likeness, stem_of
from harvester.urls import normalise


def has_body(row: Row) -> bool:
    return bool(row.entry.size) and row.entry.kind != "deleted" and not row.entry.location


def _is_html(row: Row) -> bool:
    return has_body(row) and "html" in (row.entry.mime or "")


def other_addresses(index: Index, bodies: Bodies, urls: set[str]) -> dict[str, str]:
    """Each with how it is tied to one of those URLs, or to another that was found."""
    ties, found, waiting = _Ties(index, bodies, urls), dict[str, str](), sorted(urls)
    for url in waiting:
        for other, why in ties.of(url):
            if other not in urls and other not in found and ties.is_held(other):
                found[other] = why
                waiting += [other] * ties.is_the_page(other, why)
    return dict(sorted(found.items()))


class _Ties:
    def __init__(self, index: Index, bodies: Bodies, named: set[str]) -> None:
        self._index = index
        self._last: dict[str, str | None] = {}
        """The hash of each held URL's last body, if it ever had one."""
        self._redirects: dict[str, set[str]] = defaultdict(set)
        self._targets: dict[str, set[str]] = defaultdict(set)
        self._alternates: dict[str, set[str]] = defaultdict(set)
        self._ending_with: dict[str, set[str]] = defaultdict(set)
        others = []
        for row in index.walk("e.erased IS NULL AND NOT e.plumbing", {}, "time"):
            url = row.entry.url
            self._last[url] = row.entry.sha256 if has_body(row) else self._last.get(url)
            if _is_html(row) and url not in named:
                others.append((row.entry.size, row.entry.n))
            if target := row.entry.location and normalise(row.entry.location):
                self._redirects[target].add(url)
                self._targets[url].add(target)
        self._likeness = Likeness(index, bodies, others)
        for url, body in self._last.items():
            self._ending_with[body or ""].add(url)
        for url, notes, _ in index.known():
            if notes.of and notes.category == Category.ALTERNATE:
                self._alternates[notes.of].add(url)

    def is_held(self, url: str) -> bool:
        return url in self._last

    def is_the_page(self, url: str, why: str) -> bool:
        """A feed belongs to its page, but what is tied to the feed need not."""
        notes = self._index.notes(url)
        return not why.startswith("an alternate") or bool(notes and notes.copy)

    def of(self, url: str) -> Iterator[tuple[str, str]]:
        rows = [row for row in self._index.versions(url) if not row.erased]
        for row in rows:
            for n, why in ((row.moved_from, f"it moved to {url}"), (row.moved_to, f"{url} moved there")):
                if other := n and self._index.entry(n):
                    yield other.entry.url, why
        sources = (each for each in sorted(self._redirects[url]) if not self._last[each] or self._moved(each, url))
        yield from ((each, f"it redirects to {url}") for each in sources)
        for each in sorted(self._targets[url]):
            if self._moved(url, each) if self._last.get(url) else not _is_way_home(url, each):
                yield each, f"{url} redirects there"
        for body in dict.fromkeys(row.entry.sha256 for row in rows if has_body(row)):
            yield from ((each, f"the same body as {url}") for each in sorted(self._ending_with.pop(body, ())))
        if (notes := self._index.notes(url)) and notes.copy and notes.of:
            yield notes.of, f"{url} is a copy of it"
        yield from ((each, f"an alternate of {url}") for each in sorted(self._alternates[url]))
        for row in filter(_is_html, rows):
            yield from ((each.entry.url, f"the same text as {url}") for each in self._likeness.copies_of(row))

    def _moved(self, old: str, new: str) -> bool:
        """A page that was removed often redirects to some other page, so the text has to bear a move out."""
        last, chain = self._pages(old)[-1:], [new]
        for url in chain:
            chain += [] if self._last.get(url) else sorted(self._targets[url].difference(chain))
        pages = (row for url in chain if not _is_way_home(old, url) for row in self._pages(url))
        return any(self._likeness.are_alike(each, row) for row in pages for each in last)

    def _pages(self, url: str) -> list[Row]:
        return [row for row in self._index.versions(url) if has_body(row) and not row.erased]


def _is_way_home(source: str, target: str) -> bool:
    return bool(stem_of(source)[1]) and not stem_of(target)[1]
