import os
import shutil
import signal
import sqlite3
import threading
import zipfile
from collections import Counter
from contextlib import closing

import pytest
import redis
from hypothesis import given
from hypothesis import strategies as st

from harvester import DamageError, NotHeldError
from harvester.database.rows import RowSet, each_hash, hash_of, line_of, values_of
from tests.support.driver import assert_warcio_check, everything_in

SHOP = """
create table item (id integer primary key autoincrement, name text not null collate nocase, price real, anything,
    double real as (price * 2));
create unique index item_name on item (lower(name));
create table "odd ""name"" %" (item references item (id), tag);
create table users (name text primary key, password text not null unique) without rowid;
create table sessions (secret);
create view cheap as select name from item where price < 9;
create virtual table notes using fts5(body);
insert into item (name, price, anything) values ('jug', 9.5, x'00ff'), ('bol à café', null, 1e999),
    ('', 0.1, cast(x'ff41' as text)), ('big', -0.0, 9223372036854775807), ('gone', 1, '1');
delete from item where name = 'gone';
insert into "odd ""name"" %" values (1, 'sale'), (1, 'sale'), (1, 'sale'), (null, null);
insert into users values ('ada', 'hash-of-a-password');
insert into sessions values ('a-session-secret');
insert into notes values ('findable words');
pragma user_version = 7;
"""


