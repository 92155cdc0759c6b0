"""What the erasures and prunes did, and so where the contents of each retired file lie now."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from harvester.archive import log
from harvester.archive.caches import forget_texts
from harvester.archive.layout import Layout, run_id, run_number
from harvester.archive.manifest import Manifest, sound_manifest
from harvester.archive.order_log import read_orders
from harvester.archive.prunes import prune_lists, read_list
from harvester.archive.restrictions import Order
from harvester.archive.spares import read_spare
from harvester.archive.warc_reading import salvage
from harvester.errors import DamageError
from harvester.files import sha256_of, sync

WARC = ".warc.gz"
_UNKNOWN = {"reason": "", "retired": [], "records": [], "promoted": [], "replaced": {}, "lost": []}


class Erasures:
    """Files are named by their paths within the archive, as in a manifest."""

    def __init__(self, layout: Layout, last: int | None = None) -> None:
        self.layout = layout
        self.last = layout.last_number() if last is None else last

    @cached_property
    def orders(self) -> list[Order]:
        return read_orders(self.layout, self.last)

    @cached_property
    def by_run(self) -> dict[int, dict[str, Any]]:
        """Each erasure and prune as its manifest has it, or had it."""
        made = {run_number(order.id) or 0: order for order in self.orders if order.kind == "erasure"}
        return {number: self._read(number, made.get(number)) for number in sorted({*made, *self.prunes})}

    @cached_property
    def prunes(self) -> dict[int, list[Path]]:
        """Each with the copies of its list."""
        return prune_lists(self.layout, self.last)

    def pruned_by(self, number: int) -> log.Lines:
        return read_list(self.prunes[number], number)

    @cached_property
    def replaced(self) -> dict[str, str]:
        return {old: new for each in self.by_run.values() for old, new in each["replaced"].items()}

    def home(self, name: str) -> str:
        while self.replaced.get(name, name) > name:
            name = self.replaced[name]
        return name

    def homes(self, number: int, manifest: Manifest | None, suffix: str = WARC) -> list[str]:
        """Where a run's files of one kind are now, in their first order."""
        if manifest:
            names = list(manifest.files)
        else:
            retired = (name for name in self.replaced if self.layout.run_of(Path(name)) == number)
            names = sorted({*retired, *map(self.layout.name_of, self.layout.files_of(number))})
        return [self.home(name) for name in names if name.endswith(suffix)]

    def paths(self, number: int, manifest: Manifest | None) -> list[Path]:
        """Of a run's WARC files."""
        return [self.layout.root / name for name in self.homes(number, manifest)]

    def first_name(self, name: str) -> str:
        """Of the file that this one descends from."""
        while name in self._earlier:
            name = self._earlier[name]
        return name

    @cached_property
    def _earlier(self) -> dict[str, str]:
        return {new: old for old, new in self.replaced.items() if old < new}

    def first_run(self, name: str) -> int:
        return self.layout.run_of(Path(self.first_name(name))) or 0

    def notes(self, manifest: Manifest) -> log.Lines:
        for name in self.homes(manifest.number, manifest, log.NOTES):
            yield from log.read_file(self.layout, manifest, name) if name in manifest.files else self.read(name)

    def read(self, name: str) -> log.Lines:
        owner = self.owner(name)
        yield from log.read_file(self.layout, owner, name) if owner else log.read_unlisted(self.layout.root / name)

    def owner(self, name: str) -> Manifest | None:
        return sound_manifest(self.layout, self.layout.run_of(Path(name)) or 0)

    def is_whole(self, name: str) -> bool:
        """Without a manifest, nothing says otherwise of a file that is there."""
        path, owner = self.layout.root / name, self.owner(name)
        return path.is_file() and (owner is None or sha256_of(path) == owner.files[name]["sha256"])

    def strays(self) -> list[str]:
        """Files among the WARCs that no run wrote, such as somebody's copy of one. No erasure touches them."""
        names = sorted(map(self.layout.name_of, self.layout.warcs.glob("[!.]*")))
        owners = ((name, self.layout.run_of(Path(name)), self.owner(name)) for name in names)
        return [name for name, run, owner in owners if not run or (owner and name not in owner.files)]

    def remove_retired(self) -> None:
        """The last step of an erasure. A kill may have cut it off, or a backup undone it, so every writer does it."""
        # A backup that was cut short may have a prune's log and not its new files. Then the old ones are all there is.
        pairs = (pair for number in self.prunes for pair in self.by_run[number]["replaced"].items())
        needed = {old for old, new in pairs if new not in self.replaced and not (self.layout.root / new).exists()}
        for folder in (self.layout.warcs, self.layout.log):
            paths = (folder / Path(name).name for name in self.replaced.keys() - needed if name.startswith(folder.name))
            if there := [path for path in paths if path.exists()]:
                for path in there:
                    path.unlink(missing_ok=True)
                sync(folder)
        if self.by_run:
            forget_texts(self.layout, before=run_id(max(self.by_run)))

    def _read(self, number: int, order: Order | None) -> dict[str, Any]:
        manifest = sound_manifest(self.layout, number)
        [erasure] = (
            [manifest.erasure]
            if manifest and manifest.erasure
            else read_spare(self.layout, "erasure", number) or [self._worked_out(number, order) if order else _UNKNOWN]
        )
        if "replaced" in erasure:
            return erasure
        # The first release numbered the new files in the order of the retired ones.
        names = list(manifest.files) if manifest else [path.name for path in self.layout.files_of(number)]
        stem = next((Path(name).name.partition(".")[0] for name in names if not name.endswith(WARC)), run_id(number))
        new = {f"warcs/{name}": f"warcs/{stem}-{at:03}{WARC}" for at, name in enumerate(erasure["retired"], 1)}
        return erasure | {"replaced": new, "lost": []}

    def _worked_out(self, number: int, order: Order) -> dict[str, Any]:
        """An erasure of the first release has no spare. Its notes name the files, and its order the captures."""
        retired = (log.site_notes(self.layout, number, None) or {}).get("retired", {})
        entries = list(log.entry_lines(self.layout, number))
        full, kept = set(), set()
        for path in self.layout.warcs.glob(f"*{WARC}"):
            with suppress(DamageError):
                for record, _ in salvage(path) if path.name not in retired else ():
                    kept.add(record.get("WARC-Record-ID"))
                    full |= {record.get("WARC-Record-ID")} if record.get("WARC-Type") == "response" else set()
        return {
            "reason": order.reason,
            "retired": sorted(name for name, by in retired.items() if by == order.id),
            "records": [line["record"] for line in entries if order.names(line["url"]) and line["record"] not in kept],
            "promoted": [line["record"] for line in entries if "original" in line and line["record"] in full],
        }
