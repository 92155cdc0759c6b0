"""A run's checks, packed by blocks of entry numbers, so that one entry's can be read without the rest."""

import zlib
from array import array
from collections import defaultdict

from harvester.archive.log import CheckGroup
from harvester.archive.records import How

BLOCK = 4096
_HOWS = list(How)


class Blocks:
    """An entry's slot holds its seconds and its outcome in one number, or 0 for no check."""

    def __init__(self) -> None:
        self._slots: defaultdict[int, array[int]] = defaultdict(lambda: array("I", [0]) * BLOCK)

    def add(self, group: CheckGroup) -> None:
        code, slots = _HOWS.index(group.how) + 1, self._slots
        for entry, seconds in zip(group.entries, group.seconds, strict=False):
            slots[entry // BLOCK][entry % BLOCK] = min(seconds, 2**28 - 1) << 4 | code

    def packed(self) -> list[tuple[int, bytes]]:
        return [(block, zlib.compress(slots.tobytes())) for block, slots in self._slots.items()]


def unpack(data: bytes) -> "array[int]":
    return array("I", zlib.decompress(data))


def read_slot(slots: "array[int]", entry: int) -> tuple[How, int] | None:
    value = slots[entry % BLOCK]
    return (_HOWS[(value & 15) - 1], value >> 4) if value else None
