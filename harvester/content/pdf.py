"""The text of a PDF."""

import io
import logging

from harvester.errors import HarvesterError


def pdf_lines(body: bytes) -> list[str]:
    """Raises HarvesterError, with the reason, if there is no text to be had."""
    try:
        from pypdf import PdfReader
    except ImportError:
        raise HarvesterError('reading PDFs needs the extra "pdf": pip install ".[pdf]" in the checkout') from None
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        text = "\n".join(page.extract_text() for page in PdfReader(io.BytesIO(body)).pages)
    except Exception as error:  # pypdf raises nearly anything on a broken file.
        raise HarvesterError(f"the PDF cannot be read ({type(error).__name__})") from None
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]
