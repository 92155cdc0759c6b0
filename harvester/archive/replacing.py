"""Writes, under new names, the files that an erasure or a prune puts in the place of others."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from harvester.archive.erasures import WARC, Erasures
from harvester.archive.index import Index
from harvester.archive.layout import Layout, run_id
from harvester.archive.manifest import sound_manifest
from harvester.archive.repair import keep_changes
from harvester.archive.run import RunWriter
from harvester.archive.spares import write_spare
from harvester.archive.warc_reading import Record, open_warc, read_record, salvage
from harvester.archive.warc_writing import RecordWriter
from harvester.errors import DamageError
from harvester.files import CHUNK, sha256_of

Edit = Callable[[Record, RecordWriter], bool]
"""True if it has dealt with the record, by writing it anew or by leaving it out."""


def damaged_among(erasures: Erasures, names: Iterable[str]) -> list[str]:
    """Replacing a file would hide its damage, so that has to be on record first."""
    layout = erasures.layout
    damaged = [name for name in names if not erasures.is_whole(name)]
    manifests = filter(None, (sound_manifest(layout, number + 1) for number in range(erasures.last * bool(damaged))))
    recorded = {(loss["file"], loss["sha256"]) for manifest in manifests for loss in manifest.losses}
    for name in damaged:
        path = layout.root / name
        if (name, sha256_of(path) if path.is_file() else None) not in recorded:
            raise DamageError(
                f"{path} is damaged or missing; restore it, or else run `harvester repair`; nothing was removed", path
            )
    return damaged


def retired_counts(layout: Layout, erasure: dict[str, Any] | None) -> dict[str, int]:
    """For the manifest. Call it while the files are still there."""
    paths = [layout.warcs / name for name in erasure["retired"]] if erasure else []
    return {"retired_bytes": sum(path.stat().st_size for path in paths if path.is_file())} if paths else {}


class Replacer:
    def __init__(self, erasures: Erasures, index: Index, run: RunWriter) -> None:
        self._erasures, self._index, self._run = erasures, index, run
        self._replaced: dict[str, str] = {}
        self._lost: list[dict[str, Any]] = []
        self._runs: set[int] = set()

    def warc(self, name: str, edit: Edit) -> None:
        """Of a damaged file, only the whole records are kept."""
        source, run, seen = self._erasures.layout.root / name, self._run, set[str]()
        is_whole = self._erasures.is_whole(name)
        target = run.folder / f"{run.folder.name}-{len(self._replaced) + 1:03}{WARC}"
        with target.open("xb") as out:
            RecordWriter(out).write_info(target.name, run.started, {"description": f"Replaces {source.name}"})
            if source.is_file():
                for record in _copy(source, out, edit):
                    seen.update(() if is_whole else [record])
            run.log_file(target.name, out.tell())
        self._replaced[name] = f"warcs/{target.name}"
        self._runs.add(number := self._erasures.first_run(name))
        if not is_whole:
            held = self._index.ask(
                "SELECT record FROM entries WHERE run = ? AND coalesce(erased, pruned) IS NULL"
                " AND (file IS NULL OR file = ?)"
                " UNION SELECT record FROM derived WHERE file IS NULL OR file = ?",
                *(number, source.name, source.name),
            )
            self._lost.append({"file": name, "records": sorted({record for (record,) in held} - seen)})

    def notes(self, name: str, lines: Iterable[dict[str, Any]]) -> None:
        suffix = f".notes-of-{run_id(self._erasures.first_run(name))}.jsonl.gz"
        self._replaced[name] = self._run.log_whole(suffix, lines)
        if not self._erasures.is_whole(name):
            self._lost.append({"file": name, "records": []})

    def finish(self, reason: str, **more: object) -> dict[str, Any]:
        """Returns what the manifest says of the erasure."""
        for number in sorted(self._runs):
            keep_changes(self._run, self._index, self._erasures, number)
        retired = [Path(name).name for name in self._replaced if name.endswith(WARC)]
        erasure = {"reason": reason, "retired": retired, "records": [], "promoted": [], **more}
        erasure |= {"replaced": self._replaced, "lost": self._lost}
        write_spare(self._run, "erasure", self._run.number, [erasure])
        return erasure


def _copy(source: Path, out: IO[bytes], edit: Edit) -> Iterator[str]:
    """Gives the id of each whole record as it comes to it."""
    with open_warc(source) as file:
        for record, length in salvage(source):
            yield record.get("WARC-Record-ID") or ""
            file.seek(record.offset)
            if record.get("WARC-Type") == "warcinfo" or edit(read_record(file), RecordWriter(out)):
                continue
            file.seek(record.offset)
            while length:
                length -= out.write(file.read(min(length, CHUNK)))
