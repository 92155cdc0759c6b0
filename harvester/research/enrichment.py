"""A named function of a document, and how its results are told apart in the cache."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from harvester.content.text import EDITION
from harvester.errors import HarvesterError, UsageError
from harvester.http.head import MessageError
from harvester.research.documents import Document, charset_of
from harvester.research.items import Item

T_co = TypeVar("T_co", covariant=True)

FIELDS = ("url", "captured", "status", "mime", "sha256", "digest", "warc")
LAST_FIELDS = ("rendered", "rendering_cut", "error")
_to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


@dataclass(frozen=True, eq=False)
class Enrichment(Generic[T_co]):
    """`function` returns anything that JSON can hold. Its return annotation gives the column's type in Parquet.

    With a `version`, results are cached by content; raise it when the function changes. `uses` then has to name
    whatever else it reads.
    """

    name: str
    function: Callable[[Document], T_co]
    version: str | int | None = None
    uses: Collection[Literal["url", "headers"]] = ()
    needs: tuple[str, str] | None = None
    """A module that it imports, and the extra that brings it."""

    def __post_init__(self) -> None:
        if not self.name or self.name in (*FIELDS, *LAST_FIELDS):
            raise UsageError(f'an enrichment cannot be named "{self.name}"')
        if not set(self.uses) <= {"url", "headers"}:
            raise UsageError('`uses` is a list of "url" and "headers"')

    def keys(self, items: Sequence[Item]) -> list[str]:
        """The media type and charset are always part of it: they decide how the bytes are read."""
        function = self.function
        own = f"{_module_of(function)}.{getattr(function, '__qualname__', '')}\n{self.name}\n{self.version}\n"
        own += f"{EDITION}\n"
        keys = [f"{own}{item.dom_sha256 or item.sha256}\n{item.mime}\n{charset_of(item)}" for item in items]
        if "url" in self.uses:
            keys = [f"{key}\n{item.url}" for key, item in zip(keys, items, strict=True)]
        if "headers" in self.uses:
            keys = [f"{key}\n{item.warc} {item.stamp}" for key, item in zip(keys, items, strict=True)]
        return keys


class Failure(str):
    """Why there is no result."""


Task = tuple[tuple[Any, ...], Sequence[int]]
"""An item, and the numbers of the enrichments that it needs."""


def work(enrichments: Sequence[Enrichment[Any]], tasks: Sequence[Task]) -> list[list[str]]:
    """Runs in any process. Gives each result as JSON, so that a fresh one cannot differ from a cached one."""
    return [
        [_result(enrichments[number], document) for number in numbers]
        for item, numbers in tasks
        for document in [Document(Item._make(item))]
    ]


def _result(enrichment: Enrichment[Any], document: Document) -> str:
    document.allowed = None if enrichment.version is None else enrichment.uses
    try:
        result = _to_json(enrichment.function(document))
        return result if result.isascii() else result.encode(errors="replace").decode()
    except (HarvesterError, MessageError) as error:
        return Failure(error)
    except Exception as error:  # The user's function, or a parser on a stranger's bytes, can raise anything.
        return Failure(f"{type(error).__name__}: {error}".encode(errors="replace").decode())
    finally:
        # The user's function may have pruned the tree, which would spoil the next one's result, and so the cache.
        if not _module_of(enrichment.function).startswith(f"{__package__}."):
            document.forget_page()


def _module_of(function: object) -> str:
    return getattr(getattr(function, "func", function), "__module__", None) or ""
