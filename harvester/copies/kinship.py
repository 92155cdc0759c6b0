"""Whether a store holds a copy of this archive, and no other history."""

from pathlib import Path

from harvester.archive.layout import LITTER, Layout, run_id
from harvester.archive.manifest import Manifest, read_manifest, sound_manifest
from harvester.config.folder import FILE
from harvester.copies.chain import Chain
from harvester.copies.holdings import Holdings, manifest_name, run_of
from harvester.copies.store import Store, content
from harvester.errors import DamageError, UsageError

OWN_FOLDERS = {"log/", "warcs/", "seals/", "work/", "cache/"}


def require_apart(layout: Layout, store: Store) -> None:
    root, other = layout.root.resolve(), store.folder and store.folder.resolve()
    if other and (other.is_relative_to(root) or root.is_relative_to(other)):
        raise UsageError(f"a copy must lie apart from {layout.root}, and {store.address} does not")
    if other and other.parent == root.parent and (root.parent / FILE).is_file():
        raise UsageError(f"{store.address} would pass for one of the folder's sites; name a place outside the folder")


def require_outside_archives(store: Store) -> None:
    """There a copy would pass for that archive's strays, or be cleared away with its work or its cache."""
    place = store.folder and store.folder.resolve()
    for each in (place, *place.parents) if place else ():
        if f"{each.name}/" in OWN_FOLDERS and Layout(each.parent).exists():
            raise UsageError(f"{store.address} is in a folder that belongs to the archive {each.parent}; name another")


def foreign(names: set[str]) -> list[str]:
    return sorted(name for name in names if name.rstrip("/").rpartition("/")[2] not in LITTER)


def refuse_other_files(store: Store, names: set[str]) -> None:
    if others := foreign(names):
        raise UsageError(f"{store.address} holds other files, such as {others[0]}; name a new or empty place")


def manifest_in(store: Store, number: int) -> Manifest | None:
    raw = content(store, manifest_name(number))
    try:
        return read_manifest(Layout(Path(store.address)), number, raw) if raw else None
    except DamageError:
        return None


def shared_runs(chain: Chain, store: Store, held: Holdings) -> int:
    """How many runs the two have in common. One equal manifest vouches for all before it."""
    top = min(chain.last, held.last)
    for number in range(top, 0, -1):
        ours, theirs = sound_manifest(chain.layout, number), manifest_in(store, number)
        if ours and theirs and ours.archive and theirs.archive and ours.archive != theirs.archive:
            raise another_archive(chain, store)
        stems = chain.held.stems_of(number), held.stems_of(number)
        if ours and theirs and ours.digest == theirs.digest:
            return top
        # Where a manifest is damaged, the names of the run's files tell.
        if (ours and theirs) or (all(stems) and stems[0].isdisjoint(stems[1])):
            top = number - 1
        elif all(stems):
            return top
    return top


def another_archive(chain: Chain, store: Store) -> UsageError:
    return UsageError(f"{store.address} holds another archive than {chain.store.address}; nothing was changed")


def survey(chain: Chain, store: Store) -> Holdings:
    """Raises UsageError unless the store is empty, or holds an earlier state of the chain."""
    top = store.sizes().keys()
    held, where = Holdings(store), store.address
    if not held.last:
        if held.marks:
            _require_our_mark(chain, store, held)
        elif "harvester.toml" in top and not held.sizes:
            raise another_archive(chain, store)
        else:
            refuse_other_files(store, top - OWN_FOLDERS | held.sizes.keys() | store.sizes("seals").keys())
    if (shared := shared_runs(chain, store, held)) < min(chain.last, held.last):
        raise _diverged(chain, store, shared + 1)
    if held.last > chain.last:
        raise UsageError(
            f"{where} is ahead of {chain.store.address}: it has runs up to {run_id(held.last)}; "
            f"nothing was changed; `harvester repair --from {where}` brings them back if the archive lost them; "
            "if they were made in the copy, keep both, and copy to a new place"
        )
    # A run there may have lost its manifest, or may never have got one.
    for number in () if held.marks else sorted({run_of(name) for name in held.sizes if run_of(name) > held.last}):
        if not held.stems_of(number) <= chain.held.stems_of(number):
            raise _diverged(chain, store, number)
    return held


def _require_our_mark(chain: Chain, store: Store, held: Holdings) -> None:
    theirs = (content(store, min(held.marks)) or b"").decode(errors="replace").strip()
    if theirs and theirs != (chain.head and chain.head.archive):
        raise another_archive(chain, store)


def _diverged(chain: Chain, store: Store, number: int) -> UsageError:
    return UsageError(
        f"the history in {store.address} has diverged from that in {chain.store.address}: their runs differ from "
        f"{run_id(number)} on; nothing was changed; keep both, and copy to a new place"
    )
