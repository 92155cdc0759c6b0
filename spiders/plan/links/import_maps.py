"""Follows a script's imports such as `three/addons/Sky.js`, whose folder only a page's import map gives."""

import re

from harvester.content import javascript, markup
from harvester.content.json_files import import_prefixes
from harvester.content.links import SCANNER, Resolver
from harvester.content.syntaxes import syntax_of_script, text_of
from harvester.content.uses import Use
from harvester.harvest.ledger import Ledger
from harvester.http.head import Head
from harvester.urls import resolve

_PREFIXES = "import_prefixes"
_MOST_PREFIXES = 200
_SCRIPT = re.compile(r"\.m?js(?:\?|$)")


class ImportMaps:
    """A script does not know its page, so the prefixes of all pages are remembered, and hold for all scripts."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._prefixes: list[list[str]] = ledger.site(_PREFIXES, [])

    def links(self, url: str, head: Head, body: bytes, syntax: str | None) -> dict[str, Use]:
        if syntax == "html" and b"importmap" in body:
            scripts, prefixes = _scripts_and_prefixes(url, head, body)
            self._learn(prefixes)
        elif syntax == "script" and self._prefixes:
            scripts, prefixes = [text_of("script", body, head.charset).text], self._prefixes
        else:
            return {}
        names = [name for script in scripts for name in javascript.bare_imports(script)] if prefixes else []
        return {url: Use.EMBED for name in names for url in _mapped(name, prefixes)}

    def _learn(self, prefixes: list[list[str]]) -> None:
        new = [each for each in prefixes if each not in self._prefixes][: _MOST_PREFIXES - len(self._prefixes)]
        if new:
            for known in self._ledger.containing("js"):
                if known.live and _SCRIPT.search(known.url):
                    self._ledger.note(known, unread=True)
            self._prefixes = [*self._prefixes, *new]
            self._ledger.note_site(_PREFIXES, self._prefixes)


def _scripts_and_prefixes(url: str, head: Head, body: bytes) -> tuple[list[str], list[list[str]]]:
    text = text_of("html", body, head.charset)
    tags, resolver = SCANNER.sources(text.text), Resolver(url, text.encoding)
    resolver.take_base(source for name, _, source, _ in tags if name.lower() == "base")
    scripts = [
        (syntax_of_script(markup.value_of(markup.attributes(source), "type")), code)
        for name, _, source, code in tags
        if name.lower() == "script"
    ]
    written = (pair for syntax, code in scripts if syntax == "import map" for pair in import_prefixes(code))
    prefixes = [[name, folder] for name, each in written if (name + each).isprintable() and (folder := resolver(each))]
    return [code for syntax, code in scripts if syntax == "script"], prefixes


def _mapped(name: str, prefixes: list[list[str]]) -> list[str]:
    """The longest prefix holds."""
    longest = max((prefix for prefix, _ in prefixes if name.startswith(prefix)), key=len, default="")
    urls = (resolve(folder, "./" + name[len(prefix) :]) for prefix, folder in prefixes if prefix == longest)
    return [url for url in urls if url]
