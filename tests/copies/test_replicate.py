import io
import shutil

import pytest

from harvester import Archive
from harvester.copies.store import open_store
from tests.copies.conftest import SECRET, files_in, flip, flipped, one
from tests.support.driver import CHECKOUT, command, everything_in


def replicate(root, *arguments, status=0):
    done = command("replicate", *arguments, "--json", "-a", root)
    assert done.status == status, done.err
    return done.rows[0] | {"err": done.err} if done.rows else done.err


def test_only_what_is_new_is_sent_and_an_erasure_is_carried_through(archive_at, target):
    root = archive_at(2)
    assert replicate(root, target)["runs"] == 2
    before = files_in(target)
    assert before == files_in(root)
    assert replicate(root, target)["files"] == 0
    new = files_in(archive_at(5)).keys() - before.keys()
    done = replicate(root)
    assert (done["run"], done["runs"], done["files"], done["removed"]) == ("r000005", 3, len(new), 1)
    assert files_in(target) == files_in(root)


def test_an_erasure_also_takes_what_readers_of_the_copy_left_there(archive_at, tmp_path):
    replicate(archive_at(3), copy := tmp_path / "copy")
    assert command("search", "court had erased", "-a", copy).status == 0
    (copy / "warcs" / ".harvester-copy.partial").write_text(SECRET)
    replicate(archive_at(4), copy)
    assert "court" not in everything_in(copy)


