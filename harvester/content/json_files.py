"""The URLs in import maps, web app manifests and JSON feeds."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from harvester.content import javascript
from harvester.content.uses import Reference, Use

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


def in_import_map(text: str) -> Iterator[Reference]:
    document = _parsed(text)
    pairs = _mappings(document)
    names = [*_object(document.get("scopes")), *(name for name, _ in pairs)]
    wanted = dict.fromkeys(filter(javascript.is_url, names), Use.PREFIX)
    return _located(text, wanted | {url: Use.PREFIX if url.endswith("/") else Use.EMBED for _, url in pairs})


def import_prefixes(text: str) -> list[tuple[str, str]]:
    """The entries of an import map that stand for a whole folder."""
    return [(name, url) for name, url in _mappings(_parsed(text)) if name.endswith("/") and url.endswith("/")]


def in_manifest(text: str) -> Iterator[Reference]:
    document = _parsed(text)
    owners = [document, *_objects(document, "shortcuts")]
    images = [each for owner in owners for key in ("icons", "screenshots") for each in _objects(owner, key)]
    return _located(text, {each["src"]: Use.EMBED for each in images if isinstance(each.get("src"), str)})


def in_feed(text: str) -> Iterator[Reference]:
    items = _objects(_parsed(text), "items")
    urls = [each.get("url") for item in items for each in _objects(item, "attachments")]
    urls += [item.get(key) for item in items for key in ("image", "banner_image")]
    return _located(text, {url: Use.MENTION for url in urls if isinstance(url, str)})


def _mappings(import_map: dict[str, Any]) -> list[tuple[str, str]]:
    tables = [import_map.get("imports"), *_object(import_map.get("scopes")).values()]
    pairs = (pair for table in tables for pair in _object(table).items())
    return [(name, url) for name, url in pairs if isinstance(url, str) and javascript.is_url(url)]


def _parsed(text: str) -> dict[str, Any]:
    try:
        return _object(json.loads(text.removeprefix("\ufeff")))
    except (ValueError, RecursionError):
        return {}


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _objects(owner: dict[str, Any], key: str) -> list[dict[str, Any]]:
    value = owner.get(key)
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _located(text: str, wanted: Mapping[str, Use]) -> Iterator[Reference]:
    for string in _STRING.finditer(text) if wanted else ():
        # Half of a surrogate pair can be written in JSON, but not in a URL.
        if (value := json.loads(string[0])) in wanted and value.isprintable():
            yield Reference(wanted[value], value, string.start() + 1, string.end() - 1)
