"""A version's text as a diff reads it: lines, in the parts of a page."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Literal

from harvester.changes.noise.builtin import MASK
from harvester.changes.versions import Version
from harvester.content.documents import document_lines, is_document
from harvester.content.page import Element, blocks_of

Part = Literal["title", "main", "around"]
PART_NAMES: dict[Part, str] = {"title": "Title", "main": "Main text", "around": "Menu, header or footer"}

_BETWEEN_CELLS = " | "


def parts_of(version: Version | None) -> dict[Part, list[str]] | None:
    """None for what is not text. Raises HarvesterError for a document whose text cannot be had."""
    if version is None:
        return {}
    if page := version.page:
        return {"title": _shown([page.title]), "main": _shown(_by_rows(page.main)), "around": _shown(page.around)}
    if not version.quiet and is_document(version.head.mime, version.body):
        lines = document_lines(version.head.mime, version.body)
        return {"main": _shown(line.replace("\t", _BETWEEN_CELLS).strip() for line in lines)}
    return {"main": _shown(version.quiet.text.splitlines())} if version.quiet else None


def _shown(lines: Iterable[str]) -> list[str]:
    return [line.replace(MASK, "…").encode("utf-8", "replace").decode() for line in lines if line.strip()]


def _by_rows(main: Element) -> Iterable[str]:
    """A table's row is one line, since a cell alone says nothing. A table that lays out the page is left as it is."""
    main = deepcopy(main)
    for row in main.iter("tr"):
        cells = list(row.iterchildren("td", "th"))
        if row.find(".//tr") is None and all(len(list(blocks_of(cell))) <= 1 for cell in cells):
            for cell in cells:
                for element in cell.iter("td", "th", "p", "div", "br"):
                    element.tag = "span"
            for cell in cells[:-1]:
                cell.addnext(bar := cell.makeelement("span"))
                bar.text = _BETWEEN_CELLS
    return blocks_of(main)
