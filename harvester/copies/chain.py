"""What an archive's manifests say that a copy of it must hold."""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from harvester.archive.erasures import Erasures
from harvester.archive.layout import Layout, run_id
from harvester.archive.manifest import Manifest, sound_manifest
from harvester.copies.folder_store import FolderStore
from harvester.copies.holdings import Holdings, manifest_name, run_of, seals_in
from harvester.copies.store import Store
from harvester.errors import DamageError

_OF_A_RUN = re.compile(r"(?:warcs|log)/r\d+-[\w.-]+", re.ASCII)
_WITHOUT_ORDERS = ("crawl", "patch", "import")


class File(NamedTuple):
    name: str
    size: int | None
    sha256: str | None
    """None if no sound manifest vouches for it."""


class Link(NamedTuple):
    """One run."""

    number: int
    manifest: Manifest | None
    own: File
    """The manifest as a file."""
    files: list[File]
    """Without those that an erasure has retired."""


class Chain:
    """The runs that were committed when it was made. `layout` has their manifests, and `store` all their files."""

    def __init__(self, layout: Layout, store: Store) -> None:
        self.layout, self.store = layout, store
        # In this order, no seal is of a later run, and every run's files are listed.
        self.seals = seals_in(store)
        erasures = Erasures(layout)
        self.last = erasures.last
        self.retired = {name: number for number, each in erasures.by_run.items() for name in each["replaced"]}
        """Each file that was replaced, with the run that did it."""
        self.pruned = {old: new for each in erasures.prunes for old, new in erasures.by_run[each]["replaced"].items()}
        """Those that a prune replaced, each with the file that took its place."""
        self.held = Holdings(store)
        self.losses: set[tuple[str, str | None]] = set()
        """Each file that a repair found damaged, with its hash then."""
        self._excused: dict[int, int] = defaultdict(int)
        for name, number in self.retired.items():
            self._excuse(name, number)
        for manifest in self._repairs():
            for loss in manifest.losses:
                self.losses.add((loss["file"], loss["sha256"]))
                self._excuse(loss["file"], manifest.number)
        self.lost = {name for name, _ in self.losses}

    def whole_with(self, number: int) -> int:
        """The later run that accounts for what is missing of this one. `verify` passes only once that is there too."""
        return max(number, self._excused.get(number, 0))

    @cached_property
    def head(self) -> Manifest | None:
        """The last manifest that can be read."""
        return next(filter(None, (sound_manifest(self.layout, number) for number in range(self.last, 0, -1))), None)

    def links(self, first: int = 1) -> Iterator[Link]:
        following = sound_manifest(self.layout, first)
        for number in range(first, self.last + 1):
            manifest, name = following, manifest_name(number)
            following = sound_manifest(self.layout, number + 1) if number < self.last else None
            own = File(name, self.held.sizes.get(name), None)
            if manifest and is_followed(manifest, following):
                own = own._replace(sha256=manifest.digest)
            files = self._files(number, manifest)
            yield Link(number, manifest, own, [file for file in files if file.name not in self.retired])

    def _files(self, number: int, manifest: Manifest | None) -> Iterator[File]:
        if manifest is None:
            yield from (File(name, self.held.sizes[name], None) for name in self.held.files_of(number))
            return
        for name, listed in manifest.files.items():
            if not _OF_A_RUN.fullmatch(name):
                raise DamageError(f"the manifest of {run_id(number)} in {self.store.address} names a file outside it")
            yield File(name, listed["bytes"], listed["sha256"])

    def _excuse(self, name: str, by: int) -> None:
        self._excused[run_of(name)] = max(by, self._excused[run_of(name)])

    def _repairs(self) -> Iterator[Manifest]:
        """Checking a manifest's seal costs far more than a look inside."""
        for number in range(1, self.last + 1):
            with suppress(FileNotFoundError, ValueError, LookupError, TypeError, RecursionError):
                has_losses = json.loads(self.layout.manifest(number).read_bytes())["losses"]
                if has_losses and (manifest := sound_manifest(self.layout, number)):
                    yield manifest


def is_followed(manifest: Manifest, following: Manifest | None) -> bool:
    """Whether nothing in the next run speaks against it."""
    return following is None or following.previous == manifest.digest or following.followed_damage


@contextmanager
def chain_in(store: Store) -> Iterator[Chain]:
    """Of a copy elsewhere, the manifests are fetched first, and the log of each run that may have made an order."""
    if store.folder:
        yield Chain(Layout(store.folder), store)
        return
    with tempfile.TemporaryDirectory(prefix="harvester-") as folder:
        layout, mirror, held = Layout(Path(folder)), FolderStore(Path(folder)), Holdings(store)

        def fetch(name: str) -> None:
            if name in held.sizes and name.startswith("log/"):
                with store.open(name) as stream:
                    mirror.write(name, stream)

        for name in held.marks:
            fetch(name)
        for number in range(1, held.last + 1):
            fetch(manifest_name(number))
            manifest = sound_manifest(layout, number)
            for name in () if manifest and manifest.kind in _WITHOUT_ORDERS else held.files_of(number):
                fetch(name)
        for name in () if held.marks else held.files_of(held.last + 1):  # Its manifest may be lost.
            fetch(name)
        yield Chain(layout, store)
