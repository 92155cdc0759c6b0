"""What a harvest asks of all URLs before it begins."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from harvester.archive.index.base import Queries
from harvester.archive.index.rows import notes_of
from harvester.archive.records import Notes

ON_FILE = "\0"
"""Stands for validators that were left in the index."""
_STANDING = "entries e INDEXED BY entries_standing"


class Standing(NamedTuple):
    """The little that planning needs of a URL's present state."""

    n: int
    live: bool
    captured: int
    confirmed: int


class PlanningQueries(Queries):
    def known(self, *, validators: bool = True) -> Iterator[tuple[str, Notes, Standing | None]]:
        """Every URL that a run has noted or captured. Without `validators`, any that it has read as ON_FILE."""
        both = (
            "etag, last_modified" if validators else "CASE WHEN coalesce(etag, last_modified) NOT NULL THEN 1 END, NULL"
        )
        rows = self._db.execute(
            f"SELECT k.url, rest, lastmod, {both}, n, kind != 'deleted', time, confirmed FROM notes k"
            f" LEFT JOIN {_STANDING} ON e.url = k.url AND until IS NULL UNION ALL"
            f" SELECT url, NULL, NULL, NULL, NULL, n, kind != 'deleted', time, confirmed FROM {_STANDING}"
            " WHERE until IS NULL AND url NOT IN (SELECT url FROM notes)"
        )
        for url, rest, lastmod, etag, modified, n, live, captured, confirmed in rows:
            notes = notes_of(rest, lastmod, ON_FILE if etag == 1 else etag, modified) if rest else Notes(unread=True)
            yield url, notes, None if n is None else Standing(n, bool(live), captured, confirmed)

    def notes(self, url: str) -> Notes | None:
        row = self._db.execute("SELECT rest, lastmod, etag, last_modified FROM notes WHERE url = ?", (url,)).fetchone()
        return row and notes_of(*row)

    def validators(self, url: str) -> tuple[str | None, str | None]:
        etag, last_modified = self._db.execute("SELECT etag, last_modified FROM notes WHERE url = ?", (url,)).fetchone()
        return etag, last_modified

    def live_hashes(self, url: str | None = None) -> Iterator[tuple[Any, ...]]:
        """URL, time, status, media type, redirect target, fast hash and validators of what stands now."""
        return self._db.execute(
            f"SELECT e.url, time, status, mime, location, xxh3, reading, etag, last_modified FROM {_STANDING}"
            " LEFT JOIN notes k ON k.url = e.url WHERE until IS NULL AND kind != 'deleted'"
            + " AND e.url = :url"
            * bool(url),
            {"url": url},
        )

    def records(self) -> dict[str, tuple[int, int, float]]:
        """For each URL: its looks after the first, how many of them found a change, and the seconds that they span."""
        rows = self._db.execute(
            "SELECT url, count(*) - 1 + sum(looks), count(*) - 1, max(confirmed) - min(time) FROM entries GROUP BY url"
        )
        return {url: (looks, changes, span / 1e6) for url, looks, changes, span in rows}

    def site(self) -> dict[str, Any]:
        return {key: json.loads(value) for key, value in self._db.execute("SELECT key, value FROM site").fetchall()}

    def lost(self) -> set[str]:
        """The URLs whose standing capture cannot be read, for want of a record."""
        query = (
            "WITH lost AS (SELECT n FROM entries WHERE file IS NULL AND erased IS NULL)"
            " SELECT url FROM entries WHERE until IS NULL AND kind != 'deleted' AND (n IN lost OR original IN lost)"
        )
        any_lost = self._db.execute("SELECT 1 FROM entries WHERE file IS NULL AND erased IS NULL").fetchone()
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
