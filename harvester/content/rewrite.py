"""Points a document's references elsewhere, and leaves every other byte as it was."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from copy import copy

from harvester.content import css, feeds, lazy, markup
from harvester.content.link_header import header_links
from harvester.content.links import DEEPEST_SRCDOC, Resolver, scanner_for
from harvester.content.references import IDLE, STYLED, references
from harvester.content.syntaxes import FORMS, DataSyntax, syntax_of_script
from harvester.content.text import Syntax, Text
from harvester.content.uses import Use
from harvester.http.head import Head

Target = Callable[[str, Use], str]
"""From an absolute URL, with its fragment, to what stands in its place."""

_Edit = tuple[int, int, str]

_PROLOGUE = re.compile(
    r"\ufeff?(?:\s++|<!--.*?-->|<[!?][^>]*+>|<(?:html|head)(?:\s[^>]*+)?>)*+", re.IGNORECASE | re.DOTALL
)
# The page will have no origin, and with these a browser then refuses the resource.
_DROPPED = ("integrity", "crossorigin", "ping")
_OF_A_SHEET: tuple[str, ...] = ("rel", "href", "media")
_PLAIN_LINK = re.compile(rf"""({IDLE}\s++href=")(?![%'\[]|javascript:)([^"&?{{<]++)("{IDLE}\s*+)""", re.ASCII)


class Rewriter:
    def __init__(self, url: str, text: Text, target: Target) -> None:
        self.resolve = Resolver(url, text.encoding)
        self._text, self._target, self._depth = text, target, 0

    def rewritten(self, syntax: Syntax | DataSyntax, first: str = "", head: Head | None = None) -> bytes:
        """A page gets `first` before all else, and as tags what its headers ask for. CSS comes out in UTF-8."""
        source = self._text.text
        if syntax == "css":
            sheet = self._in_css(source)
            if not sheet.isascii():
                sheet = re.sub(r'\A\ufeff?(?:@charset "[^"]*";)?', '@charset "utf-8";', sheet)
            return sheet.encode("utf-8", "surrogateescape")
        if syntax == "html":
            first += self._as_tags(head) if head else ""  # Now, since a <base> does not hold for headers.
            page = _beginning_with(first, self._in_markup(source))
        else:
            page = self._in_markup(source) if syntax == "svg" else self._in_data(source, syntax)
        try:
            return page.encode(self._text.encoding, "surrogateescape")
        except UnicodeEncodeError:
            # Browsers read more than Python's codecs can write. A byte-order mark outranks every label.
            return page.removeprefix("\ufeff").encode("utf-8-sig", "replace")

    def scanner(self, page: str) -> markup.Scanner:
        return scanner_for(page)

    def first_in_srcdoc(self, page: str) -> str:
        return ""

    def raw_text(self, tag: markup.Tag, text: str) -> str:
        if tag.name != "script":
            return self._in_css(text) if tag.name == "style" else text
        syntax = syntax_of_script(markup.value_of(markup.attributes(tag.attributes), "type"))
        return self._in_data(text, syntax) if syntax else text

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
                is_css = each.attribute in STYLED or lazy.is_css(found[each.attribute].value)
                inner[each.attribute].append((each.start, each.end, css.quoted(new, "'") if is_css else new))
        values = {name: markup.edited(found[name].value, changes) for name, changes in inner.items()}
        if tag == "iframe" and "srcdoc" in found and self._depth < DEEPEST_SRCDOC:
            frame = copy(self)
            frame.resolve, frame._depth = copy(self.resolve), self._depth + 1
            page = found["srcdoc"].value
            values["srcdoc"] = _beginning_with(self.first_in_srcdoc(page), frame._in_markup(page))
        return markup.with_values(source, found, {**values, **self.other_values(tag, found)})

    def _in_markup(self, source: str) -> str:
        tags = self.scanner(source).tags(source)
        self.resolve.take_base(tag.attributes for tag in tags if tag.name == "base")
        edits: list[_Edit] = []
        for tag in tags:
            if (attributes := self.attributes(tag.name, tag.attributes)) != tag.attributes:
                start = tag.start + 1 + len(tag.name)
                edits.append((start, start + len(tag.attributes), attributes))
            if tag.content_end > tag.end:
                edits.append((tag.end, tag.content_end, self.raw_text(tag, source[tag.end : tag.content_end])))
        return markup.edited(source, edits)

    def _as_tags(self, head: Head) -> str:
        sheets = (each for each in header_links(head) if "stylesheet" in each.get("rel", "").lower())
        tags = [("link", {name: each[name] for name in _OF_A_SHEET if name in each}) for each in sheets]
        if refresh := head.get("refresh"):
            tags.append(("meta", {"http-equiv": "refresh", "content": refresh}))
        return "".join(f"<{tag}{self.attributes(tag, markup.with_values('', {}, values))}/>" for tag, values in tags)

    def _in_data(self, text: str, syntax: DataSyntax) -> str:
        form = FORMS[syntax]
        edits = [
            (each.start, each.end, form.written(new))
            for each in form.references(text)
            if each.url and (new := self._replacement(syntax, each.url, each.use))
        ]
        if syntax == "feed" and edits:  # The new addresses are not meant relative to it.
            edits += [(*span, "") for span in feeds.bases(text)]
        return markup.edited(text, edits)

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


def _beginning_with(first: str, page: str) -> str:
    at = prologue.end() if (prologue := _PROLOGUE.match(page)) else 0
    return page[:at] + first + page[at:]
