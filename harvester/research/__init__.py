"""Corpora and phrase search. Start with `Archive.corpus`, or with `from_warcs` for other people's files."""

from harvester.research.builtin import (
    content,
    css,
    headers,
    jsonld,
    language,
    links,
    metadata,
    scripts,
    text,
    title,
    xpath,
)
from harvester.research.catalogue import from_warcs
from harvester.research.corpus import Corpus
from harvester.research.documents import Document
from harvester.research.enrichment import Enrichment
from harvester.research.indexing import write_index
from harvester.research.rows import CorpusRow

__all__ = [
    "Corpus",
    "CorpusRow",
    "Document",
    "Enrichment",
    "content",
    "css",
    "from_warcs",
    "headers",
    "jsonld",
    "language",
    "links",
    "metadata",
    "scripts",
    "text",
    "title",
    "write_index",
    "xpath",
]
