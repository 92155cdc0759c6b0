"""Where a corpus's versions come from, and an archive as such a source."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

from harvester.archive.caches import research_folder
from harvester.archive.reader import Reader
from harvester.archive.renderings import Rendered, as_read, has_renderings, rendered_at, renderings_of
from harvester.research.choice import Choice, Selector, Table
from harvester.research.items import Item
from harvester.times import from_micros, to_micros

ENTRIES = "entries e INDEXED BY entries_by_url LEFT JOIN entries o ON o.n = e.original"
COLUMNS = (
    "e.url, e.time, e.n, e.status, e.mime, e.sha256, e.payload, e.file || ':' || e.offset, e.reading,"
    " iif(e.original, o.file, e.file), iif(e.original, o.offset, e.offset), e.until, e.erased, e.pruned"
)
_UNSET = (None,) * len(Item._fields[Item._fields.index("stamp") :])


@dataclass(frozen=True)
class Chosen:
    pages: Callable[[], Iterator[list[Item]]]
    cache: Path | None
    """A folder for results."""


class Source(Protocol):
    @property
    def knows_hashes(self) -> bool: ...

    def outside(self, out: Path, /) -> Path:
        """Refuses an output that would harm the source."""

    def chosen(self, choice: Choice) -> AbstractContextManager[Chosen]: ...


@dataclass(frozen=True)
class Archived:
    opened: Callable[[], AbstractContextManager[Reader]]
    outside: Callable[[Path], Path]
    warn_of_holes: Callable[[Reader, datetime, datetime], None]
    knows_hashes = True

    @contextmanager
    def chosen(self, choice: Choice) -> Iterator[Chosen]:
        with self.opened() as reader:
            index = reader.index
            period = reader.period(choice.start, choice.end) if choice.start else (None, reader.time_held(choice.end))
            self.warn_of_holes(reader, period[0] or period[1], period[1])
            renders = choice.rendered and has_renderings(index)
            table = Table(
                index.ask, ENTRIES, COLUMNS, "e.kind != 'deleted'", "(e.kind != 'deleted' OR e.status >= 400)"
            )
            # A page that has not changed itself may have a new rendering.
            selector = Selector(table, replace(choice, changes_only=False) if renders else choice, *period)

            def is_shown(row: Any) -> bool:
                until = row[11] and from_micros(row[11])
                return not (
                    row[13] or index.order_hiding(row[0], from_micros(row[1]), until, row[5], erased=bool(row[12]))
                )

            wanted = [each.categories for each in choice.criteria if each.categories]

            def is_wanted(row: Any) -> bool:
                whole = index.entry(row[2])
                return whole is not None and all(reader.category(whole) in each for each in wanted)

            def pages() -> Iterator[list[Item]]:
                for page in selector.pages():
                    page = list(filter(is_wanted, page)) if wanted else page
                    items = items_of(reader, list(filter(is_shown, page)) if index.orders or index.is_pruned else page)
                    if renders:
                        items = [each for item in items for each in _as_read(reader, item, choice, *period)]
                    yield items

            yield Chosen(pages, research_folder(reader.layout, index.site()))


def items_of(reader: Reader, rows: list[Any]) -> list[Item]:
    folder, new = f"{reader.layout.warcs.absolute()}/", Item._make
    return [
        new((url, time, status, mime, sha256, digest, warc, reading, file and folder + file, offset, *_UNSET))
        for url, time, _, status, mime, sha256, digest, warc, reading, file, offset, *_ in rows
    ]


def _as_read(reader: Reader, item: Item, choice: Choice, start: datetime | None, end: datetime) -> Iterator[Item]:
    """A row for each different rendering of a version in the period, and one for the version where none held."""
    captured = from_micros(item.time)
    row = reader.index.at(item.url, captured) if renderings_of(reader.index, item.url) else None
    if row is None or start is None:
        pieces = [row and rendered_at(reader, row, end)]
    else:
        pieces = [each for each in as_read(reader, [row]) if each.entry.time <= end and (each.until or end) >= start]
        pieces = [each for each in pieces if each and each.entry.n == row.entry.n and each.until != start] or [None]
    last = None
    for piece in pieces:
        is_new = (piece.entry.time if piece else captured) > (start or end)
        if (body := piece.entry.sha256 if piece else item.sha256) != last and (is_new or not choice.changes_only):
            if isinstance(piece, Rendered):
                path, offset = (
                    (str(reader.layout.warcs.absolute() / piece.place.file), piece.place.offset)
                    if piece.place
                    else (None, None)
                )
                yield item._replace(
                    path=path,
                    offset=offset,
                    reading="utf-8",
                    rendered=to_micros(piece.entry.time),
                    dom_sha256=body,
                    rendering_cut=piece.rendering.cut,
                )
            else:
                yield item
        last = body
