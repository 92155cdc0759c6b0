"""The files that an RSS or Atom feed carries: enclosures, their pictures and their transcripts."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urljoin

from harvester.content import markup
from harvester.content.uses import Reference, Use

_CARRIERS = ("enclosure", "content", "thumbnail", "image", "transcript", "chapters", "link", "url")
_TAG = (
    r"(?s)<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)"
    r"|<(?P<closes>/)?(?:[\w-]{1,30}:)?(?P<name>%s)(?=[\s/>])"
    r"""(?P<attributes>(?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*+)>"""
)
_CARRIER, _ANY_TAG = re.compile(_TAG % "|".join(_CARRIERS)), re.compile(_TAG % r"[\w.-]++")
_TEXT = re.compile(r"\s*+(?:<!\[CDATA\[\s*+)?([^<>\s\]]++)")
_PLAYERS = ("text/html", "application/x-shockwave-flash")
_LONGEST_BASE = 2000


def references(text: str) -> Iterator[Reference]:
    in_an_image = False
    for tag, base in _tags(text):
        name = tag["name"]
        if name == "image":
            in_an_image = not (tag["closes"] or tag[0].endswith("/>"))
        if tag["closes"] or name not in _CARRIERS:
            continue
        if name == "url" and in_an_image and (inner := _TEXT.match(text, tag.end())):
            yield Reference(Use.MENTION, _under(base, markup.unescape(inner[1])), *inner.span(1))
        found = markup.attributes(tag["attributes"])
        is_a_file = markup.value_of(found, "rel") == "enclosure" if name == "link" else True
        if name == "content" and markup.value_of(found, "type") in _PLAYERS:
            is_a_file = False
        # Under a base the others are rewritten too, since the base is then taken out.
        if (address := found.get("url") or found.get("href") or found.get("src")) and (is_a_file or base):
            yield Reference(Use.MENTION if is_a_file else Use.FORM, _under(base, address.value), *_span(tag, address))


def bases(text: str) -> Iterator[tuple[int, int]]:
    """Where the values of `xml:base` stand."""
    for tag in _ANY_TAG.finditer(text) if "xml:base" in text else ():
        if base := markup.attributes(tag["attributes"] or "").get("xml:base"):
            yield _span(tag, base)


def _tags(text: str) -> Iterator[tuple[re.Match[str], str]]:
    """Each with the base that holds for it."""
    if "xml:base" not in text:
        yield from ((tag, "") for tag in _CARRIER.finditer(text) if tag["name"])
        return
    outer = [""]
    for tag in _ANY_TAG.finditer(text):
        if tag["closes"]:
            yield tag, outer.pop() if len(outer) > 1 else ""
        elif tag["name"]:
            own = markup.value_of(markup.attributes(tag["attributes"]), "xml:base")
            yield tag, (base := _under(outer[-1], own)[:_LONGEST_BASE] if own else outer[-1])
            outer += [base] * (not tag[0].endswith("/>"))


def _under(base: str, url: str) -> str:
    """The base may be relative itself, and urljoin would drop the dots that it begins with."""
    if url.startswith(("/", "?")) or ":" in url.partition("/")[0]:
        with suppress(ValueError):
            return urljoin(base, url) if base else url
    path = base.partition("?")[0]
    return f"{path}/{url}" if re.fullmatch(r"(?:\w+:)?//[^/]*", path) else path[: path.rfind("/") + 1] + url


def _span(tag: re.Match[str], attribute: markup.Attribute) -> tuple[int, int]:
    start, end = markup.span_of_value(tag["attributes"], attribute)
    return tag.start("attributes") + start, tag.start("attributes") + end
