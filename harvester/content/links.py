"""The resources that a page, style sheet, script, feed or playlist refers to."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import copy
from functools import cache, lru_cache
from itertools import islice
from urllib.parse import quote

from harvester.content import css, dash, hls, lazy, markup, srcset
from harvester.content.link_header import header_links
from harvester.content.references import IDLE, REFERRING_TAGS, references, refresh_target, use_of_link
from harvester.content.syntaxes import FORMS, STREAMS, DataSyntax, naming_syntax, syntax_of_script, text_of
from harvester.content.text import Syntax, Text
from harvester.content.uses import Reference, Use
from harvester.http.head import Head
from harvester.urls import PLAIN_PATH, folder_of, is_normal_origin, join, origin_of, resolve, site_of

_SURROGATE = re.compile("[\udc80-\udcff]")
_CACHED = 400
_MOST_SEGMENTS = 100_000
"""For readers. A harvest goes by `limits.stream_segments`."""

SCANNER = markup.Scanner({*REFERRING_TAGS, "base"})
DEEPEST_SRCDOC = 4
_NOT_ASKED_FOR = (Use.FORM, Use.BEACON, Use.PREFIX)
_IN_THE_FOLDER = re.compile(r"[\w.][^:]*+\Z")
_FROM_THE_ROOT = ("/", "http://", "https://")
# Most references are in a link as plain as this, which needs no closer look. Its groups leave out the fragment.
_PLAIN_LINK = (
    rf"""a{IDLE}\s++href="(?:(?!//)({PLAIN_PATH})|(?![%'\[])([!$%'-;=@-z~]{{1,{_CACHED}}}+)(?<!:)|)"""
    rf"""(?:\#[!#-%'-;=@-z~]*+)?"{IDLE}\s*+>"""
)


def scanner_for(page: str) -> markup.Scanner:
    return _lazy_scanner() if lazy.is_used_in(page) else SCANNER


@cache
def _lazy_scanner() -> markup.Scanner:
    return markup.Scanner({*REFERRING_TAGS, "base"}, lazy.NAME)


@cache
def _links_and_tags(scanner: markup.Scanner) -> re.Pattern[str]:
    return scanner.with_shortcut(_PLAIN_LINK, idle=("td", "tr", "th"))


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

    def resources_of_page(self, page: str, depth: int = 0) -> list[tuple[str, Use]]:
        tags = _links_and_tags(scanner_for(page)).findall(page)
        self.take_base([tag[4] for tag in tags if tag[2] and tag[2].lower() == "base"])
        origin, link = self._root[:-1], Use.LINK
        is_normal = is_normal_origin(origin)
        found: list[tuple[str, Use]] = []
        for path, reference, name, _, source, raw_text in tags:
            if path and is_normal:
                found.append((origin + path, link))
            elif reference := reference or path:
                found += _linked(self._root if reference.startswith(_FROM_THE_ROOT) else self._folder, reference)
            elif name:
                found += self._resources_of_tag(name, source, raw_text, depth)
        return found

    def _resources_of_tag(self, name: str, source: str, raw_text: str, depth: int) -> Sequence[tuple[str, Use]]:
        """Pages mostly repeat each other's tags, which mostly mean the same on the whole site, or in a folder."""
        if len(source) > _CACHED:
            own, resolved = _in_tag(name, source), False
        else:
            own, resolved = _in_short_tag(self._root, name, source)
            if not resolved:
                own, resolved = _in_folder(self._folder, name, source)
        found = own if resolved else self.resources(own)
        if raw_text:
            return found + self.resources(_in_raw_text(name.lower(), source, raw_text))
        if len(name) == 6 and name.lower() == "iframe" and depth < DEEPEST_SRCDOC:
            return found + copy(self).resources_of_page(markup.value_of(markup.attributes(source), "srcdoc"), depth + 1)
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
        if len(reference) <= _CACHED and reference.startswith(_FROM_THE_ROOT):
            return _joined(self._root, reference)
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


@lru_cache(maxsize=20_000)
def _linked(base: str, reference: str) -> list[tuple[str, Use]]:
    return [(url, Use.LINK)] if (url := join(base, reference)) else []


