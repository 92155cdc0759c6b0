"""Which bodies are pages or style sheets, and their text as a browser would read it."""

import codecs
import re
from dataclasses import dataclass
from typing import Literal

from w3lib.encoding import resolve_encoding

Syntax = Literal["html", "svg", "css"]

HTML = ("text/html", "application/xhtml+xml")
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
_DECLARED_FIRST = re.compile(rb"""(?:\s*<\?xml[^>]*?encoding\s*=\s*["']|@charset ")([\w.:-]+)""")
_META = re.compile(
    rb"""<(?:!--.*?(?:-->|\Z)|meta\s[^<>]*?charset\s*=\s*["']?\s*([\w.:-]+))""", re.IGNORECASE | re.DOTALL
)
_SCRIPT_TYPE = re.compile(r"(?:text|application)/(?:x-)?(?:java|ecma)script|module|", re.IGNORECASE)
_MARKS = ((codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be"))


@dataclass(frozen=True, slots=True)
class Text:
    """Bytes that the encoding cannot read are kept as lone surrogates, so that the text encodes back to them."""

    text: str
    encoding: str
    label: str
    """The encoding's name for a browser."""


def may_have_links(mime: str | None) -> bool:
    return mime is None or mime in _SYNTAXES


def syntax_of(mime: str | None, body: bytes, url: str = "") -> Syntax | None:
    if mime is not None:
        return _SYNTAXES.get(mime)
    return "html" if _LOOKS_HTML.match(body) else "css" if url.partition("?")[0].endswith(".css") else None


def decode_text(body: bytes, charset: str | None) -> Text:
    """In a browser's order: byte-order mark, HTTP header, the document's own word, and last a guess."""
    for mark, name in _MARKS:
        if body.startswith(mark):
            return Text(body.decode(name, "surrogateescape" if name == "utf-8" else "replace"), name, name)
    if text := _decoded(body, charset):
        return text
    if text := _as_declared(body, 4096):
        return text
    try:
        return Text(body.decode(), "utf-8", "utf-8")
    except UnicodeDecodeError:
        # A browser starts again when it meets a late <meta>.
        guess = Text(body.decode("cp1252", "surrogateescape"), "cp1252", "windows-1252")
        return _as_declared(body, len(body)) or guess


def _as_declared(body: bytes, within: int) -> Text | None:
    match = _DECLARED_FIRST.match(body) or next((each for each in _META.finditer(body, 0, within) if each[1]), None)
    declared = match[1] if match else b""
    return None if declared.lower().startswith((b"utf-16", b"utf-32")) else _decoded(body, declared.decode())


def _decoded(body: bytes, label: str | None) -> Text | None:
    encoding = label and resolve_encoding(label)
    if not label or not encoding or encoding in ("utf-7", "unicode-escape", "raw-unicode-escape"):
        return None
    try:
        text = body.decode(encoding, "surrogateescape")
    except (LookupError, UnicodeError):
        return None
    return Text(text, encoding, {"utf-8": "utf-8", "cp1252": "windows-1252"}.get(encoding, label))


def is_text(mime: str | None) -> bool:
    return mime is not None and (mime.startswith("text/") or mime.endswith(("xml", "json", "javascript")))


def is_script_type(name: str) -> bool:
    """For a media type, or the `type` of a script tag, which may also mark it as data."""
    return bool(_SCRIPT_TYPE.fullmatch(name.strip()))
