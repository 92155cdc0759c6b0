"""The full-text index: each distinct text once, and the URLs that ever had it."""

import re
import string
import zlib
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from harvester.archive.caches import research_folder
from harvester.archive.disposable import open_disposable
from harvester.archive.reader import Reader
from harvester.archive.records import Entry
from harvester.content.pdf import UnreadablePdfError, pdf_lines
from harvester.errors import HarvesterError
from harvester.http.head import MessageError
from harvester.research.documents import Document, TooLargeError
from harvester.research.engines import Local
from harvester.research.items import Item
from harvester.research.phrases import BARRIER, tokens
from harvester.research.source import COLUMNS, items_of

_MARKS = string.punctuation.replace('"', "").replace("'", "''")
# The tokens are ours, so the tokenizer has only to split at spaces.
_TABLES = f"""
CREATE TABLE texts (id INTEGER PRIMARY KEY, key TEXT UNIQUE, problem TEXT, passing INTEGER, text BLOB);
CREATE INDEX texts_with_problems ON texts (passing) WHERE problem NOT NULL;
CREATE TABLE urls (key TEXT, url TEXT, PRIMARY KEY (key, url)) WITHOUT ROWID;
CREATE VIRTUAL TABLE words USING fts5(tokens, content='', columnsize=0, tokenize="ascii tokenchars '{_MARKS}'");
CREATE TABLE done (n INTEGER, record TEXT)
"""
_TYPES = ("text/html", "application/xhtml+xml", "text/plain", "text/markdown", "application/pdf", "application/x-pdf")
_VAGUE = (None, "application/octet-stream")
_BATCH = 250
_SAVE_EVERY = 20
_BROKEN_WORD = re.compile(r"(?<=[^\W\d])[-\u00ad]\n(?=[^\W\d])")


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
        entry.kind != "deleted" and not entry.location and entry.mime in (*_TYPES, *_VAGUE) and not entry.plumbing
    )
    return _key(entry.sha256, entry.mime, entry.reading) if has_text else None


