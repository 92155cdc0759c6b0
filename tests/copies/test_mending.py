import errno
import shutil
from pathlib import Path

import pytest

from harvester import Archive
from harvester.times import shown
from tests.copies.conftest import SECRET, files_in, flip, one
from tests.support.driver import CHECKOUT, command, everything_in
from tests.support.server import Reply, links


def mend(root, source, status=0):
    done = command("repair", "--from", source, "-a", root)
    assert done.status == status, done.err
    return done


def test_a_lost_archive_is_restored_and_says_up_to_when(archive_at, target, tmp_path):
    Archive(root := archive_at(5)).replicate(target)
    done, ended = mend(back := tmp_path / "new" / "back", target), shown(Archive(root).runs()[-1].finished)
    assert f"up to r000005, which ended at {ended}" in done.out
    assert f"erasure or hold after {ended} is not in this copy" in done.err
    assert "both would write to the same copies" in done.err
    assert files_in(back) == files_in(root)
    assert command("ls", "--at", "r3", "-a", back).out == command("ls", "--at", "r3", "-a", root).out
    assert [(each.target, each.behind) for each in Archive(back).copies()] == [(target, 0)]
    assert mend(back, target).out == "Nothing to repair.\n"


def test_every_file_can_be_mended_at_once(archive_at, tmp_path):
    Archive(root := archive_at(5)).replicate(target := tmp_path / "copy")
    whole = files_in(root)
    for name in whole:
        flip(root / name)
    (root / "harvester.toml").unlink()
    assert mend(root, target).out.count("Mended: ") == len(whole) + 1
    assert files_in(root) == whole


@pytest.mark.parametrize("lost", ["log/*", "warcs/*", "log/*.manifest.json", "*/r00000[45]*", "*/r000002*"])
def test_what_is_missing_comes_back(archive_at, lost):
    root, copy = archive_at(5), archive_at(5, "copy")
    for path in list(root.glob(lost)):
        path.unlink()
    mend(root, copy)
    assert files_in(root) == files_in(copy)


def test_a_copy_that_is_ahead_brings_its_erasure(archive_at):
    root, copy = archive_at(3), archive_at(5, "copy")
    assert command("search", "court had erased", "-a", root).status == 0
    assert "Restored 2 runs" in mend(root, copy).out
    assert "court" not in everything_in(root)


def test_what_was_erased_never_comes_back_from_an_older_copy(archive_at):
    root, copy = archive_at(5), archive_at(3, "copy")
    (replacement := one(root, "warcs/r000004-*")).unlink()
    (root / "log/r000004.manifest.json").unlink()
    one(root, "warcs/r000001-*").unlink()
    done = mend(root, copy, status=1)
    assert f"DAMAGED: warcs/{replacement.name} is missing" in done.out
    assert "Mended: warcs/r000001" in done.out
    assert "could not mend 2 files" in done.err
    assert SECRET not in everything_in(root)


def test_nor_does_it_when_the_whole_log_of_the_erasure_is_lost(archive_at):
    root, copy = archive_at(4), archive_at(3, "copy")
    for path in list(root.glob("log/r000004*")):
        path.unlink()
    mend(root, copy, status=1)
    shutil.rmtree(root / "log")
    assert "was erased" in mend(root, copy, status=1).err
    assert SECRET not in everything_in(root)


def test_a_file_that_does_not_match_the_chain_is_not_taken(archive_at):
    root, copy = archive_at(2), archive_at(2, "copy")
    (path := one(root, "warcs/r000001-*")).write_bytes(cut := path.read_bytes()[:-40])
    flip(one(copy, "warcs/r000001-*"))
    assert "could not mend 1 file" in mend(root, copy, status=1).err
    assert path.read_bytes() == cut


def test_a_damaged_copy_is_restored_as_far_as_it_goes_with_all_its_orders(archive_at, tmp_path):
    flip(one(copy := archive_at(5, "copy"), "warcs/r000001-*"))
    done = mend(root := tmp_path / "archive", copy, status=1)
    assert "up to r000005" in done.out
    assert "DAMAGED: warcs/r000001" in done.out
    mend(root, archive_at(1, "second"))


def test_a_diverged_copy_mends_only_the_runs_that_both_have(archive_at):
    root, copy = archive_at(2), archive_at(3, "copy")
    assert command("hold", "*", "--reason", "a case", "-a", root).status == 0
    whole = files_in(root)
    flip(one(root, "warcs/r000001-*"))
    assert "differs from r000003 on" in mend(root, copy).err
    assert files_in(root) == whole
    (root / "log/r000003.manifest.json").unlink()
    mend(root, copy, status=1)
    assert files_in(root).keys() < whole.keys()


def test_what_is_no_copy_of_it_is_refused(archive_at, tmp_path):
    before = files_in(root := archive_at(2))
    assert "another archive" in mend(root, CHECKOUT / "tests/fixtures/format-1", status=2).err
    assert "holds no copy" in mend(root, tmp_path / "typo", status=2).err
    assert files_in(root) == before
    (home := tmp_path / "home").mkdir()
    (home / "notes.txt").touch()
    assert "is not empty" in mend(home, root, status=2).err


@pytest.mark.parametrize("log", ["log/r000001-*.changes.jsonl", "log/r000001.manifest.json"])
def test_a_log_that_comes_back_after_its_entries_were_numbered_anew_confirms_no_wrong_page(driver, site, tmp_path, log):
    site.update({f"/{name}": f"<p>Page {name}</p>" for name in "abcd"} | {"/": links("/a", "/b", "/c", "/d")})
    driver.crawl(learn_noise=False, concurrency=1)
    driver.archive.replicate(copy := tmp_path / "copy")
    list(Archive(copy).ls())
    data, at = bytearray(driver.warcs()[0].read_bytes()), int(driver.captures()["/a"].warc.partition(":")[2])
    data[at + 60] ^= 1
    driver.warcs()[0].write_bytes(data)
    flip(one(driver.path, log))
    one(driver.path, "log/r000001-*.changes.jsonl").unlink()
    driver.archive.repair()
    site["/b"] = Reply(status=500)
    driver.crawl(full=True)

    def checks(root):
        return {each.url: (each.check, each.checked) for each in Archive(root, warn=lambda _: None).ls()}

    expected = checks(driver.path)
    assert expected[f"{site.origin}/b"][0] == "failed"
    driver.archive.replicate(copy)
    assert mend(driver.path, copy).err == ""
    assert checks(copy) == checks(driver.path) == expected


def test_a_file_on_a_bad_part_of_the_disk_is_mended(archive_at, monkeypatch):
    root, copy = archive_at(1), archive_at(1, "copy")
    bad, real = (path := one(root, "warcs/*")).stat().st_ino, Path.open

    def failing(opened, *arguments, **keywords):
        if opened == path and path.stat().st_ino == bad:
            raise OSError(errno.EIO, "Input/output error")
        return real(opened, *arguments, **keywords)

    monkeypatch.setattr(Path, "open", failing)
    assert mend(root, copy).out == f"Mended: warcs/{path.name}\n"
