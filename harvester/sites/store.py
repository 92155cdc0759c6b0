"""The folder's two databases, and their migrations. A released migration never changes: add another."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from harvester.errors import HarvesterError
from harvester.sites.layout import SitesLayout
from harvester.times import stamp

_WAIT_SECONDS = 60

_WORK = (
    """
    CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, site TEXT NOT NULL, kind TEXT NOT NULL, arguments TEXT NOT NULL,
        who TEXT NOT NULL, owner TEXT NOT NULL, state TEXT NOT NULL DEFAULT 'queued', asked TEXT NOT NULL,
        host TEXT NOT NULL, is_writer INTEGER NOT NULL, is_scheduled INTEGER NOT NULL,
        started TEXT, finished TEXT, tries INTEGER NOT NULL DEFAULT 0, is_stopping INTEGER NOT NULL DEFAULT 0,
        is_cut INTEGER NOT NULL DEFAULT 0, is_told INTEGER NOT NULL DEFAULT 0, status INTEGER, error TEXT,
        result TEXT NOT NULL DEFAULT '{}');
    CREATE INDEX jobs_by_site ON jobs (site, kind);
    CREATE INDEX jobs_by_state ON jobs (state);
    CREATE TABLE marks (
        site TEXT, run TEXT, line TEXT, mark TEXT NOT NULL, note TEXT NOT NULL, who TEXT NOT NULL, time TEXT NOT NULL,
        PRIMARY KEY (site, run, line));
    CREATE TABLE reviews (
        site TEXT, run TEXT, is_seen INTEGER NOT NULL DEFAULT 0, who TEXT, time TEXT, note TEXT,
        PRIMARY KEY (site, run));
    CREATE TABLE actions (
        id INTEGER PRIMARY KEY, time TEXT NOT NULL, who TEXT NOT NULL, action TEXT NOT NULL, site TEXT,
        detail TEXT NOT NULL);
    CREATE INDEX actions_by_site ON actions (site);
    CREATE TABLE times (name TEXT PRIMARY KEY, time TEXT NOT NULL)
    """,
    "CREATE TABLE told (site TEXT PRIMARY KEY, run INTEGER NOT NULL)",
)
_ACCOUNTS = (
    """
    CREATE TABLE users (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE COLLATE NOCASE, role TEXT NOT NULL,
        tags TEXT NOT NULL, password TEXT);
    CREATE TABLE tokens (
        id INTEGER PRIMARY KEY AUTOINCREMENT, hash TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, label TEXT NOT NULL,
        user INTEGER NOT NULL REFERENCES users ON DELETE CASCADE, made TEXT NOT NULL, expires TEXT);
    CREATE TABLE attempts (name TEXT NOT NULL COLLATE NOCASE, address TEXT NOT NULL, time TEXT NOT NULL);
    CREATE TABLE secret (value BLOB NOT NULL)
    """,
)


@dataclass(frozen=True)
class Store:
    path: Path
    migrations: tuple[str, ...]
    mode: int = 0o666

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Makes no file: a folder without one has empty tables."""
        with self._opened(self.path if self.path.exists() else ":memory:") as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        if not self.path.exists():
            self.path.parent.mkdir(exist_ok=True)
            os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, self.mode))
        with self._opened(self.path) as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    @contextmanager
    def _opened(self, path: Path | str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)) as db:
                db.row_factory = sqlite3.Row
                db.execute("PRAGMA foreign_keys = ON")
                if _version(db) != len(self.migrations):
                    self._migrate(db)
                yield db
        except sqlite3.DatabaseError as error:
            raise HarvesterError(f"{self.path} cannot be used: {error}") from None

    def _migrate(self, db: sqlite3.Connection) -> None:
        with db:
            db.execute("BEGIN IMMEDIATE")
            if (version := _version(db)) > len(self.migrations):
                raise HarvesterError(f"{self.path} was written by a newer Harvester; install that release")
            for script in self.migrations[version:]:
                for statement in script.split(";"):
                    db.execute(statement)
            db.execute(f"PRAGMA user_version = {len(self.migrations)}")


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def noted_time(db: sqlite3.Connection, name: str) -> datetime | None:
    row = db.execute("SELECT time FROM times WHERE name = ?", (name,)).fetchone()
    return datetime.fromisoformat(row[0]) if row else None


def note_time(db: sqlite3.Connection, name: str, time: datetime) -> None:
    db.execute("REPLACE INTO times VALUES (?, ?)", (name, stamp(time)))


def work_store(layout: SitesLayout) -> Store:
    return Store(layout.own / "sites.sqlite", _WORK)


def account_store(layout: SitesLayout) -> Store:
    return Store(layout.own / "accounts.sqlite", _ACCOUNTS, 0o600)