def change(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        db.text_factory = lambda data: ("text", data)
        tables = [
            name.decode().replace('"', '""')
            for ((_, name),) in db.execute("select name from sqlite_master where type = 'table'")
        ]
        rows = {name: sorted(map(repr, db.execute(f'select * from "{name}"'))) for name in tables}
        return rows, set(db.execute("select sql from sqlite_master")), db.execute("pragma user_version").fetchone()


@pytest.fixture
def live(tmp_path, site):
    site["/"] = "home"
    change(path := tmp_path / "shop #1.sqlite", SHOP)
    return path


def restored(driver, at="latest", status=0):
    out = driver.path.with_name(f"restored-{len(list(driver.path.parent.iterdir()))}.sqlite")
    result = driver.command("database", "restore", out, "--at", at)
    assert result.status == status, result.err
    return out, result.err


def test_every_state_comes_back_whole(driver, live):
    states, before = [], live.read_bytes()
    for script in (
        "",
        "",
        'update item set price = 8.25 where id = 1; delete from "odd ""name"" %" where rowid = 1',
        "alter table item add column stock integer",
        "update item set price = 9.5 where id = 1; drop table sessions; alter table users rename name to login",
        "create table sessions (other); insert into sessions values (1)",
    ):
        change(live, script)
        run = driver.crawl(**({} if states else {"database": f"sqlite:///{live}"})).run
        assert states or live.read_bytes() == before
        states.append((run, dump(live)))
    assert [(run.rows_inserted, run.rows_deleted) for run, _ in states[1:]] == [(0, 0), (1, 2), (0, 0), (2, 3), (1, 0)]
    assert states[1][0].warc_bytes == 0
    driver.drop_cache()
    for run, truth in states:
        assert dump(restored(driver, run.run)[0]) == truth
    with closing(sqlite3.connect(restored(driver)[0])) as db:
        assert db.execute("select * from notes('findable')").fetchall() == [("findable words",)]
    assert driver.command("verify").status == 0
    assert_warcio_check(*driver.warcs())
    rows = driver.command("database", "changes", "--run", "r3", "--table", "item", "--values", "--json").rows
    assert [(row["kind"], row["values"]["price"]) for row in rows] == [("deleted", 9.5), ("inserted", 8.25)]
    assert {row["values"] for row in driver.command("database", "changes", "--json").rows} == {None}
    assert [each.kind for each in driver.archive.database_changes("r3", table="sessions", by_row=False)] == [
        *("dropped", "deleted", "created", "inserted")
    ]


def test_what_is_left_out_is_stored_nowhere_and_values_stay_out_of_the_log(driver, live, tmp_path):
    driver.crawl(database=f"sqlite:///{live}", database_exclude=["Sessions", "*.password"])
    driver.crawl(database_exclude=["item.anything"])
    assert not any(secret in everything_in(driver.path) for secret in ("hash-of-a", "a-session-secret"))
    assert "findable" not in everything_in(driver.path / "log")
    out, said = restored(driver)
    assert dump(out)[0]["sessions"] == []
    assert (dump(out)[0]["users"], "password of users" in said) == (["(('text', b'ada'), None)"], True)
    for name, flags in (("plain.wacz", ()), ("whole.wacz", ("--database",))):
        assert driver.command("export", tmp_path / name, *flags).status == 0
        assert ("database/site.sqlite" in zipfile.ZipFile(tmp_path / name).namelist()) == bool(flags)


def test_leaving_out_changes_no_more_of_the_schema_than_it_must(driver, live):
    staff = """CREATE TABLE staff (id integer not null primary key autoincrement, -- a, not null
        login text not null default 'a, b' collate nocase, "not null" decimal(9, 2) not null,
        password text %s check (password is not null or id > 0), boss not null references staff on delete cascade)"""
    change(live, staff % "not null" + "; insert into staff values (1, 'Ada', 1, 'hash', 1)")
    driver.crawl(database=f"sqlite:///{live}", database_exclude=["sessions", "staff.password", "*.secret"])
    out, said = restored(driver)
    rows, schema, _ = dump(out)
    assert (rows["sessions"], "sessions was left out, and is empty" in said) == ([], True)
    assert schema - dump(live)[1] == {(("text", (staff % "null").encode()),)}


def test_triggers_and_full_text_indexes_work_as_they_did(driver, live):
    change(
        live,
        """create trigger loud after insert on ITEM begin select 1; end;
        create trigger seen instead of insert on CHEAP begin select 1; end;
        create table post (body); insert into post values ('gone'), ('one'), ('two'); delete from post where rowid = 1;
        create virtual table find using fts5(body, content=post); insert into find (find) values ('rebuild')""",
    )
    driver.crawl(database=f"sqlite:///{live}")
    out, said = restored(driver)
    assert (dump(out)[1], "find is worked out afresh" in said) == (dump(live)[1], True)
    with closing(sqlite3.connect(out)) as db:
        assert db.execute("select body from find('one')").fetchall() == [("one",)]


@pytest.mark.parametrize("typo", ["users.pasword", "*.pasword"])
def test_a_mistyped_exclusion_stores_nothing(driver, live, typo):
    report = driver.crawl(database=f"sqlite:///{live}", database_exclude=[typo])
    assert (report.status, typo in report.failures["the database"]) == (3, True)
    assert "hash-of-a" not in everything_in(driver.path)
    with pytest.raises(NotHeldError, match="no database"):
        driver.archive.restore_database(driver.path.with_name("out"))


@pytest.mark.parametrize(
    "spoil", [os.unlink, lambda path: path.write_bytes(b""), lambda path: path.write_text("rubbish" * 99)]
)
def test_an_unreachable_database_is_a_gap(driver, live, spoil):
    driver.crawl(database=f"sqlite:///{live}")
    truth, saved = dump(live), live.read_bytes()
    spoil(live)
    report = driver.crawl()
    assert (report.status, report.run.rows_deleted) == (3, 0)
    out, said = restored(driver, status=3)
    assert (dump(out), "the database is as of" in said) == (truth, True)
    live.write_bytes(saved)
    assert (driver.crawl().run.rows_inserted, restored(driver)[1]) == (0, "")


def test_row_hashes_are_kept_in_redis_and_never_believed_blindly(driver, live, redis_server):
    driver.crawl(database=f"sqlite:///{live}", redis=redis_server.url)
    with redis.from_url(redis_server.url) as client:
        [key] = client.keys("*:rows:item")
        assert len(client.hget(key, 0)) == 4 * 16
        client.hset(key, 0, b"x" * 16)
        assert driver.crawl(redis=redis_server.url).run.rows_inserted == 0
        client.flushdb()
        driver.archive.rebuild(redis=redis_server.url)
        assert len(client.hget(key, 0)) == 4 * 16


def test_a_kill_after_the_reading_keeps_it(driver, site, live):
    reached = threading.Event()
    site["/"] = lambda hit: reached.set() or threading.Event().wait(20) or "late"
    with driver.spawn(site.home, "--database", f"sqlite:///{live}") as process:
        assert reached.wait(60)
        process.send_signal(signal.SIGKILL)
    site["/"] = "home"
    assert (driver.crawl().run.rows_inserted, driver.command("verify").status) == (0, 0)
    assert dump(restored(driver, "r1")[0]) == dump(live)


@pytest.mark.parametrize("pattern", ["warcs/*-database.warc.gz", "log/*.rows.*", "log/*.database.*"])
def test_lost_rows_are_an_error_and_are_stored_afresh_after_a_repair(driver, live, pattern):
    driver.crawl(database=f"sqlite:///{live}")
    next(driver.path.glob(pattern)).unlink()
    with pytest.raises(DamageError):
        driver.archive.restore_database(driver.path.with_name("out"))
    assert (driver.command("verify").status, driver.path.with_name("out").exists()) == (1, False)
    driver.archive.repair()
    assert driver.crawl().run.rows_inserted > 0
    assert (dump(restored(driver)[0]), driver.crawl().run.rows_inserted) == (dump(live), 0)


def test_wrong_usage(driver, site, live):
    for url in ("shop.sqlite", "oracle://a/b", "sqlite://"):
        assert driver.command("crawl", site.home, "--database", url).status == 2
    driver.crawl(database=f"sqlite:///{live}")
    assert driver.command("database", "restore", shutil.copy(live, live.with_name("copy"))).status == 2


@given(
    st.lists(
        st.none() | st.integers() | st.floats(allow_nan=False) | st.text(st.characters()) | st.binary(),
        min_size=3,
        max_size=3,
    )
)
def test_a_row_reads_back(values):
    found = values_of(line_of("abc", values))
    assert [repr(found.get(name)) for name in "abc"] == list(map(repr, values))


@given(st.lists(st.integers(0, 5)), st.lists(st.integers(0, 5)))
def test_twins_are_counted(old, new):
    hashes = [hash_of(bytes([number])) for number in range(6)]
    rows = RowSet(b"".join(hashes[each] for each in old))
    assert Counter(each for each in new if not rows.take(hashes[each])) == Counter(new) - Counter(old)
    assert Counter(map(hashes.index, each_hash(bytes(rows)))) == Counter(old) - Counter(new)


def test_erased_rows_leave_every_reading_and_stay_out(driver, live):
    def erase(*where):
        return driver.command("database", "erase", "users", *where, "--reason", "Request", "--yes")

    change(live, "insert into users values ('quill', 'first-secret')")
    driver.crawl(database=f"sqlite:///{live}")
    change(live, "update users set password = 'second-secret' where name = 'quill'")
    driver.crawl()
    hold = driver.archive.hold("Case 17")
    assert "Case 17" in erase("--where", "name=quill").err
    driver.archive.lift(hold.id, kind="hold")
    refusals = [
        erase(*each).status for each in ([], ["--where", "nmae=quill"], ["--where", "name"], ["--where", "name=x"])
    ]
    assert refusals == [2, 2, 2, 1]
    assert "1 other version" in erase("--where", "password=first-secret").err
    assert "Erased 1 row" in erase("--where", "name=quill").out
    assert driver.crawl().run.rows_deleted == 0
    change(live, "update users set password = 'third-secret' where name = 'quill'")
    driver.crawl()
    assert not any(word in everything_in(driver.path) for word in ("quill", "first-sec", "second-sec", "third-sec"))
    for at in ("r1", "latest"):
        out, said = restored(driver, at, status=3)
        assert (len(dump(out)[0]["users"]), len(dump(out)[0]["item"])) == (1, 4)
        assert "users lacks erased rows: 1" in said
    told = [each.reason for each in driver.archive.database_changes(table="users", values=True) if each.hash]
    assert (told.count("the row is erased"), told.count(None), driver.archive.verify().damage) == (5, 1, [])
    assert_warcio_check(*driver.warcs())

    # A file that is lost after the erasure, and then given up by another, has the database stored afresh.
    next(driver.path.glob("warcs/r000005*")).unlink()
    driver.archive.repair()
    assert driver.command("database", "erase", "typo", "--all-rows", "--reason", "Request", "--yes").status == 1
    assert (driver.crawl().run.rows_inserted > 4, erase("--all-rows").status) == (True, 0)
    assert (len(dump(restored(driver, status=3)[0])[0]["item"]), driver.archive.verify().unrepaired) == (4, [])


@pytest.mark.parametrize(
    ("script", "exclude", "told"),
    [
        ("alter table users rename to people", [], "now in people"),
        ("alter table users rename password to word", [], "users.password has gone"),
        ("", ["users.password"], "users.password has gone or is left out"),
    ],
)
def test_a_reading_says_when_it_can_no_longer_keep_erased_rows_out(driver, live, script, exclude, told):
    driver.crawl(database=f"sqlite:///{live}")
    driver.archive.erase_rows("users", {"password": "hash-of-a-password"}, "Request", confirm=lambda reach: True)
    change(live, script)
    for _ in range(2):
        driver.crawl(database_exclude=exclude)
    assert [told in each for each in driver.warnings if "erasure r000002" in each] == [True]


def test_a_row_is_erased_although_its_only_record_is_damaged(driver, live):
    erase = ("database", "erase", "users", "--where", "name=ada", "--reason", "Request", "--yes")
    driver.crawl(database=f"sqlite:///{live}")
    data = (file := next(driver.path.glob("warcs/*database*"))).read_bytes()
    file.unlink()
    file.write_bytes(data[:-6])
    assert "harvester repair" in driver.command(*erase).err
    driver.archive.repair()
    assert (driver.command(*erase).status, file.exists(), driver.crawl().status) == (0, False, 0)
    assert "hash-of-a-password" not in everything_in(driver.path)
