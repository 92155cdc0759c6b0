"""What differs between kinds of database. Each module has the members of `Dialect`."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from importlib import import_module
from typing import Any, Protocol, cast

import sqlalchemy as sa

from harvester.database.schema import Column, Surroundings, Table

Fetch = Callable[[int], Sequence[Any]]
LeftOut = Callable[[str], bool]


class Dialect(Protocol):
    def begin_reading(self, db: sa.Connection) -> None:
        """One consistent, read-only transaction, with values spelled the same whatever the server's settings."""

    def begin_writing(self, db: sa.Connection) -> None: ...

    def tables(self, db: sa.Connection) -> list[tuple[str | None, str]]:
        """Schema and name."""

    def describe(self, db: sa.Connection, schema: str | None, name: str, left_out: LeftOut) -> Table: ...

    def surroundings(self, db: sa.Connection) -> Surroundings: ...

    def selected(self, column: Column) -> str:
        """SQL for its value as a number, bytes, or the database's own text, which it can always read back."""

    def source(self, table: Table) -> str: ...

    def cursor(self, db: sa.Connection, query: str) -> AbstractContextManager[Fetch]:
        """Gives so many rows at a time, without holding the rest."""

    def inserting(self, table: Table, columns: list[Column]) -> str:
        """A statement up to VALUES."""

    def confirm_dropped(self, db: sa.Connection, table: Table) -> None:
        """Raises if a table that is no longer listed may only be hidden."""


def dialect_of(url: sa.URL) -> Dialect:
    return cast("Dialect", import_module(f"{__name__}.{url.get_backend_name()}"))
