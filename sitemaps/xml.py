"""The XML forms: urlset, sitemapindex, RSS and Atom."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, cast

from lxml import etree

from sitemaps.entries import DamagedSitemapError, Entry, NotASitemapError
from sitemaps.lastmod import parse_lastmod
from sitemaps.plain import read_plain
from sitemaps.repair import repaired

_ROOT = re.compile(r"<(?:[\w.-]+:)?(urlset|sitemapindex|rss|feed|rdf)(?=[\s/>])", re.IGNORECASE)
_PAGE = re.compile(r"<(?:!doctype\s+html|html|head|body)\b", re.IGNORECASE)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_ITEMS = {"urlset": ("url", "sitemap", "loc"), "sitemapindex": ("sitemap", "url", "loc"), "feed": ("entry",)}
_MEDIA = ("loc", "content_loc", "thumbnail_loc")
_ADDRESS = ("http://", "https://", "/")
_LONGEST_PROLOGUE = 1 << 16
_LONGEST_FIELD = 1 << 16


def read_xml(pieces: Iterable[str]) -> Iterator[Entry]:
    rest = yield from read_plain(_from_root(iter(pieces)))
    collector = _Collector()
    parser = etree.XMLParser(
        target=cast("Any", collector), encoding="utf-8", recover=True, resolve_entities=False, no_network=True
    )
    tail = ""
    for text in repaired(rest):
        if not collector.closed:
            parser.feed(text.encode())
            yield from collector.drain()
            _raise_on_damage(parser, collector)
        tail += text
        collector.roots += len(_ROOT.findall(tail)) - len(_ROOT.findall(tail[: len(tail) - len(text)]))
        tail = tail[-60:]
    if not collector.closed:
        raise DamagedSitemapError(f"it is cut short: <{collector.root or 'urlset'}> is never closed")
    if collector.misplaced:
        raise DamagedSitemapError(f"{collector.misplaced} of its URLs are not in the <loc> of an entry of their own")
    if collector.roots > 1 and collector.root in ("urlset", "sitemapindex"):
        raise DamagedSitemapError("a second document follows the first")


def _from_root(pieces: Iterator[str]) -> Iterator[str]:
    """Drops the declaration, and any warnings that a CMS printed before it."""
    start = ""
    for piece in pieces:
        start = (start + piece).lstrip()
        visible = _COMMENT.sub(lambda comment: " " * len(comment[0]), start)
        root, page = _ROOT.search(visible), _PAGE.search(visible)
        if page and not (root and root.start() < page.start()):
            raise NotASitemapError("it is an HTML page")
        if root:
            yield start[root.start() :]
            yield from pieces
            return
        if len(start) > _LONGEST_PROLOGUE:
            break
    raise NotASitemapError("it has no <urlset>, <sitemapindex>, <rss> or <feed>")


def _raise_on_damage(parser: Any, collector: "_Collector") -> None:
    for error in parser.feed_error_log:
        # Undeclared prefixes, and text after the end such as a cache's signature, lose no entry.
        if error.level_name == "FATAL" and not (collector.closed and error.type_name == "ERR_DOCUMENT_END"):
            raise DamagedSitemapError(f"its XML is damaged: {error.message.strip()}")


@lru_cache(maxsize=256)
def _split(tag: str) -> tuple[str, str]:
    """The namespace, or the prefix where none was declared, and the local name."""
    space, _, name = tag.rpartition("}" if tag.startswith("{") else ":")
    return space, name.lower()


def _addresses(values: list[str]) -> tuple[str, ...]:
    return tuple(value for value in map(str.strip, values) if value.startswith(_ADDRESS))


class _Collector:
    """An lxml parser target. It builds no tree, so memory does not grow with the file."""

    def __init__(self) -> None:
        self.root = ""
        self.roots = 0
        self.misplaced = 0
        self.closed = False
        self._entries: list[Entry] = []
        self._depth = 0
        self._item = ("", "")
        self._item_depth = 0
        self._fields: dict[str, str] = {}
        self._field: str | None = None
        self._in_media = False
        self._media: list[str] = []
        self._translations: list[str] = []

    def drain(self) -> list[Entry]:
        entries, self._entries = self._entries, []
        return entries

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        space, name = _split(tag)
        self._depth += 1
        if self._depth == 1:
            self.root = name
        elif not self._item_depth:
            if name in _ITEMS.get(self.root, ("item",)):
                self._item, self._item_depth, self._fields, self._field = (space, name), self._depth, {}, ""
        elif self._depth == self._item_depth + 1:
            own = space in (self._item[0], "") or "sitemaps.org" in space or name == "date"
            is_second = name == "url" or (name == "loc" and "loc" in self._fields)
            self.misplaced += own and is_second and self._item[1] == "url"
            self._field = name if own and name not in self._fields else None
            self._in_media = name in ("image", "video")
            if name == "link" and "hreflang" in attributes and self._item[1] == "url":
                self._translations.append(attributes.get("href", ""))
            if self._field == "link" and "href" in attributes:
                if attributes.get("rel", "alternate") == "alternate":
                    self._fields["link"] = attributes["href"]
                self._field = None
        elif self._in_media and self._depth == self._item_depth + 2:
            self._field = "media" if name in _MEDIA else None

    def data(self, text: str) -> None:
        if self._field is not None:
            value = (self._fields.get(self._field, "") + text).lstrip()
            self._fields[self._field] = value[:_LONGEST_FIELD]

    def end(self, tag: str) -> None:
        if self._field == "media":
            self._media.append(self._fields.pop("media", ""))
        if self._depth == self._item_depth:
            self._item_depth = 0
            self._finish_item()
            self._media, self._translations = [], []
        self._field = None
        self._depth -= 1
        self.closed = self._depth == 0

    def close(self) -> None:
        pass

    def _finish_item(self) -> None:
        name, fields = self._item[1], self._fields
        listed = name in ("url", "sitemap", "loc")
        url = (fields.get("loc") if listed else fields.get("link")) or ""
        fallback = fields.get("" if listed else "guid", "")
        if not url and fallback.startswith(("http://", "https://")):
            url = fallback
        date = next(
            filter(None, map(fields.get, ("lastmod", "updated", "pubdate", "date", "modified", "published"))), ""
        )
        if url := url.strip():
            kind = "sitemap" if name == "sitemap" or self.root == "sitemapindex" else "page"
            lastmod = parse_lastmod(date) if date else None
            more = map(_addresses, (self._media, self._translations)) if self._media or self._translations else ()
            self._entries.append(Entry(url, lastmod, cast("Any", kind), not listed, *more))
        elif listed:
            self.misplaced += any(value.startswith(("http://", "https://")) for value in fields.values())
