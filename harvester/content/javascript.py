"""Finds words in a script's code, as against its strings, comments and patterns; and so the files that it imports."""

import re
from collections.abc import Iterator

from harvester.content.uses import Reference, Use

_TEMPLATE_TEXT = re.compile(r"(?:[^`\\$]++|\\.|\$(?!\{))*+(\$\{|`)?", re.DOTALL)
_PATTERN = re.compile(r"(?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]++|\\.)*+\])++/")
_BEFORE_PATTERN = re.compile(
    r"(?:[(,=:\[!&|?{};*%<>~^]|(?<!\+)\+|(?<!-)-|(?<![\w$.])(?:return|typeof|case|in|of|void|else|do|yield|await))\s*\Z"
)
_CONDITION = re.compile(r"(?<![\w$.])(?:if|while|for)\s*+\((?:[^()]|\([^()]*+\))*+\)\s*+\Z")
_LONGEST_PATTERN = 2000


class CodeSearch:
    def __init__(self, wanted: str) -> None:
        passed_over = r"""//[^\n]*+|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
        self._token = re.compile(rf"{passed_over}|(?P<mark>[`/{{}}])|(?P<wanted>{wanted})", re.DOTALL | re.MULTILINE)

    def matches(self, source: str, until: int | None = None) -> Iterator[re.Match[str]]:
        """None starts after `until`."""
        braces: list[bool] = []  # For each open one, whether it belongs to a template.
        at, until = 0, len(source) if until is None else until
        while at <= until and (token := self._token.search(source, at)):
            start, at, mark = *token.span(), token["mark"]
            if token["wanted"]:
                yield token
            elif mark == "{":
                braces.append(False)
            elif mark == "`" or (mark == "}" and braces and braces.pop()):
                text = _TEMPLATE_TEXT.match(source, at)
                at = text.end() if text else at
                braces += [True] * bool(text and text[1] == "${")
            elif mark == "/" and _starts_a_pattern(source, start):
                pattern = _PATTERN.match(source, at, at + _LONGEST_PATTERN)
                at = pattern.end() if pattern else at


def _starts_a_pattern(source: str, at: int) -> bool:
    """As against a division."""
    if ")" in source[max(0, at - 2) : at] and _CONDITION.search(source, max(0, at - 100), at):
        return True
    return not at or bool(_BEFORE_PATTERN.search(source, max(0, at - 40), at))


_GAP = r"(?:\s|/\*[^*]{0,200}+\*/|//[^\n]{0,200}+\n)*+"
_SPECIFIER = r"""[\w@./](?:[^"'`\\\s$<>{}]|\$(?!\{)){0,2000}+"""
_IMPORTS = CodeSearch(
    rf"""(?<![\w$.#])(?:(?:import|from){_GAP}["'](?P<static>{_SPECIFIER})["']"""
    rf"""|import\s*+\({_GAP}["'`](?P<dynamic>{_SPECIFIER})["'`](?={_GAP}[,)])"""
    rf"""|new\s++URL\(\s*+["'`](?P<file>{_SPECIFIER})["'`](?=\s*+,\s*+(?:["'`]{{2}}\+)?import\.meta\.url))"""
)
# Each starts with a word, which is found many times faster than code is read.
_CLUES = [
    re.compile(each)
    for each in (rf"""import{_GAP}(?:\({_GAP})?["'`][\w@./]""", rf"""from{_GAP}["'][\w@./]""", r"import\.meta\.url")
]
_URL = re.compile(r"\.{0,2}/|https?://")
_FILE = re.compile(r"\.\w{2,5}(?:[?#]|$)")


def references(source: str) -> Iterator[Reference]:
    """What `import()` names is loaded only on some occasions."""
    for kind, name, start, end in _specifiers(source):
        if _FILE.search(name) if kind == "file" else is_url(name):
            yield Reference(Use.EMBED if kind == "static" else Use.MENTION, name, start, end)


def bare_imports(source: str) -> list[str]:
    """The names that only an import map can turn into URLs."""
    return [name for kind, name, _, _ in _specifiers(source) if kind != "file" and not is_url(name)]


def is_url(specifier: str) -> bool:
    return bool(_URL.match(specifier))


def _specifiers(source: str) -> Iterator[tuple[str, str, int, int]]:
    last = max((match.start() for clue in _CLUES for match in clue.finditer(source)), default=-1)
    for match in _IMPORTS.matches(source, last):
        kind = "static" if match["static"] else "dynamic" if match["dynamic"] else "file"
        yield kind, match[kind], *match.span(kind)
