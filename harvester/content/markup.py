"""Start tags and their attributes, with their positions, as the HTML tokenizer finds them.

A tree parser cannot give a page back unaltered, and gives up on deep nesting. Finding and rewriting links both use
this scanner, so a snapshot rewrites exactly what the crawl followed. It runs in linear time on any input.
"""

import html
import re
from collections.abc import Iterator
from html.entities import html5
from typing import NamedTuple

_RAW = "script|style|textarea|title|xmp"
_TAG = re.compile(
    # Passes over text, end tags, comments and tags without attributes, up to the next tag of interest.
    rf"(?:[^<]++|<(?!(?:{_RAW}|head)[\s/>])[a-z][a-z0-9]*+>|<!--(?:-?>|.*?(?:--!?>|\Z))|<[!?/][^>]*+>?|<(?![a-z]))*+"
    r"""(?:<([a-z][^\s/>]*+)((?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))*+)>?|\Z)""",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_ATTRIBUTE = re.compile(r"""([^\s/>][^\s/>=]*+)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|([^\s>]*+)))?""", re.ASCII)
_CLOSERS = {name: re.compile(rf"</{name}[\s/>]", re.IGNORECASE | re.ASCII) for name in _RAW.split("|")}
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


def tags(text: str, *, xml: bool = False) -> Iterator[Tag]:
    at = 0
    while (match := _TAG.match(text, at)) and match[1]:
        name, at = match[1].lower(), match.end()
        end = at
        if name in _CLOSERS and not (match[2].endswith("/") and (xml or name == "title")):
            closer = _CLOSERS[name].search(text, at)
            at = closer.start() if closer else len(text)
        yield Tag(name, match[2], match.start(1) - 1, end, at)


def attributes(source: str) -> dict[str, Attribute]:
    found: dict[str, Attribute] = {}
    for match in _ATTRIBUTE.finditer(source):
        value = match[2] or match[3] or match[4] or ""
        found.setdefault(match[1].lower(), Attribute(unescape(value), *match.span()))
    return found


def unescape(value: str) -> str:
    """In an attribute, `&copy=2` is not an entity, though html.unescape takes it for one."""
    return _ENTITY.sub(_character, value) if "&" in value else value


def _character(match: re.Match[str]) -> str:
    if match[1] or match[2]:
        return html5.get(f"{match[1]};" if match[1] else match[2], match[0])
    return html.unescape(match[0])
