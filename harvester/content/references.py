"""Which attributes of which tags hold URLs, and whether a page needs them or only points to them."""

import re
from collections.abc import Iterator, Mapping

from harvester.content import css, lazy, srcset
from harvester.content.beacons import is_beacon
from harvester.content.markup import Attribute, value_of
from harvester.content.uses import Reference
from harvester.content.uses import Use as Use

_EMBED, _LINK = Use.EMBED, Use.LINK
_PLAIN: dict[str, dict[str, Use]] = {
    "a": {"href": _LINK, "xlink:href": _LINK},
    "area": {"href": _LINK},
    "form": {"action": Use.FORM},
    "object": {"data": _EMBED},
    "video": {"src": _EMBED, "poster": _EMBED},
    "script": {"src": _EMBED, "href": _EMBED, "xlink:href": _EMBED},
    **{name: {"src": _EMBED} for name in ("img", "source", "iframe", "audio", "frame", "embed", "track", "input")},
    **{f"amp-{name}": {"src": _EMBED, "poster": _EMBED} for name in ("img", "anim", "video", "audio", "iframe")},
    **{name: {"href": _EMBED, "xlink:href": _EMBED} for name in ("image", "use", "feimage")},
    **{name: {"background": _EMBED} for name in ("body", "table", "tr", "td", "th")},
}
_OF_SVG = ("script", "image", "use", "feimage")
_SETS = {"img": "srcset", "amp-img": "srcset", "source": "srcset", "link": "imagesrcset"}
_NEEDED = re.compile(r"stylesheet|icon|preload|\bmanifest|image", re.IGNORECASE)
_NO_RESOURCE = re.compile(r"preconnect|dns-prefetch|pingback|webmention|openid|profile|edituri", re.IGNORECASE)
_COMMAND = re.compile(
    r"[?&](?:(?:do|action)=(?P<changes>(?:edit|delete|remove|revert|logout|purge|unsubscribe)\b)?|add-to-cart=|replytocom=)"
)
_PREVIEW = re.compile(
    r"(?:og|twitter):image(?::(?:url|secure_url|src))?|msapplication-(?:tileimage|\w+logo)|image|thumbnail(?:url)?|logo"
    r"|(?P<maybe_a_page>og:(?:video|audio)(?::(?:url|secure_url))?|twitter:player:stream|contenturl)",
    re.IGNORECASE,
)
_FILE_PARAMETERS = ("movie", "src", "url", "filename", "source")
_ADDRESS = re.compile(r"(?:https?://|/)\S")
_FILE_NAME = re.compile(r"\.[a-z][a-z0-9]{1,3}(?:[?#]|$)", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"""\{[{%$]|\$\{|<[%?]|^(?:\[\[|%(?![0-9a-fA-F]{2})%?\w+%|' ?\+)|' \+ [\w$]""")
_XLINK = re.compile(r"(?:\w+:)?href")
_REFRESH = re.compile(r"""\s*+[\d.]++\s*+[;,]?+\s*+(?:url\s*+=\s*+)?(?:"([^"]*+)|'([^']*+)|(.+))""", re.IGNORECASE)

STYLED = frozenset({"style", "fill", "stroke", "filter", "mask", "clip-path"})
REFERRING_TAGS = frozenset({*_PLAIN, "link", "meta", "param"})
IDLE = r"""(?:\s++(?:class|id|title|target|role|rel|accesskey|aria-(?![a-z]*lazy)[a-z]++)="[^"]*+")*+"""
"""A pattern for attributes of an <a> that hold no URL, and change nothing about a URL without a query."""


def references(tag: str, attributes: Mapping[str, Attribute]) -> Iterator[Reference]:
    for name, use in _holding_one(tag, attributes).items():
        if (value := value_of(attributes, name)) and not _is_for_a_template(value):
            acts = use is _LINK and "?" in value and _is_action(tag, value, value_of(attributes, "rel"))
            yield Reference(Use.ACTION if acts else use, value, 0, len(value), name)
    if tag in _SETS and not _is_for_a_template(value := value_of(attributes, _SETS[tag])):
        yield from (Reference(_EMBED, *each, _SETS[tag]) for each in srcset.candidates(value))
    refreshes = tag == "meta" and value_of(attributes, "http-equiv").lower() == "refresh"
    if refreshes and (target := refresh_target(value_of(attributes, "content"))):
        yield Reference(_LINK, *target, "content")
    for name in attributes:
        if name in STYLED:
            found = css.references(attributes[name].value)
            yield from (Reference(_EMBED, *each, name) for each in found if not _is_for_a_template(each[0]))
        elif (name[:5] == "data-" or "lazy" in name) and not _is_for_a_template(attributes[name].value):
            yield from lazy.references(tag, name, attributes[name].value)


def use_of_link(relation: str) -> Use | None:
    """For a <link> tag or a Link header."""
    return None if _NO_RESOURCE.search(relation) else _EMBED if _NEEDED.search(relation) else _LINK


def _holding_one(tag: str, attributes: Mapping[str, Attribute]) -> Mapping[str, Use]:
    """The attributes whose whole value is a URL."""
    if tag == "link":
        return {"href": use} if (use := use_of_link(value_of(attributes, "rel"))) else {}
    if tag == "meta":
        return {"content": Use.MENTION} if _is_preview(attributes) else {}
    if tag == "param":
        is_named = value_of(attributes, "name").lower() in _FILE_PARAMETERS
        return {"value": _EMBED} if is_named and _FILE_NAME.search(value_of(attributes, "value")) else {}
    if tag == "input" and value_of(attributes, "type").lower() != "image":
        return {}
    if tag in _OF_SVG and "src" not in attributes:  # XLink's prefix may be any.
        return {name: _EMBED for name in attributes if _XLINK.fullmatch(name)}
    return {"src": Use.BEACON} if tag == "img" and is_beacon(tag, attributes) else _PLAIN.get(tag, {})


def _is_preview(meta: Mapping[str, Attribute]) -> bool:
    names = (value_of(meta, key).strip() for key in ("property", "name", "itemprop"))
    if not (kind := next(filter(None, map(_PREVIEW.fullmatch, names)), None)):
        return False
    content = value_of(meta, "content").strip()
    return bool(lazy.FILE.search(content) or (_ADDRESS.match(content) and not kind["maybe_a_page"]))


def _is_for_a_template(value: str) -> bool:
    """Such as `{{ photo.url }}`, which a script has yet to fill in."""
    return ("{" in value or "<" in value or "'" in value or value[:1] in "%[") and bool(_PLACEHOLDER.search(value))


def _is_action(tag: str, url: str, relation: str) -> bool:
    """A harmless command counts too where the site marks it as not for crawlers, or shows it to no reader."""
    command = _COMMAND.search(url)
    return bool(command and (command["changes"] or tag == "link" or "nofollow" in relation.lower()))


def changes_the_site(url: str) -> bool:
    return any(command["changes"] or "add-to-cart" in command[0] for command in _COMMAND.finditer(url))


def refresh_target(value: str) -> tuple[str, int, int] | None:
    """The URL in a Refresh header or its <meta> form, with its span."""
    match = _REFRESH.match(value)
    return (match[match.lastindex], *match.span(match.lastindex)) if match and match.lastindex else None
