"""The kinds of body that name other files: how each is known, where its URLs stand, and how one is written in it."""

import html
import json
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from harvester.content import dash, feeds, hls, javascript, json_files
from harvester.content.text import Syntax, Text, decode_text, is_markup_or_style, is_script_type, syntax_of
from harvester.content.uses import Reference

DataSyntax = Literal["script", "import map", "manifest", "json feed", "feed", "hls", "dash"]
STREAMS = ("hls", "dash")

_TYPE = re.compile(r"\w+/(?:.*mpegurl|(?:(?:dash|rss|atom|rdf)\+)?xml|(?:(?:manifest|feed)\+)?json)")
# Storage services give these no type of their own.
_SUFFIX = re.compile(r"[^?]*\.(?:m3u8|mpd|webmanifest|rss|atom)(?:\?|$)", re.IGNORECASE)
_UNTYPED = re.compile(r"text/plain|\w+/octet-stream")
_NO_SUFFIX = re.compile(r"[^?]*/(?:[^/.?]*|[^/?]*\.(?:php|as[hp]x?|jsp|cgi|m3u))(?:\?|$)")
_SCRIPT_SUFFIX = re.compile(r"[^?]*\.m?js(?:\?|$)")
_PLAYLIST = re.compile(rb"(?:\xef\xbb\xbf)?\s*+#EXTM3U")
_ROOT = re.compile(rb"(?s)(?:\xef\xbb\xbf)?(?:\s|<!--.*?-->|<[!?][^>]*+>)*+<(?:\w+:)?(MPD|rss|feed|RDF)[\s>]")
_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\{")


class Form(NamedTuple):
    references: Callable[[str], Iterator[Reference]]
    written: Callable[[str], str]


def _as_specifier(url: str) -> str:
    """Without a leading dot, a relative URL would be taken for a package's name."""
    return re.sub(r"""["'`\\<]""", lambda match: f"%{ord(match[0]):X}", url if javascript.is_url(url) else f"./{url}")


def _in_json(url: str) -> str:
    return json.dumps(url)[1:-1]


FORMS: dict[DataSyntax, Form] = {
    "script": Form(javascript.references, _as_specifier),
    "import map": Form(json_files.in_import_map, _as_specifier),
    "manifest": Form(json_files.in_manifest, _in_json),
    "json feed": Form(json_files.in_feed, _in_json),
    "feed": Form(feeds.references, html.escape),
    "hls": Form(hls.references, str),
    "dash": Form(dash.references, html.escape),
}


def may_name_files(mime: str | None, url: str) -> bool:
    """Whether the body is worth reading to find out."""
    return (
        mime is None
        or is_markup_or_style(mime)
        or bool(is_script_type(mime) or _TYPE.fullmatch(mime) or _SUFFIX.match(url))
        or bool(_UNTYPED.fullmatch(mime) and _NO_SUFFIX.match(url))
    )


def naming_syntax(mime: str | None, body: bytes, url: str) -> Syntax | DataSyntax | None:
    if _PLAYLIST.match(body):  # A script that writes one often leaves its type at text/html.
        return "hls"
    if syntax := syntax_of(mime, body, url):
        return syntax
    if is_script_type(mime) if mime else _SCRIPT_SUFFIX.match(url):
        return "script"
    is_wide = body.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    if root := _ROOT.match(body[:8192].decode("utf-16", "replace").encode() if is_wide else body):
        return "dash" if root[1] == b"MPD" else "feed"
    if not _OBJECT.match(body):
        return None
    return "json feed" if b"jsonfeed.org" in body else "manifest" if b'"icons"' in body else None


def text_of(syntax: Syntax | DataSyntax, body: bytes, charset: str | None) -> Text:
    """Only markup and style sheets can say for themselves that they are not in UTF-8."""
    return decode_text(body, charset if syntax in ("html", "svg", "css", "feed") else charset or "utf-8")


def syntax_of_script(kind: str) -> DataSyntax | None:
    """By the `type` of its tag."""
    return "import map" if kind.strip().lower() == "importmap" else "script" if is_script_type(kind) else None
