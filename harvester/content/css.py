"""The URLs in a style sheet or an inline style."""

import re
from collections.abc import Iterator

_STRING = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
_TOKEN = re.compile(
    rf"/\*.*?(?:\*/|\Z)|(?P<namespace>@namespace[^;]*+)|(?<![\w-])url\(\s*+(?P<url>{_STRING}|(?:[^)\\\s]|\\[0-9a-f]{{1,6}}\s?|\\.)*+)"
    rf"|@import\s*+(?P<imported>{_STRING})|(?P<set>image-set\()|(?:type|format)\(\s*+(?:{_STRING})"
    rf"|(?P<string>{_STRING})|(?P<end>[;}}])",
    re.IGNORECASE | re.DOTALL,
)
_MAY_REFER = re.compile(r"url\(|@import|image-set\(", re.IGNORECASE)
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|\n|(.))")


def references(text: str) -> Iterator[tuple[str, int, int]]:
    """Each URL as written, unescaped, with its span. The span includes any quotes."""
    if not _MAY_REFER.search(text):
        return
    in_image_set = False
    for match in _TOKEN.finditer(text):
        group = match.lastgroup
        if group in ("set", "end"):
            in_image_set = group == "set"
        elif group and (group in ("url", "imported") or (group == "string" and in_image_set)):
            value = match[group]
            if value[:1] in ("'", '"'):
                value = value[1:].removesuffix(value[0])
            yield _ESCAPE.sub(_character, value), *match.span(group)


def quoted(url: str, quote: str = '"') -> str:
    return quote + re.sub(r"""["'\\<>&\n]""", lambda match: f"\\{ord(match[0]):x} ", url) + quote


def _character(match: re.Match[str]) -> str:
    if match[1]:
        code = int(match[1], 16)
        return chr(code) if 0 < code <= 0x10FFFF else "\ufffd"
    return match[2] or ""
