"""What stood at the snapshot's time, and the file that each URL becomes."""

from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.archive.scratch import Scratch
from harvester.content.text import syntax_of
from harvester.errors import DamageError
from harvester.snapshot import names
from harvester.urls import normalise

LARGEST_REWRITTEN = 200_000_000

_TABLES = """
CREATE TABLE held (url PRIMARY KEY, entry, location, plumbing, mime) WITHOUT ROWID;
CREATE TABLE names (url PRIMARY KEY, name) WITHOUT ROWID
"""
_SELECT = "SELECT url, entry, location, plumbing, ifnull(name, '') FROM held LEFT JOIN names USING (url)"


class File(NamedTuple):
    url: str
    entry: int
    location: str | None
    plumbing: bool
    name: str
    """Empty until the files are named."""


class Contents:
    """In order of URL."""

    def __init__(self, reader: Reader, at: datetime) -> None:
        self._scratch = scratch = Scratch(_TABLES)
        for row in reader.index.state(at):
            entry = row.entry
            values = entry.url, entry.n, entry.location or None, entry.plumbing, _type(reader, row)
            scratch.change("INSERT OR REPLACE INTO held VALUES (?, ?, ?, ?, ?)", *values)

        @lru_cache(maxsize=20_000)
        def get(url: str) -> File | None:
            found = scratch.one(f"{_SELECT} WHERE url = ?", url)
            return File._make(found) if found else None

        self.get = get

    def __len__(self) -> int:
        return int(self._scratch.one("SELECT count(*) FROM held")[0])

    def __iter__(self) -> Iterator[File]:
        return map(File._make, self._scratch.each(f"{_SELECT} ORDER BY url"))

    def name_files(self, home: str) -> None:
        self._scratch.change_each("INSERT INTO names VALUES (?, ?)", names.each_name(self._resources, home))
        self.get.cache_clear()

    def _resources(self) -> Iterator[tuple[str, str | None]]:
        """Redirects come last, so that pages get the plainer names."""
        for which in ("IS NULL", "NOT NULL"):
            yield from self._scratch.each(f"SELECT url, mime FROM held WHERE location {which} ORDER BY url")

    def landing(self, url: str) -> tuple[str, str, File | None]:
        """Where the redirects that stood at the time lead, with which fragment, and what is held there."""
        url, _, fragment = url.partition("#")
        seen = {url}
        while (file := self.get(url)) and file.location and (target := normalise(file.location)) and target not in seen:
            fragment = file.location.partition("#")[2] or fragment
            seen.add(url := target)
        return url, fragment, file

    def folder_for(self, prefix: str) -> str | None:
        """Where the files lie whose URLs start so."""
        found = self._scratch.one("SELECT url, name FROM names WHERE url >= ? ORDER BY url LIMIT 1", prefix)
        if not (found and found[0].startswith(prefix)):
            return None
        below = found[0][len(prefix) :].partition("?")[0].count("/")
        return "".join(f"{part}/" for part in found[1].split("/")[: -1 - below])


def _type(reader: Reader, row: Row) -> str | None:
    if row.entry.location:
        return "text/html"
    if row.entry.mime is None and row.entry.size < LARGEST_REWRITTEN:
        try:
            return "text/html" if syntax_of(None, reader.bodies.read(row)) else None
        except DamageError:
            return None
    return row.entry.mime
