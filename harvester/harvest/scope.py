"""Which URLs belong to the harvest."""

from collections.abc import Mapping

from harvester.archive.records import Notes, Role
from harvester.config.settings import Settings
from harvester.families import Excludes
from harvester.urls import Patterns, folder_of, site_of, target_of


class Scope:
    """`learned` gives, for a seed, the folders that its redirects or its entries as a sitemap led to."""

    def __init__(self, settings: Settings, learned: Mapping[str, list[str]]) -> None:
        self._settings, self.seeds = settings, settings.seeds
        self._exclude = Excludes(settings.exclude)
        self._include = Patterns(settings.include)
        self._include_elsewhere = Patterns(
            each for each in settings.include if each.startswith(("http://", "https://"))
        )
        self.learned = {seed: list(folders) for seed, folders in learned.items()}
        self.entrances = set(settings.seeds)
        self._update()

    def learn(self, seed: str, folder: str, *, alone: bool = False) -> None:
        """The newest folder comes last. Earlier ones stay, so that their pages are seen to move, unless `alone`."""
        earlier = [] if alone else self.learned.get(seed, [])
        self.learned[seed] = [*(each for each in earlier if each != folder), folder]
        self._update()

    def roots_of(self, seed: str) -> list[str]:
        return self.learned.get(seed) or [folder_of(seed)]

    def admit(self, url: str) -> None:
        """A hop on the way from a seed is harvested, whatever the folders and patterns say."""
        self.entrances.add(url)

    def _update(self) -> None:
        self.roots = [root for seed in self.seeds for root in self.roots_of(seed)]
        self._prefixes = tuple(self.roots)
        self._folders: dict[str, tuple[str, ...]] = {site_of(seed): () for seed in self.seeds}
        for root in self.roots:
            self._folders[site_of(root)] = (*self._folders.get(site_of(root), ()), target_of(root))

    def is_ours(self, url: str) -> bool:
        return url.startswith(self._prefixes) or site_of(url) in self._folders or self._include_elsewhere.match(url)

    def excludes(self, url: str) -> bool:
        return self._exclude.match(url) and url not in self.entrances

    def contains(self, url: str) -> bool:
        """Whether the URL is harvested as a page, and its links followed."""
        if url in self.entrances:
            return True
        if self._settings.include:
            inside = self.is_ours(url) and self._include.match(url)
        elif url.startswith(self._prefixes):  # Nearly always, and much quicker to tell.
            inside = True
        else:
            folders, target = self._folders.get(site_of(url), ()), target_of(url)
            inside = target.startswith(folders) or f"{target}/" in folders
        return inside and not self._exclude.match(url)

    def tracks(self, url: str, notes: Notes) -> bool:
        if self._settings.depth is not None and notes.depth > self._settings.depth:
            return False
        if notes.role == Role.PAGE:
            return self.contains(url)
        return not self.excludes(url) and (self._settings.external or self.is_ours(url))

    def signature(self) -> list[object]:
        """When this differs from the last run's, links that were passed over may now be wanted."""
        settings = self._settings
        limits = [settings.limits.page_size, settings.limits.trap_urls]
        patterns = [list(settings.include), list(settings.exclude)]
        return [
            sorted(self.roots),
            *patterns,
            settings.depth,
            settings.external,
            settings.follow_actions,
            *limits,
        ]
