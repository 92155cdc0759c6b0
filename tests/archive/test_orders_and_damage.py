"""format-1-orders was made by the first release. format-1-erasures is the same archive after three more runs.

Runs 1 to 3 are harvests, 4 a restriction that 5 lifts, 6 an erasure, 7 a hold and 8 a restriction. Then 9 erases
/clock, 10 erases a row, and 11 repairs the loss of the changes of run 2.
"""

import re
import shutil
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from harvester import DamageError, HarvesterError, NotHeldError
from tests.archive.test_proof import FIXTURES, files, flip
from tests.support.driver import Driver, everything_in
from tests.support.server import Reply, links

# The files that hold an order, or what an erasure moved. test_proof.py harms the other kinds.
SWEPT = {
    "format-1-orders": r"^r00000[5-8](?!.*checks)|^r000002.*(changes|manifest)",
    "format-1-erasures": r"^r0000(09|11)(?!.*checks)|^r000008.*notes",
}


def copy_of(source, target):
    [home] = tomllib.loads((source / "harvester.toml").read_text())["seeds"]
    return Driver(Path(shutil.copytree(source, target)), SimpleNamespace(origin=home.rstrip("/")))


@pytest.fixture
def old(tmp_path):
    return copy_of(FIXTURES / "format-1-orders", tmp_path / "old")


def one(driver, pattern):
    [path] = driver.path.glob(pattern)
    return path


def erase(driver, path, **span):
    return driver.archive.erase(driver.site.origin + path, "Request", confirm=lambda reach: True, **span)


def cat(driver, path, at=None):
    return driver.archive.cat(driver.site.origin + path, at).decode()


def assert_orders_hold(driver):
    for path in ("/hidden", "/erased"):
        with pytest.raises(NotHeldError, match="withheld"):
            cat(driver, path)
    with pytest.raises(HarvesterError, match="hold r000007"):
        erase(driver, "/held")


def survives(driver, name, harm):
    """Returns whether the archive is still open to readers."""
    harm(driver.path / name)
    assert str(name) in [each.file for each in driver.archive.verify().unrepaired]
    with pytest.raises(NotHeldError, match="withheld"):
        cat(driver, "/hidden")
    is_open = not any("everything" in each for each in driver.archive.repair().unreadable_orders)
    driver.drop_cache()
    assert driver.archive.verify().unrepaired == [], name
    assert_orders_hold(driver)
    for at, word in (("r1", "one"), (None, "two")) if is_open else ():
        if name.parts[0] == "log" or driver.archive.find(driver.site.origin + "/open", at, titles=False).warc:
            assert f"open {word}" in cat(driver, "/open", at), name
    return is_open


@pytest.mark.parametrize("fixture", SWEPT)
def test_harm_to_any_one_file_lifts_no_order_and_gives_no_older_version(tmp_path, fixture):
    whole = copy_of(FIXTURES / fixture, tmp_path / "whole")
    assert (whole.archive.verify().unrepaired, cat(whole, "/lifted")[-17:]) == ([], "<p>lifted two</p>")
    closed = [
        name
        for number, name in enumerate(name for name in files(whole) if re.search(SWEPT[fixture], name.name))
        if not survives(copy_of(FIXTURES / fixture, tmp_path / str(number)), name, (flip, Path.unlink)[number % 2])
    ]
    # The first release kept its last order in one file only.
    only = [one(whole, "log/r000008*notes*").relative_to(whole.path)]
    assert closed == only * (fixture == "format-1-orders")


def test_an_order_that_cannot_be_read_closes_the_archive_until_it_is_restored_or_lifted(old):
    notes = one(old, "log/r000008*notes*")
    backup = notes.read_bytes()
    flip(notes)
    told = "the restriction r000008 cannot be read, so everything is withheld"
    assert told in old.command("repair").err
    listed = old.command("ls", "--json")
    assert (listed.status, listed.rows, told in listed.err) == (1, [], True)
    notes.write_bytes(backup)
    assert (old.command("ls").status, "open two" in cat(old, "/open")) == (0, True)
    assert_orders_hold(old)
    flip(notes)
    old.archive.restrict(old.site.origin + "/hidden", "Again")
    old.archive.lift("r8")
    assert (old.command("ls").status, "open two" in cat(old, "/open")) == (0, True)
    assert_orders_hold(old)


