"""A table for a database of another kind: its columns, key and references, and values that lose nothing."""

from collections.abc import Mapping
from typing import Any

from harvester.database.dialects.common import quoted
from harvester.database.schema import Column, Table

_TYPES = {
    # A decimal is text in SQLite, which would otherwise round it.
    "sqlite": {
        "integer": "INTEGER",
        "float": "REAL",
        "decimal": "TEXT",
        "boolean": "INTEGER",
        "blob": "BLOB",
        "text": "TEXT",
    },
    "postgresql": {
        "integer": "bigint",
        "float": "float8",
        "decimal": "numeric",
        "boolean": "boolean",
        "blob": "bytea",
        "text": "text",
    },
    "mysql": {
        "integer": "BIGINT",
        "float": "DOUBLE",
        "decimal": "LONGTEXT",
        "boolean": "BOOL",
        "blob": "LONGBLOB",
        "text": "LONGTEXT",
    },
}
_MISFITS = {"integer": (float, bytes), "float": (bytes,), "text": (bytes,), "blob": (int, float, str)}
# MySQL indexes only what has a length.
_KEYED = {"LONGTEXT": "VARCHAR(255)", "LONGBLOB": "VARBINARY(255)"}


def portable(label: str, table: Table, dialect: str, others: Mapping[str, Table]) -> Table:
    def names(columns: list[str]) -> str:
        return ", ".join(map(quote, columns))

    def quote(name: str) -> str:
        return quoted(name, "`" if dialect == "mysql" else '"')

    keyed = {*table.key, *(name for each in (*table.indexes, *table.references) for name in each["columns"])}
    parts = [f"{quote(column.name)} {_definition(column, dialect, column.name in keyed)}" for column in table.columns]
    parts += [f"PRIMARY KEY ({names(table.key)})"] * bool(table.key)
    finish = []
    for number, index in enumerate(table.indexes):
        # In MySQL two tables can each have an index of the same name.
        name = str(number) if index["name"].startswith("sqlite_") else index["name"]
        name = name if name.startswith(label) else f"{label}_{name}"
        finish.append(
            f"CREATE {'UNIQUE ' * index['unique']}INDEX {quote(name)} ON {quote(label)} ({names(index['columns'])})"
        )
    for each in (each for each in table.references if each["table"] in others):
        target = f"{quote(each['table'])} ({names(each['to'] or others[each['table']].key)})"
        reference = f"FOREIGN KEY ({names(each['columns'])}) REFERENCES {target}"
        parts += [reference] * (dialect == "sqlite")
        finish += [f"ALTER TABLE {quote(label)} ADD {reference}"] * (dialect != "sqlite")
    options = " CHARACTER SET utf8mb4 COLLATE utf8mb4_bin" * (dialect == "mysql")
    columns = [Column(each.name, each.type, each.kind, is_left_out=each.is_left_out) for each in table.columns]
    return Table(
        label, None, columns, create=[f"CREATE TABLE {quote(label)} ({', '.join(parts)}){options}"], finish=finish
    )


def _definition(column: Column, dialect: str, is_keyed: bool) -> str:
    type_ = _TYPES[dialect][column.kind]
    required = " NOT NULL" * (not column.nullable and not column.is_left_out)
    return (_KEYED.get(type_, type_) if is_keyed and dialect == "mysql" else type_) + required


def refuse_misfits(table: Table, rows: list[dict[str, Any]]) -> None:
    """SQLite lets any column hold anything. A server would round such a value, or take bytes for text."""
    for column in table.columns:
        for row in rows:
            if type(row.get(column.name)) in _MISFITS.get(column.kind, ()):
                raise TypeError(
                    f"{table.name}.{column.name} has values that are not {column.kind}; restore into SQLite"
                )


def for_sqlite(value: Any) -> Any:
    """It would store a NaN as NULL."""
    return "NaN" if value != value else value
