"""The text in which phrases are looked for. Where it can be read in two ways, both readings are kept."""

import re

from lxml import etree

from harvester.content.documents import document_lines, is_pdf
from harvester.content.page import BLOCK, Page
from harvester.content.phrases import BARRIER, LETTER

_BLOCK = re.compile(f"{BLOCK.pattern}|dir|noscript|textarea|xmp")
_STYLING = ("b", "i", "u", "s", "em", "strong", "mark", "font", "wbr", "ruby", "rb")
# Readings above Japanese would interrupt its words. <noscript> is not here, since some visitors did see it.
_UNSEEN = ("script", "style", "template", "title", "rt", "rp")
_BREAK, _SEAM = "\0", "\ud800"
_JOINT = re.compile(rf"{_SEAM}(?<={LETTER}{_SEAM}){_SEAM}*{LETTER}|{_SEAM}(?<=\d[.,]{_SEAM}){_SEAM}*\d")
_BROKEN_WORD = re.compile(r"(?<=[^\W\d])[-\u00ad]\n(?=[^\W\d])")


def searchable_document(mime: str | None, body: bytes) -> str:
    text = "\n".join(document_lines(mime, body))
    # Nobody can tell a hyphen that breaks a word from one that belongs to it.
    joined = _BROKEN_WORD.sub("", text) if is_pdf(mime, body) else text
    return text + BARRIER + joined if joined != text else text


def searchable_page(page: Page) -> str:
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
