"""The text of an OpenDocument file: a text, a spreadsheet or a presentation."""

from collections.abc import Iterator
from zipfile import ZipFile

from lxml import etree

from harvester.content.page import Element
from harvester.errors import HarvesterError

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "table", "text")
)
_PARAGRAPHS = (f"{_TEXT}p", f"{_TEXT}h")
_CELLS = (f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell")
_SPACES = {f"{_TEXT}s": " ", f"{_TEXT}tab": " ", f"{_TEXT}line-break": "\n"}
_UNSEEN = (f"{_TEXT}tracked-changes", f"{_TEXT}note-citation", f"{_TEXT}ruby-text")
_MARGINS = [f"{_STYLE}{part}{pages}" for part in ("header", "footer") for pages in ("", "-first", "-left")]
_MOST_COLUMNS = 16_384


def opendocument_text(package: ZipFile, longest: int) -> str:
    """A table's row is a line, with tabs between its cells. It stops soon after `longest` characters."""
    if b"encryption-data" in package.read("META-INF/manifest.xml"):
        raise HarvesterError("it has a password")
    parts = list(_parsed(package, "content.xml").iterchildren(f"{_OFFICE}body"))
    if package.read("mimetype").startswith(b"application/vnd.oasis.opendocument.text") and (
        "styles.xml" in package.namelist()
    ):
        parts += _parsed(package, "styles.xml").iter(*_MARGINS)
    lines, length = [], 0
    for line in (line for part in parts for line in _lines(part, longest)):
        lines.append(line)
        if (length := length + len(line) + 1) > longest:
            break
    return "\n".join(lines)


def _parsed(package: ZipFile, name: str) -> Element:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    with package.open(name) as file:
        return etree.parse(file, parser).getroot()


def _lines(element: Element, longest: int) -> Iterator[str]:
    if element.tag in _PARAGRAPHS:
        asides: list[Element] = []
        yield "".join(_words(element, asides))
        yield from (line for aside in asides for line in _lines(aside, longest))
    elif element.tag == f"{_TABLE}table-row":
        if row := _row(element, longest):
            yield from (row for _ in range(int(element.get(f"{_TABLE}number-rows-repeated", 1))))
    elif element.tag not in _UNSEEN:
        if element.tag == f"{_TABLE}table" and next(element.iterancestors(f"{_OFFICE}spreadsheet"), None) is not None:
            yield element.get(f"{_TABLE}name", "")
        yield from (line for child in element for line in _lines(child, longest))


def _words(element: Element, asides: list[Element]) -> Iterator[str]:
    """Footnotes, comments and frames are put aside, so that they do not interrupt a sentence."""
    yield (element.text or "").replace("\n", " ")
    for child in element:
        if child.tag in _SPACES:
            yield _SPACES[child.tag]
        elif child.tag == f"{_TEXT}note" or not str(child.tag).startswith(_TEXT):
            asides.append(child)
        elif child.tag not in _UNSEEN:
            yield from _words(child, asides)
        yield (child.tail or "").replace("\n", " ")


def _row(row: Element, longest: int) -> str:
    text, gap = "", 0
    for cell in row.iterchildren(*_CELLS):
        times = min(int(cell.get(f"{_TABLE}number-columns-repeated", 1)), _MOST_COLUMNS)
        if not (words := " ".join(" ".join(_lines(cell, longest)).split())):
            gap += times
        elif len(text) + gap + times * len(words) > longest:
            raise HarvesterError(f"a row has more than {longest:,} characters")
        else:
            text, gap = text + "\t" * gap + "\t".join([words] * times), 1
    return text
