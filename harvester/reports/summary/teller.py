"""Folds a run's changes by what its pages say: articles first, then what merely follows from them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from harvester.archive.categories import Category
from harvester.archive.reader import Reader
from harvester.archive.views import Change
from harvester.changes.noise.rules import Noise
from harvester.changes.versions import CONTENT, LAYOUT
from harvester.content.text import HTML
from harvester.errors import UsageError
from harvester.pages.links import Links
from harvester.pages.titles import Titles
from harvester.reports.diff import noise_of
from harvester.reports.folding import ORDER
from harvester.reports.summary import edits
from harvester.reports.summary.items import ASSET, LISTING, TIMES, Item, grouped, minor_items, moves, named, single
from harvester.reports.summary.listings import Revision, listings
from harvester.reports.summary.outlines import Outline, Outlines
from harvester.reports.summary.signposts import Signposts, is_otherwise_unchanged
from harvester.reports.wording import counted
from harvester.times import TICK

MOST_READ = 60_000_000
"""Bytes of pages that are compared for one run."""

_RESERVE = MOST_READ // 10
"""For the unchanged pages that lists quote."""
_MANY = 5
_FILE_NAME = re.compile(r"(?<=[/=])[^/=&?]+\.[a-zA-Z]\w{1,3}(?=[?&]|$)")
_MOST_TRACED = 40


@dataclass
class Folded:
    items: list[Item] = field(default_factory=list)
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By label and category."""
    is_whole: bool = True
    """Every page was compared, so none that is told could have been folded."""


class Teller:
    """Folds one run after another."""

    def __init__(self, reader: Reader) -> None:
        self.reader, self.titles = reader, Titles(reader)
        self.read = 0
        """Bytes, in all runs."""

    @cached_property
    def _noise(self) -> Noise:
        try:
            return noise_of(self.reader)
        except UsageError:  # A mistake in the settings stops no reader.
            return Noise()

    @property
    def is_spent(self) -> bool:
        """For those who go through many runs and can do without the rest."""
        return self.read > MOST_READ

    def titled(self, item: Item) -> Item:
        if item.page:
            end = self.reader.run(item.changes[0].run).finished
            return replace(item, title=self.titles.shown(self.reader.index.at(item.page, end)))
        return replace(item, title=self.titles.shown_for(item.changes[0]))

    def fold(self, changes: Iterable[Change]) -> Folded:
        """Titles are left for `titled`, since most lines of a huge run are never shown."""
        groups = grouped(changes, self._is_redirect)
        outlines = Outlines(self.reader, self._noise, MOST_READ)
        revisions = self._revisions(groups, outlines)
        self._take_aged(groups, revisions)
        self._take_listings(groups, revisions, outlines)
        pictures = _new_pictures(groups, revisions)
        for url, assets in self._replaced_pictures(groups, outlines).items():
            pictures[url] += assets
        owned = {asset.url for assets in pictures.values() for asset in assets}
        groups[ASSET] = [asset for asset in groups[ASSET] if asset.url not in owned]
        self.read += MOST_READ - outlines.left
        found = Folded(is_whole=outlines.left > _RESERVE)
        found.counts.update((label, change.category) for label, group in groups.items() for change in group)
        found.items += [single(change) for change in groups["deleted"]]
        found.items += moves(groups["moved"])
        found.items += [_with(single(change), pictures.pop(change.url, [])) for change in groups["added"]]
        found.items += _edits(groups["modified"], revisions, pictures, found.is_whole)
        found.items += [
            Item("modified", assets, note=_of_pictures(assets), page=url) for url, assets in pictures.items()
        ]
        found.counts["modified", Category.PAGE] += len(pictures)
        found.items += minor_items(groups)
        return found

    def _is_redirect(self, change: Change) -> bool:
        if change.kind == "added" or not (change.kind == "deleted" or change.location):
            return bool(change.location)
        before = self.reader.logged.at(change.url, change.time - TICK)
        return bool(before and before.entry.location)

    def _revisions(self, groups: dict[str, list[Change]], outlines: Outlines) -> dict[str, Revision]:
        """Short URLs come first, as those of listings mostly are. Where no page was edited, no list was."""
        found: dict[str, Revision] = {}
        for kind in ("modified", "deleted", "added") if groups["modified"] else ():
            for change in sorted(groups[kind], key=lambda change: len(change.url)):
                if outlines.left <= _RESERVE:
                    return found
                old = None if kind == "added" else outlines.of(self.reader.before(change))
                new = None if kind == "deleted" else outlines.of(self.reader.after(change))
                if (old and new) if kind == "modified" else (old or new):
                    found[change.url] = Revision(change.url, old, new)
        return found

    def _take_aged(self, groups: dict[str, list[Change]], revisions: dict[str, Revision]) -> None:
        outlines, others = Outlines(self.reader, self._noise, MOST_READ), 0
        restyled, groups[LAYOUT] = groups[LAYOUT], []
        for change in restyled:
            label = None
            if others < _MANY:  # A new menu is news anyway, and not worth reading the whole site for.
                rows = self.reader.before(change), self.reader.after(change)
                label = self._aged(change, *map(outlines.of, rows))
            others += label != TIMES
            groups[label or LAYOUT].append(change)
        self.read += MOST_READ - outlines.left
        edited, groups["modified"] = groups["modified"], []
        for change in edited:
            page = revisions.get(change.url)
            if label := self._aged(change, page.old, page.new) if page else None:
                del revisions[change.url]
            groups[label or "modified"].append(change)

    def _aged(self, change: Change, old: Outline | None, new: Outline | None) -> str | None:
        """The label of a page whose main text only grew older."""
        if not (old and new and old.ageless.has_aged_into(new.ageless, change.time - (change.since or change.time))):
            return None
        rows = self.reader.before(change), self.reader.after(change)
        if len({row and (row.entry.status, row.entry.mime) for row in rows}) > 1:
            return None
        return TIMES if old.ageless.page.source == new.ageless.page.source else LAYOUT

    def _take_listings(
        self, groups: dict[str, list[Change]], revisions: dict[str, Revision], outlines: Outlines
    ) -> None:
        articles = [change for kind in ORDER for change in groups[kind]]
        by_url = {url: change for change in articles for url in (change.from_, change.url) if url}
        end = max((change.time for change in articles), default=None)

        def read(url: str, side: int) -> Outline | None:
            if change := by_url.get(url):
                return outlines.of((self.reader.after if side else self.reader.before)(change))
            row = end and self.reader.index.at(url, end)
            return outlines.of(row) if row and row.entry.kind != "deleted" else None

        passing = {url for url, change in by_url.items() if change.kind != "modified"}
        signposts = Signposts(revisions.values(), passing).of_each_page()
        folded = {url for url, blocks in signposts.items() if is_otherwise_unchanged(revisions[url], blocks)}
        folded |= listings(revisions, by_url.keys() - folded, signposts, read)
        if len(folded) < len(articles):
            groups[LISTING] = [change for change in articles if change.url in folded]
            for kind in ORDER:
                groups[kind] = [change for change in groups[kind] if change.url not in folded]

    def _replaced_pictures(self, groups: dict[str, list[Change]], outlines: Outlines) -> dict[str, list[Change]]:
        """An asset that was replaced or lost in the main text of a few pages is an edit of those pages."""
        assets = [each for each in groups[ASSET] if each.kind == "deleted" or each.extent == CONTENT]
        assets = [each for each in assets if not (each.mime or "").endswith("script")][:_MOST_TRACED]
        owners: dict[str, list[Change]] = defaultdict(list)
        if not assets:
            return owners
        links = Links(self.reader, self.reader.run(assets[0].run).finished, MOST_READ)
        linking = links.to([asset.url for asset in assets])
        self.read += int(MOST_READ - links.left) // 10  # Most are searched without being parsed.
        told = {change.url for kind in ("moved", "added", LISTING) for change in groups[kind]}
        for asset in assets:
            rows = [row for row, _ in linking[asset.url] if self.reader.category(row) is Category.PAGE][:50]
            pages = [row for row in rows if (page := outlines.of(row)) and asset.url in page.embeds]
            pages = [row for row in pages if row.entry.url not in told]
            for row in pages if len(pages) < _MANY else ():
                owners[row.entry.url].append(asset)
        return owners


