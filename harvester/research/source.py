"""Where a corpus's versions come from, and an archive as such a source."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from harvester.archive.caches import research_folder
from harvester.archive.reader import Reader
from harvester.research.choice import Choice, Selector, Table
from harvester.research.items import Item
from harvester.times import from_micros

ENTRIES = "entries e INDEXED BY entries_by_url LEFT JOIN entries o ON o.n = e.original"
COLUMNS = (
    "e.url, e.time, e.n, e.status, e.mime, e.sha256, e.payload, e.file || ':' || e.offset, e.reading,"
    " iif(e.original, o.file, e.file), iif(e.original, o.offset, e.offset), e.until, e.erased"
)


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
    knows_hashes = True

    @contextmanager
    def chosen(self, choice: Choice) -> Iterator[Chosen]:
        with self.opened() as reader:
            index = reader.index
            period = reader.period(choice.start, choice.end) if choice.start else (None, reader.time_held(choice.end))
            selector = Selector(Table(index.ask, ENTRIES, COLUMNS, "e.kind != 'deleted'"), choice, *period)

            def is_shown(row: Any) -> bool:
                until = row[11] and from_micros(row[11])
                return not index.order_hiding(row[0], from_micros(row[1]), until, row[5], erased=bool(row[12]))

            def pages() -> Iterator[list[Item]]:
                for page in selector.pages():
                    yield items_of(reader, list(filter(is_shown, page)) if index.orders else page)

            yield Chosen(pages, research_folder(reader.layout, index.site()))


def items_of(reader: Reader, rows: list[Any]) -> list[Item]:
    folder, new = f"{reader.layout.warcs.absolute()}/", Item._make
    return [
        new((url, time, status, mime, sha256, digest, warc, reading, file and folder + file, offset, None))
        for url, time, _, status, mime, sha256, digest, warc, reading, file, offset, _, _ in rows
    ]
