"""A prune that only one of the two has."""

from harvester import Archive
from tests.copies.conftest import files_in, flip, one
from tests.support.driver import command


def prune(root):
    assert Archive(root).prune(keep_last=1, confirm=lambda plan: True).run == "r000004"


def test_a_repair_never_takes_over_a_prune_of_what_is_still_here(archive_at, tmp_path):
    Archive(root := archive_at(3)).replicate(copy := tmp_path / "copy")
    whole = files_in(root)
    prune(copy)
    flip(one(root, "warcs/r000003-*"))
    done = command("repair", "--from", copy, "-a", root)
    assert (done.status, "run r000004 pruned versions that are still here" in done.err) == (0, True)
    assert files_in(root) == whole


def test_a_prune_that_the_archive_has_lost_comes_back(archive_at, tmp_path):
    prune(root := archive_at(3))
    Archive(root).replicate(copy := tmp_path / "copy")
    for path in list(root.glob("*/r000004*")):
        path.unlink()
    assert command("repair", "--from", copy, "-a", root).status == 0
    assert files_in(root) == files_in(copy)


def test_a_prunes_damaged_file_never_takes_the_place_of_a_whole_one(archive_at, target, tmp_path):
    Archive(root := archive_at(3)).replicate(target)
    before = files_in(target)
    prune(root)
    Archive(root).replicate(level := tmp_path / "level")
    flip(max(root.glob("warcs/r000004-*"), key=lambda path: path.stat().st_size))
    assert command("repair", "-a", root).status == 0
    done = command("replicate", target, "-a", root)
    assert (done.status, "carrying the prune there would remove them" in done.err) == (1, True)
    assert files_in(target) == before
    assert command("repair", "--from", level, "-a", root).status == 0
    assert command("replicate", target, "-a", root).status == 0
    assert files_in(target) == files_in(root)
