"""Lets a script see the page's archived address. A browser's `location` cannot be replaced, only the words for it.

`x.location` becomes `x.harvesterLocation`, and `location.href` becomes `location.harvesterSelf.href`. replay.js defines
both for every object, and for any but a real location they give what was there. Strings stay as they are.
"""

import re

_PARTS = "href|origin|protocol|host|hostname|port|pathname|search|hash|assign|replace|toString"
_TOKEN = re.compile(
    r"""//[^\n]*+|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|(?P<mark>[`/{}])"""
    rf"|(?<![\w$#\x80-\xff])location(?![\w$\x80-\xff])(?P<word>(?P<part>(?=\.(?:{_PARTS})\b))?)",
    re.DOTALL,
)
_TEMPLATE_TEXT = re.compile(r"(?:[^`\\$]++|\\.|\$(?!\{))*+(\$\{|`)?", re.DOTALL)
_PATTERN = re.compile(r"(?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]++|\\.)*+\])++/")
_BEFORE_PATTERN = re.compile(
    r"(?:\A|[(,=:\[!&|?{};*%<>~^]|(?<!\+)\+|(?<!-)-|(?<![\w$.])(?:return|typeof|case|in|of|void|else|do|yield|await))\s*\Z"
)
_LONGEST_PATTERN = 2000


def with_archived_location(source: str) -> str:
    if "location" not in source:
        return source
    parts: list[str] = []
    braces: list[bool] = []  # For each open one, whether it belongs to a template.
    at = copied = 0
    while token := _TOKEN.search(source, at):
        start, at, mark = *token.span(), token["mark"]
        if token["word"] is not None:
            if word := _renamed(source, token):
                parts += [source[copied:start], word]
                copied = at
        elif mark == "{":
            braces.append(False)
        elif mark == "`" or (mark == "}" and braces and braces.pop()):
            text = _TEMPLATE_TEXT.match(source, at)
            at = text.end() if text else at
            braces += [True] * bool(text and text[1] == "${")
        elif mark == "/" and _BEFORE_PATTERN.search(source, max(0, start - 40), start):
            pattern = _PATTERN.match(source, at, at + _LONGEST_PATTERN)
            at = pattern.end() if pattern else at
    return "".join([*parts, source[copied:]])


def _renamed(source: str, token: re.Match[str]) -> str | None:
    before = source[max(0, token.start() - 20) : token.start()]
    if before.endswith(".") and not before.endswith("..."):
        # Another origin's window lets nothing but its real location be named.
        stays = source.startswith("(", token.end()) or re.search(r"\b(?:delete\s[\w$.]*|(?:top|opener)\.)\Z", before)
        return None if stays else "harvesterLocation"
    return "location.harvesterSelf" if token["part"] is not None else None
