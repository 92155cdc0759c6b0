"""Orders differences for a reader: pages and documents first, and one and the same change told once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, repeat

from harvester.archive.categories import TOLD
from harvester.changes.versions import CONTENT, LAYOUT, NOISE
from harvester.reports.diff import Difference
from harvester.reports.parts import PART_NAMES
from harvester.reports.words import Passage

ORDER = ("deleted", "moved", "added", "modified")
"""In which people are told."""


def folded(differences: Iterable[Difference]) -> Iterator[tuple[Difference, list[str]]]:
    """Each with the further URLs that changed in the same way."""
    alike: dict[object, list[Difference]] = defaultdict(list)
    for each in differences:
        edits = [span for passage in each.text for span in _edits(passage)]
        if each.kind == "moved" and each.extent != CONTENT:
            titles = [_edits(passage) for part, passage in zip(each.parts, each.text, strict=False) if part == "title"]
            alike[each.category in TOLD, differing_starts(each.from_ or "", each.url), repr(titles)].append(each)
        elif _is_minor(each):
            alike[each.category in TOLD, repr((each.extent, edits, reference_changes(each)))].append(each)
        else:
            alike[each.url].append(each)
    for first, *rest in sorted(alike.values(), key=_place):
        yield first, [each.url for each in rest]


def _edits(passage: Passage) -> Passage:
    return [span for span in passage if span.op != "same"]


def _is_minor(difference: Difference) -> bool:
    return difference.kind == "modified" and difference.extent in (LAYOUT, NOISE)


def _place(alike: list[Difference]) -> tuple[object, ...]:
    first = alike[0]
    return first.category not in TOLD, _is_minor(first), ORDER.index(first.kind), first.listing, -len(alike)


def differing_starts(old: str, new: str) -> tuple[str, str]:
    before, after = old.split("/"), new.split("/")
    while min(len(before), len(after)) > 3 and before[-1] == after[-1]:
        before.pop()
        after.pop()
    return "/".join(before), "/".join(after)


def title(difference: Difference) -> str:
    label = (
        difference.extent if difference.kind == "modified" and difference.extent in (LAYOUT, NOISE) else difference.kind
    )
    name = f" “{difference.title}”" if difference.title and not _is_minor(difference) else ""
    return f"{label} {f'{difference.from_} -> ' if difference.from_ else ''}{difference.url}" + name


def by_part(difference: Difference) -> list[tuple[str, list[Passage]]]:
    """Its passages under the names of their parts. The main text alone needs no name."""
    is_plain = set(difference.parts) <= {"main"}
    pairs = zip(difference.parts or repeat("main"), difference.text, strict=False)
    return [
        ("" if is_plain else PART_NAMES[part], [passage for _, passage in alike])
        for part, alike in groupby(pairs, lambda pair: pair[0])
    ]


def reference_changes(difference: Difference) -> list[tuple[str, list[str]]]:
    lists = {
        "link removed": difference.links_removed,
        "link added": difference.links_added,
        "asset removed": difference.assets_removed,
        "asset added": difference.assets_added,
        "asset changed": difference.assets_changed,
    }
    return [(label, urls) for label, urls in lists.items() if urls]
