"""SQLite. Its values are taken as they are, since any column can hold any type."""

import re

import sqlalchemy as sa

from harvester.database.dialects import LeftOut
from harvester.database.dialects.common import add_keys, ask, listed, quoted, streamed
from harvester.database.schema import Column, Kind, Surroundings, Table

_KINDS: tuple[tuple[str, Kind], ...] = (("INT|BOOL", "integer"), ("BLOB", "blob"), ("REAL|FLOA|DOUB", "float"))
_OWN = "SELECT name FROM pragma_table_list WHERE schema = 'main' AND name NOT LIKE 'sqlite!_%' ESCAPE '!'"


def begin_reading(db: sa.Connection) -> None:
    driver = db.connection.driver_connection
    assert driver
    driver.text_factory = lambda data: data.decode(errors="surrogateescape")
    db.exec_driver_sql("BEGIN")


def begin_writing(db: sa.Connection) -> None:
    db.exec_driver_sql("BEGIN")


def tables(db: sa.Connection) -> list[tuple[str | None, str]]:
    """A virtual table, such as a full-text index, keeps its rows in shadow tables."""
    return [(None, name) for (name,) in ask(db, f"{_OWN} AND type IN ('table', 'shadow')")]


def describe(db: sa.Connection, schema: str | None, name: str, left_out: LeftOut) -> Table:
    found = ask(db, 'SELECT name, type, "notnull", dflt_value, hidden FROM pragma_table_xinfo(:name)', name=name)
    columns = [
        Column(column, declared, _kind(declared), not required, default, hidden > 1, left_out(column))
        for column, declared, required, default, hidden in found
    ]
    table = Table(name, None, columns)
    add_keys(db, table, include_auto_indexes=True)
    statements = ask(
        db, "SELECT type, sql, name FROM sqlite_master WHERE tbl_name = :name AND sql NOT NULL ORDER BY name", name=name
    )
    table.finish = [sql for kind, sql, _ in statements if kind in ("index", "trigger")]
    portable = {index["name"] for index in table.indexes}
    table.unportable = [index for kind, _, index in statements if kind == "index" and index not in portable]
    if ask(db, f"{_OWN} AND type = 'shadow' AND name = :name", name=name):
        table.create = [f"DELETE FROM {quoted(name)}"]
    elif all(column.nullable or not column.is_left_out for column in columns):
        table.create = [sql for kind, sql, _ in statements if kind == "table"]
    return table


def _kind(declared: str) -> Kind:
    return next((kind for pattern, kind in _KINDS if re.search(pattern, declared, re.IGNORECASE)), "text")


def surroundings(db: sa.Connection) -> Surroundings:
    def made(kind: str) -> list[str]:
        return [
            sql
            for (sql,) in ask(
                db, f"SELECT sql FROM sqlite_master WHERE tbl_name IN ({_OWN} AND type = '{kind}') ORDER BY rowid"
            )
        ]

    after = made("view") + [
        f"PRAGMA {name} = {ask(db, f'PRAGMA {name}')[0][0]}" for name in ("user_version", "application_id")
    ]
    if ask(db, "SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'"):
        counters = ask(db, "SELECT quote(name), quote(seq) FROM sqlite_sequence ORDER BY name")
        after += [
            "CREATE TABLE harvester_counter (n INTEGER PRIMARY KEY AUTOINCREMENT)",
            "DROP TABLE harvester_counter",
        ]
        after += [
            "DELETE FROM sqlite_sequence",
            *(f"INSERT INTO sqlite_sequence VALUES ({name}, {seq})" for name, seq in counters),
        ]
    return Surroundings("sqlite", made("virtual"), after)


def selected(column: Column) -> str:
    return quoted(column.name)


def source(table: Table) -> str:
    return quoted(table.name)


cursor = streamed


def inserting(table: Table, columns: list[Column]) -> str:
    return f"INSERT INTO {source(table)} ({listed(columns)})"


def confirm_dropped(db: sa.Connection, table: Table) -> None:
    """It hides nothing."""
