import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from harvester.errors import HarvesterError
from harvester.sites.store import work_store


@pytest.fixture
def released(folder):
    """The files as their first release wrote them. These dumps never change."""
    folder.sites.add("https://a.example/", name="a")
    for dump in Path(__file__).with_name("stores-1").glob("*.sql"):
        (path := folder.layout.own / f"{dump.stem}.sqlite").unlink(missing_ok=True)
        with closing(sqlite3.connect(path)) as db:
            db.executescript(dump.read_text())
    return folder


def test_the_first_releases_files_open(released):
    assert [(user.name, user.role, user.tags) for user in released.sites.users()] == [("ada", "curator", ("law",))]
    assert released.sites.sign_in("ada", "a password of the fixture", "127.0.0.1")
    assert [(job.site, job.status, job.error) for job in released.jobs.where("1")] == [("a", 1, "it was down")]
    assert [each.action for each in released.sites.actions("a")] == ["harvest", "add"]
    assert released.rows()["a"]["health_reason"] == "The last harvest failed: it was down."


def test_a_migration_is_whole_or_not_at_all_and_a_newer_file_is_refused(released):
    store = work_store(released.layout)
    broken = replace(store, migrations=(*store.migrations, "CREATE TABLE more (a); nonsense"))
    with pytest.raises(HarvesterError, match="cannot be used"), broken.writing():
        pass
    with replace(store, migrations=(*store.migrations, "CREATE TABLE more (a)")).writing() as db:
        assert db.execute("SELECT count(*) FROM jobs").fetchone()[0] == 1
    before, result = store.path.read_bytes(), released.command("harvest", "--due")
    assert (result.status, "written by a newer Harvester" in result.err, store.path.read_bytes()) == (1, True, before)
