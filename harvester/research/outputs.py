"""Writes a corpus as it comes: JSON Lines, CSV or Parquet."""

import csv
import io
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from harvester.errors import UsageError, require
from harvester.exchange.tables import as_text
from harvester.files import new_output
from harvester.research.enrichment import FIELDS, LAST_FIELDS, Enrichment
from harvester.research.rows import CorpusRow
from harvester.times import from_micros, stamp

_SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".csv": "csv", ".parquet": "parquet"}
_MOST_NAMED = 20


@dataclass
class Extract:
    path: Path | None
    rows: int = 0
    errors: int = 0
    first_errors: dict[str, str] = field(default_factory=dict)
    """URL to reason."""


def columns(enrichments: Sequence[Enrichment[Any]]) -> list[str]:
    return [*FIELDS, *(each.name for each in enrichments), *LAST_FIELDS]


def write(
    batches: Iterable[list[CorpusRow]],
    enrichments: Sequence[Enrichment[Any]],
    out: Path | None,
    form: str | None,
    *,
    overwrite: bool,
) -> Extract:
    form = form or (_SUFFIXES.get(out.suffix.lower()) if out else "jsonl")
    if form not in _SUFFIXES.values():
        raise UsageError("name an output that ends in .jsonl, .csv or .parquet, or give one of those as --format")
    if form == "parquet":
        if not out:
            raise UsageError("Parquet goes to a file; name one with --output")
        require("pyarrow", "research", "Parquet")
    result = Extract(out)
    batches = _tallied(batches, result)
    with ExitStack() as stack:
        draft = out and stack.enter_context(new_output(out, replace=overwrite))
        file = stack.enter_context(draft.open("xb")) if draft else sys.stdout.buffer
        if form == "parquet":
            from harvester.research.arrow import write_parquet

            write_parquet(file, batches, enrichments)
        elif form == "csv":
            _write_csv(file, batches, columns(enrichments))
        else:
            file.writelines("".join(json.dumps(_plain(row)) + "\n" for row in batch).encode() for batch in batches)
    return result


def _tallied(batches: Iterable[list[CorpusRow]], result: Extract) -> Iterator[list[CorpusRow]]:
    for batch in batches:
        yield batch  # First, since writing it can add errors.
        result.rows += len(batch)
        for row in batch:
            if row.error:
                result.errors += 1
                if len(result.first_errors) < _MOST_NAMED:
                    result.first_errors[row.url] = row.error


def _plain(row: CorpusRow) -> dict[str, Any]:
    plain = dict(zip(FIELDS, row.item, strict=False)) | row.values
    plain["captured"] = stamp(from_micros(row.item.time))
    plain["rendered"] = row.rendered and stamp(row.rendered)
    plain["rendering_cut"], plain["error"] = row.rendering_cut, row.error
    return plain


def _write_csv(file: IO[bytes], batches: Iterable[list[CorpusRow]], heading: list[str]) -> None:
    """The byte-order mark is what makes Excel read UTF-8."""
    lines = io.StringIO()
    lines.write("\ufeff")
    writer = csv.writer(lines)
    writer.writerow(map(as_text, heading))
    for batch in batches:
        writer.writerows(map(_cell, _plain(row).values()) for row in batch)
        file.write(lines.getvalue().encode())
        lines.seek(0)
        lines.truncate()
    file.write(lines.getvalue().encode())


def _cell(value: object) -> object:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return as_text(value.replace("\0", "\ufffd")) if isinstance(value, str) else value
