"""A row of a corpus."""

from datetime import datetime
from typing import Any, TypeVar, overload

from harvester.research.enrichment import FIELDS, LAST_FIELDS, Enrichment
from harvester.research.items import Item
from harvester.times import from_micros

_T = TypeVar("_T")


class CorpusRow:
    """One version. `row[enrichment]`, or `row["name"]`, is its result: None where `error` says why it failed."""

    __slots__ = ("error", "item", "values")

    def __init__(self, item: Item) -> None:
        self.item = item
        self.values: dict[str, Any] = {}
        self.error: str | None = None

    def __repr__(self) -> str:
        return f"<CorpusRow {self.url} {self.captured:%Y-%m-%dT%H:%M:%SZ}>"

    @overload
    def __getitem__(self, key: Enrichment[_T]) -> _T: ...
    @overload
    def __getitem__(self, key: str) -> Any: ...
    def __getitem__(self, key: Enrichment[Any] | str) -> Any:
        name = key if isinstance(key, str) else key.name
        return getattr(self, name) if name in (*FIELDS, *LAST_FIELDS) else self.values[name]

    @property
    def url(self) -> str:
        return self.item.url

    @property
    def captured(self) -> datetime:
        return from_micros(self.item.time)

    @property
    def status(self) -> int | None:
        return self.item.status

    @property
    def mime(self) -> str | None:
        return self.item.mime

    @property
    def sha256(self) -> str | None:
        """Of the decoded body. For another tool's file it is known only once the body has been read."""
        return self.item.sha256

    @property
    def digest(self) -> str | None:
        """The WARC-Payload-Digest."""
        return self.item.digest

    @property
    def warc(self) -> str | None:
        """FILE:OFFSET."""
        return self.item.warc

    @property
    def rendered(self) -> datetime | None:
        """When the page was rendered, if the results are of that rendering."""
        return from_micros(self.item.rendered) if self.item.rendered else None

    @property
    def rendering_cut(self) -> str | None:
        """Why that rendering is not whole, if so."""
        return self.item.rendering_cut

    def to_dict(self) -> dict[str, Any]:
        return (
            {name: getattr(self, name) for name in FIELDS}
            | self.values
            | {name: getattr(self, name) for name in LAST_FIELDS}
        )

    def fail(self, reason: str) -> None:
        self.error = f"{self.error}; {reason}" if self.error else reason