@pytest.mark.parametrize("last", [6, 7])
def test_an_erasure_or_hold_that_cannot_be_read_still_binds(old, last):
    for path in (path for number in range(last + 1, 9) for path in old.path.glob(f"log/r00000{number}*")):
        path.unlink()
    one(old, f"log/r00000{last}*notes*").unlink()
    assert f"r00000{last} cannot be read" in old.command("repair").err
    assert "withheld by the erasure r000006" in old.command("cat", old.site.origin + "/erased").err
    refused = old.command("redact", "/open", "--erase", "--yes", "--reason", "Request")
    assert (refused.status, "nothing can be erased" in refused.err) == (last == 7, last == 7)


def test_the_first_run_after_an_upgrade_stores_the_orders_twice(old):
    old.archive.repair()
    one(old, "log/r000008*notes*").unlink()
    (old.path / "log/r000009.manifest.json").unlink()
    assert old.archive.repair().unreadable_orders == []
    assert_orders_hold(old)


def test_damage_to_the_index_lifts_no_order(old):
    old.archive.hold("Case 18", "/other")
    with closing(sqlite3.connect(old.path / "cache/index.sqlite")) as db, db:
        db.execute("UPDATE site SET value = replace(value, 'hidden', 'hiddem')")
    assert_orders_hold(old)


def test_a_bit_flipped_in_the_format_is_damage_and_no_newer_format(old):
    path = old.path / "log/r000008.manifest.json"
    path.write_text(path.read_text().replace('"format": 1', '"format": 3'))
    assert old.command("repair").status == 0
    assert_orders_hold(old)


def test_an_erasure_takes_the_pages_words_out_of_notes_and_caches_and_a_backup_cannot_bring_them_back(old, tmp_path):
    assert [each["source"] for each in old.archive.noise_rules()] == ["learned", "suggested"]
    old.archive.restrict(old.site.origin + "/clock", "Request")
    assert "Jane" not in old.command("noise").out
    backup = shutil.copytree(old.path, tmp_path / "backup")
    erase(old, "/clock")
    for _ in range(2):
        assert not any(word in everything_in(old.path) for word in ("Jane", "roeburn"))
        assert (old.archive.noise_rules(), old.archive.verify().damage) == ([], [])
        old.archive.hold("A later run", "/other")
        shutil.copytree(backup, old.path, dirs_exist_ok=True)
        assert [each.finished for each in old.archive.verify().erasures] == [True, False]
        old.archive.repair()


def test_a_learned_rule_stays_if_other_pages_have_its_words(driver, site):
    def page(name):
        return lambda hit: f'<meta name="{name}" content="{hash((hit.time, name)) % 16**15 + 16**15:x}"><p>Text'

    site.update({"/": links("/a", "/b", "/c"), "/a": page("visit"), "/b": page("visit"), "/c": page("roeburn")})
    driver.crawl(), driver.crawl()
    assert len(driver.archive.noise_rules()) == 2
    erase(driver, "/a"), erase(driver, "/c")
    assert "roeburn" not in everything_in(driver.path)
    assert ["visit" in each["rule"] for each in driver.archive.noise_rules()] == [True]


@pytest.fixture
def past(driver, site):
    for word in ("one", "two", "three"):
        site.update({"/": links("/a", "/b", "/same"), "/a": f"secret {word}", "/b": f"b {word}", "/same": "same"})
        driver.crawl()
    return driver


@pytest.mark.parametrize("harm", [flip, Path.unlink])
def test_a_url_is_erased_although_a_capture_of_it_is_lost(past, site, harm):
    name, offset = past.captures("r2")["/a"].warc.split(":")
    backup = (path := past.path / "warcs" / name).read_bytes()
    harm(*(path, int(offset) + 60)[: 1 + (harm is flip)])
    with pytest.raises(DamageError, match="repair"):
        erase(past, "/a")
    past.archive.repair()
    assert erase(past, "/a")[1].given_up == [f"warcs/{name}"]
    path.write_bytes(backup)
    past.crawl()
    past.drop_cache()
    assert ("secret" in everything_in(past.path), past.archive.verify().unrepaired) == (False, [])
    answer = past.command("cat", site.origin + "/b", "--at", "r2")
    assert (answer.out, "is lost" in answer.err) == (("b two", False) if harm is flip else ("", True))


