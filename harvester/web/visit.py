"""One request, with all that a route needs to answer it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from starlette.requests import Request

from harvester.archive.browsing import home_of
from harvester.archive.layout import run_number
from harvester.archive.pasted_links import pasted_url
from harvester.archive.reader import Reader
from harvester.errors import UsageError
from harvester.urls import origin_of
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
        return pasted_url(self.reader, text, self.home)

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