def links_of(url: str, head: Head, body: bytes) -> dict[str, Use]:
    links: dict[str, Use] = {}
    if syntax := naming_syntax(head.mime, body, url):
        text = text_of(syntax, body, head.charset)
        if syntax in STREAMS:
            with suppress(ValueError):
                links.update((each, Use.EMBED) for each in stream_files(url, text.text, syntax, _MOST_SEGMENTS))
        else:
            links = find_links(url, text, syntax)
    if (refresh := refresh_target(head.get("refresh") or "")) and (target := resolve(url, refresh[0])):
        links.setdefault(target, Use.LINK)
    if "link" in head.fields and (named := Resolver(url).resources(_in_link_header(head, is_page=syntax == "html"))):
        links = _once_each(url, [*links.items(), *named])
    return links


def find_links(url: str, text: Text, syntax: Syntax | DataSyntax) -> dict[str, Use]:
    """Each resource once, in order."""
    resolver = Resolver(url, text.encoding)
    if syntax == "css":
        return dict(resolver.resources(_in_css(text.text)))
    if syntax in ("html", "svg"):
        return _once_each(url, resolver.resources_of_page(text.text))
    return _once_each(url, resolver.resources(_asked_for(FORMS[syntax].references(text.text))))


def stream_files(url: str, text: str, syntax: str, most: int) -> Iterable[str]:
    """Raises ValueError, with the reason, where they cannot be had."""
    if (hls if syntax == "hls" else dash).is_live(text):
        raise ValueError("it is live")
    if syntax == "dash":
        return (each for each in islice(dash.files(url, text), most) if each != url)
    if hls.lacks_a_variable(text):
        raise ValueError("their addresses have a variable that it does not define")
    names = dict.fromkeys(each.url for each in hls.references(text))  # Segments may be ranges of one file.
    return [each for each, _ in Resolver(url).resources((name, Use.EMBED) for name in islice(names, most))]


def _once_each(page: str, found: Sequence[tuple[str, Use]]) -> dict[str, Use]:
    """Being embedded counts for more than being linked, and on the page's own site that for more than a mention."""
    links, embed, mention = dict(found), Use.EMBED, Use.MENTION
    if mention in links.values():
        mentioned = {url: use for url, use in found if use is mention}
        own = (each for each in found if each[0] in mentioned and site_of(each[0]) == site_of(page))
        links |= mentioned | {url: use for url, use in own if use is not mention}
    links.update([each for each in found if each[1] is embed])
    return links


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
    return _asked_for(references(name.lower(), markup.attributes(source)))


def _in_raw_text(tag: str, source: str, text: str) -> list[tuple[str, Use]]:
    if tag == "style":
        return _in_css(text)
    may_import = tag == "script" and ("import" in text or "export" in text or "importmap" in source)
    syntax = syntax_of_script(markup.value_of(markup.attributes(source), "type")) if may_import else None
    return _asked_for(FORMS[syntax].references(text)) if syntax else []


def _in_link_header(head: Head, *, is_page: bool) -> Iterable[tuple[str, Use]]:
    """A page's twins for machines, such as its short link, are left out."""
    for link in header_links(head):
        relation = link.get("rel", "").lower()
        if use_of_link(relation) is Use.EMBED:
            yield link["href"], Use.EMBED
            yield from ((url, Use.EMBED) for url, _, _ in srcset.candidates(link.get("imagesrcset", "")))
        elif is_page and ("hreflang" in link or relation in ("next", "prev")):
            yield link["href"], Use.LINK


def _asked_for(found: Iterable[Reference]) -> list[tuple[str, Use]]:
    return [(url, use) for use, url, _, _, _ in found if use not in _NOT_ASKED_FOR and url.strip()[:1] not in ("", "#")]


@lru_cache(maxsize=20_000)
def _in_short_tag(root: str, name: str, source: str) -> tuple[list[tuple[str, Use]], bool]:
    """The tag's references, and whether the root alone sufficed to resolve them."""
    written = _in_tag(name, source)
    if all(url.isascii() and url.startswith(_FROM_THE_ROOT) for url, _ in written):
        return [(url, use) for reference, use in written if (url := resolve(root, reference))], True
    return written, False


@lru_cache(maxsize=5_000)
def _in_folder(folder: str, name: str, source: str) -> tuple[list[tuple[str, Use]], bool]:
    """As `_in_short_tag`, for the page's folder."""
    written = _in_tag(name, source)
    if all(url.isascii() and _IN_THE_FOLDER.match(url) for url, _ in written):
        return Resolver(folder).resources(written), True
    return written, False
