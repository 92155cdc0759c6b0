"""Which pages of a run are replayed: all of a few, and of many a sample of each template."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice, zip_longest

from xxhash import xxh3_64_intdigest

from harvester.archive.categories import Category
from harvester.archive.index import Row
from harvester.archive.layout import run_number
from harvester.archive.reader import Reader
from harvester.content.text import HTML
from harvester.errors import DamageError
from harvester.families import family_of
from harvester.pages.links import Links

_FEW, _OF_EACH, _MOST = 50, 3, 300
_DEEPEST = 5
_LARGEST_READ = 5_000_000
_MAY_ASK_FOR_MORE = re.compile("script|css|json|xml|wasm|text/")
_ACTIVE = re.compile(
    rb"<script\b([^>]*+)>((?:[^<]++|<(?!/script))*+)|<(iframe|video|audio|canvas|object|embed)\b", re.IGNORECASE
)
_SOURCE = re.compile(rb"""\bsrc\s*=\s*["']?([^"'\s?]+)""", re.IGNORECASE)
_VALUE = re.compile(rb""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?""")
_CALL = re.compile(rb"\b([A-Za-z]++)\s*+\(")
_OWN_TO_A_PAGE = re.compile(rb"^(?:\.\.?/)+|\d+")


def pages_of(reader: Reader, run: int, at: datetime) -> Iterator[Row]:
    """Those that it added or changed, and for each other changed file the page that it was first found in."""
    seen: set[str] = set()
    for page in _pages_for(reader, run, at):
        if page.entry.url not in seen:
            seen.add(page.entry.url)
            yield page


def _pages_for(reader: Reader, run: int, at: datetime) -> Iterator[Row]:
    orphans: set[str] = set()
    runs = {"first": _first_part(reader, run), "last": run}
    for row in reader.index.walk("e.run BETWEEN :first AND :last AND e.kind != 'deleted'", runs, "time"):
        found = _source_of(reader, row.entry.url, at)
        if found and is_page(reader, found):
            yield found
        elif found and row.entry.kind == "modified" and _MAY_ASK_FOR_MORE.search(row.entry.mime or ""):
            orphans.add(found.entry.url)
    if orphans:
        yield from _users_of(reader, orphans, at)


def _users_of(reader: Reader, urls: set[str], at: datetime) -> Iterator[Row]:
    """A page that names each. What none names may be loaded by a script on any page."""
    for row, links in Links(reader, at).of_all(urls):
        if not urls.isdisjoint(links) and is_page(reader, row):
            yield row
            if not (urls := urls - links.keys()):
                return
    yield from (row for row in reader.index.state(at) if is_page(reader, row))


def _first_part(reader: Reader, run: int) -> int:
    """An import commits its full records first, and then its revisits and its renderings as runs of their own."""
    imports = {run_number(each.run) for each in reader.index.runs() if each.kind == "import"}
    full = "SELECT 1 FROM entries WHERE run = ? AND original IS NULL LIMIT 1"
    while {run - 1, run} <= imports and not list(reader.index.ask(full, run)):
        run -= 1
    return run


def _source_of(reader: Reader, url: str, at: datetime) -> Row | None:
    """The page that led to it; or if that is gone, the file that it named."""
    row = reader.index.at(url, at)
    for _ in range(_DEEPEST):
        if row is None or is_page(reader, row):
            return row
        notes = reader.index.notes(row.entry.url)
        if not (notes and notes.of and reader.category(row) is Category.ASSET):
            return None
        parent = reader.index.at(notes.of, at)
        if parent is None or parent.entry.kind == "deleted":
            return row
        if parent.entry.location and reader.category(parent) is not Category.ASSET:
            return row
        row = parent
    return None


def is_page(reader: Reader, row: Row) -> bool:
    entry = row.entry
    is_markup = entry.kind != "deleted" and not entry.location and entry.mime in HTML
    return is_markup and reader.category(row) is Category.PAGE


def template_of(url: str, markup: bytes) -> int:
    """Pages of one template have the same shape of URL, run the same scripts, and embed the same kinds of thing."""
    signs = {family_of(url).encode()}
    for attributes, code, name in _ACTIVE.findall(markup):
        if source := _SOURCE.search(attributes):
            signs.add(_OWN_TO_A_PAGE.sub(b"", source[1]))
        signs.update([name.lower()], _CALL.findall(_VALUE.sub(b"", code)))
    return xxh3_64_intdigest(b"\n".join(sorted(signs)))


class Templates:
    def __init__(self, reader: Reader, pages: Iterable[Row]) -> None:
        self.urls: dict[int, list[str]] = defaultdict(list)
        for row in pages:
            markup = b""
            with suppress(DamageError):  # Its replay will say so.
                markup = reader.bodies.read(row) if row.entry.size <= _LARGEST_READ else b""
            self.urls[template_of(row.entry.url, markup)].append(row.entry.url)

    def every(self) -> list[str]:
        return [url for urls in self.urls.values() for url in urls]

    def sample(self, salt: int) -> list[str]:
        """`salt` makes each run draw other pages. The commonest templates come first."""
        if sum(map(len, self.urls.values())) <= _FEW:
            return self.every()
        drawn = (
            sorted(urls, key=lambda url: xxh3_64_intdigest(url.encode(), salt))[:_OF_EACH]
            for urls in sorted(self.urls.values(), key=len, reverse=True)
        )
        return list(islice((url for turn in zip_longest(*drawn) for url in turn if url), _MOST))

    def with_own_needs(self, needs: dict[str, set[str]]) -> list[str]:
        """The pages that are not in `needs`, of templates in which some page needed what no other did."""
        askers = Counter(url for urls in needs.values() for url in urls)
        own = {page for page, urls in needs.items() if any(askers[url] == 1 for url in urls)}
        return [url for urls in self.urls.values() if not own.isdisjoint(urls) for url in urls if url not in needs]
