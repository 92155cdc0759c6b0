"""The full-text index: each distinct text once, and the URLs that ever had it."""

import string
import zlib
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

from harvester.archive.caches import research_folder
from harvester.archive.disposable import open_disposable
from harvester.archive.reader import Reader
from harvester.archive.records import Entry
from harvester.arguments import OnProgress
from harvester.content.documents import UNREADABLE
from harvester.content.phrases import tokens
from harvester.errors import HarvesterError
from harvester.http.head import MessageError
from harvester.research.documents import Document, TooLargeError
from harvester.research.engines import Local
from harvester.research.items import Item
from harvester.research.readings import READABLE, WITH_TEXT, searchable_text
from harvester.research.source import COLUMNS, items_of

_MARKS = string.punctuation.replace('"', "").replace("'", "''")
# The tokens are ours, so the tokenizer has only to split at spaces.
# Raise the edition when texts or tokens come out otherwise: an index with other tables is built again.
_TABLES = f"""
CREATE TABLE texts (id INTEGER PRIMARY KEY, key TEXT UNIQUE, problem TEXT, passing INTEGER, text BLOB);
CREATE INDEX texts_with_problems ON texts (passing) WHERE problem NOT NULL;
CREATE TABLE urls (key TEXT, url TEXT, PRIMARY KEY (key, url)) WITHOUT ROWID;
CREATE VIRTUAL TABLE words USING fts5(tokens, content='', columnsize=0, tokenize="ascii tokenchars '{_MARKS}'");
CREATE TABLE /* edition 4 */ done (feed TEXT PRIMARY KEY, n INTEGER, record TEXT)
"""
_FEEDS = {
    "entries": f"SELECT {COLUMNS} FROM entries e LEFT JOIN entries o ON o.n = e.original WHERE e.kind != 'deleted'"
    f" AND e.location IS NULL AND NOT e.plumbing AND e.erased IS NULL AND e.pruned IS NULL"
    f" AND (e.mime IS NULL OR e.mime IN {WITH_TEXT})",
    "renderings": "SELECT url, time, n, 200, 'text/html', json_extract(data, '$.dom.sha256'), NULL, NULL, 'utf-8',"
    " file, offset, NULL, NULL FROM renderings e JOIN derived USING (record)"
    " WHERE (url, time) NOT IN (SELECT url, time FROM pruned_renderings)",
}
_BATCH = 250
_SAVE_EVERY = 20


class _Batch(NamedTuple):
    end: int
    items: list[Item]
    keys: list[str]
    """Of the texts that were read for it."""


class Problem(NamedTuple):
    reason: str
    is_ours: bool
    """As against one of the document, which no reader could search either."""


class _Text(NamedTuple):
    packed: bytes | None
    tokens: str
    problem: str | None = None
    is_passing: bool = False
    """The problem lies with this machine or this copy, so the next search tries again."""


def key_of(entry: Entry) -> str | None:
    """None for what has no text: a deletion, a redirect, an image, a script."""
    has_text = (
        entry.kind != "deleted" and not entry.location and entry.mime in (None, *WITH_TEXT) and not entry.plumbing
    )
    return _key(entry) if has_text else None


def _key(body: Entry | Item) -> str:
    return f"{(body.sha256 or '')[:40]} {body.mime} {(body.reading or '').partition(';')[0]}"


