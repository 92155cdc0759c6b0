"""SQLite. Its values are taken as they are, since any column can hold any type."""

import re

import sqlalchemy as sa

from harvester.database.dialects import LeftOut
from harvester.database.dialects.common import add_keys, ask, listed, quoted, streamed
from harvester.database.schema import Column, Kind, Surroundings, Table

_KINDS: tuple[tuple[str, Kind], ...] = (("INT|BOOL", "integer"), ("BLOB", "blob"), ("REAL|FLOA|DOUB", "float"))
_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[[^\]]*\]|[\w$]+|\S""", re.DOTALL
)
_CONTENT = re.compile(r"""\busing\s+fts[45]\s*\(.*\bcontent\s*=\s*("[^"]+"|'[^']+'|\w+)""", re.DOTALL | re.IGNORECASE)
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
    # A trigger has the table's name as its author spelled it.
    own = "tbl_name = :name COLLATE NOCASE AND sql NOT NULL"
    statements = ask(db, f"SELECT type, sql, name FROM sqlite_master WHERE {own} ORDER BY name", name=name)
    table.finish = [sql for kind, sql, _ in statements if kind in ("index", "trigger")]
    portable = {index["name"] for index in table.indexes}
    table.unportable = [index for kind, _, index in statements if kind == "index" and index not in portable]
    if ask(db, f"{_OWN} AND type = 'shadow' AND name = :name", name=name):
        table.create, table.is_shadow = [f"DELETE FROM {quoted(name)}"], True
    else:
        empty = {number for number, column in enumerate(columns) if column.is_left_out}
        table.create = [_letting_be_null(sql, empty) for kind, sql, _ in statements if kind == "table"]
    return table


def _letting_be_null(create: str, columns: set[int]) -> str:
    """Takes NOT NULL from the columns with these numbers. SQLite has no statement that does it."""
    tokens = [each for each in _TOKEN.finditer(create) if not each[0].startswith(("--", "/*"))]
    words, depth, number, cuts = [each[0].upper() for each in tokens], 0, 0, []
    for at, word in enumerate(words):
        depth += (word == "(") - (word == ")")
        number += depth == 1 and word == ","
        if depth == 1 and number in columns and words[at : at + 2] == ["NOT", "NULL"]:
            cuts.append((tokens[at].start(), tokens[at + 1].start()))
    for start, end in reversed(cuts):
        create = create[:start] + create[end:]
    return create


def _kind(declared: str) -> Kind:
    return next((kind for pattern, kind in _KINDS if re.search(pattern, declared, re.IGNORECASE)), "text")


def surroundings(db: sa.Connection) -> Surroundings:
    def made(kind: str) -> list[str]:
        own = f"tbl_name COLLATE NOCASE IN ({_OWN} AND type = '{kind}')"
        return [sql for (sql,) in ask(db, f"SELECT sql FROM sqlite_master WHERE {own} ORDER BY rowid")]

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
    computed = _by_implicit_rowid(db)
    after += [f"INSERT INTO {name} ({name}) VALUES ('rebuild')" for name in map(quoted, computed)]
    return Surroundings("sqlite", made("virtual"), after, computed)


def _by_implicit_rowid(db: sa.Connection) -> list[str]:
    """The full-text indexes that would point at the wrong rows, since a restore numbers those anew."""
    found = []
    for name, sql in ask(db, f"SELECT name, sql FROM sqlite_master WHERE name IN ({_OWN} AND type = 'virtual')"):
        if (content := _CONTENT.search(sql)) and "content_rowid" not in sql.lower():
            key = ask(db, "SELECT upper(type) FROM pragma_table_info(:name) WHERE pk", name=content[1].strip("\"'"))
            found += [name] * ([kind for (kind,) in key] != ["INTEGER"])
    return sorted(found)


def selected(column: Column) -> str:
    return quoted(column.name)


def source(table: Table) -> str:
    return quoted(table.name)


cursor = streamed


def inserting(table: Table, columns: list[Column]) -> str:
    return f"INSERT INTO {source(table)} ({listed(columns)})"


def confirm_dropped(db: sa.Connection, table: Table) -> None:
    """It hides nothing."""
