"""Lets a script see the page's archived address. A browser's `location` and `top` cannot be replaced, only the words.

`a.b.location` becomes `harvesterOwner(a.b).location`, and `location.href` becomes `harvesterPlace(location).href`.
`{location} = window` takes it from `harvesterWhole(window)`. replay.js defines these, and they give back anything but a
real window, document or location. Strings stay as they are.

`location = url` becomes `location = harvesterAssigned.url = url`, which is valid wherever it stands, be it a
declaration, a default or a field of a class. It only tells replay.js where a navigation that starts now is meant to go.
"""

import re

from harvester.content.javascript import CodeSearch

_PARTS = "href|origin|protocol|host|hostname|port|pathname|search|hash|assign|replace|toString"
_NAME = r"[\w$\x80-\xff]"
_SELF, _TOP, _EQUALS = r"(?:window\.)?(?:self|window)", r"(?:(?:window|self)\.)?top", r"\s*[!=]==?\s*"
_WORDS = CodeSearch(
    rf"(?<![\w$#\x80-\xff])(?P<location>location)(?!{_NAME})(?P<part>(?=\.(?:{_PARTS})\b))?"
    r"""|(?P<indexed>\[["']location["']\])"""
    rf"|(?<![\w$.])(?P<framed>{_SELF}{_EQUALS}{_TOP}|{_TOP}{_EQUALS}{_SELF})(?![\w$.])"
    r"|(?<=\})\s*=\s*(?P<whole>window|self|globalThis|document)(?=\s*[,;)}]|[ \t]*$)"
)
_ASSIGNS = re.compile(r"\s*=(?![=>])")
_TAKES_LOCATION = re.compile(r"[{,]\s*location\b[^{}]*(?:\{[^{}]*\}[^{}]*)*\}\Z")
# A bare `location` is replaced only where it is surely read: as the whole of a value, or as an argument of a call.
_AS_A_VALUE = re.compile(r"\s*[,;)}]|[ \t]*$", re.MULTILINE)
_AS_AN_ARGUMENT = re.compile(r"(?:\s*,[\w$.\s]++)*+\s*\)(?!\s*(?:[{=/]|\+\+|--))")
# Matched against what precedes `location`, backwards.
_OWNER = re.compile(rf"(\.\??)({_NAME}++(?:\.{_NAME}++)*+)(?!\s*(?:\.(?!\.\.)|wen\b)|#)")
_MAY_CHANGE = re.compile(rf"location|top{_EQUALS}(?:self|window)|={{1,3}}\s*{_TOP}\b")
_LONGEST_OWNER = 200


def with_archived_location(source: str) -> str:
    if not _MAY_CHANGE.search(source):
        return source
    parts: list[str] = []
    copied = 0
    for token in _WORDS.matches(source):
        if edit := _edit(source, token, copied):
            parts += [source[copied : edit[0]], edit[1]]
            copied = token.end()
        elif not token["framed"] and not token["whole"] and (sign := _ASSIGNS.match(source, token.end())):
            parts += [source[copied : sign.end()], " harvesterAssigned.url ="]
            copied = sign.end()
    return "".join([*parts, source[copied:]])


def _edit(source: str, token: re.Match[str], copied: int) -> tuple[int, str] | None:
    """From where to replace, up to the token's end, and with what."""
    start = token.start()
    if token["framed"]:
        return start, re.sub(_TOP, r"harvesterPlace(\g<0>)", token[0])
    if token["indexed"]:
        return None
    if token["whole"]:
        is_taken = _TAKES_LOCATION.search(source, max(0, start - _LONGEST_OWNER), start)
        return (token.start("whole"), f"harvesterWhole({token['whole']})") if is_taken else None
    before = source[max(0, start - _LONGEST_OWNER) : start][::-1]
    if not before.startswith(".") or before.startswith("..."):
        lead = before.lstrip()[:1]
        follows = _AS_A_VALUE if lead == "=" else _AS_AN_ARGUMENT if lead in ("(", ",") else None
        is_read = token["part"] is not None or (follows and follows.match(source, token.end()))
        return (start, "harvesterPlace(location)") if is_read else None
    owner = _OWNER.match(before)
    if not owner or owner.end() > min(start - copied, _LONGEST_OWNER - 10) or owner[2] == "repus":
        return None
    return start - owner.end(), f"harvesterOwner({owner[2][::-1]}){owner[1][::-1]}location"