class TextIndex:
    """It holds restricted texts too, as the WARCs do. What it names must be looked up in the visible index."""

    def __init__(self, reader: Reader) -> None:
        folder = research_folder(reader.layout, reader.index.site())
        self._reader = reader
        self._db = open_disposable(folder and folder / "text.sqlite", _TABLES)

    def close(self) -> None:
        self._db.close()

    def matching(self, wanted: Sequence[str]) -> dict[str, set[str]]:
        """By URL, the keys of its texts that have the phrase."""
        query = "SELECT url, key FROM words JOIN texts ON id = words.rowid JOIN urls USING (key) WHERE words MATCH ?"
        found: dict[str, set[str]] = {}
        for url, key in self._db.execute(query, (f'"{" ".join(wanted)}"',)):
            found.setdefault(url, set()).add(key)
        return found

    def unreadable(self) -> dict[str, dict[str, Problem]]:
        """By URL and key, why a text could not be had."""
        found: dict[str, dict[str, Problem]] = {}
        query = (
            "SELECT url, key, problem, passing FROM texts INDEXED BY texts_with_problems CROSS JOIN urls USING (key)"
        )
        for url, key, problem, passing in self._db.execute(f"{query} WHERE problem NOT NULL"):
            found.setdefault(url, {})[key] = Problem(problem, bool(passing))
        return found

    def text(self, key: str) -> str:
        [(packed,)] = self._db.execute("SELECT text FROM texts WHERE key = ?", (key,))
        return zlib.decompress(packed).decode()

    def catch_up(self, progress: OnProgress = None, *, retry: bool = True) -> None:
        """Saves as it goes, so that an interrupted first build is taken up again."""
        self._start_over_if_foreign()
        if retry:
            self._retry()
        for feed in _FEEDS:
            [(first,)] = self._db.execute("SELECT ifnull(max(n), 0) FROM done WHERE feed = ?", (feed,))
            [(last,)] = self._reader.index.ask(f"SELECT ifnull(max(n), 0) FROM {feed}")
            if first < last:
                with closing(Local()) as engine:
                    self._take(feed, range(first, last, _BATCH), engine, progress)

    def _take(self, feed: str, starts: range, engine: Local, progress: OnProgress) -> None:
        under_way: deque[tuple[_Batch, Callable[[], list[_Text]]]] = deque()
        ready: list[tuple[_Batch, list[_Text]]] = []
        claimed: set[str] = set()
        for start in starts:
            end = min(starts.stop, start + _BATCH)
            items = self._items(feed, "e.n > ? AND e.n <= ?", start, end)
            fresh = {key: item for item in items if (key := _key(item)) not in claimed and not self._has(key)}
            claimed |= fresh.keys()
            under_way.append((_Batch(end, items, list(fresh)), engine.start(_read, list(fresh.values()))))
            while under_way and (len(under_way) >= engine.window or end == starts.stop):
                batch, results = under_way.popleft()
                ready.append((batch, results()))
            if len(ready) >= _SAVE_EVERY or end == starts.stop:
                self._save(feed, ready)
                claimed, ready = {key for batch, _ in under_way for key in batch.keys}, []
            if progress:
                progress(end - starts.start, starts.stop - starts.start)

    def _items(self, feed: str, where: str, *values: object) -> list[Item]:
        return items_of(self._reader, self._reader.index.ask(f"{_FEEDS[feed]} AND {where}", *values))

    def _has(self, key: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM texts WHERE key = ?", (key,)).fetchone())

    def _start_over_if_foreign(self) -> None:
        """After a backup is restored, it may be the index of another log."""
        done = self._db.execute("SELECT feed, n, record FROM done").fetchall()
        if any(
            self._reader.index.ask(f"SELECT record FROM {feed} WHERE n = ?", n) != [(record,)]
            for feed, n, record in done
        ):
            with self._db:
                for table in ("texts", "urls", "done"):
                    self._db.execute(f"DELETE FROM {table}")
                self._db.execute("INSERT INTO words (words) VALUES ('delete-all')")

    def _retry(self) -> None:
        for (key,) in self._db.execute("SELECT key FROM texts WHERE problem NOT NULL AND passing").fetchall():
            urls = [url for (url,) in self._db.execute("SELECT url FROM urls WHERE key = ?", (key,))]
            items = (item for url in urls for feed in _FEEDS for item in self._items(feed, "e.url = ?", url))
            texts = (_text_of(Document(item)) for item in items if _key(item) == key)
            if text := next((each for each in texts if not each.is_passing), None):
                with self._db:
                    self._db.execute("DELETE FROM texts WHERE key = ? AND problem NOT NULL", (key,))
                    self._add(key, text)

    def _save(self, feed: str, ready: list[tuple[_Batch, list[_Text]]]) -> None:
        with self._db:
            for batch, texts in ready:
                self._db.executemany(
                    "INSERT OR IGNORE INTO urls VALUES (?, ?)", ((_key(each), each.url) for each in batch.items)
                )
                for key, text in zip(batch.keys, texts, strict=True):
                    self._add(key, text)
            last = self._reader.index.ask(
                f"SELECT ?, n, record FROM {feed} WHERE n <= ? ORDER BY n DESC LIMIT 1", feed, ready[-1][0].end
            )
            self._db.executemany("INSERT OR REPLACE INTO done VALUES (?, ?, ?)", last)

    def _add(self, key: str, text: _Text) -> None:
        values = (key, text.problem, text.is_passing, text.packed)
        added = self._db.execute("INSERT OR IGNORE INTO texts VALUES (NULL, ?, ?, ?, ?)", values)
        if added.rowcount and text.tokens:  # Another process may have been quicker.
            self._db.execute("INSERT INTO words (rowid, tokens) VALUES (?, ?)", (added.lastrowid, text.tokens))


def _read(items: Sequence[Item]) -> list[_Text]:
    return [_text_of(Document(item)) for item in items]


def _text_of(document: Document) -> _Text:
    try:
        text = searchable_text(document).encode(errors="replace").decode()
    except UNREADABLE as error:
        return _Text(None, "", str(error))
    except TooLargeError as error:
        return _Text(None, "", str(error) if document.mime in READABLE else None)
    except (HarvesterError, MessageError, OSError) as error:
        return _Text(None, "", str(error), is_passing=True)
    return _Text(zlib.compress(text.encode(), 1), " ".join(tokens(text)))
