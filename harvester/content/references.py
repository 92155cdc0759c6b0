"""Which attributes of which tags hold URLs, and whether a page needs them or only points to them."""

import re
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import NamedTuple

from harvester.content import css
from harvester.content.markup import Attribute, value_of


class Use(Enum):
    LINK = "link"
    EMBED = "embed"
    FORM = "form"
    """Never asked for, but rewritten."""
    ACTION = "action"
    """A link that does something, such as opening a wiki's editor, which locks the page."""
    BEACON = "beacon"
    """An invisible image with a new address on every load. Never asked for either."""


class Reference(NamedTuple):
    attribute: str
    use: Use
    url: str
    start: int
    end: int
    """The span within the attribute's value."""


_EMBED, _LINK = Use.EMBED, Use.LINK
_PLAIN: dict[str, dict[str, Use]] = {
    "a": {"href": _LINK, "xlink:href": _LINK},
    "area": {"href": _LINK},
    "form": {"action": Use.FORM},
    "object": {"data": _EMBED},
    "video": {"src": _EMBED, "poster": _EMBED, "data-src": _EMBED},
    **{name: {"src": _EMBED, "data-src": _EMBED} for name in ("img", "source", "iframe", "audio")},
    **{name: {"src": _EMBED} for name in ("script", "frame", "embed", "track", "input")},
    **{name: {"href": _EMBED, "xlink:href": _EMBED} for name in ("image", "use", "feimage")},
    **{name: {"background": _EMBED} for name in ("body", "table", "tr", "td", "th")},
}
_SETS = {"img": ("srcset", "data-srcset"), "source": ("srcset", "data-srcset"), "link": ("imagesrcset",)}
_NEEDED = re.compile(r"stylesheet|icon|preload|\bmanifest|image", re.IGNORECASE)
_NO_RESOURCE = re.compile(r"preconnect|dns-prefetch|pingback|webmention|openid|profile|edituri", re.IGNORECASE)
_COMMAND = re.compile(
    r"[?&](?:(?:do|action)=(?P<changes>(?:edit|delete|remove|revert|logout|purge|unsubscribe)\b)?|add-to-cart=|replytocom=)"
)
_CANDIDATE = re.compile(r"[\s,]*+(\S++)", re.ASCII)
_REFRESH = re.compile(r"""\s*+[\d.]++\s*+[;,]?+\s*+(?:url\s*+=\s*+)?(?:"([^"]*+)|'([^']*+)|(.+))""", re.IGNORECASE)

CACHE_BUSTER = re.compile(
    r"(?<![a-z0-9])(?:0\.\d{6,}|\d{6,}(?:\.\d+)?|(?=[a-f]*\d)[0-9a-f]{12,})(?![a-z0-9])", re.IGNORECASE
)
STYLED = frozenset({"style", "fill", "stroke", "filter", "mask", "clip-path"})
REFERRING_TAGS = frozenset({*_PLAIN, "link", "meta"})


def references(tag: str, attributes: Mapping[str, Attribute]) -> Iterator[Reference]:
    plain = _PLAIN.get(tag, {})
    if tag == "link":
        relation = value_of(attributes, "rel")
        plain = {} if _NO_RESOURCE.search(relation) else {"href": _EMBED if _NEEDED.search(relation) else _LINK}
    elif is_beacon(tag, attributes):
        plain = {"src": Use.BEACON}
    for name, use in plain.items():
        if value := value_of(attributes, name):
            acts = use is _LINK and "?" in value and _is_action(tag, value, value_of(attributes, "rel"))
            yield Reference(name, Use.ACTION if acts else use, value, 0, len(value))
    for name in _SETS.get(tag, ()):
        yield from _candidates(name, value_of(attributes, name))
    refreshes = tag == "meta" and value_of(attributes, "http-equiv").lower() == "refresh"
    if refreshes and (target := refresh_target(value_of(attributes, "content"))):
        yield Reference("content", _LINK, *target)
    for name in STYLED & attributes.keys():
        for url, start, end in css.references(attributes[name].value):
            yield Reference(name, _EMBED, url, start, end)


def _is_action(tag: str, url: str, relation: str) -> bool:
    """A harmless command counts too where the site marks it as not for crawlers, or shows it to no reader."""
    command = _COMMAND.search(url)
    return bool(command and (command["changes"] or tag == "link" or "nofollow" in relation.lower()))


def changes_the_site(url: str) -> bool:
    return any(command["changes"] or "add-to-cart" in command[0] for command in _COMMAND.finditer(url))


def is_beacon(tag: str, attributes: Mapping[str, Attribute]) -> bool:
    if tag != "img" or not CACHE_BUSTER.search(value_of(attributes, "src").partition("?")[2]):
        return False
    tiny = all(value_of(attributes, side).removesuffix("px") in ("0", "1", "2") for side in ("width", "height"))
    return tiny or "hidden" in attributes or "display:none" in value_of(attributes, "style").replace(" ", "")


def refresh_target(value: str) -> tuple[str, int, int] | None:
    """The URL in a Refresh header or its <meta> form, with its span."""
    match = _REFRESH.match(value)
    return (match[match.lastindex], *match.span(match.lastindex)) if match and match.lastindex else None


def _candidates(name: str, value: str) -> Iterator[Reference]:
    """A srcset's URL runs to the next space, so it may hold commas."""
    at = 0
    while match := _CANDIDATE.match(value, at):
        url = match[1].rstrip(",")
        yield Reference(name, _EMBED, url, match.start(1), match.start(1) + len(url))
        at = match.end() if url != match[1] else value.find(",", match.end())
        if at < 0:
            return
