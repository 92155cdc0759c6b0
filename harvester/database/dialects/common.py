"""Standard SQL, and the keys and indexes that any database can have."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from harvester.database.dialects import Fetch
from harvester.database.schema import Column, Table, label_of


def quoted(name: str, mark: str = '"') -> str:
    return mark + name.replace(mark, 2 * mark) + mark


def listed(columns: Iterable[Column], quote: Callable[[str], str] = quoted) -> str:
    return ", ".join(quote(column.name) for column in columns)


def ask(db: sa.Connection, query: str, **values: object) -> list[Any]:
    return list(db.execute(sa.text(query), values) if values else db.exec_driver_sql(query))


def add_keys(db: sa.Connection, table: Table, **options: Any) -> None:
    inspector, where = sa.inspect(db), (table.name, table.schema)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sa.exc.SAWarning)  # It warns of each type and index that it does not know.
        table.key = list(inspector.get_pk_constraint(*where)["constrained_columns"])
        for index in inspector.get_indexes(*where, **options):
            is_partial = any(name.endswith("_where") for name in index.get("dialect_options", {}))
            if is_partial or None in index["column_names"] or index.get("type"):
                table.unportable.append(str(index["name"]))
            elif index["column_names"] != table.key:
                table.indexes.append(
                    {"name": index["name"], "columns": index["column_names"], "unique": bool(index["unique"])}
                )
        for each in inspector.get_foreign_keys(*where):
            target = label_of(each["referred_schema"], each["referred_table"])
            table.references.append(
                {"columns": each["constrained_columns"], "table": target, "to": each["referred_columns"]}
            )


@contextmanager
def streamed(db: sa.Connection, query: str) -> Iterator[Fetch]:
    with db.exec_driver_sql(query, execution_options={"stream_results": True, "max_row_buffer": 1}) as result:
        yield result.fetchmany
