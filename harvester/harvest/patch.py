"""What a patch is told to fetch."""

from collections.abc import Mapping
from typing import NamedTuple

from harvester.archive.records import Role


class Wanted(NamedTuple):
    page: str
    """One that asked for it."""
    headers: Mapping[str, str]
    """The harmless ones that its script set."""
    role: Role
    """A page, if a script sent the visitor there."""


Patch = Mapping[str, Wanted]
"""By URL."""
