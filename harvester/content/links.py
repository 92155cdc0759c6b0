"""The resources that a page or style sheet refers to."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from urllib.parse import quote

from harvester.content import css, markup
from harvester.content.references import REFERRING_TAGS, Use, references, refresh_target
from harvester.content.text import Syntax, Text, decode_text, syntax_of
from harvester.http.head import Head
from harvester.urls import folder_of, join, origin_of, resolve

_SURROGATE = re.compile("[\udc80-\udcff]")
_CACHED = 400

SCANNER = markup.Scanner({*REFERRING_TAGS, "base"})


class Resolver:
    """Resolves references as a browser would in one document."""

    def __init__(self, url: str, encoding: str = "utf-8") -> None:
        self._encoding = "utf-8" if encoding.startswith("utf-") else encoding
        self.is_rebased = False
        self._rebase(url)

    def _rebase(self, base: str) -> None:
        self._base, self._folder, self._root = base, folder_of(base), origin_of(base) + "/"

    def take_base(self, sources: Iterable[str]) -> None:
        """Takes the attributes of the <base> tags. The first holds for the whole page, even for what precedes it."""
        for source in sources:
            if href := markup.attributes(source).get("href"):
                base = (join(self._base, href.value) or self._base).partition("#")[0]
                self.is_rebased = base != self._base
                self._rebase(base)
                return

    def resources_of_tags(self, tags: Iterable[tuple[str, str, str, str]]) -> list[tuple[str, Use]]:
        """Pages mostly repeat each other's tags, and a tag whose URLs start at the root means the same on all."""
        found: list[tuple[str, Use]] = []
        for name, _, source, raw_text in tags:
            if len(source) > _CACHED:
                found += self.resources(_in_tag(name, source))
            else:
                own, resolved = _in_short_tag(self._root, name, source)
                found += own if resolved else self.resources(own)
            if raw_text and name.lower() == "style":
                found += self.resources(_in_css(raw_text))
        return found

    def resources(self, written: Iterable[tuple[str, Use]]) -> list[tuple[str, Use]]:
        return [(url.partition("#")[0], use) for reference, use in written if (url := self(reference))]

    def __call__(self, reference: str) -> str | None:
        """The absolute URL, with its fragment."""
        reference = reference.strip(" \t\r\n\f")
        if not reference.isascii():
            reference = self._encoded(reference)
        if reference.startswith("data:"):
            return None
        if len(reference) > _CACHED or reference[:1] <= " " or reference[0] in "?#":
            return join(self._base, reference)
        return join(self._base, reference) if ":" in reference[:6] else _joined(self._folder, reference)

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


def links_of(url: str, head: Head, body: bytes) -> dict[str, Use]:
    syntax = syntax_of(head.mime, body, url)
    links = find_links(url, decode_text(body, head.charset), syntax) if syntax else {}
    if (refresh := refresh_target(head.get("refresh") or "")) and (target := resolve(url, refresh[0])):
        links.setdefault(target, Use.LINK)
    return links


def find_links(url: str, text: Text, syntax: Syntax) -> dict[str, Use]:
    """Each resource once, in order. One that is both linked and embedded counts as embedded."""
    resolver = Resolver(url, text.encoding)
    if syntax == "css":
        return dict(resolver.resources(_in_css(text.text)))
    tags = SCANNER.sources(text.text)
    resolver.take_base([tag[2] for tag in tags if len(tag[0]) == 4 and tag[0].lower() == "base"])
    found, embed = resolver.resources_of_tags(tags), Use.EMBED
    return dict(found) | {url: use for url, use in found if use is embed}


def forwards_to(url: str, page: str) -> str | None:
    """Where a page's meta refresh leads, if it leads elsewhere."""
    for name, _, source, _ in SCANNER.sources(page):
        for target, _ in Resolver(url).resources(_in_tag(name, source)) if name.lower() == "meta" else ():
            if target != url:
                return target
    return None


def _in_css(text: str) -> list[tuple[str, Use]]:
    return [(url, Use.EMBED) for url, _, _ in css.references(text) if url and not url.startswith("#")]


def _in_tag(name: str, source: str) -> list[tuple[str, Use]]:
    found = references(name.lower(), markup.attributes(source))
    return [
        (each.url, each.use)
        for each in found
        if each.use not in (Use.FORM, Use.BEACON) and each.url.strip()[:1] not in ("", "#")
    ]


@lru_cache(maxsize=20_000)
def _in_short_tag(root: str, name: str, source: str) -> tuple[Sequence[tuple[str, Use]], bool]:
    """The tag's references, and whether the root alone sufficed to resolve them."""
    written = _in_tag(name, source)
    if all(url.isascii() and url.startswith(("/", "http://", "https://")) for url, _ in written):
        return [(url, use) for reference, use in written if (url := resolve(root, reference))], True
    return written, False
