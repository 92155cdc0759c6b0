"""The CDX server API."""

import heapq
import json
import sqlite3
import threading
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import groupby, islice
from operator import itemgetter
from tempfile import SpooledTemporaryFile
from typing import IO

from starlette.responses import Response

from harvester.archive.browsing import stood
from harvester.archive.index import Index, Row
from harvester.errors import UsageError
from harvester.exchange.cdx import cdxj_fields, surt
from harvester.files import CHUNK
from harvester.web.cdx_query import Line, Query, read_query, value_of
from harvester.web.pages import PRIVATE
from harvester.web.relations import memento_link, pruned_header
from harvester.web.responses import whole_file
from harvester.web.visit import Visit

_TYPES = {"cdxj": "text/x-cdxj", "json": "text/x-ndjson", "link": "application/link-format", "text": "text/plain"}
_PAGE = 2000
_SECOND = timedelta(seconds=1)
"""`closest` is the instant before a second, and a capture of that second is meant by it."""


class CdxServer:
    """Keeps each URL's sort key in a temporary database, since no other reader needs them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.execute("CREATE TABLE keys (key TEXT, url TEXT, PRIMARY KEY (key, url)) WITHOUT ROWID")
        self._last: tuple[int, str] | None = None

    def close(self) -> None:
        self._db.close()

    def answer(self, visit: Visit) -> Response:
        query = read_query(visit.request.query_params)
        if visit.given("showNumPages").lower() == "true":
            return Response('{"pages": 1, "pageSize": 1, "blocks": 1}\n', 200, PRIVATE, "application/json")
        if visit.given("page") not in ("", "0"):
            raise UsageError("there is only page 0")
        self._catch_up(visit.reader.index)
        prunes: set[str] = set()
        lines = self._lines(visit.reader.logged, query, prunes)
        found = ((row, line) for row, line in lines if all(f(line) for f in query.filters))
        if closest := query.closest:
            chosen = iter(heapq.nsmallest(query.limit, found, key=lambda each: abs(each[0].entry.time - closest)))
        else:
            chosen = islice(found, query.limit)
        # Written out first, so that a failure is an error and not a shorter list.
        out: IO[bytes] = SpooledTemporaryFile(CHUNK)  # noqa: SIM115 - `whole_file` closes it
        for number, (row, line) in enumerate(chosen):
            between = "" if not number else ",\n" if query.output == "link" else "\n"
            out.write((between + _written(visit, query, row, line)).encode())
        out.write(b"\n" * bool(out.tell()))
        return whole_file(
            out, PRIVATE | {"Content-Length": str(out.tell())} | pruned_header(prunes), _TYPES[query.output]
        )

    def _catch_up(self, index: Index) -> None:
        with self._lock, self._db:
            is_same_log = self._last and index.ask("SELECT n, record FROM entries WHERE n = ?", self._last[0]) == [
                self._last
            ]
            after = self._last[0] if self._last and is_same_log else 0
            while rows := index.ask(f"SELECT n, record, url FROM entries WHERE n > ? ORDER BY n LIMIT {_PAGE}", after):
                self._db.executemany("INSERT OR IGNORE INTO keys VALUES (?, ?)", ((surt(url), url) for *_, url in rows))
                after, self._last = rows[-1][0], rows[-1][:2]

    def _urls(self, low: str, high: str, *, reverse: bool) -> Iterator[tuple[str, str]]:
        further, order = ("<", "key DESC, url DESC") if reverse else (">", "key, url")
        query = f"SELECT * FROM keys WHERE (key, url) {further} (?, ?) AND key {'>=' if reverse else '<='} ?"
        query += f" ORDER BY {order} LIMIT {_PAGE}"
        beyond = (high, "\x7f") if reverse else (low, "")
        while True:
            with self._lock:
                rows = self._db.execute(query, (*beyond, low if reverse else high)).fetchall()
            yield from rows
            if len(rows) < _PAGE:
                return
            beyond = rows[-1]

    def _lines(self, index: Index, query: Query, prunes: set[str]) -> Iterator[tuple[Row, Line]]:
        """Adds to `prunes` the runs that removed a line."""
        for low, high in sorted(query.keys, reverse=query.reverse):
            for key, urls in groupby(self._urls(low, high, reverse=query.reverse), itemgetter(0)):
                rows = [row for _, url in urls for row in index.versions(url) if stood(row)]
                if run := query.closest and _pruned_at(rows, query.closest + _SECOND):
                    prunes.add(run)  # A replay tool would show the nearest of the rest in its place.
                    continue
                for row in sorted(rows, key=lambda row: row.entry.time, reverse=query.reverse):
                    time = row.entry.time
                    if (query.start and time <= query.start) or time > (query.end or time):
                        continue
                    if row.pruned:
                        prunes.add(row.pruned)
                    elif row.body_place:
                        # A not-found page with status 200 must not pass for the page.
                        gone = {"status": "404"} if row.entry.kind == "deleted" and row.entry.status < 400 else {}
                        fields = cdxj_fields(row.entry, row.body_place) | gone
                        yield row, {"urlkey": key, "timestamp": f"{time:%Y%m%d%H%M%S}", **fields}


def _pruned_at(rows: list[Row], at: datetime) -> str | None:
    standing = (row for row in rows if row.entry.time <= at and (row.until is None or at < row.until))
    return next((row.pruned for row in standing if row.pruned), None)


def _written(visit: Visit, query: Query, row: Row, line: Line) -> str:
    if query.output == "link":
        return memento_link(visit, row)
    fields = {name: value_of(line, name) for name in query.fields}
    if query.output == "json":
        return json.dumps(fields)
    if query.output == "cdxj" and query.fields[:2] == ("urlkey", "timestamp") and len(fields) > 2:
        return f"{fields.pop('urlkey')} {fields.pop('timestamp')} {json.dumps(fields)}"
    return " ".join(fields.values())
