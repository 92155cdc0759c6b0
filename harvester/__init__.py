"""Harvester: an incremental website archiver. Start with `Archive`."""

from importlib import import_module
from typing import TYPE_CHECKING

from harvester.errors import BusyError, DamageError, ForbiddenError, HarvesterError, NotHeldError, UsageError
from harvester.version import VERSION

if TYPE_CHECKING:
    from harvester.api import Archive
    from harvester.archive.views import Capture, Change, Run
    from harvester.sites import Sites

__version__ = VERSION
__all__ = [
    "Archive",
    "BusyError",
    "Capture",
    "Change",
    "DamageError",
    "ForbiddenError",
    "HarvesterError",
    "NotHeldError",
    "Run",
    "Sites",
    "UsageError",
]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `harvester --help` stays quick.
    if name in __all__:
        home = {"Archive": "harvester.api", "Sites": "harvester.sites"}.get(name, "harvester.archive.views")
        return getattr(import_module(home), name)
    raise AttributeError(f"module 'harvester' has no attribute {name!r}")
