"""The text of Word, Excel, PowerPoint and OpenDocument files."""

import io
import re
import zlib
from typing import Literal
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile

from lxml import etree

from harvester.content.opendocument import opendocument_text
from harvester.errors import HarvesterError, how_to_install

_Format = Literal["doc", "docx", "xlsx", "pptx"]

_MICROSOFT = (
    *("msword", "vnd.ms-word", "vnd.ms-excel", "x-msexcel", "vnd.ms-powerpoint", "vnd.ms-office"),
    *(f"vnd.ms-{name}.macroenabled.12" for name in ("word.document", "excel.sheet", "excel.sheet.binary")),
    "vnd.ms-powerpoint.presentation.macroenabled.12",
    *(f"vnd.openxmlformats-officedocument.wordprocessingml.{name}" for name in ("document", "template")),
    *(f"vnd.openxmlformats-officedocument.spreadsheetml.{name}" for name in ("sheet", "template")),
    *(f"vnd.openxmlformats-officedocument.presentationml.{name}" for name in ("presentation", "slideshow", "template")),
)
_OPEN = (
    f"vnd.oasis.opendocument.{name}{template}"
    for name in ("text", "spreadsheet", "presentation", "graphics")
    for template in ("", "-template")
)
OFFICE = (*(f"application/{name}" for name in (*_MICROSOFT, *_OPEN, "rtf", "epub+zip")), "text/rtf")

_ZIP, _COMPOUND, _RTF = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf"
_MAIN_PARTS: dict[str, _Format] = {"word/": "docx", "xl/": "xlsx", "ppt/": "pptx"}
# Indents, and the library's own marks between slides.
_NOT_TEXT = re.compile(r"^\t+|^(?:---|\[Notes])$", re.MULTILINE)
_BROKEN = (BadZipFile, EOFError, LookupError, RuntimeError, ValueError, etree.ParseError, expat.ExpatError, zlib.error)
_LARGEST_UNPACKED = 100_000_000
_LONGEST = 10_000_000


class UnreadableOfficeError(HarvesterError):
    pass


def is_office(body: bytes) -> bool:
    """By its bytes, since servers often do not know these types."""
    if not body.startswith(_ZIP):
        return body.startswith((_COMPOUND, _RTF))
    try:
        with ZipFile(io.BytesIO(body)) as package:
            names = package.namelist()
    except (BadZipFile, ValueError, NotImplementedError):
        return False
    return "mimetype" in names or bool(_format_of(names))


def office_lines(body: bytes) -> list[str]:
    """A line for each paragraph or row, with tabs between cells. Raises HarvesterError if there is no text."""
    text = _from_zip(body) if body.startswith(_ZIP) else _from_other(body)
    if len(text) > _LONGEST:
        raise UnreadableOfficeError(f"the document has more than {_LONGEST:,} characters")
    rows = ("\t".join(" ".join(cell.split()) for cell in line.split("\t")).rstrip() for line in text.splitlines())
    if not (lines := list(filter(None, rows))):
        raise UnreadableOfficeError("the document has no text; it may hold only pictures")
    return lines


def _format_of(names: list[str]) -> _Format | None:
    found = (kind for name in names for folder, kind in _MAIN_PARTS.items() if name.startswith(folder))
    return next(found, None) if "[Content_Types].xml" in names else None


def _from_zip(body: bytes) -> str:
    try:
        with ZipFile(io.BytesIO(body)) as package:
            parts = (each for each in package.infolist() if not re.search("media/|Pictures/", each.filename))
            if sum(each.file_size for each in parts) > _LARGEST_UNPACKED:
                raise HarvesterError(f"without its pictures, it unpacks to more than {_LARGEST_UNPACKED:,} bytes")
            if not (kind := _format_of(package.namelist())):
                if "content.xml" not in package.namelist():
                    raise HarvesterError("it is in a format that Harvester does not read")
                return opendocument_text(package, _LONGEST)
            _require_whole_parts(package)
    except HarvesterError as error:
        raise UnreadableOfficeError(f"the document cannot be read: {error}") from None
    except _BROKEN as error:
        raise UnreadableOfficeError(f"the document is broken ({type(error).__name__})") from None
    return _microsoft_text(body, kind)


def _require_whole_parts(package: ZipFile) -> None:
    """The library passes over a broken sheet in silence, which would read as text that was taken away."""
    for name in package.namelist():
        if name.startswith(tuple(_MAIN_PARTS)) and name.endswith(".xml"):
            with package.open(name) as part:
                expat.ParserCreate().ParseFile(part)


def _from_other(body: bytes) -> str:
    if not body.startswith(_COMPOUND):
        raise UnreadableOfficeError("the document cannot be read: it is in a format that Harvester does not read")
    return _microsoft_text(body, "doc")  # The library tells the old formats apart.


def _microsoft_text(body: bytes, kind: _Format) -> str:
    try:
        from office_oxide import Document, OfficeOxideError
    except ImportError:
        needs = f'needs the extra "office": {how_to_install("office")}'
        raise HarvesterError(f"reading Word, Excel and PowerPoint files {needs}") from None
    try:
        with Document.from_bytes(body, kind) as document:
            text, is_sheet = document.plain_text(), document.format.startswith("xls")
    except OfficeOxideError as error:
        raise UnreadableOfficeError(f"the document cannot be read: {error}") from None
    return text if is_sheet else _NOT_TEXT.sub("", text)
