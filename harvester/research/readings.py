"""A document's text for searching. Where it can be read in two ways, both readings are kept."""

import re

from lxml import etree

from harvester.content.page import BLOCK, Page
from harvester.content.pdf import UnreadablePdfError, pdf_lines
from harvester.content.text import HTML
from harvester.errors import HarvesterError
from harvester.research.documents import PDF, PROSE, VAGUE, Document
from harvester.research.phrases import BARRIER, LETTER

READABLE = (*HTML, *PROSE, *PDF)
OFFICE = (
    *(f"application/{name}" for name in ("msword", "vnd.ms-excel", "vnd.ms-powerpoint", "rtf", "epub+zip")),
    *(f"application/vnd.oasis.opendocument.{name}" for name in ("text", "spreadsheet", "presentation")),
    *(
        f"application/vnd.openxmlformats-officedocument.{name}"
        for name in ("wordprocessingml.document", "spreadsheetml.sheet", "presentationml.presentation")
    ),
    "text/rtf",
)
WITH_TEXT = (*READABLE, *OFFICE, *VAGUE)

_OFFICE_START = re.compile(rb"\xd0\xcf\x11\xe0|\{\\rtf|PK\x03\x04.{26}(?:\[Content_Types]|_rels/|mimetype)", re.DOTALL)
_BLOCK = re.compile(f"{BLOCK.pattern}|dir|noscript|textarea|xmp")
_STYLING = ("b", "i", "u", "s", "em", "strong", "mark", "font", "wbr", "ruby", "rb")
# Readings above Japanese would interrupt its words. <noscript> is not here, since some visitors did see it.
_UNSEEN = ("script", "style", "template", "title", "rt", "rp")
_BREAK, _SEAM = "\0", "\ud800"
_JOINT = re.compile(rf"{_SEAM}(?<={LETTER}{_SEAM}){_SEAM}*{LETTER}|{_SEAM}(?<=\d[.,]{_SEAM}){_SEAM}*\d")
_BROKEN_WORD = re.compile(r"(?<=[^\W\d])[-\u00ad]\n(?=[^\W\d])")


class UnsearchableError(HarvesterError):
    pass


def searchable_text(document: Document) -> str:
    if document.page:
        return _of_page(document.page)
    if document.is_pdf:
        if not (text := "\n".join(pdf_lines(document.body))):
            raise UnreadablePdfError("the PDF has no text, only images")
        # Nobody can tell a hyphen that breaks a word from one that belongs to it.
        return text + BARRIER + joined if (joined := _BROKEN_WORD.sub("", text)) != text else text
    if document.mime in OFFICE or (document.mime not in READABLE and _OFFICE_START.match(document.body)):
        raise UnsearchableError("office documents are not read")
    return document.content or ""


def _of_page(page: Page) -> str:
    """Only the style sheet knows whether a <span>, a link or a footnote's mark is part of the word beside it."""
    parts: list[str] = []
    edges: dict[object, str] = dict.fromkeys((*_STYLING, *_UNSEEN), "")
    walker = etree.iterwalk(page.root, events=("start", "end"))
    for event, element in walker:
        if (tag := element.tag) not in edges:
            edges[tag] = _BREAK if _BLOCK.fullmatch(str(tag)) else _SEAM
        if event == "end":
            parts += edges[tag], element.tail or ""
        elif tag in _UNSEEN and element.get("shadowrootmode") is None:
            walker.skip_subtree()
        else:
            parts += edges[tag], element.text or ""
    text = "".join(parts)
    readings = (text.replace(_SEAM, seam).split(_BREAK) for seam in (("", " ") if _JOINT.search(text) else ("",)))
    lines = ("\n".join(filter(None, (" ".join(block.split()) for block in blocks))) for blocks in readings)
    return BARRIER.join([*lines, page.title])
