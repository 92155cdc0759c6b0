"""What a patch is told to fetch."""

from collections.abc import Mapping
from typing import NamedTuple


class Wanted(NamedTuple):
    page: str
    """One that asked for it."""
    headers: Mapping[str, str]
    """The harmless ones that its script set."""


Patch = Mapping[str, Wanted]
"""By URL."""
