import gzip
import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from datetime import timedelta

import pytest

from harvester import Archive, BusyError, DamageError, NotHeldError
from harvester.archive import warc_store
from tests.support.server import links


@pytest.fixture
def two_runs(driver, site):
    site.update({"/": links("/a"), "/a": "<p>secret words"})
    driver.crawl()
    site["/a"] = "<p>other words"
    driver.crawl()
    return driver


def test_manifests_chain_and_cover_every_file(two_runs):
    root, previous, listed = two_runs.path, None, set()
    for path in sorted(root.glob("log/*.manifest.json")):
        manifest = json.loads(path.read_bytes())
        assert (manifest["format"], manifest["previous"]) == (1, previous)
        for name, file in manifest["files"].items():
            assert hashlib.sha256((root / name).read_bytes()).hexdigest() == file["sha256"]
        previous = hashlib.sha256(path.read_bytes()).hexdigest()
        listed |= {path, *(root / name for name in manifest["files"])}
    assert listed == {*root.glob("log/*"), *root.glob("warcs/*")}
    assert two_runs.archive.runs()[-1].manifest == previous
    assert [path.name for path in (root / "work").iterdir()] == ["lock"]


def test_the_log_holds_no_page_text(two_runs):
    for path in (two_runs.path / "log").iterdir():
        assert b"words" not in (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())


def test_all_three_keys_find_a_capture(two_runs, site):
    old = two_runs.captures("r1")["/a"]
    for key in (old.warc, f"warcs/{old.warc}", f"sha256:{old.sha256}", old.digest, old.digest.lower()):
        assert two_runs.archive.cat(key) == b"<p>secret words"
    with pytest.raises(NotHeldError, match="first captured"):
        two_runs.archive.cat("sha256:" + two_runs.captures()["/a"].sha256, "r1")


def test_as_of_is_exact_to_the_microsecond(two_runs, site):
    time = two_runs.changes()["/a"].time
    assert two_runs.archive.cat(site.origin + "/a", time) == b"<p>other words"
    assert two_runs.archive.cat(site.origin + "/a", time - timedelta(microseconds=1)) == b"<p>secret words"
    assert [change.url for change in two_runs.archive.changes(time - timedelta(microseconds=1), time)] == [
        site.origin + "/a"
    ]
    assert list(two_runs.archive.changes(time)) == []


def test_a_corrupt_or_foreign_index_is_remade(two_runs, tmp_path, site):
    before, index = two_runs.captures(), two_runs.path / "cache/index.sqlite"
    Archive(tmp_path / "other").crawl(site.home, delay=0)
    for content in (b"garbage" * 999, (tmp_path / "other/cache/index.sqlite").read_bytes(), b""):
        index.write_bytes(content)
        assert two_runs.captures() == before


def test_the_cache_can_vanish_during_a_run(two_runs, site):
    site["/a"] = "third"
    site.intercept = lambda hit: shutil.rmtree(two_runs.path / "cache", ignore_errors=True)
    assert two_runs.crawl().status == 0
    assert two_runs.state() == site.truth()


def test_where_the_cache_cannot_be_written_the_users_is_used(two_runs, tmp_path):
    before = two_runs.captures()
    two_runs.drop_cache()
    (two_runs.path / "cache").touch()
    assert two_runs.captures() == before
    assert list((tmp_path / "user-cache").rglob("index.sqlite"))


def test_one_writer_at_a_time_while_readers_go_on(two_runs, site):
    waiting, release, before = threading.Event(), threading.Event(), two_runs.state()
    site["/a"] = lambda hit: (waiting.set(), release.wait(60), "third")[-1]
    with two_runs.spawn() as first:
        try:
            assert waiting.wait(60)
            with pytest.raises(BusyError, match=f"process {first.pid}"):
                two_runs.crawl()
            assert two_runs.state() == before
        finally:
            release.set()
    assert first.returncode == 0


def test_a_writer_that_lost_its_lock_cannot_overwrite_a_commit(two_runs, site):
    def commit_meanwhile(hit):
        site["/a"] = "theirs"
        (two_runs.path / "log/r000003.manifest.json").write_text("theirs")
        return "ours"

    site["/a"], before = commit_meanwhile, two_runs.warcs()
    with pytest.raises(BusyError):
        two_runs.crawl()
    assert (two_runs.path / "log/r000003.manifest.json").read_text() == "theirs"
    assert two_runs.warcs() == before


def test_warcs_roll(driver, site, monkeypatch):
    monkeypatch.setattr(warc_store, "ROLL_AT", 2000)
    site.update({f"/{n}": os.urandom(1500) for n in range(4)}, **{"/": links(*"0123")})
    driver.crawl()
    driver.drop_cache()
    assert len(driver.warcs()) >= 4
    assert all(driver.archive.cat(site.origin + path) == site[path] for path in ("/0", "/3"))


def test_a_damaged_record_is_an_error_not_a_wrong_body(two_runs, site):
    name, offset = two_runs.captures()["/a"].warc.split(":")
    data = bytearray((path := two_runs.path / "warcs" / name).read_bytes())
    data[int(offset) + 100] ^= 1
    path.write_bytes(data)
    with pytest.raises(DamageError):
        two_runs.archive.cat(site.origin + "/a")


def test_an_unchanged_url_costs_under_20_bytes_a_run(driver, site):
    site.update({f"/{n}": f"page {n}" for n in range(1500)}, **{"/": "home"})
    site.list({f"/{n}": "2025-01-01" for n in range(1500)})

    def size():
        return sum(path.stat().st_size for path in driver.path.rglob("*") if path.is_file())

    driver.crawl(lastmod="trust")
    before = size()
    driver.crawl(lastmod="ignore")
    driver.crawl()
    assert (size() - before) / 2 / 1500 < 20


def test_reading_loads_neither_scrapy_nor_redis(two_runs, tmp_path):
    script = """import sys, harvester
archive = harvester.Archive(sys.argv[1])
archive.snapshot(sys.argv[2]), archive.export(sys.argv[2] + ".warc.gz"), list(archive.ls())
print({"scrapy", "redis", "burner_redis"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script, two_runs.path, tmp_path / "out"]) == b"set()\n"
