"""Makes or renews one copy, and remembers how that went."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime

from harvester.archive.layout import Layout, run_id
from harvester.archive.lock import writer_lock
from harvester.archive.manifest import sound_manifest
from harvester.arguments import OnProgress
from harvester.copies.chain import Chain
from harvester.copies.checking import look_over, sample
from harvester.copies.folder_store import FolderStore
from harvester.copies.holdings import Holdings, run_of
from harvester.copies.kinship import require_apart, require_outside_archives, survey
from harvester.copies.records import CopyRecord, in_hand, save
from harvester.copies.seals import send_seals
from harvester.copies.sending import Sender
from harvester.copies.settings_files import OF_AN_ARCHIVE, send_settings
from harvester.copies.store import Store, open_store
from harvester.copies.transfer import Transfer
from harvester.errors import Exit, HarvesterError, one_line

Warn = Callable[[str], None]


@dataclass(frozen=True)
class Copied:
    target: str
    run: str | None = None
    """The last that the copy has."""
    time: datetime | None = None
    """When that run ended."""
    runs: int = 0
    files: int = 0
    bytes: int = 0
    """The runs, files and bytes that were sent."""
    removed: int = 0
    """Files that an erasure or a prune had retired."""
    checked_files: int = 0
    checked_bytes: int = 0
    mended: tuple[str, ...] = ()
    """Files that were bad in the copy, and were sent again."""
    kept: tuple[str, ...] = ()
    """What still holds erased bytes there."""
    error: str | None = None
    """Why the copy is not level with the archive, or one of the two not whole."""
    status: Exit = Exit.DONE
    site: str | None = None


def replicate(
    layout: Layout, target: str, percent: float, warn: Warn, progress: OnProgress = None, *, unasked: bool = False
) -> Copied:
    """Also reads `percent` of the copy's bytes. `unasked`, it does not start again where a copy has vanished."""
    with in_hand(layout, target) as record:
        try:
            require_apart(layout, store := open_store(target))
            require_outside_archives(store)
            while True:
                chain = Chain(layout, FolderStore(layout.root))
                _notice_loss(survey(chain, store), record, warn, unasked=unasked)
                with _locked(store):
                    done = _send(Transfer(chain, store, progress), record, percent, warn)
                # An erasure that came meanwhile has taken files away.
                if not done.error or layout.last_number() == chain.last:
                    break
        except (HarvesterError, OSError) as error:
            # A slip of the keyboard is not a copy to be watched.
            if record.copied or unasked:
                _remember(layout, record, one_line(error), warn)
            raise
        _remember(layout, record, done.error, warn)
    return done


def replicate_each(
    layout: Layout, targets: Iterable[str], percent: float, warn: Warn, progress: OnProgress, *, unasked: bool = False
) -> Iterator[Copied]:
    """One that fails keeps no other from being made."""
    for target in targets:
        try:
            yield replicate(layout, target, percent, warn, progress, unasked=unasked)
        except (HarvesterError, OSError) as error:
            yield Copied(target, error=one_line(error), status=getattr(error, "status", Exit.FAILED))


def _locked(store: Store) -> AbstractContextManager[None]:
    """S3 has no lock. There a manifest is created only if there is none."""
    return writer_lock(Layout(store.folder)) if store.folder else nullcontext()


def _notice_loss(held: Holdings, record: CopyRecord, warn: Warn, *, unasked: bool) -> None:
    if record.last and not held.sizes:
        gone = f"the copy in {record.target} is gone"
        if unasked:
            raise HarvesterError(f"{gone}; is its disk mounted? `harvester replicate` starts it again")
        warn(f"{gone}, so it is made anew")
        vars(record).update(vars(CopyRecord(record.target)))


def _send(transfer: Transfer, record: CopyRecord, percent: float, warn: Warn) -> Copied:
    chain, store, now = transfer.chain, transfer.target, datetime.now(UTC)
    held = survey(chain, store)
    before = held.last
    _refuse_to_spread_loss(transfer, held)
    store.tidy()
    (sender := Sender(transfer, held)).send_runs()
    record.last = sender.reached
    removed = sender.remove_retired()
    record.kept = store.purge({name for name, by in chain.retired.items() if by <= sender.reached})
    record.erased_to = sender.reached
    for name in OF_AN_ARCHIVE:
        send_settings(chain.store, store, name, warn)
    to_read, ends_round = list[str](), False
    if percent:
        held = Holdings(store)
        sizes = {name: size for name, size in held.sizes.items() if 0 < run_of(name) <= sender.reached}
        to_read, ends_round = sample(sizes | chain.seals, percent, record.sampled_to)
    suspects = {*to_read, *record.bad}
    found = look_over(transfer, held, sender.reached if percent else before, suspects)
    send_seals(transfer, sender.reached, found, suspects)
    if percent:
        began = record.round_began if record.sampled_to and percent < 100 else now
        record.sampled_to, record.round_began = "" if ends_round else to_read[-1], began
        record.checked = began if ends_round else record.checked
    record.bad, record.copied = found.bad, record.copied if sender.stopped_at and record.copied else now
    head = sound_manifest(chain.layout, sender.reached)
    error = _error(chain, store, sender.stopped_at, found.bad, found.mendable)
    if on_record := [name for name in found.mendable if name in chain.lost]:
        warn(f"the copy still has {_named(on_record)} whole; `harvester repair --from {store.address}` undoes the loss")
    return Copied(
        *(store.address, run_id(sender.reached) if sender.reached else None, head.finished if head else None),
        *(sender.reached - before, transfer.files, transfer.bytes, len(removed), found.files, found.bytes),
        *(tuple(found.mended), tuple(record.kept), error),
        Exit.FAILED if error else Exit.PARTIAL if record.kept else Exit.DONE,
    )


def _refuse_to_spread_loss(transfer: Transfer, held: Holdings) -> None:
    """A prune's damaged file must not take the place of the whole one from which it was made."""
    chain = transfer.chain
    for old in sorted(chain.pruned.keys() & held.sizes.keys()):
        new = old
        while chain.pruned.get(new, new) > new:
            new = chain.pruned[new]
        if new not in chain.retired and new not in held.sizes and transfer.is_on_record(new):
            raise HarvesterError(
                f"the archive has lost captures of {new}, which {transfer.target.address} still has in {old}; "
                "carrying the prune there would remove them, so nothing was changed; mend the archive from a copy "
                "that has the prune, or else keep this one and copy to a new place"
            )


def _error(chain: Chain, store: Store, stopped_at: str | None, bad: list[str], mendable: list[str]) -> str | None:
    root, unknown = chain.layout.root, [name for name in mendable if name not in chain.lost]
    parts = (
        stopped_at
        and f"{root / stopped_at} is damaged or missing, so its run and those after it were not copied; "
        "mend it with `harvester repair --from` another copy, or else run `harvester repair`",
        bad and f"the copy's {_named(bad)} is bad or missing, and the archive has no good one to send",
        unknown and f"the archive has lost {_named(unknown)}; run `harvester repair --from {store.address}`",
    )
    return "; ".join(part for part in parts if isinstance(part, str)) or None


def _named(names: list[str]) -> str:
    return names[0] + f" and {len(names) - 1:,} more" * (len(names) > 1)


def _remember(layout: Layout, record: CopyRecord, error: str | None, warn: Warn) -> None:
    record.error, record.failing_since = error, (record.failing_since or datetime.now(UTC)) if error else None
    try:
        save(layout, record)
    except OSError as failure:
        warn(f"`status` will not know of this copy: {one_line(failure)}")
