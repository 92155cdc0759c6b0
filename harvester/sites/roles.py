"""Who may do what."""

from collections.abc import Iterable
from dataclasses import dataclass

VIEWER, CURATOR, ADMIN = ROLES = ("viewer", "curator", "admin")


@dataclass(frozen=True)
class User:
    name: str
    role: str
    tags: tuple[str, ...] = ()
    """If there are any, only the sites that have one of them exist for this user."""
    has_password: bool = False
    id: int = 0

    def is_at_least(self, role: str) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def sees(self, tags: Iterable[str]) -> bool:
        return not self.tags or not set(self.tags).isdisjoint(tags)

    @property
    def runs_the_folder(self) -> bool:
        """An admin of some tags could otherwise make an account without that limit."""
        return self.role == ADMIN and not self.tags
