"""Changes as a person would tell them: content first, a moved folder as one move, a new layout as one line."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from harvester.archive.views import Change
from harvester.changes.versions import LAYOUT, NOISE

_FOLD_FROM = 3
_ORDER = ("modified", "added", "moved", "deleted", LAYOUT, NOISE, "plumbing")


@dataclass(frozen=True)
class Item:
    """One line of a summary, standing for one change or many."""

    label: str
    text: str
    changes: list[Change]


def summarise(changes: Iterable[Change]) -> list[Item]:
    groups: dict[str, list[Change]] = defaultdict(list)
    for change in changes:
        minor = change.extent if change.extent in (LAYOUT, NOISE) else None
        groups["plumbing" if change.plumbing else minor or change.kind].append(change)
    items: list[Item] = []
    for label in _ORDER:
        found = groups[label]
        if label == "moved":
            items += _moves(found)
        elif label in (LAYOUT, NOISE) and len(found) >= _FOLD_FROM:
            items.append(Item(label, f"{len(found):,} URLs, such as {found[0].url}", found))
        else:
            items += [single(change) for change in found]
    return items


def summarise_site(changes: Iterable[Change]) -> list[Item]:
    """Without robots.txt and sitemaps."""
    return summarise(change for change in changes if not change.plumbing)


def single(change: Change) -> Item:
    label = change.extent if change.extent in (LAYOUT, NOISE) else change.kind
    source, target = f"{change.from_} -> " if change.from_ else "", f" -> {change.location}" if change.location else ""
    return Item(label or change.kind, source + change.url + target, [change])


def _moves(moves: list[Change]) -> Iterator[Item]:
    folders: dict[tuple[str, str], list[Change]] = defaultdict(list)
    for move in moves:
        folders[differing_starts(move.from_ or "", move.url)].append(move)
    for (old, new), found in folders.items():
        if len(found) > 1:
            yield Item("moved", f"{old}/ -> {new}/ ({len(found):,} URLs)", found)
        else:
            yield single(found[0])


def differing_starts(old: str, new: str) -> tuple[str, str]:
    before, after = old.split("/"), new.split("/")
    while min(len(before), len(after)) > 3 and before[-1] == after[-1]:
        before.pop()
        after.pop()
    return "/".join(before), "/".join(after)
