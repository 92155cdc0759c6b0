"""A run's changes, a line each: as far as the log alone tells."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from harvester.archive.categories import TOLD, Category
from harvester.archive.views import Change
from harvester.changes.versions import LAYOUT, NOISE
from harvester.reports.folding import ORDER, differing_starts
from harvester.reports.summary import ages
from harvester.reports.wording import counted

LISTING, REDIRECT, ASSET, UNTOLD = "listings", "redirects", "assets", "untold"
TIMES = "times"
_FOLD_FROM = 3


@dataclass(frozen=True)
class Item:
    """One line, standing for one change or many."""

    label: str
    """A kind of change for pages and documents; otherwise listings, layout, redirects, assets, times or noise."""
    changes: list[Change]
    about: str = ""
    """What is said of them all. Without it, the line names its one change."""
    title: str | None = None
    """Of `url`, for people."""
    note: str = ""
    page: str | None = None
    """The page, unchanged itself, in whose main text the changes lie."""

    @property
    def is_article(self) -> bool:
        return self.label in ORDER

    @property
    def name(self) -> str:
        change = self.changes[0]
        address = self.page or " -> ".join(filter(None, (change.from_, change.url, change.location)))
        return f"“{self.title}” {address}" if self.title else address

    @property
    def url(self) -> str:
        return self.page or self.changes[0].url

    @property
    def text(self) -> str:
        text = f"{self.about}{', such as' if len(self.changes) > 1 else ':'} {self.name}" if self.about else self.name
        notes = "; ".join(filter(None, (self.note, self.pruned)))
        return f"{text} ({notes})" if notes else text

    @property
    def pruned(self) -> str:
        """What is to be said of those of its versions that a prune has removed."""
        runs = [change.pruned for change in self.changes if change.pruned]
        some = f"{len(runs):,} " * (len(runs) < len(self.changes))
        return f"{some}pruned by {', '.join(sorted(set(runs)))}" if runs else ""


def label_of(category: str, kind: str, extent: str | None, is_redirect: bool) -> str:
    """As far as the index tells. A listing is known only by reading it."""
    if category not in (*TOLD, Category.ASSET):
        return UNTOLD
    if kind in ("modified", "added") and extent == NOISE:
        return NOISE
    if category == Category.ASSET:
        return ASSET
    if is_redirect and kind != "moved":
        return REDIRECT
    if kind == "added" and extent:  # A held file has changed, and come under a new signature.
        return "modified"
    return LAYOUT if kind == "modified" and extent == LAYOUT else kind


def single(change: Change) -> Item:
    """Unfolded, whatever its category."""
    label = change.extent if change.extent in (LAYOUT, NOISE) else change.extent and "modified"
    return Item(label or change.kind, [change], note="" if change.category in TOLD else change.category)


def grouped(changes: Iterable[Change], is_redirect: Callable[[Change], bool]) -> dict[str, list[Change]]:
    groups: dict[str, list[Change]] = defaultdict(list)
    for change in changes:
        groups[label_of(change.category, change.kind, change.extent, is_redirect(change))].append(change)
    return groups


def summarise(changes: Iterable[Change]) -> list[Item]:
    """For one who has the changes but not their archive. No listing or like edit is folded."""
    groups = grouped(changes, lambda change: change.kind == "added" and bool(change.location))
    articles = (moves(groups[kind]) if kind == "moved" else map(single, groups[kind]) for kind in ORDER)
    return [*chain(*articles), *minor_items(groups)]


def moves(changes: list[Change]) -> Iterator[Item]:
    folders: dict[tuple[str, str], list[Change]] = defaultdict(list)
    for move in changes:
        folders[differing_starts(move.from_ or "", move.url)].append(move)
    for (old, new), found in folders.items():
        yield Item("moved", found, f"{old}/ -> {new}/ ({named(found)})") if len(found) > 1 else single(found[0])


def minor_items(groups: dict[str, list[Change]]) -> Iterator[Item]:
    if found := groups[LISTING]:
        verb = "quotes" if len(found) == 1 else "quote"
        yield Item(LISTING, found, f"{counted(len(found), 'page')} that only {verb} these{_kinds(found, 'modified')}")
    if len(found := groups[LAYOUT]) >= _FOLD_FROM:
        yield Item(LAYOUT, found, named(found))
    else:
        yield from (Item(LAYOUT, [change]) for change in found)
    for label in (REDIRECT, ASSET):
        if found := groups[label]:
            yield Item(label, found, by_kind(Counter(change.kind for change in found)))
    if found := groups[TIMES]:
        advice = f"to stop storing these, try: harvester noise --pattern '{ages.RULE}'"
        yield Item(TIMES, found, f"only a “… ago” grew older on {named(found)}", note=advice)
    if found := groups[NOISE]:
        yield Item(NOISE, found, counted(len(found), "URL"))


def _kinds(changes: list[Change], usual: str) -> str:
    counts = Counter(change.kind for change in changes if change.kind != usual)
    return f" ({by_kind(counts)})" if counts else ""


def by_kind(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[kind]:,} {kind}" for kind in ORDER if counts[kind])


def named(changes: list[Change]) -> str:
    counts = Counter(change.category for change in changes)
    return " and ".join(counted(counts[category], category) for category in TOLD if counts[category])
