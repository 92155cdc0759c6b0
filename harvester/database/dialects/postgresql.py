"""PostgreSQL. Nearly every value is taken as the server's own text, which loses nothing of any type."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from harvester.database.dialects import Fetch, LeftOut
from harvester.database.dialects.common import add_keys, ask, listed, quoted
from harvester.database.schema import Column, Kind, Surroundings, Table

_KINDS: dict[str, Kind] = {"boolean": "boolean", "bytea": "blob", "numeric": "decimal", "real": "float"}
_KINDS |= {"double precision": "float", "smallint": "integer", "integer": "integer", "bigint": "integer"}
_SETTINGS = {
    "TimeZone": "'UTC'",
    "DateStyle": "'ISO, YMD'",
    "IntervalStyle": "'postgres'",
    "extra_float_digits": "3",
    "bytea_output": "'hex'",  # The driver takes the other form for this one.
    "lc_monetary": "'C'",
    "search_path": "public",
    "client_encoding": "'UTF8'",
    "lock_timeout": "'30s'",
    "statement_timeout": "0",
    # Without this, a policy would silently hide rows, and they would pass for deleted.
    "row_security": "off",
}
_USERS = "n.nspname !~ '^pg_' AND n.nspname != 'information_schema'"
_OURS = f"{_USERS} AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = c.oid AND deptype = 'e')"
_CLASSES = f"FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE {_OURS}"
_THIS = "CAST(:name AS regclass)"
_BEFORE = f"""
SELECT format('CREATE SCHEMA IF NOT EXISTS %I', nspname) FROM pg_namespace n
    WHERE {_USERS} AND nspname != 'public' ORDER BY 1;
SELECT format('CREATE EXTENSION IF NOT EXISTS %I SCHEMA %s', extname, extnamespace::regnamespace)
    FROM pg_extension WHERE extname != 'plpgsql' ORDER BY oid;
SELECT CASE typtype
    WHEN 'e' THEN format('CREATE TYPE %s AS ENUM (%s)', c.oid::regtype,
        (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = c.oid))
    WHEN 'd' THEN format('CREATE DOMAIN %s AS %s', c.oid::regtype, format_type(typbasetype, typtypmod))
    ELSE format('CREATE TYPE %s AS (%s)', c.oid::regtype,
        (SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = typrelid AND NOT attisdropped))
    END FROM pg_type c JOIN pg_namespace n ON n.oid = typnamespace WHERE {_OURS}
    AND (typtype IN ('e', 'd') OR typrelid IN (SELECT oid FROM pg_class WHERE relkind = 'c')) ORDER BY c.oid;
SELECT (SELECT format('CREATE SEQUENCE %s INCREMENT %s MINVALUE %s MAXVALUE %s START %s', seqrelid::regclass,
        seqincrement, seqmin, seqmax, seqstart) FROM pg_sequence WHERE seqrelid = c.oid) {_CLASSES} AND relkind = 'S'
    AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = c.oid AND deptype = 'i') ORDER BY c.oid;
SELECT pg_get_functiondef(c.oid) FROM pg_proc c JOIN pg_namespace n ON n.oid = pronamespace
    WHERE {_OURS} AND prokind IN ('f', 'p') ORDER BY c.oid
"""
_DOMAINS = f"FROM pg_type c JOIN pg_namespace n ON n.oid = typnamespace WHERE {_OURS} AND typtype = 'd'"
_AFTER = f"""
SELECT format('ALTER TABLE %s INHERIT %s', inhrelid::regclass, inhparent::regclass) FROM pg_inherits
    WHERE inhrelid IN (SELECT c.oid {_CLASSES} AND relkind = 'r' AND NOT relispartition) ORDER BY inhrelid, inhseqno;
SELECT format('ALTER DOMAIN %s SET DEFAULT %s', c.oid::regtype, typdefault) {_DOMAINS} AND typdefault IS NOT NULL
    ORDER BY c.oid;
SELECT format('ALTER DOMAIN %s ADD CONSTRAINT %I %s', contypid::regtype, conname, pg_get_constraintdef(oid))
    FROM pg_constraint WHERE contype = 'c' AND contypid IN (SELECT c.oid {_DOMAINS}) ORDER BY oid;
SELECT format('CREATE %s VIEW %s AS %s', CASE relkind WHEN 'm' THEN 'MATERIALIZED' END, c.oid::regclass,
    pg_get_viewdef(c.oid)) {_CLASSES} AND relkind IN ('v', 'm') ORDER BY c.oid;
SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid IN (SELECT c.oid {_CLASSES} AND relkind = 'm')
    ORDER BY 1;
SELECT format('SELECT setval(%L, %s)', format('%I.%I', schemaname, sequencename), last_value)
    FROM pg_sequences WHERE last_value IS NOT NULL ORDER BY 1
"""
_COLUMNS = f"""
SELECT attname, format_type(atttypid, atttypmod), attnotnull, pg_get_expr(adbin, adrelid), attgenerated::text,
    attidentity::text, CASE WHEN attcollation != typcollation THEN attcollation::regcollation::text END,
    pg_get_serial_sequence(CAST(attrelid AS regclass)::text, attname)
