"""Python uses the system's SQLite, which no installer can be told to renew."""

import sqlite3
from contextlib import closing

from harvester.errors import HarvesterError

LOWEST = (3, 32)  # For iif().


def require_sqlite() -> None:
    if sqlite3.sqlite_version_info < LOWEST or (sqlite3.sqlite_version_info < (3, 38) and not _has_json()):
        raise HarvesterError(
            f"Harvester needs SQLite {LOWEST[0]}.{LOWEST[1]} or later, with its JSON functions, and this Python has"
            f" {sqlite3.sqlite_version}; install Harvester with a Python that has a newer one"
        )


def _has_json() -> bool:
    """They could be left out until 3.38."""
    with closing(sqlite3.connect(":memory:")) as db:
        return ("ENABLE_JSON1",) in db.execute("PRAGMA compile_options")
