import sqlite3
from contextlib import closing

import pytest

from harvester import HarvesterError
from harvester.database.recording import Recorder
from tests.support.databases import mariadb, postgresql, sql
from tests.support.driver import everything_in

POSTGRESQL = r"""
create type mood as enum ('sad', 'ok');
create schema other;
create table other.owner (id int generated always as identity primary key, "100% name" text unique);
create table things (id bigserial primary key, owner int references other.owner, small smallint check (small < 9),
    exact numeric(30, 10), loose numeric, single real, double float8, yes boolean, bytes bytea, words varchar(9),
    padded char(4), day date, clock time, zoned timetz, moment timestamp, instant timestamptz, span interval,
    name uuid, doc json, tree jsonb, grid int[][], tags text[], address inet, cash money, feeling mood, stretch int4range,
    bits bit(3), place point, terms tsvector, twice bigint generated always as (id * 2) stored, password text not null);
create index things_lower on things (lower(words)) where yes;
create index things_day on things (day);
create table twins (a int);
create table parts (a int) partition by range (a);
create table parts_1 partition of parts for values from (0) to (9);
create view happy as select id from things where feeling = 'ok';
insert into other.owner ("100% name") values ('Zoë 🙂');
insert into things values (default, 1, -3, 12345678901234567890.0123456789, 'NaN', 0.1, 1e-300, true, '\x00ff', '', 'a',
    '0044-03-15 BC', '24:00', '01:02:03+05:30', 'infinity', '2026-03-29 01:30:00.123456+02', '1 mon -2 days 00:00:00.5',
    'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a":  1, "a": 2}', 'null', '{{1,2},{3,NULL}}', '{"a,b",""}', '10.0.0.1',
    1.5, 'ok', '[1,5)', B'101', '(1.5,2)', 'a:1 b', default, 'hash-of-a-password');
insert into things (single, double, password) values ('NaN', '-Infinity', 'x');
insert into twins values (1), (1), (null);
insert into parts values (1);
create role reader login;
grant usage on schema other to reader;
grant select on all tables in schema public, other to reader
"""
MARIADB = r"""
create table things (id bigint unsigned auto_increment primary key, exact decimal(30, 10), single float, `double` double,
    bytes blob, words varchar(9) character set latin1, wide text character set utf8mb4, day date, moment datetime(6),
    instant timestamp null, clock time, age year, doc json, feeling enum('sad', 'ok'), flags set('a', 'b'), bits bit(9),
    place point, twice bigint as (bits * 2) virtual, password varchar(40) not null, key by_day (day));
create table twins (a int, thing bigint unsigned, foreign key (thing) references things (id));
create view happy as select id from things where feeling = 'ok';
set sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
insert into things values (0, 12345678901234567890.0123456789, 1.2345678, 1e-300, x'00ff', 'Zoë', '🙂 100%', '0000-00-00',
    '2026-03-29 01:30:00.123456', '2026-03-29 01:30:00', '-800:00:00', 2026, '{"a":  1}', 'ok', 'a,b', b'100000001',
    point(1.5, 2), default, 'hash-of-a-password');
insert into twins values (1, 0), (1, 0), (null, null);
create user reader identified by 'p@ss:word/1';
grant select, show view on shop.* to reader
"""


def from_sqlite(path, query):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(query).fetchall()


def test_postgresql(driver, site, tmp_path, monkeypatch):
    site["/"] = "home"
    with postgresql() as server:
        sql(f"{server}/postgres", "create database shop", "create database copy")
        live, copy = f"{server}/shop", f"{server}/copy"
        sql(live, *POSTGRESQL.split(";\n"))
        report = driver.crawl(
            database=live.replace("admin@", "reader:a-real-password@"), database_exclude=["things.password"]
        )
        assert (report.status, report.failures, report.run.rows_inserted) == (0, {}, 7)
        assert not any(secret in everything_in(driver.path) for secret in ("a-real-password", "hash-of-a"))
        assert driver.archive.restore_database(copy).problems == []
        sql(live, "alter table things alter password drop not null", "update things set password = null")
        for query in (
            *(
                f"select t::text from {name} t order by 1"
                for name in ("things", "twins", "other.owner", "parts", "happy")
            ),
            "select indexdef from pg_indexes where schemaname in ('public', 'other') order by 1",
            "select pg_get_constraintdef(oid) from pg_constraint where conname ~ '^(things|owner)' order by 1",
        ):
            assert sql(copy, query) == sql(live, query), query
        assert sql(copy, "insert into things default values returning id") == [(3,)]
        assert driver.command("database", "restore", copy).status == 2
        driver.archive.restore_database(tmp_path / "out.sqlite")
        assert from_sqlite(
            tmp_path / "out.sqlite", "select exact, instant, bytes, yes, single from things order by id"
        ) == [
            ("12345678901234567890.0123456789", "2026-03-28 23:30:00.123456+00", b"\0\xff", 1, 0.1),
            (None, None, None, None, "NaN"),
        ]
        assert from_sqlite(tmp_path / "out.sqlite", "select name from pragma_index_list('things')") == [("things_day",)]

        sql(
            live,
            "revoke select on twins from reader",
            "alter table things enable row level security",
            "delete from parts",
        )
        report = driver.crawl()
        assert (report.status, sorted(report.failures), report.run.rows_deleted) == (
            3,
            ["the table things", "the table twins"],
            1,
        )

        sql(live, "grant select on twins to reader", "alter table things disable row level security")
        read_table = Recorder._read_table

        def meanwhile(*arguments):
            sql(live, "insert into twins values (2)")
            return read_table(*arguments)

        monkeypatch.setattr(Recorder, "_read_table", meanwhile)
        report = driver.crawl()
        assert (report.status, report.run.rows_inserted, report.run.rows_deleted) == (0, 0, 0)
    assert list(driver.crawl().failures) == ["the database"]


