"""Which vanished page became which new one? A match that is not clearly the only one is no match."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

from harvester.changes.similarity import resemblance

_ALIKE = 0.5
_MARGIN = 0.2
_FEWEST_SHINGLES = 6
# A run of words that more pages share says nothing about any of them. Passing over those keeps the work linear.
_COMMON = 8


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    url: str
    sha256: str | None
    sketch: frozenset[int] = frozenset()
    """Of its main text, without the site's boilerplate."""
    leads_to: str | None = None
    """For a vanished page, where it now redirects."""
    permanent: bool = False


def match(vanished: Sequence[Candidate], new: Sequence[Candidate]) -> dict[Candidate, Candidate]:
    pairs = dict(_by_redirect([each for each in vanished if each.leads_to], new))
    # A page that redirects has said where it went, even if that is not a new page.
    vanished = [each for each in vanished if not each.leads_to]
    for key in (lambda each: each.sha256, lambda each: each.sketch if len(each.sketch) >= _FEWEST_SHINGLES else None):
        pairs |= _by_equality(*_unpaired(vanished, new, pairs), key)
    return pairs | dict(_by_text(*_unpaired(vanished, new, pairs)))


def _unpaired(
    vanished: Sequence[Candidate], new: Sequence[Candidate], pairs: dict[Candidate, Candidate]
) -> tuple[list[Candidate], list[Candidate]]:
    taken = set(pairs.values())
    return [each for each in vanished if each not in pairs], [each for each in new if each not in taken]


def _by_redirect(redirecting: Sequence[Candidate], new: Sequence[Candidate]) -> Iterator[tuple[Candidate, Candidate]]:
    sources = defaultdict(list)
    for each in redirecting:
        sources[each.leads_to].append(each)
    for target in new:
        found = sources.get(target.url, [])
        if len(found) == 1 and found[0].permanent:
            yield found[0], target
        elif best := _clear_best({each: _score(each, target) for each in found}):
            yield best, target


def _by_equality(
    vanished: Sequence[Candidate], new: Sequence[Candidate], key: Callable[[Candidate], Hashable]
) -> dict[Candidate, Candidate]:
    old_counts, new_counts = Counter(map(key, vanished)), Counter(map(key, new))
    only = {value: each for each in new if (value := key(each)) and new_counts[value] == 1 == old_counts[value]}
    return {each: only[key(each)] for each in vanished if key(each) in only}


def _by_text(vanished: Sequence[Candidate], new: Sequence[Candidate]) -> Iterator[tuple[Candidate, Candidate]]:
    holders = defaultdict(list)
    for each in new:
        for shingle in each.sketch:
            holders[shingle].append(each)
    forward: dict[Candidate, dict[Candidate, float]] = {}
    backward: dict[Candidate, dict[Candidate, float]] = defaultdict(dict)
    for old in (each for each in vanished if len(each.sketch) >= _FEWEST_SHINGLES):
        votes = Counter(
            each for shingle in old.sketch if len(found := holders.get(shingle, ())) <= _COMMON for each in found
        )
        forward[old] = {each: _score(old, each) for each, _ in votes.most_common(4)}
        for each, score in forward[old].items():
            backward[each][old] = score
    for old, scores in forward.items():
        if (best := _clear_best(scores)) and _clear_best(backward[best]) is old:
            yield old, best


def _score(one: Candidate, other: Candidate) -> float:
    if one.sha256 and one.sha256 == other.sha256:
        return 1.0
    return resemblance(one.sketch, other.sketch) if one.sketch and other.sketch else 0.0


def _clear_best(scores: dict[Candidate, float]) -> Candidate | None:
    first, second = [*sorted(scores.values(), reverse=True), 0.0, 0.0][:2]
    return max(scores, key=scores.__getitem__) if first >= _ALIKE and first - second >= _MARGIN else None