def test_settings_go_without_their_secrets(archive_at, tmp_path):
    root, copy = archive_at(1), tmp_path / "copy"
    with (root / "harvester.toml").open("a") as file:
        file.write(
            'headers = ["X-Key: hunter2", "Accept-Language: de"]\nnotify = ["json://hunter2@127.0.0.1"]\n'
            'proxy = "http://me:hunter2@127.0.0.1:3128"\nredis = "redis://:hunter2@127.0.0.1"\n# was hunter2\n'
            'database = "postgresql://me:hunter2@127.0.0.1/shop"\n[scrapy]\nMY_LOGIN = "hunter2"\nDEPTH_PRIORITY = 1\n'
        )
    (root / "site.toml").write_text('title = "Physics"\n')
    for name in ("secrets/login", "seal.key", "cache/a", "work/a"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("hunter2")
    replicate(root, copy)
    assert "hunter2" not in everything_in(copy)
    settings = (copy / "harvester.toml").read_text()
    assert all(kept in settings for kept in ("seeds", "Accept-Language: de", "me@127.0.0.1/shop", "DEPTH_PRIORITY"))
    assert (copy / "site.toml").read_text() == 'title = "Physics"\n'
    assert "holds secrets" in replicate(copy, root)["err"]
    assert "hunter2" in (root / "harvester.toml").read_text()


@pytest.mark.parametrize("pattern", ["warcs/r000002-*", "log/r000002.manifest.json"])
def test_damage_stops_the_copy_at_the_run_before_it_until_it_is_on_record(archive_at, tmp_path, pattern):
    root, copy = archive_at(3), tmp_path / "copy"
    flip(damaged := one(root, pattern))
    done = replicate(root, copy, status=1)
    assert (done["run"], damaged.name in done["err"]) == ("r000001", True)
    assert [(row["runs"], row["damage"]) for row in command("verify", "--json", "-a", copy).rows] == [(1, [])]
    Archive(root).repair()
    assert replicate(root, copy)["run"] == "r000004"
    assert files_in(copy) == files_in(root)
    assert replicate(root, copy, "--check")["files"] == 0
    assert not Archive(copy).verify().unrepaired


@pytest.mark.parametrize("pattern", ["warcs/r000002-*", "log/r000002.manifest.json", "log/r000003.manifest.json"])
@pytest.mark.parametrize("harm", [flip, lambda path: path.unlink()])
def test_a_loss_on_record_never_replaces_the_whole_file_in_the_copy(archive_at, tmp_path, pattern, harm):
    root, copy = archive_at(3), tmp_path / "copy"
    replicate(root, copy)
    whole = files_in(copy)
    harm(one(root, pattern))
    command("replicate", copy, "--check", "-a", root)
    Archive(root).repair()
    assert replicate(root, copy, "--check")["run"] == "r000004"
    assert files_in(copy).items() > whole.items()
    assert not Archive(copy).verify().unrepaired
    assert command("repair", "--from", copy, "-a", root).status == 0
    assert files_in(root) == files_in(copy)


def test_a_file_that_the_archive_has_lost_is_told(archive_at, tmp_path):
    replicate(root := archive_at(2), tmp_path / "copy")
    one(root, "warcs/r000001-*").unlink()
    assert "repair --from" in replicate(root, status=1)["error"]


def test_other_files_and_other_histories_are_refused(archive_at, target, tmp_path):
    store, root = open_store(target), archive_at(3)
    store.below("home").write("notes.txt", io.BytesIO(b"mine"))
    assert "other files, such as notes.txt" in replicate(root, f"{target}/home", status=2)
    assert store.below("home").sizes() == {"notes.txt": 4}
    replicate(root, copy := f"{target}/ours")
    before = files_in(copy)
    other = shutil.copytree(CHECKOUT / "tests/fixtures/format-1", tmp_path / "other")
    assert "another archive" in replicate(other, copy, status=2)
    assert "is ahead" in replicate(fork := archive_at(2, "fork"), copy, status=2)
    assert command("hold", "*", "--reason", "a case", "-a", fork).status == 0
    assert "differ from r000003 on" in replicate(fork, copy, status=2)
    assert files_in(copy) == before
    assert Archive(fork).copies() == []


def test_a_copy_lies_apart_from_its_archive(archive_at):
    root = archive_at(1)
    for place in (root, root / "copy", root.parent):
        assert "must lie apart" in replicate(root, place, status=2)


def test_samples_read_everything_in_turn_and_what_is_bad_is_sent_again(archive_at, target):
    root, store = archive_at(2), open_store(target)
    replicate(root, target)
    for name, data in (whole := files_in(root)).items():
        store.write(name, io.BytesIO(data if name == "log/r000002.manifest.json" else flipped(data)))
    assert replicate(root)["mended"] == []
    rounds = []
    while not Archive(root).copies()[0].checked:
        rounds.append(replicate(root, "--sample", "30%"))
    assert 2 <= len(rounds) <= 4
    assert sum(each["checked_files"] for each in rounds) == len(whole)
    assert sum(len(each["mended"]) for each in rounds) == len(whole) - 1
    assert files_in(target) == whole


def test_a_copy_that_has_lost_files_gets_them_again_unasked(archive_at, tmp_path):
    replicate(root := archive_at(3), copy := tmp_path / "copy")
    for pattern in ("warcs/r000001-*", "log/r000001.manifest.json", "log/r000003.manifest.json"):
        one(copy, pattern).unlink()
    replicate(root)
    assert files_in(copy) == files_in(root)


def test_damage_on_both_sides_stays_an_alarm_until_it_is_mended(archive_at, tmp_path):
    replicate(root := archive_at(2), copy := tmp_path / "copy")
    flip(one(root, "warcs/r000001-*"))
    flip(bad := one(copy, "warcs/r000001-*"))
    assert bad.name in replicate(root, "--check", status=1)["error"]
    replicate(root, status=1)
    assert Archive(root).copies()[0].problem == "is damaged"
    assert replicate(archive_at(2))["mended"] == [f"warcs/{bad.name}"]
    assert Archive(root).copies()[0].problem is None


def test_an_archive_of_the_first_release_goes_there_and_back(bucket, tmp_path):
    root = shutil.copytree(CHECKOUT / "tests/fixtures/format-1-erasures", tmp_path / "archive")
    replicate(root, bucket)
    assert command("restore", bucket, "-a", tmp_path / "back").status == 0
    assert files_in(tmp_path / "back") == files_in(root)


def test_seals_go_too_and_are_mended_either_way_but_the_key_stays(archive_at, tmp_path):
    root, copy = archive_at(2), tmp_path / "copy"
    assert command("seal", "-a", root).status == 0
    replicate(root, copy)
    whole = files_in(root)
    assert "PRIVATE KEY" in everything_in(root)
    assert "PRIVATE KEY" not in everything_in(copy)
    flip(seal := one(copy, "seals/*"))
    assert replicate(root, "--check")["mended"] == [f"seals/{seal.name}"]
    flip(one(root, "seals/*"))
    command("replicate", "--check", "-a", root)
    assert files_in(copy) == whole
    assert command("repair", "--from", copy, "-a", root).out == f"Mended: seals/{seal.name}\n"
    assert files_in(root) == whole


def test_a_prune_reaches_the_copy_and_no_older_copy_undoes_it(archive_at, target, tmp_path):
    root, older = archive_at(3), archive_at(3, "older")
    replicate(root, target)
    assert command("prune", "--keep-last", 1, "--yes", "-a", root).status == 0
    assert replicate(root)["removed"] > 0
    pruned = files_in(root)
    assert files_in(target) == pruned
    assert command("repair", "--from", older, "-a", root).status == 0
    assert command("restore", target, "-a", tmp_path / "back").status == 0
    assert files_in(root) == files_in(tmp_path / "back") == pruned
    assert "News of day 1" not in everything_in(tmp_path / "back")


def test_a_copy_never_lies_in_another_archives_own_folders(archive_at, tmp_path):
    replicate(root := archive_at(1), other := tmp_path / "other")
    (tmp_path / "link").symlink_to(other / "warcs")
    before = sorted(other.rglob("*"))
    for place in (other / "warcs/copy", other / "cache/a/b", other / "seals", tmp_path / "link/copy"):
        assert "belongs to the archive" in replicate(root, place, status=2)
    assert sorted(other.rglob("*")) == before
    replicate(root, tmp_path / "work/copy")


def test_a_copy_in_an_unknown_home_folder_is_refused_and_stops_nothing_else(archive_at, tmp_path):
    root = archive_at(1)
    assert "no home folder is known" in replicate(root, "~no-such-user/copy", status=2)
    (root / "harvester.toml").write_text(f'copies = ["~no-such-user/copy", "{tmp_path}/good"]\n')
    bad, good = Archive(root).replicate()
    assert ("no home folder is known" in bad.error, good.run) == (True, "r000001")
    assert [each.run for each in Archive(root).status().copies] == [None, "r000001"]