def _key(sha256: str | None, mime: str | None, reading: str | None) -> str:
    return f"{(sha256 or '')[:40]} {mime} {(reading or '').partition(';')[0]}"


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

    def catch_up(self, progress: Callable[[int, int], None] | None = None, *, retry: bool = True) -> None:
        """Saves as it goes, so that an interrupted first build is taken up again."""
        index, first = self._reader.index, self._done()
        if retry:
            self._retry()
        if first >= (last := index.last_entry()):
            return
        with closing(Local()) as engine:
            under_way: deque[tuple[list[Any], Callable[[], list[_Text]], list[Any]]] = deque()
            ready, claimed = [], set[str]()
            for start in range(first, last, _BATCH):
                rows = self._rows("e.n > ? AND e.n <= ?", start, end := min(last, start + _BATCH))
                fresh = {key: row for row in rows if (key := _key(row[5], row[4], row[8])) not in claimed}
                fresh = {key: row for key, row in fresh.items() if not self._has(key)}
                claimed |= fresh.keys()
                tasks = list(fresh.values())
                under_way.append((rows, engine.start(_read, items_of(self._reader, tasks)), tasks))
                while under_way and (len(under_way) >= engine.window or end == last):
                    rows, results, tasks = under_way.popleft()
                    ready.append((rows, list(zip(tasks, results(), strict=True))))
                if len(ready) >= _SAVE_EVERY or end == last:
                    claimed -= self._save(ready, end if end == last else end - len(under_way) * _BATCH)
                    ready = []
                if progress:
                    progress(end - first, last - first)

    def _rows(self, where: str, *values: object) -> list[Any]:
        types = ", ".join(f"'{each}'" for each in (*_TYPES, *filter(None, _VAGUE)))
        has_text = f"e.kind != 'deleted' AND e.location IS NULL AND (e.mime IN ({types}) OR e.mime IS NULL)"
        source = "entries e LEFT JOIN entries o ON o.n = e.original"
        query = f"SELECT {COLUMNS} FROM {source} WHERE {where} AND {has_text} AND NOT e.plumbing AND e.erased IS NULL"
        return self._reader.index.ask(query, *values)

    def _has(self, key: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM texts WHERE key = ?", (key,)).fetchone())

    def _done(self) -> int:
        """The last entry taken. An index of another log, as after a restored backup, starts again."""
        done = self._db.execute("SELECT n, record FROM done").fetchall()
        if not done or self._reader.index.ask("SELECT n, record FROM entries WHERE n = ?", done[0][0]) == done:
            return int(done[0][0]) if done else 0
        with self._db:
            for table in ("texts", "urls", "done"):
                self._db.execute(f"DELETE FROM {table}")
            self._db.execute("INSERT INTO words (words) VALUES ('delete-all')")
        return 0

    def _retry(self) -> None:
        for (key,) in self._db.execute("SELECT key FROM texts WHERE problem NOT NULL AND passing").fetchall():
            rows = self._rows("substr(e.sha256, 1, 12) = ?", key[:12])
            for row in (row for row in rows if _key(row[5], row[4], row[8]) == key):
                if not (text := _read(items_of(self._reader, [row]))[0]).is_passing:
                    with self._db:
                        self._db.execute("DELETE FROM texts WHERE key = ? AND problem NOT NULL", (key,))
                        self._add(key, text)
                    break

    def _save(self, ready: list[tuple[list[Any], list[tuple[Any, _Text]]]], through: int) -> set[str]:
        saved = set()
        with self._db:
            for rows, texts in ready:
                pairs = ((_key(row[5], row[4], row[8]), row[0]) for row in rows)
                self._db.executemany("INSERT OR IGNORE INTO urls VALUES (?, ?)", pairs)
                for row, text in texts:
                    saved.add(key := _key(row[5], row[4], row[8]))
                    self._add(key, text)
            self._db.execute("DELETE FROM done")
            query = "SELECT n, record FROM entries WHERE n <= ? ORDER BY n DESC LIMIT 1"
            self._db.executemany("INSERT INTO done VALUES (?, ?)", self._reader.index.ask(query, through))
        return saved

    def _add(self, key: str, text: _Text) -> None:
        values = (key, text.problem, text.is_passing, text.packed)
        added = self._db.execute("INSERT OR IGNORE INTO texts VALUES (NULL, ?, ?, ?, ?)", values)
        if added.rowcount and text.tokens:  # Another process may have been quicker.
            self._db.execute("INSERT INTO words (rowid, tokens) VALUES (?, ?)", (added.lastrowid, text.tokens))


def _read(items: Sequence[Item]) -> list[_Text]:
    return [_text_of(Document(item)) for item in items]


def _text_of(document: Document) -> _Text:
    try:
        text = _visible(document).encode(errors="replace").decode()
    except UnreadablePdfError as error:
        return _Text(None, "", str(error))
    except TooLargeError as error:
        return _Text(None, "", str(error) if document.mime in _TYPES else None)
    except (HarvesterError, MessageError, OSError) as error:
        return _Text(None, "", str(error), is_passing=True)
    return _Text(zlib.compress(text.encode(), 1), " ".join(tokens(text)))


def _visible(document: Document) -> str:
    if page := document.page:
        for element in page.root.iter("rt", "rp"):  # Readings above Japanese would interrupt its words.
            element.clear(keep_tail=True)
        for element in page.root.iter("noscript"):  # Some visitors did see it.
            element.tag = "div"
        return "\n".join(page.all_blocks) + BARRIER + page.title
    if document.is_pdf:
        if not (text := "\n".join(pdf_lines(document.body))):
            raise UnreadablePdfError("the PDF has no text, only images")
        # Nobody can tell a hyphen that breaks a word from one that belongs to it, so both readings are kept.
        return text + BARRIER + joined if (joined := _BROKEN_WORD.sub("", text)) != text else text
    return document.content or ""
