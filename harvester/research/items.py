"""What an index says of one version: enough to name it, and for any process to read it."""

from typing import NamedTuple


class Item(NamedTuple):
    url: str
    time: int
    """Microseconds since 1970."""
    status: int | None
    mime: str | None
    sha256: str | None
    """Of the decoded body. Another tool's index does not have it."""
    digest: str | None
    warc: str | None
    """FILE:OFFSET of its own record."""
    reading: str | None
    """Its charset, and after a semicolon any Refresh header."""
    path: str | None
    offset: int | None
    """With `path`, the record that holds its body."""
    stamp: str | None
    """Of another tool's file: its size and time, for which alone what was read from it holds."""
    rendered: int | None = None
    """When it was rendered, if `path` and `offset` are those of its DOM."""
    dom_sha256: str | None = None
    revisit: tuple[str, int] | None = None
    """The path and offset of its own record, if that is another tool's revisit."""
    rendering_cut: str | None = None
