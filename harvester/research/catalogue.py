"""Other people's WARC files as a source, in place. Their indexes are kept as a table in the user's cache folder."""

import hashlib
import os
import sqlite3
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from harvester.archive.caches import users_cache
from harvester.archive.disposable import open_disposable
from harvester.archive.reader import When
from harvester.arguments import PathLike
from harvester.errors import HarvesterWarning, NotHeldError, UsageError
from harvester.research import collection
from harvester.research.cdx_reading import REVISIT, is_wgets, read_lines
from harvester.research.choice import Choice, Selector, Table
from harvester.research.corpus import Corpus
from harvester.research.coverage import has_capture_after, is_deduplicated_by_wget
from harvester.research.foreign_records import has_whole_range
from harvester.research.items import Item
from harvester.research.source import Chosen
from harvester.times import asked_time, from_micros, shown

_Paths = PathLike | Iterable[PathLike]

# Raise the edition when the same indexes would fill it otherwise.
_TABLES = """
CREATE TABLE /* edition 4 */ versions (
    n INTEGER PRIMARY KEY, url TEXT, time INTEGER, status INTEGER, mime TEXT, digest TEXT, warc TEXT,
    file TEXT, offset INTEGER, until INTEGER, repeats INTEGER
);
CREATE INDEX versions_by_url ON versions (url, time);
CREATE TABLE about (stamp TEXT, first INTEGER);
CREATE TABLE problems (message TEXT)
"""
_IS_PAGE = "(status < 400 AND status != 206)"
_KEPT = "url, time, status, mime, digest, warc, file, offset"
# A revisit takes its type and body from a record with its digest. A 304 leaves the earlier version standing, and so
# does an error other than a deletion: that is given only when its status is asked for. A record that two indexes
# list counts once, and those of one time follow the order of the files.
_FILLING = f"""
CREATE INDEX temp.lines_by_payload ON lines (payload, url) WHERE mime IS NOT '{REVISIT}';
CREATE TEMP TABLE joined AS SELECT l.*, iif(l.mime IS NOT '{REVISIT}', l.rowid, coalesce(
    (SELECT rowid FROM lines WHERE payload = l.payload AND url = l.url AND mime IS NOT '{REVISIT}'),
    (SELECT rowid FROM lines WHERE payload = l.payload AND mime IS NOT '{REVISIT}')
)) AS original FROM lines l WHERE status IS NOT 304 AND url NOT NULL;
CREATE TEMP TABLE whole AS SELECT j.url, max(j.time) AS time, coalesce(j.status, o.status, 200) AS status, o.mime,
    j.digest, j.file || ':' || j.offset AS warc, o.file, o.offset, j.file AS own_file, j.offset AS own_offset,
    j.payload, group_concat(DISTINCT j.redirect) AS redirect
    FROM joined j LEFT JOIN lines o ON o.rowid = j.original GROUP BY j.url, j.file, j.offset, j.time / 1000000;
INSERT INTO versions SELECT NULL, {_KEPT}, lead(time) OVER w, ifnull(lag(status) OVER w = status AND CASE
        WHEN status > 399 THEN 1
        WHEN status > 299 THEN lag(redirect) OVER w = redirect
        ELSE lag(payload) OVER w = payload AND (mime IS NULL OR ifnull(lag(mime) OVER w, mime) = mime) END, 0)
    FROM whole WHERE {_IS_PAGE} OR status IN (404, 410)
    WINDOW w AS (PARTITION BY url ORDER BY time, status < 300, own_file, own_offset);
INSERT INTO versions SELECT NULL, {_KEPT}, time + 1, 0 FROM whole WHERE NOT {_IS_PAGE} AND status NOT IN (404, 410);
DROP TABLE temp.lines;
DROP TABLE temp.joined;
DROP TABLE temp.whole
"""
_COLUMNS = "e.url, e.time, e.n, e.status, e.mime, e.digest, e.warc, e.file, e.offset"


def from_warcs(files: _Paths = (), indexes: _Paths = (), *, warn: Callable[[str], None] | None = None) -> Corpus:
    """Takes WARC and ARC files or their folders, and CDX or CDXJ indexes. Given one kind, it looks for the other."""
    given = [
        Path(each)
        for paths in (files, indexes)
        for each in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]
    named = {Path(each) for each in ([indexes] if isinstance(indexes, str | os.PathLike) else indexes)}
    tables = [path.absolute() for path in given if path in named or collection.is_index(path)]
    if missing := [path for path in tables if not path.is_file()]:
        raise UsageError(f"{missing[0]} does not exist")
    warcs = collection.warcs_in(path for path in given if path.absolute() not in tables)
    is_whole = not warcs
    warcs = warcs or collection.warcs_for(tables)
    if not warcs:
        raise UsageError("name the WARC files, or their folder")
    say = warn or (lambda message: warnings.warn(message, HarvesterWarning, stacklevel=2))
    return Corpus(_Catalogue(warcs, tables or collection.indexes_for(warcs), is_whole, bool(tables), say))


