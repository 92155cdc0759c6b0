"""The SQLite index: a disposable view of the log and the WARCs, remade whenever it is missing or stale."""

from harvester.archive.index.opening import open_index
from harvester.archive.index.queries import Index
from harvester.archive.index.rows import Row

__all__ = ["Index", "Row", "open_index"]
