"""Copies that follow each harvest, and what is said of them."""

import shutil
import time

from harvester import Archive
from harvester.config.file import edit_settings
from tests.copies.conftest import files_in
from tests.support.driver import command
from tests.support.server import Reply, links


def test_copies_follow_each_harvest_and_one_that_fails_is_only_told(driver, site, new_site, tmp_path):
    site["/"], hook = links(text="one"), new_site()
    hook["/told"] = "ok"
    driver.crawl(copies=["../first", "../second"], learn_noise=False, metrics=tmp_path / "metrics")
    assert files_in(tmp_path / "first") == files_in(tmp_path / "second") == files_in(driver.path)
    shutil.rmtree(tmp_path / "first")
    report = driver.crawl(notify=[hook.origin.replace("http", "json") + "/told"])
    assert report.status == 0
    assert ["is gone; is its disk mounted?" in each for each in driver.warnings] == [True]
    assert hook.asked() == ["/told"]
    assert not (tmp_path / "first").exists()
    assert files_in(tmp_path / "second") == files_in(driver.path)
    metrics = (tmp_path / "metrics").read_text()
    assert f'copy_runs_behind{{archive="{driver.path}",target="{tmp_path}/first"}} 1\n' in metrics
    assert f'copy_runs_behind{{archive="{driver.path}",target="{tmp_path}/second"}} 0\n' in metrics
    assert driver.archive.status().health == "doubtful"
    assert "made anew" in driver.command("replicate").err
    assert driver.archive.status().health == "good"


def test_a_copy_is_made_while_a_harvest_holds_the_archive(driver, site, tmp_path):
    site["/"] = links(text="one")
    driver.crawl(learn_noise=False)

    def meanwhile(hit):
        copied.extend(Archive(driver.path).replicate(tmp_path / "copy"))
        return Reply(body=links(text="two"))

    copied, site["/"] = [], meanwhile
    driver.crawl(full=True)
    assert (copied[0].run, copied[0].error) == ("r000001", None)
    assert Archive(tmp_path / "copy").verify().damage == []


def test_an_erasure_that_comes_during_a_copy_reaches_it(archive_at, tmp_path):
    root, waiting = archive_at(3), [4]
    [done] = Archive(root).replicate(tmp_path / "copy", progress=lambda *_: waiting and archive_at(waiting.pop()))
    assert (done.run, done.error) == ("r000004", None)
    assert files_in(tmp_path / "copy") == files_in(root)


def test_a_copy_is_stale_only_when_it_has_long_lacked_a_run(archive_at, tmp_path):
    root, copy = archive_at(1), tmp_path / "copy"
    edit_settings(root / "harvester.toml", {"copy_max_age": "0.01s"})
    Archive(root).replicate(copy)
    time.sleep(0.02)
    done = command("status", "-a", root)
    assert (done.status, f"{copy}: renewed 1 minute ago, up to date" in done.out) == (0, True)
    assert command("status", "-a", archive_at(3)).status == 0
    edit_settings(root / "harvester.toml", {"copy_max_age": "0.01s"})
    done = command("status", "--json", "-a", root)
    assert (done.status, done.rows[0]["health"], done.rows[0]["copies"][0]["behind"]) == (4, "bad", 2)
    assert f"the copy in {copy} is stale: it lacks the runs from r000002 on" in done.err
    assert command("replicate", copy, "--forget", "-a", root).status == 0
    assert command("status", "-a", root).status == 0


def test_a_copy_that_lacks_an_erasure_is_an_alarm_at_once(archive_at, tmp_path):
    Archive(archive_at(3)).replicate(tmp_path / "copy")
    done = command("status", "-a", root := archive_at(4))
    assert (done.status, "still lacks the erasure r000004" in done.err) == (4, True)
    assert 'copy"} 1\n' in command("metrics", "-a", root).out.partition("# TYPE harvester_copy_alarm")[2]
    Archive(root).replicate()
    assert command("status", "-a", root).status == 0


def test_a_copy_that_is_named_and_never_made_is_an_alarm(archive_at):
    edit_settings((root := archive_at(1)) / "harvester.toml", {"copies": ["../copy"], "copy_max_age": "0.01s"})
    assert "has never been made" in command("status", "-a", root).err
    assert "take it out there" in command("replicate", root.parent / "copy", "--forget", "-a", root).err
    assert command("replicate", "-a", root).status == 0
    assert [command("status", "-a", each).status for each in (root, root.parent / "copy")] == [0, 0]
