"""What kind of thing a URL is. A category decides how often we look and what we say, never what is stored."""

from enum import StrEnum

from harvester.archive.records import Notes, Role

_HTML = ("text/html", "application/xhtml+xml", None)
_FEEDS = ("application/rss+xml", "application/atom+xml")
_DOCUMENTS = (
    *(f"application/{name}" for name in ("pdf", "x-pdf", "postscript", "rtf", "epub", "msword", "x-msexcel")),
    *(f"application/vnd.{name}" for name in ("openxml", "oasis", "ms-word", "ms-excel", "ms-powerpoint", "ms-office")),
    "text/rtf",
)
"""How their types begin. They are documents even where a page embeds them."""
_SCRIPTS = ("javascript", "ecmascript", "jscript")


class Category(StrEnum):
    PAGE = "page"
    DOCUMENT = "document"
    ASSET = "asset"
    ALTERNATE = "alternate"
    TOOL = "tool"
    PLUMBING = "plumbing"


TOLD = (Category.PAGE, Category.DOCUMENT)
"""What people think of as the site."""
OCCASIONAL = (Category.ALTERNATE, Category.TOOL)
"""What is asked for only now and then, and whose failure fails no run."""


def category_of(notes: Notes | None, mime: str | None) -> Category:
    """`notes` is None for what was only imported. `mime` is None where nothing, or a redirect, is held."""
    if notes and notes.role == Role.PLUMBING:
        return Category.PLUMBING
    if notes and notes.category:
        return Category(notes.category)
    if mime and mime.startswith(_DOCUMENTS):
        return Category.DOCUMENT
    if mime in _HTML:
        is_frame = notes and notes.role == Role.EMBED and not notes.listed
        return Category.ASSET if is_frame else Category.PAGE
    assert mime
    if mime in _FEEDS:
        return Category.ALTERNATE
    is_part = mime == "text/css" or "font" in mime or mime.endswith(_SCRIPTS)
    is_embedded = notes.role == Role.EMBED if notes else mime.startswith("image/")
    return Category.ASSET if is_part or is_embedded else Category.DOCUMENT
