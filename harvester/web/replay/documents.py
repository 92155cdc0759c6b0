"""Rewrites documents so that what they ask for is asked of the archive, at the same time."""

import html
import json
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Mapping
from datetime import datetime

from harvester.archive.index import Row
from harvester.archive.reader import Reader
from harvester.content import markup
from harvester.content.references import Use
from harvester.content.rewrite import Rewriter
from harvester.content.syntaxes import may_name_files, naming_syntax, text_of
from harvester.content.text import LARGEST_PARSED, Text, is_script_type
from harvester.http.head import Head
from harvester.times import to_micros
from harvester.urls import origin_of
from harvester.web.addresses import Addresses
from harvester.web.replay.scripts import with_archived_location
from harvester.web.visit import Visit

_MOST_ORIGINS = 20
_UNLABELLED = {"html": "text/html", "css": "text/css"}
_FILE_OF = {"script": "src", "link": "href"}
_IMPORT_MAP = re.compile(r"""type=["']?importmap["'\s>]""")
_IN_A_HANDLER = re.compile(r"\son[a-zA-Z]{3,20}=[^<>]{0,200}location")
_EVERY_TAG = markup.Scanner(["[a-z0-9-]++"])
_CONNECTS = re.compile(r"preconnect|dns-prefetch", re.IGNORECASE)


def rewritten(visit: Visit, row: Row, head: Head, at: datetime) -> tuple[bytes, str] | None:
    """The body and its Content-Type, or None where the stored one will do."""
    entry, mime = row.entry, row.entry.mime
    is_script = bool(mime and is_script_type(mime))
    if entry.size > LARGEST_PARSED or not may_name_files(mime, entry.url):
        return None
    body = visit.reader.bodies.read(row)
    if is_script:
        if visit.is_keyed:  # Elsewhere there is no replay.js to give the new words a meaning.
            body = with_archived_location(body.decode("latin-1")).encode("latin-1")
        return body, f"{mime}; charset={head.charset}" if head.charset else str(mime)
    syntax = naming_syntax(mime, body, entry.url)
    # A player or reader that is a script resolves the URLs by itself, and replay.js catches what it asks for.
    is_for_a_script = "origin" in visit.request.headers and "sec-fetch-dest" not in visit.request.headers
    if syntax in (None, "script", "dash") or (is_for_a_script and syntax not in ("html", "svg", "css")):
        return None
    assert syntax
    text = text_of(syntax, body, head.charset)
    page = _Replayer(visit.to, entry.url, at, text, visit.once(_script_origins))
    first = page.prelude(head.get("last-modified"), text.text) if syntax == "html" else ""
    body = page.rewritten(syntax, first, head)
    label = "utf-8" if syntax == "css" or body.startswith(BOM_UTF8) else text.label
    return body, f"{mime or _UNLABELLED.get(syntax, 'text/plain')}; charset={label}"


class _Replayer(Rewriter):
    def __init__(self, to: Addresses, url: str, at: datetime, text: Text, origins: list[str]) -> None:
        self._to, self._url, self._at, self._origins = to, url, at, origins
        self._keyed, self._open = to.framed(at, ""), to.replay(at, "")
        super().__init__(url, text, lambda url, use: self._keyed + url)

    def scanner(self, page: str) -> markup.Scanner:
        return _EVERY_TAG if "location" in page and _IN_A_HANDLER.search(page) else super().scanner(page)

    def first_in_srcdoc(self, page: str) -> str:
        return self.prelude(None, page) if "<script" in page.lower() else ""

    def prelude(self, modified: str | None, page: str) -> str:
        settings = {"keyed": self._keyed, "open": self._open, "url": self._url, "at": to_micros(self._at) // 10**6}
        settings |= {"modified": modified} if modified else {}
        shim = f'<script src="{self._to.prefix}/static/replay.js" data-replay="{html.escape(json.dumps(settings))}">'
        return f"{shim}</script>" + (
            "" if _IMPORT_MAP.search(page) else f'<script type="importmap">{self._import_map("{}")}</script>'
        )

    def target(self, tag: str, url: str, use: Use) -> str:
        if use is Use.BEACON:
            return "data:,"
        # A link can be copied and passed on, so it does not hold the key.
        return (self._open if tag in ("a", "area") else self._keyed) + url

    def other_values(self, tag: str, found: Mapping[str, markup.Attribute]) -> dict[str, str | None]:
        values = super().other_values(tag, found)
        if tag == "base" and "href" in found:
            values["href"] = self._keyed + (self.resolve("") or self._url)
        elif tag == "link" and "href" in found and "rel" in found and _CONNECTS.search(found["rel"].value):
            values["href"] = None  # A policy does not stop these.
        elif tag in ("img", "link"):
            values["crossorigin"] = "anonymous"  # Or scripts could read neither its pixels nor its rules.
        if file := found.get(_FILE_OF.get(tag, "")):
            values["data-harvester-written"] = file.value  # For `getAttribute`: see elements.js.
        for name, handler in found.items():
            is_code = name.startswith("on") or (name == "href" and handler.value.startswith("javascript:"))
            if is_code and "location" in handler.value:
                values[name] = with_archived_location(handler.value)
        return values

    def raw_text(self, tag: markup.Tag, text: str) -> str:
        if tag.name != "script":
            return super().raw_text(tag, text)
        kind = found.value.strip() if (found := markup.attributes(tag.attributes).get("type")) else ""
        if kind == "importmap":
            return self._import_map(text)
        return with_archived_location(text) if is_script_type(kind) else text

    def _import_map(self, text: str) -> str:
        """No script can catch an `import`, but an import map can lead it to the archive."""
        own, kept = origin_of(self._url), {f"{self._to.keyed}/": f"{self._to.keyed}/"}
        roots = {origin: f"{self._keyed}{origin}/" for origin in (own, *self._origins)}
        imports = {f"{origin}/": root for origin, root in roots.items()} | {"/": roots.pop(own)} | kept
        scopes = {root: {"/": root} | kept for root in roots.values()}
        try:
            given = json.loads(text)
            imports |= self._mapped(given.get("imports", {}))
            scopes |= {self._specifier(name): self._mapped(each) for name, each in given.get("scopes", {}).items()}
        except (ValueError, AttributeError, TypeError, RecursionError):
            return text
        return json.dumps({"imports": imports, "scopes": scopes}).replace("<", "\\u003c").replace("&", "\\u0026")

    def _mapped(self, imports: dict[str, str]) -> dict[str, str]:
        return {name: self._specifier(url) for name, url in imports.items()}

    def _specifier(self, reference: str) -> str:
        return self._keyed + url if (url := self.resolve(reference)) else reference


def _script_origins(reader: Reader) -> list[str]:
    urls = reader.index.ask("SELECT url FROM entries WHERE mime LIKE '%script'")
    shown = (url for (url,) in urls if not any(order.names(url) for order in reader.index.orders))
    return [origin for origin, _ in Counter(map(origin_of, shown)).most_common(_MOST_ORIGINS)]