FROM pg_attribute JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
WHERE attrelid = {_THIS} AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
_FINISH = f"""
SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
    FROM pg_constraint WHERE conrelid = {_THIS} AND contype IN ('p', 'u', 'c', 'x', 'f') AND conparentid = 0
    ORDER BY conname;
SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = {_THIS}
    AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype != 'f') ORDER BY 1;
SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = {_THIS} AND NOT tgisinternal ORDER BY 1
"""


def _begin(db: sa.Connection, how: str, **more: str) -> None:
    for name, value in (_SETTINGS | more).items():
        db.exec_driver_sql(f"SET {name} = {value}")
    db.exec_driver_sql(f"BEGIN {how}")


def begin_reading(db: sa.Connection) -> None:
    _begin(db, "ISOLATION LEVEL REPEATABLE READ READ ONLY")


def begin_writing(db: sa.Connection) -> None:
    _begin(db, "", check_function_bodies="off")


def tables(db: sa.Connection) -> list[tuple[str | None, str]]:
    """A partitioned table is read whole, and restored as a plain one."""
    found = ask(
        db, f"SELECT nullif(nspname, 'public'), relname {_CLASSES} AND relkind IN ('r', 'p') AND NOT relispartition"
    )
    return [(schema, name) for schema, name in found]


def describe(db: sa.Connection, schema: str | None, name: str, left_out: LeftOut) -> Table:
    table, parts = Table(name, schema, []), []
    target = _target(table)
    # After the snapshot, a TRUNCATE or a rewrite by others would make it look empty. From here on they wait.
    db.exec_driver_sql(f"SELECT FROM {target} LIMIT 0")
    [(is_rewritten, is_parted)] = ask(
        db,
        f"SELECT relfilenode != pg_relation_filenode(oid), relkind = 'p' FROM pg_class WHERE oid = {_THIS}",
        name=target,
    )
    if is_rewritten:
        raise OSError("it was rewritten while the database was being read")
    for column, type_, required, default, generated, identity, collation, sequence in ask(db, _COLUMNS, name=target):
        kind, is_left_out = _KINDS.get(re.sub(r"\(.*\)$", "", type_), "text"), left_out(column)
        table.columns.append(Column(column, type_, kind, not required, default, bool(generated), is_left_out))
        if identity:
            rule = f"GENERATED {'ALWAYS' if identity == 'a' else 'BY DEFAULT'} AS IDENTITY (SEQUENCE NAME {sequence})"
        else:
            rule = f"GENERATED ALWAYS AS ({default}) STORED" if generated else f"DEFAULT {default}" * bool(default)
            if sequence:
                table.finish.append(f"ALTER SEQUENCE {sequence} OWNED BY {target}.{quoted(column)}")
        if sequence and not is_left_out:  # A reader may have no right to the sequence's own value.
            own, most = _literal(sequence), f"max({quoted(column)})"
            start = f"SELECT seqstart FROM pg_sequence WHERE seqrelid = CAST({own} AS regclass)"
            table.finish.append(f"SELECT setval({own}, {most}) FROM {target} HAVING {most} >= ({start})")
        words = [quoted(column), type_, f"COLLATE {collation}" * bool(collation), rule]
        parts.append(" ".join(filter(None, words)) + " NOT NULL" * (required and not is_left_out))
    table.create = [f"CREATE TABLE {target} ({', '.join(parts)})"]
    table.finish += _statements(db, _FINISH, name=target)
    table.is_partitioned = is_parted
    add_keys(db, table)
    return table


def _literal(text: str) -> str:
    return quoted(text, "'")


def _statements(db: sa.Connection, queries: str, **values: object) -> list[str]:
    return [statement for query in queries.split(";\n") for (statement,) in ask(db, query, **values)]


def surroundings(db: sa.Connection) -> Surroundings:
    computed = _statements(db, f"SELECT c.oid::regclass::text {_CLASSES} AND relkind = 'm' ORDER BY 1")
    return Surroundings("postgresql", _statements(db, _BEFORE), _statements(db, _AFTER), computed)


def selected(column: Column) -> str:
    # A cast to text would trim a char(n) and change an inet. This gives what the type itself writes.
    name = quoted(column.name)
    return f"CASE WHEN num_nonnulls({name}) = 1 THEN concat({name}) END" if column.kind in ("text", "decimal") else name


def _target(table: Table) -> str:
    return f"{quoted(table.schema or 'public')}.{quoted(table.name)}"


def source(table: Table) -> str:
    """Tables that inherit from it have their own turn."""
    return "ONLY " * (not table.is_partitioned) + _target(table)


@contextmanager
def cursor(db: sa.Connection, query: str) -> Iterator[Fetch]:
    db.exec_driver_sql(f"DECLARE harvester NO SCROLL CURSOR FOR {query}")
    yield lambda size: ask(db, f"FETCH {size} FROM harvester")
    db.exec_driver_sql("CLOSE harvester")


def inserting(table: Table, columns: list[Column]) -> str:
    return f"INSERT INTO {_target(table)} ({listed(columns)}) OVERRIDING SYSTEM VALUE"


def confirm_dropped(db: sa.Connection, table: Table) -> None:
    """Its catalogue lists even the tables that may not be read."""
