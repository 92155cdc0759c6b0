"""What a patch is told to fetch."""

from collections.abc import Mapping
from typing import NamedTuple

from harvester.archive.index import Index
from harvester.archive.records import Role
from harvester.archive.restrictions import in_force
from harvester.config.settings import Settings
from harvester.content.references import changes_the_site
from harvester.errors import UsageError
from harvester.harvest.scope import Scope


class Wanted(NamedTuple):
    page: str
    """One that asked for it."""
    headers: Mapping[str, str]
    """The harmless ones that its script set."""
    role: Role
    """A page, if a script sent the visitor there."""


Patch = Mapping[str, Wanted]
"""By URL."""


class Save(dict[str, Wanted]):
    """A patch of one page as it is now, with all that it embeds."""

    def __init__(self, url: str) -> None:
        super().__init__({url: Wanted(url, {}, Role.PAGE)})
        self.url = url

    def require_allowed(self, settings: Settings, index: Index) -> None:
        url, site = self.url, index.site()
        scope = Scope(settings, site.get("roots") or {})
        if scope.excludes(url):
            raise UsageError(f"{url} is excluded from this archive")
        if not scope.contains(url):
            covered = ", ".join(settings.include or scope.roots)
            raise UsageError(f"{url} is outside this archive, which covers {covered}")
        if any(order.names(url) for order in in_force(site, "erasure")):
            raise UsageError(f"{url} was erased from this archive")
        if changes_the_site(url) and not settings.follow_actions:
            raise UsageError(f"{url} may change the site, so it is asked for only with follow_actions")


def is_first_harvest(index: Index, number: int) -> bool:
    """Whether no run came before that one, apart from pages that were saved."""
    return index.before_patches(number - 1) is None
