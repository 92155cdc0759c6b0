"""Reads a database in one transaction, and stores what differs from the last reading."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, Protocol

import sqlalchemy as sa

from harvester.archive.erasures import Erasures
from harvester.archive.layout import Layout
from harvester.archive.run import RunWriter
from harvester.config.settings import Settings
from harvester.database import history
from harvester.database.connecting import TROUBLE, connected, reason_of, source_url
from harvester.database.dialects import dialect_of
from harvester.database.erasing import covers, lapses
from harvester.database.rows import SIZE, RowSet, hash_of, line_of, stub_of, total_of
from harvester.database.schema import Table, label_of
from harvester.database.storing import Store
from harvester.errors import DamageError, Remark

_FIRST_BATCH, _MOST_ROWS, _BATCH_BYTES = 16, 5000, 8 << 20
WHOLE = "the database"


class RowHashes(Protocol):
    """Each table's hashes in Redis. They are believed only if they add up to what the log says."""

    def get(self, table: str) -> bytes: ...
    def put(self, table: str, hashes: bytes) -> None: ...


class _RefusedError(Exception):
    """What was found must not be taken for the truth."""


@dataclass
class Recorded:
    counts: Counter[str] = field(default_factory=Counter)
    problems: dict[str, str] = field(default_factory=dict)


