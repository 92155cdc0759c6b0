"""Looks over the runs that a copy already has, and sends again what is bad there."""

from collections.abc import Collection
from dataclasses import dataclass, field

from harvester.copies.chain import File
from harvester.copies.holdings import Holdings, run_of
from harvester.copies.store import digest
from harvester.copies.transfer import Transfer


@dataclass
class Findings:
    files: int = 0
    bytes: int = 0
    """Of what was read in the copy."""
    mended: list[str] = field(default_factory=list)
    bad: list[str] = field(default_factory=list)
    """Damaged in the copy, and in the source too."""
    mendable: list[str] = field(default_factory=list)
    """Damaged in the source, while the copy seems to have them whole."""


def sample(sizes: dict[str, int], percent: float, after: str) -> tuple[list[str], bool]:
    """That share of the bytes, from where the last sample ended. Also whether it ends the round."""
    left, chosen = sum(sizes.values()) * percent / 100, list[str]()
    turn = sorted((name for name in sizes if percent >= 100 or not after or _place(name) > _place(after)), key=_place)
    for name in turn:
        if chosen and left <= 0 and percent < 100:
            return chosen, False
        chosen.append(name)
        left -= sizes[name]
    return chosen, True


def _place(name: str) -> tuple[float, str]:
    """New runs join the end of the queue, before the seals."""
    return run_of(name) or float("inf"), name


def look_over(transfer: Transfer, held: Holdings, last: int, to_read: Collection[str]) -> Findings:
    """Every file's size is compared, and those `to_read` are hashed."""
    found, chain = Findings(), transfer.chain
    for link in chain.links():
        if link.number > last:
            break
        for file in (*link.files, link.own):
            if file.sha256:
                _look_at(transfer, file, held.sizes.get(file.name), found, is_read=file.name in to_read)
            elif file is link.own and held.sizes.get(file.name) and not transfer.is_on_record(file.name):
                found.mendable.append(file.name)
    return found


def _look_at(transfer: Transfer, file: File, size: int | None, found: Findings, *, is_read: bool) -> None:
    is_good = size == file.size
    if is_good and is_read:
        is_good = digest(transfer.target, file.name, transfer.count) == file.sha256
        found.files += 1
        found.bytes += size or 0
    if is_good:
        if transfer.chain.held.sizes.get(file.name) != file.size:
            found.mendable.append(file.name)
    elif transfer.send_whole(file):
        found.mended.append(file.name)
    elif not _has_the_loss(transfer, file.name, size, is_read=is_read):
        found.bad.append(file.name)


def _has_the_loss(transfer: Transfer, name: str, size: int | None, *, is_read: bool) -> bool:
    """Whether the copy has just the damage that a repair has put on record."""
    chain = transfer.chain
    if name not in chain.lost:
        return False
    if not is_read and size == chain.held.sizes.get(name):
        return True
    if (name, digest(transfer.target, name, transfer.count)) in chain.losses:
        return True
    return size is None and transfer.is_on_record(name) and transfer.send(name, None)
