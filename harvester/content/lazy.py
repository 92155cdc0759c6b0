"""The attributes in which lazy-loading scripts keep a URL until it is needed. Their values may as well be no URLs."""

import re
from collections.abc import Iterator

from harvester.content import css, srcset
from harvester.content.uses import Reference, Use

_SHOWN = r"[a-z]{0,8}src(?:set)?|lazy(?:-?load)?|original|echo|poster|bg(?:set)?|background"
_ON_DEMAND = r"image|img|thumb(?:nail)?|full|zoom|retina|video"
_VARIANT = (
    r"url|set|image|img|multi|hidpi|retina|[23]x|\d{1,4}|webp|avif|small|medium|large|mobile|tablet|desktop|[a-z]{2}"
)
_AFTER_DATA = rf"(?:[a-z0-9]{{1,20}}[-_]){{0,3}}(?:{_SHOWN}|{_ON_DEMAND})(?:[-_](?!id)(?:{_VARIANT})){{0,2}}"
NAME = f"data-{_AFTER_DATA}"
_IS_LAZY = re.compile(_AFTER_DATA).fullmatch
_IS_SHOWN = re.compile(rf"(?<![a-z])(?:{_SHOWN})(?![a-z])").search
# A pattern that begins with one fixed character is searched for many times faster.
_IN_A_PAGE = re.compile(rf"-(?<=[dD][aA][tT][aA]-)(?i:{_AFTER_DATA})\s*=")
_LOADING = frozenset({"img", "source", "iframe", "video", "audio", "track", "script", "embed"})
_ADDRESS = re.compile(r"(?:https?://|\.{0,2}/)\S")
_PATH = re.compile(r"(?![a-zA-Z]/[a-zA-Z]$)(?=.*?(?:[/?]|\.(?:m?js|html?|php|aspx?|vtt)$))\S++")
_CSS = re.compile(r"(?:^|[\s,(:])url\(")
_UNFINISHED = re.compile(r"""\{\w*\}|%7B\w*%7D|^[\["{]""")
FILE = re.compile(
    r"\.(?:jpe?g|a?png|gif|webp|avif|svg|jxl|bmp|ico|mp[34]|m4[av]|webm|og[agv]|mov|wav|m3u8|mpd|swf|flv)(?:[?#]|$)",
    re.IGNORECASE,
)


def is_used_in(page: str) -> bool:
    return bool(_IN_A_PAGE.search(page))


def references(tag: str, name: str, value: str) -> Iterator[Reference]:
    if name == "data-url":
        if tag in ("img", "source") and FILE.search(value) and not _UNFINISHED.search(value):
            yield Reference(Use.EMBED, value, 0, len(value), name)
        return
    if not _IS_LAZY(name):
        return
    use = Use.EMBED if _IS_SHOWN(name) else Use.MENTION
    if is_css(value):
        yield from (Reference(use, *each, name) for each in css.references(value))
    else:
        found = srcset.candidates(value) if "set" in name or srcset.has_descriptor(value) else [(value, 0, len(value))]
        yield from (Reference(use, *each, name) for each in found if _is_url(tag, name, each[0].strip()))


def is_css(value: str) -> bool:
    return bool(_CSS.search(value))


def _is_url(tag: str, name: str, value: str) -> bool:
    """The less sure it is that the attribute loads something, the more its value has to look like a file's address."""
    if _UNFINISHED.search(value):
        return False
    if not _IS_SHOWN(name):
        return bool(_ADDRESS.match(value) and FILE.search(value))
    if FILE.search(value):
        return True
    if tag in _LOADING and "src" in name:
        return bool(_ADDRESS.match(value) or _PATH.fullmatch(value))
    return (tag in _LOADING or "bg" in name or "background" in name) and bool(_ADDRESS.match(value))
