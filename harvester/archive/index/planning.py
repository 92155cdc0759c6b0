"""What a harvest asks of all URLs before it begins."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from harvester.archive.index.base import Queries
from harvester.archive.index.rows import notes_of
from harvester.archive.records import Notes

_STANDING = "entries e INDEXED BY entries_standing"


class Standing(NamedTuple):
    """The little that planning needs of a URL's present state."""

    n: int
    live: bool
    captured: int
    confirmed: int


class PlanningQueries(Queries):
    def looks_at(self, url: str) -> tuple[int, int, float]:
        """Those after the first, how many of them found a change, and the seconds that they span."""
        query = "SELECT count(*) - 1 + sum(looks), count(*) - 1, max(confirmed) - min(time) FROM entries WHERE url = ?"
        looks, changes, span = self._db.execute(query, (url,)).fetchone()
        return (0, 0, 0.0) if looks is None else (looks, changes, span / 1e6)

    def live_urls(self) -> Iterator[str]:
        """Without plumbing."""
        query = f"SELECT url FROM {_STANDING} WHERE until IS NULL AND kind != 'deleted' AND NOT plumbing"
        return (url for (url,) in self._db.execute(query))

    def urls_of_run(self, run: int) -> Iterator[str]:
        return (url for (url,) in self._db.execute("SELECT url FROM entries WHERE run = ?", (run,)))

    def known(self) -> Iterator[tuple[str, Notes, Standing | None]]:
        """Every URL that a run has noted or captured."""
        for url, rest, lastmod, etag, modified, n, live, captured, confirmed in self.known_rows():
            standing = None if n is None else Standing(n, bool(live), captured, confirmed)
            yield url, notes_of(rest, lastmod, etag, modified), standing

    def known_rows(self) -> Iterator[tuple[Any, ...]]:
        return self._db.execute(
            "SELECT k.url, rest, lastmod, etag, last_modified, n, kind != 'deleted', time, confirmed FROM notes k"
            f" LEFT JOIN {_STANDING} ON e.url = k.url AND until IS NULL UNION ALL"
            f" SELECT url, :unread, NULL, NULL, NULL, n, kind != 'deleted', time, confirmed FROM {_STANDING}"
            " WHERE until IS NULL AND url NOT IN (SELECT url FROM notes)",
            {"unread": '{"unread":true}'},
        )

    def notes(self, url: str) -> Notes | None:
        row = self._db.execute("SELECT rest, lastmod, etag, last_modified FROM notes WHERE url = ?", (url,)).fetchone()
        return row and notes_of(*row)

    def live_hashes(self, url: str | None = None) -> Iterator[tuple[Any, ...]]:
        """URL, time, status, media type, redirect target, fast hash and reading of what stands now."""
        query = f"SELECT url, time, status, mime, location, xxh3, reading FROM {_STANDING}"
        only = " AND url = :url" * bool(url)
        return self._db.execute(f"{query} WHERE until IS NULL AND kind != 'deleted'{only}", {"url": url})

    def site(self) -> dict[str, Any]:
        return {key: json.loads(value) for key, value in self._db.execute("SELECT key, value FROM site").fetchall()}

    def lost(self) -> set[str]:
        """The URLs whose standing capture cannot be read, for want of a record."""
        # An import can show that a pruned version stands again.
        lost = "SELECT n FROM entries WHERE file IS NULL AND erased IS NULL AND (pruned IS NULL OR until IS NULL)"
        query = (
            f"WITH lost AS ({lost})"
            " SELECT url FROM entries WHERE until IS NULL AND kind != 'deleted' AND (n IN lost OR original IN lost)"
        )
        any_lost = self._db.execute(lost).fetchone()
        return {url for (url,) in self._db.execute(query).fetchall()} if any_lost else set()

    def warc_files(self) -> dict[str, int]:
        """The least size that each WARC file must have."""
        # Stepping from file to file reads two rows for each, where GROUP BY would read every entry.
        query = (
            "WITH files (name) AS (SELECT min(file) FROM entries UNION ALL"
            " SELECT (SELECT min(file) FROM entries WHERE file > name) FROM files WHERE name NOT NULL)"
            " SELECT name, (SELECT max(offset) FROM entries WHERE file = name) FROM files WHERE name NOT NULL"
        )
        return dict(self.ask(query))
