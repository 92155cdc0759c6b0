"""The text of a PDF."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from harvester.errors import HarvesterError, how_to_install

if TYPE_CHECKING:
    from pypdf import PdfReader


class UnreadablePdfError(HarvesterError):
    pass


def pdf_lines(body: bytes) -> list[str]:
    """Raises HarvesterError, with the reason, if there is no text to be had."""
    with _opened(body) as pdf:
        text = "\n".join(page.extract_text() for page in pdf.pages)
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def pdf_length(body: bytes) -> int:
    with _opened(body) as pdf:
        return len(pdf.pages)


def pdf_properties(body: bytes) -> dict[str, str]:
    with _opened(body) as pdf:
        found = pdf.metadata
        return {name.lstrip("/").lower(): str(found[name]) for name in found if found[name]} if found else {}


@contextmanager
def _opened(body: bytes) -> Iterator["PdfReader"]:
    try:
        from pypdf import PdfReader
    except ImportError:
        raise HarvesterError(f'reading PDFs needs the extra "pdf": {how_to_install("pdf")}') from None
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        yield PdfReader(io.BytesIO(body))
    except Exception as error:  # pypdf raises nearly anything on a broken file.
        raise UnreadablePdfError(f"the PDF cannot be read ({type(error).__name__})") from None
