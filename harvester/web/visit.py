"""One request, with all that a route needs to answer it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from starlette.requests import Request

from harvester.archive.index import Row
from harvester.archive.layout import run_number
from harvester.archive.reader import Reader
from harvester.errors import UsageError
from harvester.urls import normalise, origin_of
from harvester.web.addresses import Addresses, archived_url, padded
from harvester.web.bodies import Spool
from harvester.web.options import Options
from harvester.web.readers import Edition

_T = TypeVar("_T")


@dataclass(slots=True)
class Visit:
    request: Request
    reader: Reader
    edition: Edition
    options: Options
    to: Addresses
    spool: Spool
    rest: str
    """The path after the route's name, as it was sent."""
    is_keyed: bool
    in_a_hurry: bool
    """It is being answered on the event loop."""

    def once(self, work: Callable[..., _T], *more: Hashable) -> _T:
        """`work` takes the reader and `more`."""
        return self.edition.once(work, self.reader, *more)

    def given(self, name: str) -> str:
        return self.request.query_params.get(name, "").strip()

    def count(self, name: str) -> int:
        return int(text) if (text := self.given(name)).isdecimal() and len(text) < 10 else 0

    def time(self, text: str, *, start: bool = False) -> datetime:
        """The time that was asked for, even if it is after the last run."""
        named = text == "latest" or run_number(text) is not None
        return self.reader.time(text) if named else padded(text, start=start)

    def url_in_path(self, rest: str) -> str:
        text = archived_url(rest, self.request.scope["query_string"].decode("latin-1"))
        if self.reader.index.knows(text):
            return text
        url = self.reader.held_url(text)
        # A server is not told of an empty query.
        return f"{url}?" if not self.reader.index.knows(url) and self.reader.index.knows(f"{url}?") else url

    def url_in_query(self) -> str:
        """A path is taken to be on the site."""
        text = self.given("url")
        if not text:
            raise UsageError("give the address of a page")
        on_site = text.startswith("/") and self.site and normalise(self.site + text)
        return on_site or self.reader.held_url(text)

    @property
    def home(self) -> str | None:
        return self.once(home_of)

    @property
    def site(self) -> str:
        return origin_of(self.home) if self.home else ""

    @property
    def is_navigation(self) -> bool:
        """Whether a browser is about to show the answer. Over plain HTTP it does not say where."""
        headers = self.request.headers
        if destination := headers.get("sec-fetch-dest"):
            return destination == "document"
        return not self.is_keyed and "upgrade-insecure-requests" in headers

    def is_for_data(self, mime: str | None) -> bool:
        """Whether a script asks, and so expects the very body. Over plain HTTP, only `Origin` shows that."""
        headers = self.request.headers
        if destination := headers.get("sec-fetch-dest"):
            return destination == "empty"
        return "origin" in headers and mime in (None, "text/html")


def home_of(reader: Reader) -> str | None:
    """Where the first seed leads now; failing that, the page with the shortest URL."""
    index, now = reader.index, reader.time(None)
    for url in index.site().get("seeds", []):
        row = _landing(reader, url, now)
        row = _landing(reader, origin_of(url) + "/", now) if row and row.entry.plumbing else row
        if row:
            return row.entry.url
    pages = index.ask("SELECT url FROM entries WHERE mime = 'text/html' AND status < 300 ORDER BY length(url) LIMIT 50")
    return next((url for (url,) in pages if index.versions(url)), None)


def _landing(reader: Reader, url: str, at: datetime) -> Row | None:
    row = reader.index.at(url, at)
    for _ in range(20):
        target = row and row.entry.location and normalise(row.entry.location)
        if not target or not (further := reader.index.at(target, at)):
            break
        row = further
    return row
