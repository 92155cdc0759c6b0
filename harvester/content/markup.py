"""Start tags and their attributes, with their positions, as the HTML tokenizer finds them.

A tree parser cannot give a page back unaltered, and gives up on deep nesting. Finding and rewriting links both use
this scanner, so a snapshot rewrites exactly what the crawl followed. It runs in linear time on any input.
"""

import html
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from html.entities import html5
from typing import NamedTuple

from harvester.errors import HarvesterError

# With CPython's old bug in possessive repeats, pages seem to have no links. Debian's 3.11.2 has the fix.
if not re.fullmatch("(?:ab?c)*+a", "aca"):
    raise HarvesterError("this Python matches regular expressions wrongly; install Harvester with 3.11.5 or later")

_RAW = "script|style|textarea|title|xmp"
_COMMON = ("span", "p", "li", "div", "code", "em", "strong", "ul", "dt", "dd", "pre", "br", "b", "i", "h2", "h3")
_ATTRIBUTES = r"""(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))*+"""
_VALUE_WITHOUT_PARENTHESIS = r"""=\s*+(?:"[^"(]*+"|'[^'(]*+'|(?!["'])[^\s>(]*+)"""
_ATTRIBUTE = re.compile(r"""([^\s/>][^\s/>=]*+)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|([^\s>]*+)))?""", re.ASCII)
_ENTITY = re.compile(r"&(?:#(?:\d{1,8}|[xX][0-9a-fA-F]{1,7});?|(\w{2,32});|(\w{2,6})(?![\w=]))", re.ASCII)


class Tag(NamedTuple):
    name: str
    attributes: str
    """The source text between the name and the closing bracket."""
    start: int
    end: int
    content_end: int
    """For script, style and their like, where the raw text after the tag ends; otherwise `end`."""


class Attribute(NamedTuple):
    value: str
    start: int
    end: int
    """The span of the whole attribute within `Tag.attributes`."""


class Scanner:
    """Finds the tags named, those with raw text, and any with a parenthesis, as a style's `url(` has.

    `attribute` is a pattern. It also finds the tags that have such an attribute, and takes longer for that.
    """

    def __init__(self, names: Iterable[str], attribute: str = "") -> None:
        self._names, self._attribute = "|".join(sorted(names)), attribute

    def tags(self, text: str) -> list[Tag]:
        return [
            Tag(match[1].lower(), match[3], match.start(1) - 1, match.start(4), match.end())
            for match in self._tags.finditer(text)
            if match[1]
        ]

    def sources(self, text: str) -> list[tuple[str, str, str, str]]:
        """Much faster where positions do not matter: name as written, a spare, attributes and raw text."""
        return self._tags.findall(text)

    def with_shortcut(self, shortcut: str, idle: Iterable[str] = ()) -> re.Pattern[str]:
        """The pattern behind `sources`, but a tag that `shortcut` matches after its < gives that one's groups.

        The `idle` tags are passed over where they have no attribute but a class.
        """
        unless = rf"(?![^>=(]*?{self._attribute}\s*+=)" if self._attribute else ""
        # Most tags are these. Python's engine passes over them twice as fast for having them spelled out in one case.
        common = "|".join([*(name for name in _COMMON if not re.fullmatch(self._names, name)), *idle]) or "(?!)"
        passed_over = (
            rf'/[^>]*+>?|(?:{common})(?:>| class="[^"]*+">)|!--(?:-?>|.*?(?:--!?>|\Z))|[!?][^>]*+>?|(?![a-zA-Z])'
            rf"|(?i:(?!(?:{self._names}|{_RAW})[\s/>])[a-z][^\s/>]*+(?:{unless}[^>=(]++|{_VALUE_WITHOUT_PARENTHESIS})*+>)"
        )
        # <style/> closes itself in SVG and XHTML. Taking it so everywhere can only find more.
        raw_text = r"(?(raw)(?:(?<=/>)|(?:[^<]++|<(?!/(?P=raw)[\s/>]))*+))"
        tag = rf"(?i:((?P<raw>{_RAW})(?=[\s/>])|[a-z][^\s/>]*+)({_ATTRIBUTES})>?({raw_text}))"
        return re.compile(rf"[^<]*+(?:<(?:{passed_over})[^<]*+)*+(?:<(?:{shortcut}|{tag})|\Z)", re.DOTALL | re.ASCII)

    @cached_property
    def _tags(self) -> re.Pattern[str]:
        return self.with_shortcut("(?!)")


def attributes(source: str) -> dict[str, Attribute]:
    found: dict[str, Attribute] = {}
    for match in _ATTRIBUTE.finditer(source):
        value = match[2] or match[3] or match[4] or ""
        found.setdefault(match[1].lower(), Attribute(unescape(value), *match.span()))
    return found


def value_of(found: Mapping[str, Attribute], name: str) -> str:
    return found[name].value if name in found else ""


def span_of_value(source: str, attribute: Attribute) -> tuple[int, int]:
    """Without its quotes."""
    match = _ATTRIBUTE.match(source, attribute.start)
    assert match
    return match.span(match.lastindex or 0)


def unescape(value: str) -> str:
    """In an attribute, `&copy=2` is not an entity, though html.unescape takes it for one."""
    return _ENTITY.sub(_character, value) if "&" in value else value


def _character(match: re.Match[str]) -> str:
    if match[1] or match[2]:
        return html5.get(f"{match[1]};" if match[1] else match[2], match[0])
    return html.unescape(match[0])


# Every comment, start tag and entity in turn, for those who need more than references. The rest is text or end tags.
TOKEN = re.compile(
    rf"<(?:(?P<comment>!--(?:-?>|.*?(?:--!?>|\Z)))(?P<space>\s*+)|[!?/][^>]*+>?"
    rf"|(?P<name>(?P<raw>{_RAW})(?=[\s/>])|[a-z][^\s/>]*+)(?P<attributes>{_ATTRIBUTES})>?"
    rf"(?P<content>(?(raw)(?:[^<]++|<(?!/(?P=raw)[\s/>]))*+)))|(?P<entity>&(?:#\d{{1,8}}|#x[0-9a-f]{{1,7}}|\w{{2,32}});?)",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)


def with_values(source: str, found: Mapping[str, Attribute], values: Mapping[str, str | None]) -> str:
    """A tag's attributes with some added or given new values, or with None removed."""
    edits = (
        (found[name].start, found[name].end, _written(name, value)) for name, value in values.items() if name in found
    )
    return "".join(f" {_written(name, value)}" for name, value in values.items() if name not in found) + edited(
        source, edits
    )


def _written(name: str, value: str | None) -> str:
    return "" if value is None else f'{name}="{escaped(value)}"'


def escaped(value: str) -> str:
    return html.escape(value, quote=False).replace('"', "&quot;")


def edited(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """Replaces spans that do not overlap."""
    parts, at = [], 0
    for start, end, new in sorted(edits):
        parts += [text[at:start], new]
        at = end
    return "".join([*parts, text[at:]])
