"""How alike two texts are, from small sketches of their runs of words."""

import heapq
from collections.abc import Sequence, Set
from zlib import crc32

SKETCH = 128
_RUN = 3


def shingles(words: Sequence[str]) -> set[int]:
    codes = [crc32(word.encode("utf-8", "replace")) for word in words]
    return set(map(hash, zip(*(codes[start:] for start in range(min(_RUN, len(codes)))), strict=False)))


def sketch(found: Set[int]) -> frozenset[int]:
    return frozenset(heapq.nsmallest(SKETCH, found))


def resemblance(one: Set[int], other: Set[int]) -> float:
    """The Jaccard index, estimated from two sketches."""
    union = sorted(one | other)[:SKETCH]
    return sum(each in one and each in other for each in union) / len(union) if union else 1.0
