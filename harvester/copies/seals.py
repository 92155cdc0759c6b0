"""The seals that go with a copy. No manifest names them, but each has its hash in its name."""

import hashlib
from collections.abc import Collection

from harvester.copies.checking import Findings
from harvester.copies.holdings import seals_in
from harvester.copies.store import Store, content
from harvester.copies.transfer import Transfer


def send_seals(transfer: Transfer, last: int, found: Findings, to_read: Collection[str]) -> None:
    """Those of the runs up to `last`, which the target has by now."""
    if not transfer.chain.seals:
        return
    from harvester.seals.store import numbers_of

    there = seals_in(transfer.target)
    for name, size in transfer.chain.seals.items():
        if numbers_of(name.removeprefix("seals/"))[1] > last or (there.get(name) == size and name not in to_read):
            continue
        if name in there:
            found.files, found.bytes = found.files + 1, found.bytes + there[name]
        if name in there and _hash_if_whole(transfer.target, name):
            found.mendable += [name] * (there[name] != size)
        elif (sha256 := _hash_if_whole(transfer.source, name)) and transfer.send(name, sha256):
            found.mended += [name] * (name in there)
        elif not transfer.is_on_record(name):
            found.bad.append(name)
        elif name not in there:
            transfer.send(name, None)


def _hash_if_whole(store: Store, name: str) -> str | None:
    from harvester.seals.store import is_whole

    data = content(store, name) or b""
    return hashlib.sha256(data).hexdigest() if is_whole(name.removeprefix("seals/"), data) else None
