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

_INDEX_FILE = re.compile(r"/(?:(?:index|default)\.[a-z]{3,5})?$", re.IGNORECASE)


def has_body(row: Row) -> bool:
    return bool(row.entry.size) and row.entry.kind != "deleted" and not row.entry.location


def other_addresses(index: Index, bodies: Bodies, urls: set[str]) -> dict[str, str]:
    """Each with how it is tied to one of those URLs, or to another that was found."""
    ties, found, waiting = _Ties(index, bodies), dict[str, str](), sorted(urls)
    for url in waiting:
        for other, why in ties.of(url):
            if other not in urls and other not in found and ties.is_held(other):
                found[other] = why
                waiting += [other] * ties.is_the_page(other, why)
    return dict(sorted(found.items()))


class _Ties:
    def __init__(self, index: Index, bodies: Bodies) -> None:
        self._index, self._bodies = index, bodies
        self._last: dict[str, str | None] = {}
        """The hash of each held URL's last body, if it ever had one."""
        self._redirects: dict[str, set[str]] = defaultdict(set)
        self._alike: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._alternates: dict[str, set[str]] = defaultdict(set)
        self._ending_with: dict[str, set[str]] = defaultdict(set)
        for row in index.walk("e.erased IS NULL AND NOT e.plumbing", {}, "time"):
            url = row.entry.url
            self._last[url] = row.entry.sha256 if has_body(row) else self._last.get(url)
            if row.entry.location:
                self._redirects[row.entry.location].add(url)
        for url, body in self._last.items():
            self._alike[_stem(url)].add(url)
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
        if alike := self._alike[_stem(url)] - {url}:
            own = [self._content(row) for row in rows]
            for each in sorted(alike):
                if any((theirs := self._content(row)) and theirs in own for row in self._index.versions(each)):
                    self._alike[_stem(url)] -= {each}
                    yield each, f"the same text as {url}"

    def _content(self, row: Row) -> object:
        with suppress(DamageError):
            is_html = has_body(row) and "html" in (row.entry.mime or "")
            page = Version.stored(self._bodies, row, Noise()).page if is_html else None
            return page and page.blocks and page.content()
        return None


def _stem(url: str) -> tuple[str, str]:
    """What is left without the parts in which addresses of one page tend to differ."""
    parts = urlsplit(url)
    return (parts.hostname or "").removeprefix("www."), _INDEX_FILE.sub("", parts.path.partition(";")[0].lower())