def test_postgresql_answers_as_it_did(driver, site, tmp_path):
    site["/"] = "home"
    with postgresql() as server:
        sql(f"{server}/postgres", *(f"create database {name}" for name in ("shop", "copy", "other")))
        live, copy = f"{server}/shop", f"{server}/copy"
        sql(
            live,
            "alter database shop set bytea_output = escape",
            "create domain amount as int default 5 check (value > 0)",
            "create table parent (bytes bytea, size amount check (size < 9))",
            "create table child () inherits (parent)",
            "insert into child values ('ab12')",
            "create sequence invoice start 1000",
            "create table unused (id serial)",
            "create materialized view total as select count(*) from parent",
            "create unique index on total (count)",
            "create table sessions (id serial primary key)",
            "insert into sessions default values",
        )
        driver.crawl(database=live, database_exclude=["sessions"])
        done = driver.archive.restore_database(copy)
        assert (done.problems, [each.split(",")[0] for each in done.remarks]) == (
            [],
            ["the table sessions was left out", "total is worked out afresh from the restored rows"],
        )
        for query in (
            "select encode(bytes, 'hex'), size from parent",
            "select nextval('invoice'), nextval('unused_id_seq'), * from total",
            "select indexdef from pg_indexes where schemaname = 'public' order by 1",
            "select typdefault from pg_type where typname = 'amount'",
            "select pg_get_constraintdef(oid) from pg_constraint where contypid = 'amount'::regtype",
        ):
            assert sql(copy, query) == sql(live, query), query
        assert sql(copy, "select * from sessions") == []

        loose = f"sqlite:///{tmp_path / 'loose.sqlite'}"
        sql(
            loose,
            "create table sessions (id)",
            "create table parent (words text)",
            "insert into parent values (x'00ff')",
        )
        driver.crawl(database=loose, database_exclude=[])
        with pytest.raises(HarvesterError, match=r"parent\.words has values that are not text"):
            driver.archive.restore_database(f"{server}/other")


def test_mariadb(driver, site, tmp_path, monkeypatch):
    site["/"] = "home"
    with mariadb() as server:
        sql(f"{server}/mysql", "create database shop", "create database copy")
        live, copy = f"{server}/shop", f"{server}/copy"
        sql(live, *MARIADB.split(";\n"))
        monkeypatch.setenv("HARVESTER_DATABASE_PASSWORD", "p@ss:word/1")
        report = driver.crawl(database=live.replace("root@", "reader@"), database_exclude=["*.password"])
        assert (report.status, report.failures, report.run.rows_inserted) == (0, {}, 4)
        monkeypatch.delenv("HARVESTER_DATABASE_PASSWORD")
        assert driver.archive.restore_database(copy).problems == []
        sql(live, "alter table things modify password varchar(40) null", "update things set password = null")
        for query in (
            "select *, single + 0e0 from things",
            "select * from twins order by 1",
            "select * from happy",
            "show create table things",
            "show create table twins",
        ):
            assert sql(copy, query) == sql(live, query), query
        driver.archive.restore_database(tmp_path / "out.sqlite")
        assert from_sqlite(tmp_path / "out.sqlite", "select words, instant, bits from things") == [
            ("Zoë", "2026-03-28 16:30:00", 257)
        ]

        sql(live, "revoke all on shop.* from reader", "grant select on shop.things to reader")
        monkeypatch.setenv("HARVESTER_DATABASE_PASSWORD", "p@ss:word/1")
        report = driver.crawl()
        assert (list(report.failures), report.run.rows_deleted) == (["the table twins"], 0)
