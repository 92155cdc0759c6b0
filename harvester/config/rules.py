"""The user's selectors, and the [[noise]] tables of harvester.toml."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from harvester.config import values

_KINDS = ("css", "xpath", "pattern")


@dataclass(frozen=True)
class NoiseRule:
    """Has one of `css`, `xpath` and `pattern`. Without `urls` it holds everywhere."""

    urls: tuple[str, ...] = ()
    css: str | None = None
    xpath: str | None = None
    pattern: str | None = None

    def __str__(self) -> str:
        kind = next(kind for kind in _KINDS if getattr(self, kind))
        return f"{kind} {getattr(self, kind)}" + (f" on {', '.join(self.urls)}" if self.urls else "")


def noise_rules(value: object) -> tuple[NoiseRule, ...]:
    tables = value if isinstance(value, list | tuple) else [value]
    return tuple(each if isinstance(each, NoiseRule) else _rule(each) for each in tables)


def selectors(value: object) -> tuple[str, ...]:
    texts = values.texts(value)
    for text in texts:
        if problem := _problem("css", text):
            raise ValueError(f'CSS selectors; "{text}" is none: {problem}')
    return texts


def _rule(table: object) -> NoiseRule:
    kinds = [kind for kind in _KINDS if kind in table] if isinstance(table, Mapping) else []
    if not isinstance(table, Mapping) or len(kinds) != 1:
        raise ValueError("tables with one of css, xpath and pattern each")
    if unknown := set(table) - {"urls", *_KINDS}:
        raise ValueError(f'tables of urls, css, xpath and pattern; "{min(unknown)}" belongs above the first [table]')
    text = values.text(table[kinds[0]])
    if problem := _problem(kinds[0], text):
        raise ValueError(f'valid rules; {kinds[0]} "{text}" is not: {problem}')
    return NoiseRule(values.patterns(table.get("urls", ())), **{kinds[0]: text})


def _problem(kind: str, text: str) -> str | None:
    from cssselect import HTMLTranslator, SelectorError
    from lxml import etree

    try:
        if kind == "pattern":
            return "it matches empty text" if re.fullmatch(text, "") else None
        path = HTMLTranslator().css_to_xpath(text) if kind == "css" else text
        found = etree.HTML("<p class=a>text").xpath(path)
    except (re.error, OverflowError, RecursionError, SelectorError, etree.XPathError) as error:
        return str(error)
    return None if isinstance(found, list) else "it selects no nodes"
