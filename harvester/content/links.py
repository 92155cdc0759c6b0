"""The resources that a page or style sheet refers to."""

import re
from functools import lru_cache
from urllib.parse import quote

from harvester.content import css, markup
from harvester.content.references import REFERRING_TAGS, Use, references
from harvester.content.text import Syntax, Text
from harvester.urls import folder_of, join

_SURROGATE = re.compile("[\udc80-\udcff]")
_CACHED = 400


class Resolver:
    """Resolves references as a browser would in one document."""

    def __init__(self, url: str, encoding: str = "utf-8") -> None:
        self._encoding = "utf-8" if encoding.startswith("utf-") else encoding
        self.is_rebased = False
        self._rebase(url)

    def _rebase(self, base: str) -> None:
        self._base, self._folder = base, folder_of(base)

    def take_base(self, tags: list[markup.Tag]) -> None:
        """The first <base> holds for the whole page, even for what precedes it."""
        for tag in tags:
            if tag.name == "base" and (href := markup.attributes(tag.attributes).get("href")):
                base = (join(self._base, href.value) or self._base).partition("#")[0]
                self.is_rebased = base != self._base
                self._rebase(base)
                return

    def __call__(self, reference: str) -> str | None:
        """The absolute URL, with its fragment."""
        reference = reference.strip(" \t\r\n\f")
        if not reference.isascii():
            reference = self._encoded(reference)
        if reference[:1] <= " " or reference[0] in "?#" or ":" in reference[:6] or len(reference) > _CACHED:
            return None if reference.startswith("data:") else join(self._base, reference)
        # Pages of one folder mostly repeat the same menu.
        return _joined(self._folder, reference)

    def _encoded(self, reference: str) -> str:
        """Browsers send a query in the page's own encoding, and a path in UTF-8."""
        rest, mark, fragment = reference.partition("#")
        path, question, query = rest.partition("?")
        query = re.sub(r"[^\0-\x7f]+", self._quoted, query)
        return _SURROGATE.sub(self._quoted, path + question + query + mark + fragment)

    def _quoted(self, match: re.Match[str]) -> str:
        try:
            return quote(match[0].encode(self._encoding, "surrogateescape"), safe="")
        except UnicodeEncodeError:
            return quote(match[0].encode(self._encoding, "xmlcharrefreplace"), safe="")


_joined = lru_cache(maxsize=20_000)(join)


def may_refer(tag: markup.Tag) -> bool:
    return tag.name in REFERRING_TAGS or "(" in tag.attributes


def find_links(url: str, text: Text, syntax: Syntax) -> dict[str, Use]:
    """Each resource once, in order. One that is both linked and embedded counts as embedded."""
    resolver = Resolver(url, text.encoding)
    written: list[tuple[str, Use]] = []
    if syntax == "css":
        written += _in_css(text.text)
    else:
        tags = list(markup.tags(text.text, xml=syntax == "svg" or text.text.startswith("<?xml")))
        resolver.take_base(tags)
        for tag in tags:
            if tag.name == "style":
                written += _in_css(text.text[tag.end : tag.content_end])
            elif may_refer(tag):
                written += (_in_short_tag if len(tag.attributes) <= _CACHED else _in_tag)(tag.name, tag.attributes)
    links: dict[str, Use] = {}
    for reference, use in written:
        if (target := resolver(reference)) and links.get(target := target.partition("#")[0]) is not Use.EMBED:
            links[target] = use
    return links


def _in_css(text: str) -> list[tuple[str, Use]]:
    return [(url, Use.EMBED) for url, _, _ in css.references(text) if url and not url.startswith("#")]


def _in_tag(name: str, source: str) -> list[tuple[str, Use]]:
    found = references(name, markup.attributes(source))
    return [
        (each.url, each.use) for each in found if each.use is not Use.FORM and each.url.strip()[:1] not in ("", "#")
    ]


_in_short_tag = lru_cache(maxsize=20_000)(_in_tag)
