import shutil
import sqlite3
from contextlib import ExitStack, closing

import pytest

from harvester import Sites
from harvester.errors import ForbiddenError
from harvester.sites.accounts import SESSION, Accounts
from harvester.sites.after_batch import metrics
from harvester.sites.digest import Digest
from harvester.sites.layout import SitesLayout
from tests.copies.conftest import files_in
from tests.sites.conftest import Folder
from tests.support.driver import command, everything_in
from tests.support.serving import serving


@pytest.fixture
def root(archive_at, site, tmp_path):
    """One site with three runs, one that was never harvested, and an account that is signed in."""
    archive_at(3, "sites/physics")
    (tmp_path / "sites/harvester-sites.toml").write_text('jobs = 2\nredis = "redis://:hunter2@127.0.0.1"\n')
    Sites(tmp_path / "sites").add(site.home, name="new", title="Not yet")
    accounts = Accounts(SitesLayout(tmp_path / "sites"))
    accounts.put("ada", "admin", (), None)
    accounts.new_token(accounts.named("ada"), SESSION)
    accounts.secret()
    return tmp_path / "sites"


def rows(path, query):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(query).fetchall()


def test_a_whole_folder_goes_there_and_back(root, target, tmp_path):
    done = command("replicate", target, "--json", "-a", root)
    assert (done.status, [(row["site"], row["runs"]) for row in done.rows]) == (
        0,
        [("new", 0), ("physics", 3), (None, 0)],
    )
    Sites(root).edit("new", title="Soon", depth=2)
    assert command("replicate", "-a", root).status == 0
    done = command("restore", target, "-a", back := tmp_path / "back")
    assert (done.status, "physics: Restored 3 runs" in done.out) == (0, True)
    assert files_in(back / "physics") == files_in(root / "physics")
    assert [(site.name, site.title) for site in Sites(back).sites()] == [("new", "Soon"), ("physics", None)]
    assert command("sites", "log", "-a", back).out == command("sites", "log", "-a", root).out
    counts = "SELECT name, (SELECT count(*) FROM tokens), (SELECT count(*) FROM secret) FROM users"
    assert rows(back / "_harvester/accounts.sqlite", counts) == [("ada", 0, 0)]
    assert (back / "_harvester/accounts.sqlite").stat().st_mode & 0o777 == 0o600
    assert "hunter2" not in everything_in(back)
    assert command("replicate", target, "-a", back).status == 0


def test_a_damaged_or_emptied_database_never_replaces_its_copy(root, tmp_path):
    command("replicate", copy := tmp_path / "copy", "-a", root)
    good = (copy / (name := "_harvester/sites.sqlite")).read_bytes()
    (root / name).unlink()
    with Sites(root)._store.writing():
        pass
    assert "is ahead" in command("replicate", "-a", root).err
    assert "were not copied" in command("sites", "list", "-a", root).err
    (root / name).write_bytes(good[:5000])
    assert command("replicate", "-a", root).status == 1
    assert (copy / name).read_bytes() == good
    assert f"Restored {name}" in command("repair", "--from", copy, "-a", root).out
    assert command("replicate", "-a", root).status == 0


def test_the_copy_of_another_folder_or_of_one_site_is_refused(root, site, tmp_path):
    command("replicate", copy := tmp_path / "copy", "-a", root)
    Sites(other := tmp_path / "other").add(site.home, name="history")
    done = command("replicate", copy, "-a", other)
    assert (done.status, "another folder of sites" in done.err, (copy / "history").exists()) == (2, True, False)
    assert command("replicate", copy / "physics", "-a", root).status == 2
    assert command("replicate", copy, "-a", root / "physics").status == 2
    assert "one of the folder's sites" in command("replicate", root / "twin", "-a", root / "physics").err
    assert command("restore", copy, "-a", root / "physics").status == 2


def test_a_default_copies_each_site_under_its_name_and_a_failure_is_in_the_digest(tmp_path, new_site):
    with ExitStack() as stack:
        folder, copy = Folder(tmp_path / "sites", new_site, stack), tmp_path / "copy"
        folder.configure('[defaults]\ncopies = ["../copy"]\n')
        folder.publish("physics", pages=1)
        folder.harvest_here()
        assert files_in(copy / "physics") == files_in(folder.path / "physics")
        assert rows(copy / "_harvester/sites.sqlite", "SELECT site, state FROM jobs") == [("physics", "done")]
        assert "renewed 1 minute ago, up to date" in folder.command("list").out
        assert f'site="physics",target="{copy}/physics"}} 0' in metrics(folder.layout).decode()
        shutil.rmtree(copy)
        folder.harvest_here()
        assert (folder.health(), copy.exists()) == ({"physics": "doubtful"}, False)
        lines = "\n".join(Digest(folder.layout, []).lines())
        assert "A copy failed at the last try" in lines
        assert "databases were not copied" in lines


def test_a_stale_copy_needs_attention_and_the_screens_do_not_say_where_it_lies(root, archive_at, tmp_path):
    command("replicate", tmp_path / "elsewhere", "-a", root)
    archive_at(4, "sites/physics")
    done = command("sites", "list", "-a", root)
    assert (done.status, "physics: A copy still lacks the erasure r000004" in done.err) == (4, True)
    with serving("-a", root) as client:
        pages = [client.get(path).text for path in ("/", "/sites/physics/", "/api/sites")]
    assert all("Copy 1: renewed 1 minute ago, 1 run behind" in page for page in pages[:2])
    assert '"behind":1' in pages[2].replace(" ", "")
    assert not any("elsewhere" in page for page in pages)


def test_no_account_can_name_a_copy(root, site, tmp_path):
    sites = Sites(root, user=Accounts(SitesLayout(root)).named("ada"))
    for attempt in (
        lambda: sites.edit("physics", copies=[str(tmp_path / "copy")]),
        lambda: sites.edit("physics", copy_max_age="900d"),
        lambda: sites.add(site.home, copies=[str(tmp_path / "copy")]),
        lambda: sites.replicate(tmp_path / "copy"),
        lambda: sites.restore(tmp_path / "copy"),
    ):
        with pytest.raises(ForbiddenError):
            attempt()
