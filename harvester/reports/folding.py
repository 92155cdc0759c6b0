"""Orders differences for a reader: content first, and one and the same change of layout told once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from harvester.changes.summary import differing_starts
from harvester.changes.versions import CONTENT, LAYOUT, NOISE
from harvester.reports.diff import Difference


def folded(differences: Iterable[Difference]) -> Iterator[tuple[Difference, list[str]]]:
    """Each with the further URLs that changed in the same way."""
    minor: dict[str, list[Difference]] = defaultdict(list)
    for each in differences:
        if each.kind == "moved" and each.extent != CONTENT:
            minor[repr(differing_starts(each.from_ or "", each.url))].append(each)
        elif each.kind == "modified" and each.extent in (LAYOUT, NOISE):
            edits = [span for passage in each.text for span in passage if span.op != "same"]
            minor[repr((each.extent, edits, [urls for _, urls in reference_changes(each)]))].append(each)
        else:
            yield each, []
    for first, *rest in sorted(minor.values(), key=len, reverse=True):
        yield first, [each.url for each in rest]


def title(difference: Difference) -> str:
    label = (
        difference.extent if difference.kind == "modified" and difference.extent in (LAYOUT, NOISE) else difference.kind
    )
    return f"{label} {f'{difference.from_} -> ' if difference.from_ else ''}{difference.url}"


def reference_changes(difference: Difference) -> list[tuple[str, list[str]]]:
    lists = {
        "link removed": difference.links_removed,
        "link added": difference.links_added,
        "asset removed": difference.assets_removed,
        "asset added": difference.assets_added,
        "asset changed": difference.assets_changed,
    }
    return [(label, urls) for label, urls in lists.items() if urls]
