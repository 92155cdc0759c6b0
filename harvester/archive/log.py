"""The files in which a run's observations are kept."""

import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, islice, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any

from harvester.archive.layout import Layout
from harvester.archive.manifest import Manifest, sound_manifest
from harvester.archive.records import How
from harvester.errors import DamageError
from harvester.files import CHUNK, sha256_of

CHANGES = ".changes.jsonl"
CHECKS = ".checks.jsonl.gz"
NOTES = ".notes.jsonl.gz"
RENDERINGS = ".renderings.jsonl.gz"
CERTIFICATES = ".certificates.jsonl.gz"
DATABASE = ".database.jsonl.gz"
ROWS = ".rows.jsonl.gz"

_PER_LINE = 50_000

Lines = Iterator[dict[str, Any]]
CheckRow = tuple[str, str | None, bool, Any, int]
"""How, the reason, whether it names a URL, that URL or the entry, and the seconds since the run's start."""

to_line = json.JSONEncoder(separators=(",", ":")).encode


@dataclass(frozen=True)
class CheckGroup:
    """Checks with one outcome. They name entries, or URLs where nothing was ever captured."""

    how: How
    reason: str | None
    entries: list[int]
    urls: list[str]
    seconds: list[int]
    """Whole seconds after the run's start, so that a check never seems to lie before its run."""

    def without(self, entries: range) -> "CheckGroup":
        kept = [pair for pair in zip(self.entries, self.seconds, strict=False) if pair[0] not in entries]
        return self if self.urls else replace(self, entries=[n for n, _ in kept], seconds=[at for _, at in kept])


@contextmanager
def writing(path: Path) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Gives a function that writes one line."""
    batch = io.StringIO()

    def write(line: dict[str, Any]) -> None:
        batch.write(to_line(line) + "\n")
        if batch.tell() > CHUNK:
            out.write(batch.getvalue().encode())
            batch.seek(0)
            batch.truncate()

    with path.open("wb") as file, gzip.GzipFile("", "wb", 6, file, mtime=0) if path.suffix == ".gz" else file as out:
        yield write
        out.write(batch.getvalue().encode())


def write_lines(path: Path, lines: Iterable[dict[str, Any]]) -> None:
    with writing(path) as write:
        for line in lines:
            write(line)


def read_lines(layout: Layout, manifest: Manifest, suffix: str) -> Lines:
    """The lines of one of a run's files, which must first match its hash."""
    if name := manifest.file(suffix):
        yield from read_file(layout, manifest, name)


def read_file(layout: Layout, manifest: Manifest, name: str) -> Lines:
    path = layout.root / name
    if not path.is_file():
        raise DamageError(f"{path} is missing", path)
    if sha256_of(path) != manifest.files[name]["sha256"]:
        raise DamageError(f"{path} is damaged", path)
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        # One call for many lines takes half the time.
        while lines := file.readlines(1 << 18):
            yield from json.loads(b"[%b]" % b",".join(lines))


def read_unlisted(path: Path) -> list[dict[str, Any]]:
    """Without a manifest, only gzip's own checksum vouches for a file."""
    with suppress(FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error, ValueError):
        if data := path.read_bytes():
            return [json.loads(line) for line in (gzip.decompress(data) if path.suffix == ".gz" else data).splitlines()]
    raise DamageError(f"{path} is {'damaged' if path.exists() else 'missing'}", path)


def site_notes(layout: Layout, number: int, manifest: Manifest | None) -> dict[str, Any] | None:
    """What one run noted of the whole archive, or None if that cannot be read."""
    with suppress(DamageError):
        for path in (path for path in layout.files_of(number) if path.name.endswith(NOTES)):
            lines = read_lines(layout, manifest, NOTES) if manifest else read_unlisted(path)
            return {line["site"]: line["value"] for line in lines if "site" in line}
    return None


def entry_lines(layout: Layout, before: int) -> Lines:
    """Those that can be read, of the runs before that one."""
    for manifest in filter(None, (sound_manifest(layout, number) for number in range(1, before))):
        with suppress(DamageError):
            yield from (line for line in read_lines(layout, manifest, CHANGES) if "record" in line)


def pack_checks(checks: Iterable[CheckRow]) -> Iterator[dict[str, Any]]:
    """Takes them in order. Entry numbers are written as steps from the one before, which compress to very little."""
    for (how, reason, by_url), members in groupby(checks, itemgetter(0, 1, 2)):
        while some := list(islice(members, _PER_LINE)):
            keys, seconds = [each[3] for each in some], [each[4] for each in some]
            named = {"urls": keys} if by_url else {"steps": [b - a for a, b in pairwise((0, *keys))]}
            yield {"how": how, **({"reason": reason} if reason else {}), **named, "seconds": seconds}


def unpack_checks(line: dict[str, Any]) -> CheckGroup:
    entries = list(accumulate(line.get("steps", ())))
    return CheckGroup(How(line["how"]), line.get("reason"), entries, line.get("urls", []), line["seconds"])
