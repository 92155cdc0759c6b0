"""Writes the database as of a time into an SQLite file, or into an empty database."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from harvester.archive.erasures import Erasures
from harvester.archive.layout import Layout
from harvester.arguments import OnProgress
from harvester.config.secrets import read_secret
from harvester.database import history
from harvester.database.connecting import TROUBLE, connected, parsed, reason_of
from harvester.database.dialects import dialect_of
from harvester.database.portable import for_sqlite, portable, refuse_misfits
from harvester.database.rows import RowSet, is_erased, stored_hash, values_of
from harvester.database.schema import Table
from harvester.errors import DamageError, HarvesterError, NotHeldError, UsageError
from harvester.files import new_output
from harvester.times import shown

_MOST_VALUES = 20_000
_SURROGATE = re.compile("[\udc80-\udcff]")


@dataclass
class Restore:
    read: datetime
    """When the database was last read, by the asked time."""
    tables: int = 0
    rows: int = 0
    problems: list[str] = field(default_factory=list)
    """What is older than the rest, missing, or could not be made."""
    remarks: list[str] = field(default_factory=list)


def restore(layout: Layout, out: str, at: datetime, progress: OnProgress = None) -> Restore:
    past = history.readings(layout, at)
    state = history.state_after(past)
    if state.read is None:
        raise NotHeldError(
            f"the archive holds no database as of {shown(at)}" + (f": {past[-1].problem}" if past else "")
        )
    url = (
        parsed(out, read_secret(None, "HARVESTER_DATABASE_PASSWORD"))
        if "://" in out
        else sa.URL.create("sqlite", database=out)
    )
    with ExitStack() as stack:
        if url.get_backend_name() == "sqlite":
            url = url.set(database=str(stack.enter_context(new_output(layout.outside(url.database or "")))))
        try:
            with connected(url, read_only=False) as db:
                return _Writer(db, url, state).write(layout, past, progress)
        except (*TROUBLE, OverflowError) as error:
            left = "; drop what was made before you try again" * (url.get_backend_name() == "mysql")
            raise HarvesterError(f"cannot restore the database: {reason_of(error, url)}{left}") from None


class _Writer:
    def __init__(self, db: sa.Connection, url: sa.URL, state: history.State) -> None:
        assert state.surroundings
        assert state.read
        self._db, self._url, self._state, self._dialect = db, url, state, dialect_of(url)
        self._kind = url.get_backend_name()
        self._is_native = state.surroundings.dialect == self._kind
        self._before, self._after = (
            (state.surroundings.before, state.surroundings.after) if self._is_native else ([], [])
        )
        held = {name: each.table for name, each in sorted(state.tables.items()) if not each.is_left_out}
        shapes = {name: Table.from_json(each) for name, each in state.surroundings.left_out.items() if each}
        every = held | {name: table for name, table in shapes.items() if not table.is_shadow}
        self._made = {
            name: table if self._is_native else portable(name, table, self._kind, every)
            for name, table in every.items()
        }
        self._tables = {name: self._made[name] for name in held}
        self._result = Restore(state.read, len(held))

    def write(self, layout: Layout, past: list[history.Reading], progress: OnProgress) -> Restore:
        db, result = self._db, self._result
        if self._dialect.tables(db):
            raise UsageError("that database has tables already; restore only into an empty one")
        hashes = history.hashes_after(layout, past, self._state, self._tables)
        wanted, total = (
            {name: RowSet(hashes.pop(name)) for name in self._tables},
            sum(self._state.tables[name].rows for name in self._tables),
        )
        self._dialect.begin_writing(db)
        put_off = self._attempt(self._before)
        for statement in (each for table in self._made.values() for each in table.create):
            db.exec_driver_sql(statement)
        erasures, erased = Erasures(layout), Counter[str]()
        for reading in past:
            for name, lines in history.stored_lines(erasures, reading, wanted):
                standing = [line for line in lines if wanted[name].take(stored_hash(line))]
                rows = [values_of(line) for line in standing if not is_erased(line)]
                erased[name] += len(standing) - len(rows)
                self._insert(self._tables[name], rows)
                result.rows += len(rows)
                if progress:
                    progress(result.rows, total)
        if missing := total - result.rows - erased.total():
            raise DamageError(f"{missing:,} rows are missing from the archive; run `harvester verify`")
        rest = [*put_off, *(each for table in self._made.values() for each in table.finish), *self._after]
        # A reference or a view may need what comes after it.
        while rest and len(failed := self._attempt(rest)) < len(rest):
            rest = list(failed)
        result.problems += [
            f"could not {' '.join(each.split())[:200]}: {why}" for each, why in self._attempt(rest).items()
        ]
        db.exec_driver_sql("COMMIT")
        result.problems += self._gaps()
        result.problems += [f"the table {name} lacks erased rows: {count:,}" for name, count in (+erased).items()]
        result.remarks += self._remarks()
        return result

    def _attempt(self, statements: Sequence[str]) -> dict[str, str]:
        """Those that failed, with the reason."""
        failed = {}
        for statement in statements:
            self._savepoint("")
            try:
                self._db.exec_driver_sql(statement)
            except sa.exc.DBAPIError as error:
                failed[statement] = reason_of(error, self._url)
                self._savepoint("ROLLBACK TO")
            self._savepoint("RELEASE")
        return failed

    def _savepoint(self, verb: str) -> None:
        if self._kind == "postgresql":  # Only there does an error spoil the transaction.
            self._db.exec_driver_sql(f"{verb} SAVEPOINT harvester")

    def _insert(self, table: Table, rows: list[dict[str, Any]]) -> None:
        """A column that was left out is set to NULL, since its default would pass for the truth."""
        columns = [column for column in table.columns if not column.is_computed]
        start, values = (
            self._dialect.inserting(table, columns),
            [[row.get(each.name) for each in columns] for row in rows],
        )
        if self._kind == "sqlite":
            self._insert_into_sqlite(start, values)
            return
        if not self._is_native:
            refuse_misfits(table, rows)
        if self._url.get_driver_name() != "pg8000":  # It alone leaves a quoted name as it is.
            start = start.replace("%", "%%")
        size, marks = max(1, _MOST_VALUES // len(columns)), f"({', '.join(['%s'] * len(columns))})"
        for batch in (values[at : at + size] for at in range(0, len(values), size)):
            statement = f"{start} VALUES {', '.join([marks] * len(batch))}"
            self._db.exec_driver_sql(statement, tuple(value for row in batch for value in row))

    def _insert_into_sqlite(self, start: str, rows: list[list[Any]]) -> None:
        def marks(row: list[Any]) -> str:
            return ", ".join("CAST(? AS TEXT)" if _is_garbled(value) else "?" for value in row)

        for statement, alike in groupby(rows, marks):
            given = [
                tuple(
                    value.encode(errors="surrogateescape") if _is_garbled(value) else for_sqlite(value) for value in row
                )
                for row in alike
            ]
            self._db.exec_driver_sql(f"{start} VALUES ({statement})", given)

    def _gaps(self) -> Iterator[str]:
        stale = {name: each for name, each in self._state.tables.items() if each.problem and not each.is_left_out}
        if (
            len(stale) > 1
            and len({(each.problem, each.read) for each in stale.values()}) == 1
            and len(stale) == len(self._tables)
        ):
            stale = {"": next(iter(stale.values()))}
        for name, each in sorted(stale.items()):
            what = f"the table {name}" if name else "the database"
            yield f"{what} is as of {shown(each.read)}; since then: {each.problem}"
        yield from (f"the table {name} is missing: {why}" for name, why in self._state.never_read.items())

    def _remarks(self) -> Iterator[str]:
        around = self._state.surroundings
        assert around
        for name, shape in around.left_out.items():
            yield f"the table {name} was left out, and is {'empty' if shape else 'missing'}"
        for name in around.computed if self._is_native else ():
            yield f"{name} is worked out afresh from the restored rows, and may differ from what it held"
        for name, held in sorted(self._state.tables.items()):
            if empty := [column.name for column in held.table.columns if column.is_left_out and name in self._tables]:
                yield f"{', '.join(empty)} of {name} was left out, and is NULL"
            if held.table.unportable and not self._is_native and name in self._tables:
                yield f"{', '.join(held.table.unportable)} of {name} is an index that only its own kind can have"


def _is_garbled(value: object) -> bool:
    """SQLite keeps text that is not UTF-8, and it goes back as it was."""
    return type(value) is str and not value.isascii() and bool(_SURROGATE.search(value))
