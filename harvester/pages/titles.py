"""Titles, read from the captures when they are asked for."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from harvester.archive.categories import Category
from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.archive.views import Capture, Change
from harvester.content import markup
from harvester.content.page import Page
from harvester.content.pdf import pdf_properties
from harvester.content.text import HTML, decode_text, syntax_of
from harvester.errors import HarvesterError

_LARGEST_PDF = 1_000_000
_SEARCHED = 500_000
_LONGEST = 1000
_LONGEST_SHOWN = 120
_SAMPLE = 24
_SEPARATOR = re.compile(r" (?:[-|/\u2013\u2014\u00b7\u2022\u00ab\u00bb]|::) | (?=\[[^\[\]]+\]$)")
_IDENTIFIER = re.compile(r"[a-z0-9_:./-]+")
_UNPRINTABLE = re.compile(r"[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def title_in(source: str) -> str:
    for token in markup.TOKEN.finditer(source):
        name = (token["name"] or "").lower()
        if name == "title":
            return html.unescape(token["content"][: 10 * _LONGEST])
        if name == "svg":  # A title from here on may be a picture's.
            break
    return ""


def heading_in(source: str) -> str:
    return Page(source).heading if re.search("<h[1-3]", source, re.IGNORECASE) else ""


def printable(text: str) -> str:
    """Without controls, such as those that make text read backwards."""
    return _UNPRINTABLE.sub("\ufffd", text)


class Titles:
    """A capture that is damaged has no title."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def of(self, row: Row | None) -> str | None:
        """A page's <title>, else its first heading; or a small PDF's own title."""
        if row and row.entry.mime == "application/pdf" and row.entry.size <= _LARGEST_PDF:
            with suppress(HarvesterError):
                return _tidy(pdf_properties(self._reader.bodies.read(row)).get("title", ""))
        source = self._start(row)
        return _tidy(title_in(source)) or _tidy(heading_in(source))

    def capture(self, row: Row, capture: Capture) -> Capture:
        return replace(capture, title=title) if (title := self.of(row)) else capture

    def change(self, change: Change) -> Change:
        return replace(change, title=title) if (title := self.of(self._subject(change))) else change

    def shown(self, row: Row | None) -> str | None:
        """For people: without the site's name, and by its heading where the title is everybody's or a mere id."""
        title = self.of(row)
        if title is None:
            return None
        if title not in self._usual:
            title = next((rest for part, rest in _splits(title) if part in self._usual), title)
        if title in self._usual or _IDENTIFIER.fullmatch(title):
            title = _tidy(heading_in(self._start(row))) or title
        title = printable(title)
        return title if len(title) <= _LONGEST_SHOWN else title[: _LONGEST_SHOWN - 1] + "…"

    def shown_for(self, change: Change) -> str | None:
        return self.shown(self._subject(change))

    def _subject(self, change: Change) -> Row | None:
        """What is deleted, or now redirects, has the title that it had."""
        return None if change.pruned else self._reader.after(change) or self._reader.before(change)

    def _start(self, row: Row | None) -> str:
        if row is None or row.entry.location or row.entry.plumbing or row.entry.mime not in (*HTML, None):
            return ""
        try:
            # The first piece is all of any usual page, and so has been checked against its hash.
            body = next(self._reader.bodies.decoded(row))
        except HarvesterError:
            return ""
        body = body if len(body) <= _SEARCHED else body[:_SEARCHED].rpartition(b"<")[0]
        charset = (row.entry.reading or "").partition(";")[0]
        return decode_text(body, charset).text if syntax_of(row.entry.mime, body) == "html" else ""

    @cached_property
    def _usual(self) -> set[str]:
        """The titles, and the starts and ends of titles, that most pages have."""
        titles = list(filter(None, map(self.of, self._sample())))
        counts = Counter(part for title in titles for part in {title, *(part for part, _ in _splits(title))})
        return {part for part, count in counts.items() if count > max(1, len(titles) / 2)}

    def _sample(self) -> list[Row]:
        index, pages = self._reader.index, {}
        step = index.last_entry() // _SAMPLE + 1
        query = "SELECT n FROM entries WHERE n > ? AND n <= ? AND mime = 'text/html' AND status = 200"
        for start in range(0, step * _SAMPLE, step):
            for (n,) in index.ask(f"{query} AND pruned IS NULL LIMIT 20", start, start + step):
                row = index.entry(n)
                if row and row.entry.url not in pages and self._reader.category(row) is Category.PAGE:
                    pages[row.entry.url] = row
                    break
        return list(pages.values())


def _splits(title: str) -> Iterator[tuple[str, str]]:
    """Each end and then each start that could be the site's name, longest first, with what is left."""
    marks = list(_SEPARATOR.finditer(title))
    yield from ((title[mark.end() :], title[: mark.start()]) for mark in marks)
    yield from ((title[: mark.start()], title[mark.end() :]) for mark in reversed(marks))


def _tidy(text: str) -> str | None:
    return " ".join(text.split())[:_LONGEST].encode(errors="replace").decode() or None