@dataclass(frozen=True)
class _Catalogue:
    warcs: list[Path]
    indexes: list[Path]
    wants_every_line: bool
    """The user named only indexes, so a line whose file is not there is an error and no mere neighbour."""
    are_indexes_named: bool
    """They may then be a deliberate excerpt."""
    warn: Callable[[str], None]
    knows_hashes = False

    def outside(self, out: Path) -> Path:
        if out.exists() and any(out.samefile(path) for path in (*self.warcs, *self.indexes)):
            raise UsageError(f"{out} is one of the inputs; name another output")
        return out

    @contextmanager
    def chosen(self, choice: Choice) -> Iterator[Chosen]:
        if any(each.categories for each in choice.criteria):
            raise UsageError("bare WARC files have no categories; import them into an archive, or choose by media type")
        stamps = {
            path: f"{(found := path.stat()).st_size} {found.st_mtime_ns}" for path in (*self.warcs, *self.indexes)
        }
        folder: Path | None = users_cache() / "collections"
        try:
            (users_cache() / "collections").mkdir(parents=True, exist_ok=True)
        except OSError:
            folder = None
        name = _hashed([*stamps, self.wants_every_line, self.are_indexes_named])
        with closing(open_disposable(folder and folder / f"{name}.sqlite", _TABLES)) as db:
            first = self._levelled(db, _hashed(stamps))
            for (message,) in db.execute("SELECT message FROM problems").fetchall():
                self.warn(message)
            start, end = choice.start and _time(choice.start, start=True), _time(choice.end)
            if start and start > end:
                raise UsageError(f"the range starts at {shown(start)}, after its end at {shown(end)}")
            if not start and first is not None and end < from_micros(first):
                raise NotHeldError(f"{shown(end)} is before the first capture, at {shown(from_micros(first))}")
            table = Table(
                lambda query, *values: db.execute(query, values).fetchall(), "versions e", _COLUMNS, _IS_PAGE, "1"
            )
            selector = Selector(table, choice, start or None, end)
            files = {path.name: (str(path), stamps[path]) for path in self.warcs}

            def item_of(row: Any) -> Item:
                url, time, _, status, mime, digest, warc, file, offset = row
                path, stamp = files.get(file, (None, "-"))
                revisit = None
                if warc != f"{file}:{offset}" and (own := files.get(warc.rpartition(":")[0])):
                    revisit, stamp = (own[0], int(warc.rpartition(":")[2])), f"{stamp} {own[1]}"
                return Item(url, time, status, mime, None, digest, warc, None, path, offset, stamp, None, None, revisit)

            yield Chosen(lambda: (list(map(item_of, page)) for page in selector.pages()), folder)

    def _levelled(self, db: sqlite3.Connection, stamp: str) -> int | None:
        """Returns the time of the first capture."""
        if not db.execute("SELECT 1 FROM about WHERE stamp = ?", (stamp,)).fetchone():
            with db:
                for table in ("about", "versions", "problems"):
                    db.execute(f"DELETE FROM {table}")
                db.executemany("INSERT INTO problems VALUES (?)", [(each,) for each in self._fill(db)])
                db.execute("INSERT INTO about SELECT ?, min(time) FROM versions", (stamp,))
        first: int | None = db.execute("SELECT first FROM about").fetchone()[0]
        return first

    def _fill(self, db: sqlite3.Connection) -> list[str]:
        problems: list[str] = []
        names = {path.name for path in self.warcs}
        db.execute("CREATE TEMP TABLE lines (url, time, status, mime, digest, file, offset, redirect, payload)")
        with_revisits: set[str] = set()
        for path in self.indexes:
            [(before,)] = db.execute("SELECT ifnull(max(rowid), 0) FROM lines")
            lines = (line for line in read_lines(path, problems.append) if self.wants_every_line or line.file in names)
            db.executemany("INSERT INTO lines VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", lines)
            if not is_wgets(path):
                with_revisits.update(
                    name for (name,) in db.execute("SELECT file FROM lines WHERE rowid > ?", (before,))
                )
        ends = dict(db.execute("SELECT file, max(offset) FROM lines GROUP BY file"))
        indexed = set(ends)
        if not indexed & names:
            raise UsageError(
                f"no index has a capture of {self.warcs[0]}; write one with `harvester index`, or give --cdx"
            )
        problems += filter(None, (self._lack(warc, ends.get(warc.name), with_revisits) for warc in self.warcs))
        problems += [f"the index names {name}, which is not there" for name in sorted(indexed - names)]
        paths = {path.name: path for path in self.warcs}
        for row, name, offset in db.execute("SELECT rowid, file, offset FROM lines WHERE status = 206").fetchall():
            if name in paths and has_whole_range(paths[name], offset):
                db.execute("UPDATE lines SET status = 200 WHERE rowid = ?", (row,))
        for statement in _FILLING.split(";\n"):
            db.execute(statement)
        [(orphans,)] = db.execute("SELECT count(*) FROM versions WHERE file IS NULL AND NOT repeats")
        return problems + [f"the originals of {orphans:,} revisits are not among the files"] * bool(orphans)

    def _lack(self, warc: Path, last: int | None, with_revisits: set[str]) -> str | None:
        if last is None:
            is_missed = not self.wants_every_line and has_capture_after(warc, None)
            return f"no index has a capture of {warc.name}, so it is left out" if is_missed else None
        if warc.name not in with_revisits and is_deduplicated_by_wget(warc):
            return f"wget's index lacks the revisits of {warc.name}, so versions may be wrong; run `harvester index`"
        if not self.are_indexes_named and has_capture_after(warc, last):
            return f"{warc.name} has captures beyond the end of its index; run `harvester index --overwrite`"
        return None


def _hashed(value: object) -> str:
    return hashlib.sha256(repr(value).encode(errors="replace")).hexdigest()[:24]


def _time(when: When, *, start: bool = False) -> datetime:
    if isinstance(when, datetime):
        return when if when.tzinfo else when.replace(tzinfo=UTC)
    return datetime.max.replace(tzinfo=UTC) if when in (None, "latest") else asked_time(str(when), start=start)
