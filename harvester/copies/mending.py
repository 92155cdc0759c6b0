"""Mends an archive from a copy. Restoring a lost one is the same, with everything missing."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from harvester.archive.commit import recover
from harvester.archive.erasures import Erasures
from harvester.archive.index import open_index
from harvester.archive.layout import Layout, run_id
from harvester.archive.lock import writer_lock
from harvester.archive.manifest import Manifest, sound_manifest
from harvester.arguments import OnProgress
from harvester.copies.chain import Chain, chain_in, is_followed
from harvester.copies.checking import Findings
from harvester.copies.folder_store import FolderStore
from harvester.copies.holdings import Holdings, manifest_name, run_of, seals_in, stem_of
from harvester.copies.kinship import OWN_FOLDERS, another_archive, require_apart, shared_runs
from harvester.copies.records import CopyRecord, read_records, save
from harvester.copies.seals import send_seals
from harvester.copies.sending import Sender
from harvester.copies.settings_files import OF_AN_ARCHIVE, fetch_settings
from harvester.copies.store import Store, digest
from harvester.copies.transfer import Transfer
from harvester.errors import DamageError, UsageError


@dataclass(frozen=True)
class Fetched:
    source: str
    run: str | None
    """The archive's last run now."""
    time: datetime | None
    """When that ended."""
    runs: int
    """How many the archive lacked, and got."""
    mended: tuple[str, ...]
    """The files of its other runs that were taken."""
    bytes: int
    diverged: str | None
    """The first run in which the copy's history differs. Nothing from there on was taken."""
    is_restore: bool
    prune: str | None = None
    """A later run of the copy that would remove versions which the archive has. Then no run was taken."""


def mend(layout: Layout, store: Store, progress: OnProgress = None) -> Fetched:
    require_apart(layout, store)
    own = FolderStore(layout.root)
    with chain_in(store) as theirs:
        if not (theirs.last or "harvester.toml" in store.sizes()):
            raise UsageError(f"{store.address} holds no copy of an archive")
        if not (before := Holdings(own)).sizes and own.sizes().keys() - OWN_FOLDERS:
            layout.require_usable()
        shared_runs(theirs, own, before)
        with writer_lock(layout):
            own.tidy()
            transfer, held = Transfer(theirs, own, progress), Holdings(own)
            last = max(held.last, layout.last_number())
            shared = shared_runs(theirs, own, held)
            if not shared and held.last and theirs.last:
                raise another_archive(theirs, own)
            is_kin = shared == min(theirs.last, held.last) and _has_no_other_run(theirs, held, layout)
            prune = _later_prune(theirs, held) if is_kin else None
            takes_runs = is_kin and not prune
            if takes_runs and (held.last < theirs.last or not last):
                _refuse_to_undo_erasure(layout, theirs, held)
                Sender(transfer, held, as_found=True).send_runs()
            mended = [*_manifests(transfer, layout, shared)]
            mended += _files(transfer, layout, last)
            mended += _seals(transfer, theirs.last if takes_runs else shared, last)
            mended += [name for name in OF_AN_ARCHIVE if fetch_settings(store, own, name) and last]
            with suppress(DamageError):
                recover(layout)
            Erasures(layout).remove_retired()
            if transfer.files:
                open_index(layout, rebuild=True).close()
            if not last and store.address not in read_records(layout):
                save(layout, CopyRecord(store.address, theirs.last, theirs.last, datetime.now(UTC)))
        now = layout.last_number()
        head = sound_manifest(layout, now)
        return Fetched(
            *(store.address, run_id(now) if now else None, head.finished if head else None),
            *(max(0, theirs.last - last) if takes_runs else 0, tuple(mended), transfer.bytes),
            *(None if is_kin else run_id(shared + 1), not last, prune),
        )


def _later_prune(theirs: Chain, held: Holdings) -> str | None:
    """Somebody may have pruned only the copy, and a repair must not remove anything that nobody was asked about."""
    here = (theirs.retired[name] for name in theirs.pruned if name in held.sizes and run_of(name) <= held.last)
    number = min((number for number in here if number > held.last), default=0)
    return run_id(number) if number else None


def _has_no_other_run(theirs: Chain, held: Holdings, layout: Layout) -> bool:
    """A run whose manifest is lost here must be the copy's run of that number."""
    numbers = range(held.last + 1, min(theirs.last, layout.last_number()) + 1)
    return all(held.stems_of(number) <= theirs.held.stems_of(number) for number in numbers)


def _manifests(transfer: Transfer, layout: Layout, shared: int) -> Iterator[str]:
    """From the last to the first, since each vouches for the one before it."""
    following = None
    for number in range(layout.last_number(), 0, -1):
        ours, name = sound_manifest(layout, number), manifest_name(number)
        if not (ours and is_followed(ours, following)):
            theirs = sound_manifest(transfer.chain.layout, number) if number <= transfer.chain.last else None
            is_vouched = bool(theirs and following and following.previous == theirs.digest)
            fits = theirs and number <= shared and is_followed(theirs, following) and _fits(theirs, layout)
            if theirs and (is_vouched or fits) and transfer.send(name, theirs.digest):
                ours = theirs
                yield name
        following = ours


def _fits(manifest: Manifest, layout: Layout) -> bool:
    """Where no later manifest has its hash, it must follow the one before, and name the files that are here."""
    previous = sound_manifest(layout, manifest.number - 1)
    stems = {stem_of(layout.name_of(path)) for path in layout.files_of(manifest.number)}
    return (not previous or is_followed(previous, manifest)) and stems <= set(map(stem_of, manifest.files))


def _files(transfer: Transfer, layout: Layout, last: int) -> Iterator[str]:
    """Of the runs that the archive had. What either of the two has retired stays away."""
    ours = Chain(layout, transfer.target)
    unwanted = {*transfer.chain.retired, *_replaced_after(layout, ours.held, ours.last)}
    for link in ours.links():
        for name, _, sha256 in link.files if link.number <= last else ():
            is_wanted = sha256 and name not in unwanted and digest(ours.store, name, transfer.count) != sha256
            if is_wanted and transfer.send(name, sha256):
                yield name


def _seals(transfer: Transfer, shared: int, last: int) -> list[str]:
    had = seals_in(transfer.target)
    send_seals(transfer, shared, found := Findings(), transfer.chain.seals)
    return found.mended + [name for name in seals_in(transfer.target) if name not in had and last]


def _replaced_after(layout: Layout, held: Holdings, last: int) -> Iterator[str]:
    """An erasure whose whole log is lost has left its WARC files, and each names the one that it replaces."""
    for name in held.sizes:
        if name.startswith("warcs/") and run_of(name) > last and not layout.is_under_way(layout.root / name):
            with suppress(zlib.error), (layout.root / name).open("rb") as file:
                info = zlib.decompressobj(31).decompress(file.read(4096), 4096)
                if found := re.search(rb"\ndescription: Replaces ([\w.-]+)\r", info):
                    yield f"warcs/{found[1].decode()}"


def _refuse_to_undo_erasure(layout: Layout, theirs: Chain, held: Holdings) -> None:
    for name in _replaced_after(layout, held, theirs.last):
        raise DamageError(
            f"{name} was erased from or pruned after the last run in {theirs.store.address}, and that run's log is "
            "lost; nothing was changed; restore the copy into a new folder, and repeat the erasure there"
        )
