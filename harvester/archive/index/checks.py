"""A run's checks, packed by blocks of entry numbers, so that one entry's can be read without the rest."""

import zlib
from array import array
from collections.abc import Iterable

from harvester.archive.log import CheckGroup
from harvester.archive.records import How

BLOCK = 4096
_HOWS = list(How)


def pack(groups: Iterable[CheckGroup]) -> dict[int, bytes]:
    """An entry's slot holds its seconds and its outcome in one number, or 0 for no check."""
    blocks: dict[int, array[int]] = {}
    for group in groups:
        code = _HOWS.index(group.how) + 1
        for entry, seconds in zip(group.entries, group.seconds, strict=False):
            block, slot = divmod(entry, BLOCK)
            if block not in blocks:
                blocks[block] = array("I", [0]) * BLOCK
            blocks[block][slot] = min(seconds, 2**28 - 1) << 4 | code
    return {block: zlib.compress(slots.tobytes()) for block, slots in blocks.items()}


def unpack(data: bytes) -> "array[int]":
    return array("I", zlib.decompress(data))


def read_slot(slots: "array[int]", entry: int) -> tuple[How, int] | None:
    value = slots[entry % BLOCK]
    return (_HOWS[(value & 15) - 1], value >> 4) if value else None
