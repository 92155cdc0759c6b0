"""The site's database."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from harvester.api.folder import Folder
from harvester.archive.reader import When
from harvester.arguments import OnProgress, PathLike
from harvester.errors import require
from harvester.times import BEGINNING, TICK

if TYPE_CHECKING:
    from harvester.database.changes import RowChange
    from harvester.database.restoring import Restore


class Databases(Folder):
    def restore_database(self, out: PathLike, at: When = None, *, progress: OnProgress = None) -> "Restore":
        """`out` is a new SQLite file, or the URL of an empty database."""
        require("sqlalchemy", "database", "restoring a database")
        from harvester.database.restoring import restore

        with self._reader() as reader:
            time = reader.time(at)
        return restore(self._layout, os.fspath(out), time, progress)

    def database_changes(
        self,
        start: When = None,
        end: When = None,
        *,
        run: str | None = None,
        table: str | None = None,
        by_row: bool = True,
        values: bool = False,
    ) -> "Iterator[RowChange]":
        """The changes in (start, end], oldest first. Rows are named by their hash, and with `values` given whole."""
        from harvester.database.changes import database_changes

        with self._reader() as reader:
            first, last = reader.period(start or BEGINNING, end)
            if chosen := run and reader.run(run):
                first, last = max(first, chosen.started - TICK), min(last, chosen.finished)
        return database_changes(self._layout, first, last, table, by_row=by_row or values, values=values)
