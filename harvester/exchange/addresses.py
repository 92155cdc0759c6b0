"""The other addresses at which the archive holds a page, or held it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlsplit

from harvester.archive.bodies import Bodies
from harvester.archive.categories import Category
from harvester.archive.index import Index, Row
from harvester.changes.noise.rules import Noise
from harvester.changes.versions import Version
from harvester.errors import DamageError

_SLACK = 1000
"""By so many bytes the tokens and links in two copies of a page may differ."""
_INDEX_FILE = re.compile(r"/(?:(?:index|default)\.[a-z]{3,5})?$", re.IGNORECASE)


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
        self._index, self._bodies = index, bodies
        self._last: dict[str, str | None] = {}
        """The hash of each held URL's last body, if it ever had one."""
        self._redirects: dict[str, set[str]] = defaultdict(set)
        self._alike: dict[tuple[str, str], dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        """By their stem, the pages that are not named, each with the sizes that it has had."""
        self._texts: dict[str, int | None] = {}
        self._alternates: dict[str, set[str]] = defaultdict(set)
        self._ending_with: dict[str, set[str]] = defaultdict(set)
        for row in index.walk("e.erased IS NULL AND NOT e.plumbing", {}, "time"):
            url = row.entry.url
            self._last[url] = row.entry.sha256 if has_body(row) else self._last.get(url)
            if _is_html(row) and url not in named:
                self._alike[_stem(url)][url].add(row.entry.size)
            if row.entry.location:
                self._redirects[row.entry.location].add(url)
        for url, body in self._last.items():
            self._ending_with[body or ""].add(url)
        for url, notes, _ in index.known(validators=False):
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
        # A page that was removed often redirects to the home page, so only a URL with no page of its own counts.
        yield from ((each, f"it redirects to {url}") for each in sorted(self._redirects[url]) if not self._last[each])
        if not self._last.get(url):
            targets = (row.entry.location for row in rows if row.entry.location)
            yield from ((each, f"{url} redirects there") for each in targets if _stem(each)[1] or not _stem(url)[1])
        for body in dict.fromkeys(row.entry.sha256 for row in rows if has_body(row)):
            yield from ((each, f"the same body as {url}") for each in sorted(self._ending_with.pop(body, ())))
        if (notes := self._index.notes(url)) and notes.copy and notes.of:
            yield notes.of, f"{url} is a copy of it"
        yield from ((each, f"an alternate of {url}") for each in sorted(self._alternates[url]))
        yield from ((each, f"the same text as {url}") for each in self._with_its_text(url, rows))

    def _with_its_text(self, url: str, rows: list[Row]) -> Iterator[str]:
        alike, own = self._alike[_stem(url)], list(filter(_is_html, rows))
        least, most = (pick((row.entry.size for row in own), default=0) for pick in (min, max))
        for other, sizes in list(alike.items()) if own else ():
            if other != url and any(least - _SLACK <= size <= most + _SLACK for size in sizes):
                theirs = filter(_is_html, self._index.versions(other))
                if set(map(self._text, theirs)) & set(map(self._text, own)) - {None}:
                    del alike[other]
                    yield other

    def _text(self, row: Row) -> int | None:
        """A hash of what a reader sees."""
        if (body := row.entry.sha256) not in self._texts:
            self._texts[body] = None
            with suppress(DamageError):
                page = Version.stored(self._bodies, row, Noise()).page
                self._texts[body] = hash(repr(page.content())) if page and page.blocks else None
        return self._texts[body]


def _stem(url: str) -> tuple[str, str]:
    """What is left without the parts in which addresses of one page tend to differ."""
    parts = urlsplit(url)
    return (parts.hostname or "").removeprefix("www."), _INDEX_FILE.sub("", parts.path.partition(";")[0].lower())
