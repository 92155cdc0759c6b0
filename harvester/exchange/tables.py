"""The change log and the inventory as CSV for spreadsheets."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from harvester.archive.views import Capture, Change, to_json
from harvester.errors import DamageError
from harvester.exchange.selection import Selection
from harvester.pages.titles import Titles

_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_inventory(out: Path, selection: Selection) -> int:
    reader, titles = selection.reader, Titles(selection.reader)
    rows = (row for row in selection if row.entry.kind != "deleted")
    return _write(out, Capture, (titles.capture(row, reader.capture(row, selection.request.end)) for row in rows))


def write_changes(out: Path, selection: Selection) -> int:
    request = selection.request
    changes = selection.reader.changes(request.start or datetime.min.replace(tzinfo=UTC), request.end, None)
    chosen = (each for each in changes if selection.covers(each.url) or selection.covers(each.from_ or ""))
    return _write(out, Change, map(Titles(selection.reader).change, chosen))


def _write(out: Path, kind: Any, rows: Iterable[object]) -> int:
    """Returns the number of rows. The byte-order mark is what makes Excel read UTF-8."""
    count = 0
    with out.open("x", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(key.name.rstrip("_") for key in fields(kind))
        for row in rows:
            writer.writerow(_cells(row))
            count += 1
    with out.open(encoding="utf-8-sig", newline="") as file:
        if sum(1 for _ in csv.reader(file)) != count + 1:
            raise DamageError("the table did not read back as it was written")
    return count


def _cells(row: object) -> Iterator[object]:
    for value in to_json(row).values():
        # A spreadsheet's cell holds 32,767 characters.
        yield as_text(value[:32_000]) if isinstance(value, str) else value


def as_text(text: str) -> str:
    """So that no spreadsheet takes it for a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA) else text
