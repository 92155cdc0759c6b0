"""Which bodies are pages or style sheets, and their text as a browser would read it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from frostwork.encoding import resolve_label
from w3lib.encoding import html_body_declared_encoding, html_encoding, resolve_encoding, to_unicode

Syntax = Literal["html", "svg", "css"]

HTML = ("text/html", "application/xhtml+xml")
EDITION = 2
"""Raise it when bytes come to be read otherwise, so that cached results are made again."""
LARGEST_PARSED = 50_000_000
"""The largest body that a reader parses. A harvest goes by `limits.page_size`."""

_SYNTAXES: dict[str | None, Syntax] = {
    "text/html": "html",
    "application/xhtml+xml": "html",
    "image/svg+xml": "svg",
    "text/css": "css",
}
_LOOKS_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|head|body|script|title|h1|div|p|a|!--)[\s>]", re.IGNORECASE
)
_SHEETS_LABEL = re.compile(rb'@charset "([\w.:-]+)"')
_XHTML = re.compile(rb"(?is)<\?xml[^>]*+>(?=(?:\s|<!--.*?-->)*+<(?:!doctype html|html|head|meta)\b)")
_SCRIPT_TYPE = re.compile(r"(?:text|application)/(?:x-)?(?:java|ecma)script|module|", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Text:
    """Bytes that the encoding cannot read are kept as lone surrogates, so that the text encodes back to them."""

    text: str
    encoding: str
    label: str
    """The encoding's name for a browser."""


def is_markup_or_style(mime: str | None) -> bool:
    return mime in _SYNTAXES


def syntax_of(mime: str | None, body: bytes, url: str = "") -> Syntax | None:
    if mime is not None:
        return _SYNTAXES.get(mime)
    return "html" if _LOOKS_HTML.match(body) else "css" if url.partition("?")[0].endswith(".css") else None


def decode_text(body: bytes, charset: str | None) -> Text:
    """In a browser's order: byte-order mark, HTTP header, the document's own word, and last Firefox's guess."""
    label = resolve_encoding(charset or "") or _overlooked_label(body)
    encoding = html_encoding(label and f"charset={label}", body)
    if encoding == "replacement":  # A browser shows nothing of such a page, but its edits still have to be seen.
        encoding = "utf-8"
    text = to_unicode(body, encoding)
    if "\ufffd" in text:
        with suppress(UnicodeError):
            text = body.decode(encoding, "surrogateescape")
    return Text(text, encoding, (resolve_label(encoding) or encoding).lower())


def _overlooked_label(body: bytes) -> str | None:
    """w3lib knows no style sheets, and lets an XML declaration outrank a page's <meta>."""
    if sheet := _SHEETS_LABEL.match(body):
        return html_body_declared_encoding(b"<meta charset=%b>" % sheet[1])
    declaration = _XHTML.match(body)
    return html_body_declared_encoding(body[declaration.end() :]) if declaration else None


def is_text(mime: str | None) -> bool:
    return mime is not None and (mime.startswith("text/") or mime.endswith(("xml", "json", "javascript")))


def is_script_type(name: str) -> bool:
    """For a media type, or the `type` of a script tag, which may also mark it as data."""
    return bool(_SCRIPT_TYPE.fullmatch(name.strip()))