class Recorder:
    """`check` is called often, and raises if the run has to end."""

    def __init__(
        self,
        layout: Layout,
        settings: Settings,
        hashes: RowHashes,
        check: Callable[[], None],
        warn: Callable[[str], None],
    ) -> None:
        self._layout, self._hashes, self._check, self._warn = layout, hashes, check, warn
        self._url, self._exclude = source_url(settings), settings.database_exclude
        self._dialect = dialect_of(self._url)
        self._trouble = (*TROUBLE, self._url.get_dialect().import_dbapi().Error, _RefusedError)
        self._erasures = Erasures(layout)
        self._used: set[str] = set()
        self._result = Recorded()

    def record(self, run: RunWriter) -> Recorded:
        self._look_back()
        with closing(Store(run, run.clock.now())) as store:
            try:
                with connected(self._url, read_only=True) as db:
                    self._dialect.begin_reading(db)
                    reading = self._read(db, store)
            except self._trouble as error:
                reading = {"problem": reason_of(error, self._url)}
                self._result = Recorded(problems={WHOLE: reading["problem"]})
            store.finish(reading)
        return self._result

    def _look_back(self) -> None:
        try:
            past = history.readings(self._layout)
            if history.has_lost_values(self._erasures, past):
                raise DamageError("rows that were stored are lost")
            self._state = state = history.state_after(past)
            held = {name: self._hashes.get(name) for name in state.tables}
            stale = [name for name, hashes in held.items() if total_of(hashes) != state.tables[name].total]
            self._old = held | history.hashes_after(self._layout, past, state, stale)
            for name in stale:
                self._hashes.put(name, self._old[name])
        except DamageError as error:
            self._warn(f"{error}; the whole database is stored afresh")
            self._state, self._old = history.State(), {}

    def _read(self, db: sa.Connection, store: Store) -> dict[str, Any]:
        state, found = self._state, {label_of(*each): each for each in self._dialect.tables(db)}
        if state.tables and not state.tables.keys() & found.keys():
            raise _RefusedError("it has none of the tables that it had, so it seems to be empty or another one")
        around = self._dialect.surroundings(db)
        if state.surroundings and state.surroundings.dialect != around.dialect:
            state = self._state = history.State()
            self._old = {}
        said: dict[str, Any] = {name: {"left_out": True} for name in state.tables if self._is_left_out(name)}
        wanted = sorted(name for name in found if not self._is_left_out(name))
        # All are described first, which holds off changes to their shape while the rows are read.
        tables = {name: self._tried(db, name, said, partial(self._describe, db, *found[name])) for name in wanted}
        around.left_out = {name: self._shape(db, *found[name]) for name in sorted(found.keys() - tables.keys())}
        self._refuse_typos()
        for name, table in tables.items():
            if table and (change := self._tried(db, name, said, partial(self._read_table, db, store, name, table))):
                said[name] = change
            store.drop()
        for name in sorted(state.tables.keys() - found.keys() - said.keys()):
            self._tried(db, name, said, partial(self._dialect.confirm_dropped, db, state.tables[name].table))
            if name not in said:
                said[name] = {"dropped": True, **self._keep(store, name, b"", self._old.pop(name), b"")}
        for lapse in lapses(self._erasures.orders, state.tables, said):
            self._warn(lapse)
        reading: dict[str, Any] = {"tables": said} | ({} if state.read else {"fresh_start": True})
        return reading | ({} if around == state.surroundings else {"surroundings": asdict(around)})

    def _tried(self, db: sa.Connection, name: str, said: dict[str, Any], step: Callable[[], Any]) -> Any:
        """Trouble with one table is a gap in that table alone."""
        self._check()
        db.exec_driver_sql("SAVEPOINT harvester")
        try:
            return step()
        except self._trouble as error:
            said[name] = {"problem": reason_of(error, self._url)}
            self._result.problems[f"the table {name}"] = said[name]["problem"]
            try:
                db.exec_driver_sql("ROLLBACK TO SAVEPOINT harvester")
            except self._trouble:
                raise error from None  # The transaction has gone, and with it all consistency.
            return None

    def _refuse_typos(self) -> None:
        for each in (each for each in self._exclude if each not in self._used and not self._is_unread(each)):
            told = f'nothing is named "{each}", which is to be left out'
            # What a wildcard names may come and go, and by then a typo has done its harm.
            if "*" not in each or not self._state.read:
                raise _RefusedError(f"{told}; mend database_exclude")
            self._warn(Remark(told))

    def _shape(self, db: sa.Connection, schema: str | None, name: str) -> dict[str, Any] | None:
        """Of a table that is left out, which an application needs even so. The reader may have no right to it."""
        db.exec_driver_sql("SAVEPOINT harvester")
        try:
            table = self._dialect.describe(db, schema, name, lambda column: False)
        except self._trouble:
            db.exec_driver_sql("ROLLBACK TO SAVEPOINT harvester")
            return None
        for column in table.columns:  # A pattern that names only one of these is no typo.
            self._is_left_out(f"{label_of(schema, name)}.{column.name}")
        return table.to_json()

    def _is_left_out(self, name: str) -> bool:
        matching = {each for each in self._exclude if fnmatchcase(name.lower(), each.lower().replace("[", "[[]"))}
        self._used |= matching
        return bool(matching)

    def _is_unread(self, pattern: str) -> bool:
        """Whether it may name a column of a table that was not looked into."""
        table = pattern.rpartition(".")[0]
        return bool(table) and (self._is_left_out(table) or f"the table {table}" in self._result.problems)

    def _describe(self, db: sa.Connection, schema: str | None, name: str) -> Table:
        label = label_of(schema, name)
        table = self._dialect.describe(db, schema, name, lambda column: self._is_left_out(f"{label}.{column}"))
        if needed := set(table.key) - {column.name for column in table.recorded}:
            raise _RefusedError(f"its key, {min(needed)}, cannot be left out")
        if not table.is_transactional and label not in self._state.tables:
            self._warn(Remark(f"the engine of the table {label} has no transactions, so it is not read at one instant"))
        return table

    def _read_table(self, db: sa.Connection, store: Store, name: str, table: Table) -> dict[str, Any] | None:
        columns = sorted(table.recorded, key=lambda column: column.name)
        names, left = [column.name for column in columns], RowSet(self._old.pop(name, b""))
        query = f"SELECT {', '.join(map(self._dialect.selected, columns)) or 1} FROM {self._dialect.source(table)}"
        every, inserted = bytearray(), bytearray()
        erasing = [
            each for each in self._erasures.orders if (each.kind, each.target) == ("erasure", history.address_of(name))
        ]
        for line in self._lines(db, query, names):
            every += (own := hash_of(line))
            if not left.take(own):
                inserted += own
                store.add(name, stub_of(line) if erasing and any(covers(each, line) for each in erasing) else line)
        deleted, held = bytes(left), self._state.tables.get(name)
        is_reshaped = not held or held.table != table
        if not (inserted or deleted or is_reshaped):
            return None
        return self._keep(store, name, bytes(inserted), deleted, bytes(every)) | (
            {"schema": table.to_json()} if is_reshaped else {}
        )

    def _lines(self, db: sa.Connection, query: str, names: Sequence[str]) -> Iterator[bytes]:
        """In batches that fit the size of the rows."""
        size = _FIRST_BATCH
        with self._dialect.cursor(db, query) as fetch:
            while batch := fetch(size):
                self._check()
                lines = [line_of(names, row[: len(names)]) for row in batch]
                yield from lines
                size = max(1, min(_MOST_ROWS, 4 * size, _BATCH_BYTES * len(lines) // sum(map(len, lines))))

    def _keep(self, store: Store, name: str, inserted: bytes, deleted: bytes, every: bytes) -> dict[str, Any]:
        store.keep(name, inserted, deleted)
        self._hashes.put(name, every)
        counts = {"inserted": len(inserted) // SIZE, "deleted": len(deleted) // SIZE}
        self._result.counts.update({f"rows_{kind}": count for kind, count in counts.items()})
        return {"rows": len(every) // SIZE, "total": total_of(every), **counts}
