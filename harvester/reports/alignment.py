"""Which stretches of two sequences are the same. It is difflib's answer, at lengths that difflib cannot take."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby

Opcode = tuple[str, int, int, int, int]

# difflib takes quadratic time. Beyond the first number of pairs it gets pieces; beyond the second, nothing.
_MANY_PAIRS, _MOST_PAIRS = 250_000, 25_000_000


def alignment(old: Sequence[str], new: Sequence[str]) -> Iterator[Opcode]:
    """Stretches that are "equal" and those that are to "replace", by turns, with their bounds in each sequence."""
    pieces = (each for each in _pieces(old, new) if each[1] < each[2] or each[3] < each[4])
    for is_equal, alike in groupby(pieces, lambda each: each[0] == "equal"):
        run = list(alike)
        yield "equal" if is_equal else "replace", run[0][1], run[-1][2], run[0][3], run[-1][4]


def _pieces(old: Sequence[str], new: Sequence[str]) -> Iterator[Opcode]:
    a = c = 0
    for b, d in [*(_anchors(old, new) if len(old) * len(new) > _MANY_PAIRS else ()), (len(old), len(new))]:
        if a < b or c < d:
            yield from ((op, a + i, a + j, c + k, c + m) for op, i, j, k, m in _matched(old[a:b], new[c:d]))
        yield "equal", b, min(b + 1, len(old)), d, min(d + 1, len(new))
        a, c = b + 1, d + 1


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The places of items that each has once: as many as are in the same order, as in a patience diff."""
    in_old, in_new = Counter(old), Counter(new)
    places = {item: at for at, item in enumerate(new) if in_old[item] == in_new[item] == 1}
    ends: list[int] = []
    ranked = []
    for at, item in enumerate(old):
        if (place := places.get(item)) is not None:
            rank = bisect_left(ends, place)
            ends[rank : rank + 1] = [place]
            ranked.append((rank, at, place))
    chain: list[tuple[int, int]] = []
    for rank, at, place in reversed(ranked):
        if rank == len(ends) - len(chain) - 1:
            chain.append((at, place))
    return chain[::-1]


def _matched(old: Sequence[str], new: Sequence[str]) -> Iterator[Opcode]:
    shortest = min(len(old), len(new))
    start = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    tail = next((at for at in range(shortest - start) if old[-1 - at] != new[-1 - at]), shortest - start)
    old_end, new_end = len(old) - tail, len(new) - tail
    pairs = (old_end - start) * (new_end - start)
    yield "equal", 0, start, 0, start
    if pairs > _MOST_PAIRS:
        yield "replace", start, old_end, start, new_end
    else:
        matcher = SequenceMatcher(None, old[start:old_end], new[start:new_end], autojunk=pairs > _MANY_PAIRS)
        yield from ((op, start + a, start + b, start + c, start + d) for op, a, b, c, d in matcher.get_opcodes())
    yield "equal", old_end, len(old), new_end, len(new)