def test_a_version_erased_by_span_stays_a_hole_when_its_log_is_lost(past):
    erase(past, "/a", start="r2", end="r2")
    one(past, "log/r000002*.changes.jsonl").unlink()
    past.archive.repair()
    assert [cat(past, "/a", "r1"), cat(past, "/b", "r2"), cat(past, "/a", "r3")] == [
        "secret one",
        "b two",
        "secret three",
    ]
    with pytest.raises(NotHeldError, match="erasure"):
        cat(past, "/a", "r2")


@pytest.mark.parametrize("repaired_between", [True, False])
def test_changes_lost_with_their_records_never_leave_the_older_version_standing(past, repaired_between):
    one(past, "warcs/r000002*").unlink()
    if repaired_between:
        past.archive.repair()
    one(past, "log/r000002*.changes.jsonl").unlink()
    past.archive.repair()
    past.crawl()
    with pytest.raises(DamageError, match="lost"):
        cat(past, "/b", "r2")
    assert [cat(past, "/b", "r1"), cat(past, "/same", "r2"), cat(past, "/b")] == ["b one", "same", "b three"]
    assert [past.command("ls", "--at", at).status for at in ("r1", "r2", "latest")] == [0, not repaired_between, 0]


def test_an_imported_version_does_not_outlast_a_check_that_is_lost(driver, site, tmp_path):
    other = Driver(tmp_path / "other", site)
    for each, page in ((driver, "usual"), (other, "brief"), (driver, "usual")):
        site["/"] = page
        each.crawl()
    other.archive.export(tmp_path / "other.warc.gz")
    driver.archive.import_files(tmp_path / "other.warc.gz")
    assert cat(driver, "/") == "usual"
    one(driver, "log/r000002*checks*").unlink()
    driver.archive.repair()
    with pytest.raises(DamageError, match="checks of run r000002 are lost"):
        cat(driver, "/")
    assert driver.command("ls").status == 1
    driver.crawl()
    assert (cat(driver, "/"), driver.command("ls").status) == ("usual", 0)


@pytest.mark.parametrize("repaired_between", [True, False])
def test_an_imported_hole_outlasts_the_loss_of_both_its_files(past, site, tmp_path, repaired_between):
    times = [run.finished for run in past.archive.runs()]
    past.archive.restrict(site.origin + "/a", "Request", "r2", "r2")
    past.archive.export(tmp_path / "all.warc.gz", start="2000-01-01")
    (other := Driver(tmp_path / "other", site)).archive.import_files(tmp_path / "all.warc.gz")
    for path in list(other.path.glob("log/*.sightings*")):
        path.unlink()
        if repaired_between:
            other.archive.repair()
    other.archive.repair()
    with pytest.raises(HarvesterError, match="withheld" if repaired_between else "are lost"):
        cat(other, "/a", times[1])


def test_an_outage_does_not_settle_what_stood_after_a_loss(driver, site):
    site.update({"/": links("/a", "/b") + '<img src="/logo.png">', "/b": "<p>b", "/logo.png": b"A logo"})
    for text in ("one", "two"):
        site["/a"] = f"<p>{text}"
        driver.crawl()
    one(driver, "warcs/r000002*").unlink()
    one(driver, "log/r000002*.changes.jsonl").unlink()
    driver.drop_cache()
    driver.archive.repair()
    site.intercept = lambda hit: None if hit.path in ("/robots.txt", "/logo.png") else Reply(status=503)
    assert (driver.crawl().run.outcome, driver.command("ls").status) == ("partial", 1)
    site.intercept = lambda hit: Reply(status=503) if hit.path == "/b" else None
    assert (driver.crawl().run.outcome, driver.command("ls").status) == ("partial", 0)
    assert cat(driver, "/a") == "<p>two"
