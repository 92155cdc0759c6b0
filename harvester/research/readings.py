"""Which captures are searched, and the text of one."""

from harvester.content.documents import MAY_BE_DOCUMENT, PDF
from harvester.content.office import OFFICE
from harvester.content.office import UnreadableOfficeError as UnsearchableError
from harvester.content.readings import searchable_document, searchable_page
from harvester.content.text import HTML
from harvester.research.documents import PROSE, Document

__all__ = ["OFFICE", "READABLE", "WITH_TEXT", "UnsearchableError", "searchable_text"]

READABLE = (*HTML, *PROSE, *PDF, *OFFICE)
WITH_TEXT = (*HTML, *PROSE, *MAY_BE_DOCUMENT)


def searchable_text(document: Document) -> str:
    if document.page:
        return searchable_page(document.page)
    return searchable_document(document.mime, document.body) if document.is_document else document.content or ""
