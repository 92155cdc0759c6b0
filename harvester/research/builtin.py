"""The enrichments that come with Harvester. Each gives None for a type that it does not apply to."""

import json
import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, TypedDict

from cssselect import HTMLTranslator, SelectorError
from lxml import etree

from harvester.content.documents import document_lines
from harvester.content.links import Resolver
from harvester.content.page import Element, blocks_of
from harvester.content.pdf import pdf_lines, pdf_properties
from harvester.content.text import is_script_type
from harvester.errors import UsageError
from harvester.research.documents import PROSE, Document
from harvester.research.enrichment import Enrichment
from harvester.urls import join

_SCRIPT_TAG = re.compile("<script", re.IGNORECASE)
_FEWEST_LETTERS = 20
_SAMPLE = 5000


class Script(TypedDict):
    src: str | None
    code: str | None


def _content(document: Document) -> str | None:
    return document.content


def _headers(document: Document) -> dict[str, str]:
    return document.headers


def _text(document: Document) -> str | None:
    if document.page:
        return "\n".join(document.page.blocks)
    if document.is_pdf:
        return "\n".join(pdf_lines(document.body))
    if document.is_document:
        return "\n".join(document_lines(document.mime, document.body))
    return document.content if document.mime in PROSE else None


def _title(document: Document) -> str | None:
    if document.page:
        # That of an inline icon is not the page's.
        own = (tag for tag in document.page.root.iter("title") if next(tag.iterancestors("svg"), None) is None)
        return next((" ".join((tag.text or "").split()) for tag in own), None) or None
    return pdf_properties(document.body).get("title") if document.is_pdf else None


def _metadata(document: Document) -> dict[str, list[str]] | None:
    if not document.page:
        return {name: [value] for name, value in pdf_properties(document.body).items()} if document.is_pdf else None
    found: dict[str, list[str]] = {}
    for tag in document.page.root.iter("meta"):
        name = next(filter(None, map(tag.get, ("name", "property", "itemprop", "http-equiv"))), None)
        if name and (value := tag.get("content")) is not None:
            found.setdefault(name.strip().lower(), []).append(value.strip())
    return found


def _jsonld(document: Document) -> list[Any] | None:
    if not document.page:
        return None
    found: list[Any] = []
    for tag in document.page.root.iter("script"):
        if tag.get("type", "").partition(";")[0].strip().lower() == "application/ld+json":
            source = re.sub(r"\A\s*(?:<!--|(?://|/\*)?\s*<!\[CDATA\[(?:\s*\*/)?)", "", tag.text or "").strip()
            try:
                value = json.JSONDecoder(strict=False, parse_constant=str).raw_decode(source)[0]
            except ValueError:
                value = source  # Kept as it is, so that one broken block costs neither itself nor the others.
            found += value if isinstance(value, list) else [value]
    return found


def _resolver(document: Document, root: Element) -> Resolver:
    base = next((href for tag in root.iter("base") if (href := tag.get("href"))), "")
    return Resolver((base and join(document.url, base)) or document.url, document.encoding)


def _links(document: Document) -> list[str] | None:
    if not document.page:
        return None
    resolve = _resolver(document, document.page.root)
    written = (tag.get("href", "").strip() for tag in document.page.root.iter("a", "area"))
    urls = (resolve(href) for href in written if href[:1] not in ("", "#"))
    return list(dict.fromkeys(url.partition("#")[0] for url in urls if url))


def _scripts(document: Document) -> list[Script] | None:
    if document.is_html and not _SCRIPT_TAG.search(document.content or ""):
        return []  # Far quicker than parsing it.
    if not document.page:
        return None
    tags = [tag for tag in document.page.root.iter("script") if is_script_type(tag.get("type", ""))]
    resolve = _resolver(document, document.page.root) if tags else str
    return [
        {"src": resolve(src) or src, "code": None} if (src := tag.get("src")) else {"src": None, "code": tag.text or ""}
        for tag in tags
    ]


def _language(document: Document) -> str | None:
    """From the text, since `lang` is mostly the template's. Only a very short text is taken at its word."""
    import py3langid

    sample = (_text(document) or "")[:_SAMPLE]
    if len(re.sub(r"[\W\d_]", "", sample).encode()) >= _FEWEST_LETTERS:
        return str(py3langid.classify(sample)[0])
    declared = document.page.root.get("lang", "") if document.page else ""
    return re.split("[-_]", declared)[0].strip().lower() or None


content = Enrichment("content", _content)
headers = Enrichment("headers", _headers)
text = Enrichment("text", _text, 3)
title = Enrichment("title", _title, 2)
metadata = Enrichment("metadata", _metadata, 2)
jsonld = Enrichment("jsonld", _jsonld, 2)
links = Enrichment("links", _links, 2, ["url"])
scripts = Enrichment("scripts", _scripts, 2, ["url"])
language = Enrichment("language", _language, 3, needs=("py3langid", "research"))

BUILT_IN: dict[str, Enrichment[Any]] = {
    each.name: each for each in (content, headers, text, title, metadata, jsonld, links, scripts, language)
}


def css(name: str, selector: str) -> Enrichment[list[str] | None]:
    """The text of each element that matches."""
    try:
        return xpath(name, HTMLTranslator().css_to_xpath(selector))
    except SelectorError as error:
        raise UsageError(f'"{selector}" is not a CSS selector: {error}') from None


def xpath(name: str, expression: str) -> Enrichment[list[str] | None]:
    """The text of each element, attribute or other value that it gives."""
    try:
        _compiled(expression)(etree.Element("html"))
    except (etree.XPathError, ValueError) as error:
        raise UsageError(f'"{expression}" is not an XPath expression: {error}') from None
    return Enrichment(name, partial(_selected, expression), f"1 {expression}")


_compiled: Callable[[str], etree.XPath] = lru_cache(maxsize=256)(etree.XPath)


def _selected(expression: str, document: Document) -> list[str] | None:
    if not document.page:
        return None
    found = _compiled(expression)(document.page.root)
    return [_as_text(each) for each in (found if isinstance(found, list) else [found])]


def _as_text(found: object) -> str:
    if isinstance(found, Element):
        return "\n".join(blocks_of(found)) or (found.text or "").strip()
    return str(found).removesuffix(".0") if isinstance(found, float) else str(found)
