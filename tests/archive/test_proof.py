import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harvester import Archive, DamageError, HarvesterError
from harvester.archive import log
from harvester.archive.journal_reading import read_journal
from harvester.archive.layout import Layout
from harvester.archive.manifest import read_manifest
from harvester.archive.records import Check, How
from harvester.archive.run import RunWriter
from harvester.archive.views import to_json
from harvester.times import TICK
from tests.support.driver import Driver
from tests.support.server import links

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def past(driver, site):
    """The state after each of three runs."""
    states = []
    for version in range(3):
        site.update({"/": links("/a", "/b", "/copy", "/gone"), "/a": f"<p>a{version}", "/b": "<p>b", "/gone": "doomed"})
        site["/copy"] = "<p>a0" if version else "first"
        if version:
            del site["/gone"]
        driver.crawl()
        states.append(site.truth())
    return states


def flip(path, at=None):
    data = bytearray(path.read_bytes())
    data[len(data) // 2 if at is None else at] ^= 1
    path.write_bytes(data)


def files(driver):
    return sorted(
        path.relative_to(driver.path) for folder in ("log", "warcs") for path in (driver.path / folder).iterdir()
    )


@pytest.mark.parametrize("harm", [flip, Path.unlink])
def test_harm_to_any_one_file_is_found_survived_and_repaired(driver, site, past, tmp_path, harm):
    for number, name in enumerate(files(driver)):
        copy = Driver(Path(shutil.copytree(driver.path, tmp_path / str(number))), site)
        harm(copy.path / name)
        copy.drop_cache()
        assert [damage.file for damage in copy.archive.verify().unrepaired] == [str(name)]
        assert [copy.state(run) for run in ("r1", "r2", "r3")] == past, name
        assert copy.command("ls").status == (name.parts[0] == "log")

        assert copy.command("repair").status == 0
        assert copy.crawl().status == 0
        assert copy.kinds() == {}
        for _ in range(2):
            assert (copy.command("verify").status, copy.command("ls").status) == (0, 0), name
            assert all(copy.archive.cat(site.origin + path) == site[path].encode() for path in past[-1]), name
            copy.drop_cache()


def test_verify_names_the_urls_and_times_that_damage_touches(driver, site, past):
    old = driver.captures("r1")["/a"]
    name, offset = old.warc.split(":")
    flip(driver.path / "warcs" / name, int(offset) + 50)
    [damage] = driver.archive.verify().damage
    assert [(each.url, each.time) for each in damage.touches] == [
        (old.url, old.captured),
        (site.origin + "/copy", driver.captures()["/copy"].captured),
    ]
    assert old.url in driver.command("verify", "--quiet").out
    assert driver.command("rebuild").status == 1
    assert driver.archive.cat(site.origin + "/b") == b"<p>b"
    driver.archive.repair()
    flip(driver.path / "warcs" / name, 20)
    assert driver.command("verify").status == 1


def test_a_writer_does_not_build_on_a_damaged_log(driver, past):
    (driver.path / "log/r000003.manifest.json").unlink()
    with pytest.raises(DamageError, match="harvester verify"):
        driver.crawl()


def test_a_lodged_head_finds_a_dropped_run_and_a_consistent_rewrite(driver, past):
    heads = [run.manifest for run in driver.archive.runs()]
    assert driver.command("verify", "--head", heads[1].upper(), "--json").rows[0]["lodged_at"] == "r000002"
    assert heads[2] in driver.command("verify").out
    for path in driver.path.glob("*/r000003*"):
        path.unlink()
    assert [driver.command("verify", *flags).status for flags in ([], ["--head", heads[2]], ["--head", "xyz"])] == [
        0,
        1,
        2,
    ]
    layout = Layout(driver.path)
    layout.manifest(2).write_bytes(replace(read_manifest(layout, 2), alarms=["invented"]).to_bytes())
    assert [driver.command("verify", *flags).status for flags in ([], ["--head", heads[1]])] == [0, 1]


def test_a_log_entry_that_its_record_does_not_bear_out_is_found(driver, past):
    layout = Layout(driver.path)
    manifest = read_manifest(layout, 3)
    path = driver.path / manifest.file(log.CHANGES)
    path.write_text(path.read_text().replace(past[2]["/a"], past[1]["/a"]))
    manifest.files[manifest.file(log.CHANGES)]["sha256"] = hashlib.sha256(path.read_bytes()).hexdigest()
    layout.manifest(3).write_bytes(manifest.to_bytes())
    assert len(driver.archive.verify().damage[0].touches) == 1


def test_an_edited_index_is_remade(driver, past):
    with closing(sqlite3.connect(driver.path / "cache/index.sqlite")) as db, db:
        db.execute("UPDATE entries SET sha256 = 'forged'")
    assert "remade" in driver.command("verify").err
    assert driver.state() == past[-1]


def test_a_newer_format_is_refused_and_left_untouched(driver, past):
    driver.drop_cache()
    shutil.rmtree(driver.path / "work")
    path = driver.path / "log/r000003.manifest.json"
    path.write_text(path.read_text().replace('"format": 1', '"format": 4'))
    before = sorted(driver.path.rglob("*"))
    for verb in ("ls", "crawl", "rebuild", "verify", "repair"):
        result = driver.command(verb)
        assert (result.status, "format 4" in result.err) == (1, True)
    assert sorted(driver.path.rglob("*")) == before
    with pytest.raises(HarvesterError):
        driver.archive.runs()


def test_an_archive_of_format_1_opens_whole(tmp_path):
    """The fixture is never made anew: it stands for the archives that users have."""
    archive = Archive(shutil.copytree(FIXTURES / "format-1", tmp_path / "archive"))
    expected = json.loads((FIXTURES / "format-1.json").read_text())

    def subset(rows, like):
        return [{name: row[name] for name in old} for row, old in zip(map(to_json, rows), like, strict=True)]

    assert archive.verify(expected["head"]).damage == []
    assert subset(archive.changes(), expected["changes"]) == expected["changes"]
    for run, captures in expected["states"].items():
        assert subset(archive.ls(run), captures) == captures
        assert all(hashlib.sha256(archive.cat(each["url"], run)).hexdigest() == each["sha256"] for each in captures)


CHECKS = st.dictionaries(
    st.integers(1, 10**7) | st.text(max_size=5).map("/{}".format),
    st.tuples(st.sampled_from(How), st.integers(0, 10**11), st.none() | st.text(min_size=1, max_size=3)),
)


@given(CHECKS)
def test_checks_read_back_as_written_to_the_second(tmp_path_factory, written):
    (layout := Layout(tmp_path_factory.mktemp("checks"))).work.mkdir()
    run = RunWriter(layout, None, "crawl", {}, {})
    for key, (how, micros, reason) in written.items():
        run.log_check(
            Check(str(key), key if isinstance(key, int) else None, how, run.started + micros * TICK, reason), None
        )
    run.abandon()
    groups = [
        log.unpack_checks(json.loads(log.to_line(line))) for line in log.pack_checks(read_journal(run.folder).checks())
    ]
    read = {
        key: (group.how, seconds, group.reason)
        for group in groups
        for key, seconds in zip(group.urls or group.entries, group.seconds, strict=True)
    }
    assert read == {key: (how, micros // 10**6, reason) for key, (how, micros, reason) in written.items()}


@given(st.data())
def test_a_log_file_changed_in_any_way_is_never_read(tmp_path_factory, data):
    root = Path(shutil.copytree(FIXTURES / "format-1/log", tmp_path_factory.mktemp("log") / "log")).parent
    path = data.draw(st.sampled_from(sorted(root.glob("log/r000002*"))))
    whole = path.read_bytes()
    at = data.draw(st.integers(0, len(whole) - 1))
    changed = whole[:at] + data.draw(st.binary(max_size=3)) + whole[at + data.draw(st.sampled_from([0, 1, 10**6])) :]
    path.write_bytes(changed + b" " * (changed == whole))

    def read_all():
        manifest = read_manifest(Layout(root), 2)
        return [list(log.read_lines(Layout(root), manifest, kind)) for kind in (log.CHANGES, log.CHECKS, log.NOTES)]

    with pytest.raises(HarvesterError):
        read_all()
