"""Points a page's or style sheet's references elsewhere, and leaves every other byte as it was."""

import html
import re
from collections import defaultdict
from collections.abc import Callable

from harvester.content import css, markup
from harvester.content.links import SCANNER, Resolver
from harvester.content.references import STYLED, Reference, Use, references
from harvester.content.text import Syntax, Text

Target = Callable[[str, Use], str]
"""From an absolute URL, with its fragment, to what stands in its place."""

_Edit = tuple[int, int, str]

# Scripts may run, but nothing may come from the live web: it would not be of the snapshot's time.
_POLICY = "default-src 'self' file: data: blob: 'unsafe-inline' 'unsafe-eval'"
_PROLOGUE = re.compile(
    r"\ufeff?(?:\s++|<!--.*?-->|<[!?][^>]*+>|<(?:html|head)(?:\s[^>]*+)?>)*+", re.IGNORECASE | re.DOTALL
)
# A file:// page has no origin, so with these a browser refuses the resource.
_DROPPED = ("integrity", "crossorigin", "ping")


def rewrite(url: str, text: Text, syntax: Syntax, target: Target, *, refresh: str | None = None) -> bytes:
    """`refresh` is the response's Refresh header, which a file cannot have."""
    resolver = Resolver(url, text.encoding)
    if syntax == "css":
        sheet = _in_css(text.text, resolver, target)
        if sheet.isascii():
            return sheet.encode()
        sheet = re.sub(r'\A\ufeff?(?:@charset "[^"]*";)?', '@charset "utf-8";', sheet)
        return sheet.encode("utf-8", "surrogateescape")
    tags = SCANNER.tags(text.text)
    resolver.take_base(tag.attributes for tag in tags if tag.name == "base")
    edits: list[_Edit] = []
    for tag in tags:
        if (source := _attributes(tag, resolver, target)) != tag.attributes:
            start = tag.start + 1 + len(tag.name)
            edits.append((start, start + len(tag.attributes), source))
        if tag.name == "style":
            edits.append((tag.end, tag.content_end, _in_css(text.text[tag.end : tag.content_end], resolver, target)))
    page = markup.edited(text.text, edits)
    if syntax == "html":
        head = f'<meta charset="{text.label}"/><meta http-equiv="Content-Security-Policy" content="{_POLICY}"/>'
        if refresh:
            meta = markup.Tag("meta", f' http-equiv="refresh" content="{html.escape(refresh)}"', 0, 0, 0)
            head += f"<meta{_attributes(meta, resolver, target)}/>"
        at = prologue.end() if (prologue := _PROLOGUE.match(page)) else 0
        page = page[:at] + head + page[at:]
    return _encoded(page, text.encoding)


def _encoded(page: str, encoding: str) -> bytes:
    try:
        return page.encode(encoding, "surrogateescape")
    except UnicodeEncodeError:
        return page.encode(encoding, "xmlcharrefreplace")


def _replacement(reference: str, use: Use, resolver: Resolver, target: Target) -> str | None:
    if reference.strip()[:1] in ("", "#") and not (use is Use.LINK and resolver.is_rebased):
        return None
    url = resolver(reference)
    return url and target(url, use)


def _in_css(text: str, resolver: Resolver, target: Target) -> str:
    edits = [
        (start, end, css.quoted(new))
        for reference, start, end in css.references(text)
        if (new := _replacement(reference, Use.EMBED, resolver, target))
    ]
    return markup.edited(text, edits)


def _attributes(tag: markup.Tag, resolver: Resolver, target: Target) -> str:
    attributes = markup.attributes(tag.attributes)
    dropped = [*_DROPPED, *(["href"] if tag.name == "base" else [])]
    if "http-equiv" in attributes and attributes["http-equiv"].value.lower().startswith("content-security-policy"):
        dropped.append("http-equiv")
    inner: dict[str, list[_Edit]] = defaultdict(list)
    for each in references(tag.name, attributes):
        if new := _replacement(each.url, each.use, resolver, target):
            inner[each.attribute].append((each.start, each.end, _written(each, new)))
    values = {name: markup.edited(attributes[name].value, changes) for name, changes in inner.items()}
    return markup.with_values(
        tag.attributes, attributes, {**values, **{name: None for name in dropped if name in attributes}}
    )


def _written(reference: Reference, url: str) -> str:
    return css.quoted(url, "'") if reference.attribute in STYLED else url
