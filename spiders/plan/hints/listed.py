"""The pages that this run's sitemaps list, with their dates. There may be millions, so they wait on disk."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from harvester.archive.scratch import Scratch
from spiders.plan.hints.tokens import latest

_CACHE_KB = 16_000


class Listed:
    """Dates are text, which sorts as they do to within a minute."""

    def __init__(self, folder: Path) -> None:
        self._db = Scratch("CREATE TABLE pages (url TEXT UNIQUE, date TEXT)", folder / "listed.sqlite", _CACHE_KB)
        self._db.create_function("latest", 2, latest)

    def add(self, pages: Iterable[tuple[str, str | None]]) -> None:
        query = "INSERT INTO pages VALUES (?, ?) ON CONFLICT (url) DO UPDATE SET date = latest(date, excluded.date)"
        self._db.change_each(query, pages)

    def __iter__(self) -> Iterator[tuple[str, str | None]]:
        return self._db.each("SELECT url, date FROM pages ORDER BY rowid")

    def __contains__(self, url: str) -> bool:
        return bool(self._db.one("SELECT 1 FROM pages WHERE url = ?", url))

    def urls(self) -> Iterator[str]:
        return (url for url, _ in self)

    def first(self) -> str | None:
        return next(self.urls(), None)

    def date_of(self, url: str) -> str | None:
        return next((date for (date,) in self._db.each("SELECT date FROM pages WHERE url = ?", url)), None)

    def dates(self, ahead: str) -> tuple[int, int, list[str]]:
        """How many there are, how many lie after `ahead`, and the earliest and the latest."""
        query = "SELECT count(date), total(date > ?), min(date), max(date) FROM pages"
        count, later, *ends = self._db.one(query, ahead)
        return count, int(later), ends if count else []

    def close(self) -> None:
        self._db.close()
