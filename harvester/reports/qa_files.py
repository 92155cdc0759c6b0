"""Keeps the last check of each run for the screen. It can be made again, so it lies among the disposable files."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from harvester.archive.caches import research_folder
from harvester.archive.quality import CheckedPage, Lack, Quality
from harvester.archive.reader import Reader
from harvester.archive.views import to_json
from harvester.errors import HarvesterError
from harvester.files import new_output


def save(reader: Reader, quality: Quality) -> None:
    if path := _path(reader, quality.run):
        with new_output(path, replace=True) as draft:
            draft.write_text(json.dumps({"under": _conditions(reader, quality.run), **to_json(quality)}))


def saved(reader: Reader, run: str) -> Quality | None:
    """None once an order has been made or lifted: the check may quote what is now withheld."""
    with suppress(OSError, ValueError, KeyError, TypeError, HarvesterError):
        data = json.loads(path.read_bytes()) if (path := _path(reader, run)) else {}
        if data.pop("under") == _conditions(reader, run):
            data |= {name: datetime.fromisoformat(data[name]) for name in ("at", "made")}
            patches = [reader.run(each["run"]) for each in data["patches"]]
            return Quality(**data | {"pages": list(map(_page, data["pages"])), "patches": patches})
    return None


def checked_runs(reader: Reader) -> list[str]:
    """Newest first."""
    folder = research_folder(reader.layout, reader.index.site())
    return sorted((path.stem.removeprefix("qa-") for path in folder.glob("qa-r*.json")), reverse=True) if folder else []


def _path(reader: Reader, run: str) -> Path | None:
    folder = research_folder(reader.layout, reader.index.site())  # An erasure removes it.
    return folder and folder / f"qa-{run}.json"


def _conditions(reader: Reader, run: str) -> list[str]:
    return [reader.run(run).manifest, *(order.id for order in reader.index.orders)]


def _page(data: dict[str, Any]) -> CheckedPage:
    data |= {name: [Lack(**each) for each in data[name]] for name in ("causes", "left_out")}
    return CheckedPage(**data)