def _new_pictures(groups: dict[str, list[Change]], revisions: dict[str, Revision]) -> dict[str, list[Change]]:
    added = {asset.url: asset for asset in groups[ASSET] if asset.kind == "added"}
    owners: dict[str, list[Change]] = defaultdict(list)
    for change in (*groups["added"], *groups["modified"]) if added else ():
        page = revisions.get(change.url)
        for url in sorted(page.new.embeds & added.keys()) if page and page.new else ():
            owners[change.url].append(added.pop(url))
    return owners


def _with(item: Item, assets: list[Change]) -> Item:
    return replace(item, changes=item.changes + assets, note=_of_pictures(assets))


def _of_pictures(assets: list[Change]) -> str:
    verbs = {"added": "is new", "modified": "was replaced", "deleted": "is gone"}
    names = [f"{[asset.url, *_FILE_NAME.findall(asset.url)][-1]} {verbs[asset.kind]}" for asset in assets]
    return ", ".join(names[:2]) + f", and {counted(len(names) - 2, 'more asset')}" * (len(names) > 2)


def _edits(
    changes: list[Change], revisions: dict[str, Revision], pictures: dict[str, list[Change]], is_whole: bool
) -> list[Item]:
    """Takes from `pictures` those of the pages that it tells. What was not compared comes last: it may be a listing."""
    same: dict[object, list[Change]] = defaultdict(list)
    for change in sorted(changes, key=lambda each: each.url not in revisions and each.mime in HTML):
        page = revisions.get(change.url) if len(changes) >= _MANY and change.url not in pictures else None
        same[(page and page.old and page.new and edits.edit_between(page.old, page.new)) or change.url].append(change)
    folded, singles = [], []
    for edit, found in same.items():
        if isinstance(edit, tuple) and len(found) >= _MANY:
            folded.append(
                Item("modified", found, f"{edits.told(edit)} on {'' if is_whole else 'at least '}{named(found)}")
            )
        else:
            singles += [_with(single(change), pictures.pop(change.url, [])) for change in found]
    return sorted(folded, key=lambda item: -len(item.changes)) + singles
