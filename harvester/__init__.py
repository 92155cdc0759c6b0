"""Harvester: an incremental website archiver. Start with `Archive`."""

from importlib import import_module
from typing import TYPE_CHECKING

from harvester.errors import BusyError, DamageError, HarvesterError, NotHeldError, UsageError
from harvester.version import VERSION

if TYPE_CHECKING:
    from harvester.api import Archive
    from harvester.archive.views import Capture, Change, Run

__version__ = VERSION
__all__ = [
    "Archive",
    "BusyError",
    "Capture",
    "Change",
    "DamageError",
    "HarvesterError",
    "NotHeldError",
    "Run",
    "UsageError",
]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `harvester --help` stays quick.
    if name in __all__:
        return getattr(import_module("harvester.api" if name == "Archive" else "harvester.archive.views"), name)
    raise AttributeError(f"module 'harvester' has no attribute {name!r}")
