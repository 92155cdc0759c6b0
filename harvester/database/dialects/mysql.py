"""MySQL and MariaDB. Dates and decimals are taken as the server's own text, so a zero date survives."""

import re
from functools import partial

import sqlalchemy as sa

from harvester.database.dialects import LeftOut
from harvester.database.dialects.common import add_keys, ask, listed, quoted, streamed
from harvester.database.schema import Column, Kind, Surroundings, Table

_KINDS: tuple[tuple[str, Kind], ...] = (
    (r"(?:tiny|small|medium|big)?int\b|bit", "integer"),
    ("float|double", "float"),
    ("decimal", "decimal"),
    (r"\w*(?:blob|binary|point|linestring|polygon)|geom|vector", "blob"),
)
_NO_SUCH_TABLE = 1146
_quoted = partial(quoted, mark="`")


def begin_reading(db: sa.Connection) -> None:
    db.exec_driver_sql("SET time_zone = '+00:00', sql_mode = '', sql_quote_show_create = 1, lock_wait_timeout = 30")
    db.exec_driver_sql("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    db.exec_driver_sql("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")


def begin_writing(db: sa.Connection) -> None:
    """Strict, so that no value is cut to fit; but a 0 stays a 0, and any date is taken."""
    mode = "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES"
    db.exec_driver_sql(f"SET time_zone = '+00:00', sql_mode = '{mode}', foreign_key_checks = 0, autocommit = 0")


def tables(db: sa.Connection) -> list[tuple[str | None, str]]:
    return [(None, name) for name, kind in ask(db, "SHOW FULL TABLES") if kind in ("BASE TABLE", "SYSTEM VERSIONED")]


def describe(db: sa.Connection, schema: str | None, name: str, left_out: LeftOut) -> Table:
    # This needs a right to the whole table, so no column can be hidden from what follows.
    made = ask(db, f"SHOW CREATE TABLE {_quoted(name)}")[0][1]
    table = Table(name, None, [])
    table.create = [re.sub(r"(?m)^(\) .*?) AUTO_INCREMENT=\d+", r"\1", made)]
    for column, type_, nullable, _, default, extra in ask(db, f"SHOW COLUMNS FROM {_quoted(name)}"):
        kind: Kind = next((kind for pattern, kind in _KINDS if re.match(pattern, type_)), "text")
        is_computed = bool(re.search("(?:VIRTUAL|STORED|PERSISTENT) GENERATED", extra))
        table.columns.append(Column(column, type_, kind, nullable == "YES", default, is_computed, left_out(column)))
        if left_out(column) and nullable != "YES":
            table.create.append(f"ALTER TABLE {_quoted(name)} MODIFY {_quoted(column)} {type_} NULL")
    engine = re.search(r"(?m)^\) ENGINE=(\w+)", made)
    table.is_transactional = not engine or engine[1].lower() in ("innodb", "rocksdb")
    add_keys(db, table)
    return table


def surroundings(db: sa.Connection) -> Surroundings:
    own = _quoted(ask(db, "SELECT database()")[0][0]) + "."
    where = "WHERE table_schema = database() ORDER BY 1"
    views = ask(db, f"SELECT table_name, view_definition FROM information_schema.views {where}")
    after = [f"CREATE VIEW {_quoted(name)} AS {query.replace(own, '')}" for name, query in views if query]
    counters = ask(db, f"SELECT table_name, auto_increment FROM information_schema.tables {where}")
    return Surroundings(
        "mysql", [], after + [f"ALTER TABLE {_quoted(name)} AUTO_INCREMENT = {n}" for name, n in counters if n]
    )


def selected(column: Column) -> str:
    """A FLOAT is otherwise rounded to six digits."""
    forms = {"integer": "{} + 0", "float": "{} + 0e0", "blob": "{}"}
    return forms.get(column.kind, "CAST({} AS CHAR CHARACTER SET utf8mb4)").format(_quoted(column.name))


def source(table: Table) -> str:
    return _quoted(table.name)


cursor = streamed


def inserting(table: Table, columns: list[Column]) -> str:
    return f"INSERT INTO {source(table)} ({listed(columns, _quoted)})"


def confirm_dropped(db: sa.Connection, table: Table) -> None:
    """A table that may not be read is not listed either."""
    try:
        ask(db, f"SELECT 1 FROM {source(table)} LIMIT 0")
    except sa.exc.DBAPIError as error:
        if not error.orig or error.orig.args[0] != _NO_SUCH_TABLE:
            raise
