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
# MySQL indexes only what has a length.
_KEYED = {"LONGTEXT": "VARCHAR(255)", "LONGBLOB": "VARBINARY(255)"}


def portable(label: str, table: Table, dialect: str, others: Mapping[str, Table], *, is_native: bool) -> Table:
    """With `is_native` it keeps its own types, defaults and indexes, and is remade only to let columns be empty."""

    def names(columns: list[str]) -> str:
        return ", ".join(map(quote, columns))

    def quote(name: str) -> str:
        return quoted(name, "`" if dialect == "mysql" else '"')

    keyed = {*table.key, *(name for each in (*table.indexes, *table.references) for name in each["columns"])}
    parts = [
        f"{quote(column.name)} {_definition(column, dialect, is_native, column.name in keyed)}"
        for column in table.columns
    ]
    parts += [f"PRIMARY KEY ({names(table.key)})"] * bool(table.key)
    finish = list(table.finish) if is_native else []
    for number, index in enumerate(table.indexes):
        is_implied = index["name"].startswith("sqlite_")
        if is_implied or not is_native:
            # Only SQLite's names are sure to be its own across the whole database.
            name = (
                f"{label}_{number}"
                if is_implied
                else index["name"]
                if index["name"].startswith(label)
                else f"{label}_{index['name']}"
            )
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


def _definition(column: Column, dialect: str, is_native: bool, is_keyed: bool) -> str:
    type_ = column.type if is_native else _TYPES[dialect][column.kind]
    default = f" DEFAULT ({column.default})" if is_native and column.default is not None else ""
    required = " NOT NULL" * (not column.nullable and not column.is_left_out)
    return (_KEYED.get(type_, type_) if is_keyed and dialect == "mysql" else type_) + default + required


def for_sqlite(value: Any) -> Any:
    """It would store a NaN as NULL."""
    return "NaN" if value != value else value
