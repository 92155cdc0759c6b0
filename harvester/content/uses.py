"""A URL as it is written somewhere, and what it is to the document that holds it."""

from enum import Enum
from typing import NamedTuple


class Use(Enum):
    LINK = "link"
    EMBED = "embed"
    MENTION = "mention"
    """A file that is named, but is not needed to show the document: a preview image, or a feed's enclosure."""
    FORM = "form"
    """Never asked for, but rewritten."""
    ACTION = "action"
    """A link that does something, such as opening a wiki's editor, which locks the page."""
    BEACON = "beacon"
    """An invisible image with a new address on every load. Never asked for either."""
    PREFIX = "prefix"
    """What other URLs are made from, as in an import map. Never asked for either."""


class Reference(NamedTuple):
    use: Use
    url: str
    start: int
    end: int
    """The span within the attribute's value, or within the text."""
    attribute: str = ""
