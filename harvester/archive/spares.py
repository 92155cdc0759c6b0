"""Second copies of a run's facts, kept by a later run once the first two sources of them no longer both stand."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal

from harvester.archive import log
from harvester.archive.layout import Layout, run_id
from harvester.archive.prunes import inflates
from harvester.errors import DamageError

if TYPE_CHECKING:  # Readers need not load the writer.
    from harvester.archive.run import RunWriter

Kind = Literal["changes", "erasure", "sightings", "pruned"]


def write_spare(run: "RunWriter", kind: Kind, number: int, lines: Iterable[dict[str, Any]]) -> None:
    run.log_whole(_suffix(kind, number), lines)


def read_spare(layout: Layout, kind: Kind, number: int) -> list[dict[str, Any]] | None:
    for path in sorted(layout.log.glob(f"*{_suffix(kind, number)}")):
        with suppress(DamageError):
            if (layout.run_of(path) or 0) <= layout.last_number():
                return log.read_unlisted(path)
    return None


def has_spare(layout: Layout, kind: Kind, number: int, last: int) -> bool:
    """A whole one, kept by a run up to `last`."""
    paths = layout.log.glob(f"*{_suffix(kind, number)}")
    return any((layout.run_of(path) or 0) <= last and inflates(path) for path in paths)


def _suffix(kind: Kind, number: int) -> str:
    return f".{kind}-of-{run_id(number)}.jsonl.gz"
