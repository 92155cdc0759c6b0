"""A version's body as an enrichment gets it."""

import hashlib
import re
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from harvester.archive.warc_reading import open_warc, read_record
from harvester.content.documents import MAY_BE_DOCUMENT, PDF, VAGUE, is_document, is_pdf
from harvester.content.page import Page
from harvester.content.text import Text, decode_text, is_text, syntax_of
from harvester.errors import DamageError, HarvesterError
from harvester.http.codings import decode
from harvester.http.head import Head
from harvester.research.foreign_records import foreign_response, revisits_head
from harvester.research.items import Item

PROSE = ("text/plain", "text/markdown", "text/x-rst", "text/csv")

_LARGEST = 200_000_000
_SURROGATE = re.compile("[\ud800-\udfff]")


class TooLargeError(HarvesterError):
    pass


class Document:
    """Reads and parses on first use, and only once for all the enrichments of a step."""

    def __init__(self, item: Item) -> None:
        self._item = item
        self.allowed: Collection[str] | None = None
        """What a cached enrichment has declared that it uses. Anything more would make its cached results wrong."""

    @property
    def mime(self) -> str | None:
        return self._item.mime

    @property
    def url(self) -> str:
        self._require("url")
        return self._item.url

    @property
    def headers(self) -> dict[str, str]:
        """Names are in lower case, and the values of a repeated one are joined by commas."""
        self._require("headers")
        return {name: ", ".join(values) for name, values in self._own_head.fields.items()}

    @property
    def body(self) -> bytes:
        """Without chunking and compression."""
        return self._response[1]

    @cached_property
    def content(self) -> str | None:
        """The body in the character set that a browser would use. None if it is not text."""
        if not (is_text(self.mime) or self.is_html):
            return None
        text = self._text.text.removeprefix("\ufeff")
        return text if text.isascii() else _SURROGATE.sub("\ufffd", text)

    @property
    def encoding(self) -> str:
        return self._text.encoding

    @property
    def is_html(self) -> bool:
        return syntax_of(self.mime, b"" if self.mime else self.body) == "html"

    @property
    def is_pdf(self) -> bool:
        return self.mime in PDF or (self.mime in (None, *VAGUE) and is_pdf(self.mime, self.body))

    @property
    def is_document(self) -> bool:
        """A PDF or an office file."""
        return self.mime in (None, *MAY_BE_DOCUMENT) and is_document(self.mime, self.body)

    @cached_property
    def page(self) -> Page | None:
        """None if it is not HTML. `page.root` is its lxml tree."""
        return Page(self.content or "") if self.is_html else None

    def forget_page(self) -> None:
        vars(self).pop("page", None)

    def identity(self) -> tuple[str, str | None]:
        """What the archive's own index knows beforehand."""
        head, body = self._response
        return hashlib.sha256(body).hexdigest(), head.reading

    @cached_property
    def _text(self) -> Text:
        return decode_text(self.body, charset_of(self._item) or None)

    @cached_property
    def _response(self) -> tuple[Head, bytes]:
        item = self._item
        if item.path is None or item.offset is None:
            raise DamageError("the record that holds its body is " + ("not among the files" if item.stamp else "lost"))
        if item.stamp:
            head, pieces = foreign_response(
                Path(item.path), item.offset, item.url if item.warc == _place(item) else None
            )
            return head, _joined(pieces)
        with open_warc(Path(item.path), item.offset) as file:
            head, raw = read_record(file).split()
            body = _joined(decode(head, raw))
        if hashlib.sha256(body).hexdigest() != (item.dom_sha256 or item.sha256):
            raise DamageError(f"the record at {_place(item)} does not match its hash in the log")
        return head, body

    @property
    def _own_head(self) -> Head:
        item = self._item
        if item.revisit and (head := revisits_head(Path(item.revisit[0]), item.revisit[1])):
            return head
        if item.stamp or not item.warc or not item.path or item.warc == _place(item):
            return self._response[0]
        name, _, offset = item.warc.rpartition(":")
        with open_warc(Path(item.path).with_name(name), int(offset)) as file:
            return read_record(file).split()[0]

    def _require(self, part: str) -> None:
        if self.allowed is not None and part not in self.allowed:
            raise HarvesterError(f'it is cached by content and reads the {part}, so it needs uses=["{part}"]')


def charset_of(item: Item) -> str:
    return item.reading.partition(";")[0] if item.reading else ""


def _place(item: Item) -> str:
    return f"{(item.path or '').rpartition('/')[2]}:{item.offset}"


def _joined(pieces: Iterable[bytes]) -> bytes:
    kept, size = [], 0
    for piece in pieces:
        if (size := size + len(piece)) > _LARGEST:
            raise TooLargeError(f"its body is larger than the limit of {_LARGEST:,} bytes")
        kept.append(piece)
    return b"".join(kept)
