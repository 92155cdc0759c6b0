"""Finds a collection's WARC files and their indexes."""

import re
from collections.abc import Iterable
from pathlib import Path

from harvester.errors import UsageError
from harvester.exchange.containers import WARC_NAME

_INDEX = re.compile(r"\.cdxj?(?:\.gz)?$", re.IGNORECASE)


def warcs_in(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for every WARC and ARC file below it."""
    found: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist")
        if path.suffix.lower() in (".wacz", ".zip"):
            raise UsageError(f"{path} is a ZIP file; unpack it and give its folder, or import it")
        within = sorted(each for each in path.rglob("*") if WARC_NAME.search(each.name)) if path.is_dir() else [path]
        if not within:
            raise UsageError(f"{path} holds no WARC file")
        for each in (each.absolute() for each in within if not each.name.startswith("._")):
            if not found.setdefault(each.name, each).samefile(each):
                raise UsageError(f"{each} and {found[each.name]} have one name, so an index cannot tell them apart")
    return list(found.values())


def is_index(path: Path) -> bool:
    return bool(_INDEX.search(path.name))


def indexes_for(warcs: Iterable[Path]) -> list[Path]:
    """Those named like a WARC; failing that, all in its folder and in `indexes` beside it, as pywb and WACZ have."""
    near: dict[Path, list[Path]] = {}
    found: set[Path] = set()
    for warc in warcs:
        if warc.parent not in near:
            folders = (warc.parent, warc.parent.parent / "indexes")
            near[warc.parent] = [path for folder in folders for path in folder.glob("*") if is_index(path)]
        stem = WARC_NAME.sub("", warc.name)
        own = [path for path in near[warc.parent] if re.match(rf"{re.escape(stem)}\.(?:w?arc|cdx)", path.name)]
        found.update(own or near[warc.parent])
    return sorted(found)


def warcs_for(indexes: Iterable[Path]) -> list[Path]:
    folders = {folder for path in indexes for folder in (path.parent, path.absolute().parent.parent / "archive")}
    return warcs_in(
        path for folder in sorted(folders) for path in sorted(folder.glob("*")) if WARC_NAME.search(path.name)
    )
