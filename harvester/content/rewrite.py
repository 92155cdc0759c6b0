"""Points a page's or style sheet's references elsewhere, and leaves every other byte as it was."""

import html
import re
from collections import defaultdict
from collections.abc import Callable, Mapping

from harvester.content import css, markup
from harvester.content.links import SCANNER, Resolver
from harvester.content.references import STYLED, Reference, Use, references
from harvester.content.text import Syntax, Text

Target = Callable[[str, Use], str]
"""From an absolute URL, with its fragment, to what stands in its place."""

_Edit = tuple[int, int, str]

_PROLOGUE = re.compile(
    r"\ufeff?(?:\s++|<!--.*?-->|<[!?][^>]*+>|<(?:html|head)(?:\s[^>]*+)?>)*+", re.IGNORECASE | re.DOTALL
)
# The page will have no origin, and with these a browser then refuses the resource.
_DROPPED = ("integrity", "crossorigin", "ping")
_IDLE = r"""(?:\s++(?:class|id|title|target|role|aria-[a-z]++)="[^"]*+")*+"""
_PLAIN_LINK = re.compile(rf"""({_IDLE}\s++href=")([^"&?]++)("{_IDLE}\s*+)""", re.ASCII)


class Rewriter:
    scanner = SCANNER

    def __init__(self, url: str, text: Text, target: Target) -> None:
        self.resolve = Resolver(url, text.encoding)
        self._text, self._target = text, target

    def rewritten(self, syntax: Syntax, head: str = "", refresh: str | None = None) -> bytes:
        """A page gets `head` before all else, and its Refresh header as a tag. A style sheet comes out in UTF-8."""
        source = self._text.text
        if syntax == "css":
            sheet = self._in_css(source)
            if not sheet.isascii():
                sheet = re.sub(r'\A\ufeff?(?:@charset "[^"]*";)?', '@charset "utf-8";', sheet)
            return sheet.encode("utf-8", "surrogateescape")
        tags = self.scanner.tags(source)
        self.resolve.take_base(tag.attributes for tag in tags if tag.name == "base")
        edits: list[_Edit] = []
        for tag in tags:
            if (attributes := self.attributes(tag.name, tag.attributes)) != tag.attributes:
                start = tag.start + 1 + len(tag.name)
                edits.append((start, start + len(tag.attributes), attributes))
            if tag.content_end > tag.end:
                edits.append((tag.end, tag.content_end, self.raw_text(tag, source[tag.end : tag.content_end])))
        page = markup.edited(source, edits)
        if syntax == "html":
            if refresh:
                written = f' http-equiv="refresh" content="{html.escape(refresh)}"'
                head += f"<meta{self.attributes('meta', written)}/>"
            at = prologue.end() if (prologue := _PROLOGUE.match(page)) else 0
            page = page[:at] + head + page[at:]
        try:
            return page.encode(self._text.encoding, "surrogateescape")
        except UnicodeEncodeError:
            # Browsers read more than Python's codecs can write. A byte-order mark outranks every label.
            return page.removeprefix("\ufeff").encode("utf-8-sig", "replace")

    def raw_text(self, tag: markup.Tag, text: str) -> str:
        return self._in_css(text) if tag.name == "style" else text

    def target(self, tag: str, url: str, use: Use) -> str:
        return self._target(url, use)

    def other_values(self, tag: str, found: Mapping[str, markup.Attribute]) -> dict[str, str | None]:
        """New values for what is no reference. None removes the attribute."""
        dropped = [*_DROPPED, *(["href"] if tag == "base" else [])]
        if "http-equiv" in found and found["http-equiv"].value.lower().startswith("content-security-policy"):
            dropped.append("http-equiv")
        return {name: None for name in dropped if name in found}

    def attributes(self, tag: str, source: str) -> str:
        if tag == "a" and (plain := _PLAIN_LINK.fullmatch(source)):  # Most tags are, and this is far quicker.
            new = self._replacement(tag, plain[2], Use.LINK)
            return plain[1] + markup.escaped(new) + plain[3] if new else source
        found = markup.attributes(source)
        inner: dict[str, list[_Edit]] = defaultdict(list)
        for each in references(tag, found):
            if new := self._replacement(tag, each.url, each.use):
                inner[each.attribute].append((each.start, each.end, _written(each, new)))
        values = {name: markup.edited(found[name].value, changes) for name, changes in inner.items()}
        return markup.with_values(source, found, {**values, **self.other_values(tag, found)})

    def _replacement(self, tag: str, reference: str, use: Use) -> str | None:
        if reference.strip()[:1] in ("", "#") and not (use is Use.LINK and self.resolve.is_rebased):
            return None
        url = self.resolve(reference)
        return url and self.target(tag, url, use)

    def _in_css(self, text: str) -> str:
        edits = [
            (start, end, css.quoted(new))
            for reference, start, end in css.references(text)
            if (new := self._replacement("style", reference, Use.EMBED))
        ]
        return markup.edited(text, edits)


def _written(reference: Reference, url: str) -> str:
    return css.quoted(url, "'") if reference.attribute in STYLED else url
