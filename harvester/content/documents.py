"""Which files are documents, and their text. Diff, search and watched phrases all read them here."""

from harvester.content.office import OFFICE, UnreadableOfficeError, is_office, office_lines
from harvester.content.page import Page
from harvester.content.pdf import UnreadablePdfError, pdf_lines
from harvester.content.text import decode_text, syntax_of

PDF = ("application/pdf", "application/x-pdf")
VAGUE = (
    "binary/octet-stream",
    *(f"application/{name}" for name in ("octet-stream", "download", "x-download", "force-download", "unknown")),
    *(f"application/{name}" for name in ("zip", "x-zip-compressed")),
)
"""Types that say nothing of what a file is."""
MAY_BE_DOCUMENT = (*PDF, *OFFICE, *VAGUE)
UNREADABLE = (UnreadablePdfError, UnreadableOfficeError)
"""The fault lies with the file, so another try would not help."""


def is_pdf(mime: str | None, body: bytes) -> bool:
    return mime in PDF or (mime in (None, *VAGUE) and body.startswith(b"%PDF-"))


def is_document(mime: str | None, body: bytes) -> bool:
    return is_pdf(mime, body) or mime in OFFICE or (mime in (None, *VAGUE) and is_office(body))


def document_lines(mime: str | None, body: bytes) -> list[str]:
    """Raises HarvesterError, with the reason, if there is no text to be had."""
    if is_pdf(mime, body):
        if not (lines := pdf_lines(body)):
            raise UnreadablePdfError("the PDF has no text, only images")
        return lines
    # Sites send pages and CSV under these types, so that they open in Word or Excel.
    if syntax_of(None, body) == "html":
        return Page(decode_text(body, None).text).all_blocks
    if mime == "application/vnd.ms-excel" and b"\0" not in body and not body.startswith((b"<?xml", b"PK")):
        return decode_text(body, None).text.removeprefix("\ufeff").splitlines()
    return office_lines(body)
