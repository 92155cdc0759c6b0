"""A copy or a restore is cut off before each step that changes anything."""

import os
import shutil
import signal
from itertools import count

import pytest

from harvester import Archive
from harvester.archive.layout import Layout
from harvester.archive.verification import verify
from harvester.copies.s3_store import S3Store
from tests.copies.conftest import files_in
from tests.support.driver import CHECKOUT, command


def killed_at(step, action):
    """Whether it got that far. A real SIGKILL, so that nothing tidies up."""
    if not (child := os.fork()):
        steps = count(1)

        def deadly(call):
            return lambda *given: os.kill(os.getpid(), signal.SIGKILL) if next(steps) == step else call(*given)

        os.replace, os.link = deadly(os.replace), deadly(os.link)
        unlink, deadly_unlink = os.unlink, deadly(os.unlink)
        os.unlink = lambda path: (unlink if str(path).endswith(".partial") else deadly_unlink)(path)
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return bool(status)


def whole_runs(root):
    found = verify(Layout(root), None)
    assert found.damage == []
    return found.runs


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(("start", "states"), [(0, {0, 1, 4, 5}), (3, {3, 4, 5})])
def test_a_killed_copy_is_a_whole_earlier_archive_and_is_finished_by_the_next(archive_at, tmp_path, start, states):
    """Runs 2 and 3 are never whole in a first copy, since the erasure in run 4 has replaced a file of run 2."""
    root, copy, seen = archive_at(5), tmp_path / "copy", set()
    archive, whole = Archive(root), files_in(root)
    for step in count(1):
        shutil.rmtree(copy, ignore_errors=True)
        archive_at(start, "copy") if start else None
        for record in root.glob("work/*"):
            record.unlink()
        if not killed_at(step, lambda: archive.replicate(copy)):
            break
        seen.add(whole_runs(copy))
        if step % 6 == 0:
            assert archive.replicate(copy)[0].error is None
            assert files_in(copy) == whole
    assert seen == states


def test_a_copy_in_s3_is_a_whole_earlier_archive_after_every_request(archive_at, bucket, tmp_path, monkeypatch):
    seen, view = [], tmp_path / "view"

    def watched(call):
        def watch(store, name, *rest):
            call(store, name, *rest)
            (view / name).parent.mkdir(parents=True, exist_ok=True)
            if call.__name__ == "remove":
                (view / name).unlink()
            else:
                with store.open(name) as stream:
                    (view / name).write_bytes(stream.read())
            seen.append(whole_runs(view))

        return watch

    for name in ("write", "create", "remove"):
        monkeypatch.setattr(S3Store, name, watched(getattr(S3Store, name)))
    Archive(root := archive_at(5)).replicate(bucket)
    assert list(dict.fromkeys(seen)) == [0, 1, 4, 5]
    assert files_in(view) == files_in(root)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_killed_restore_never_passes_for_the_archive_and_is_finished_by_the_next(archive_at, tmp_path):
    copy, root = archive_at(5, "copy"), tmp_path / "archive"
    for step in count(1, 5):
        shutil.rmtree(root, ignore_errors=True)
        if not killed_at(step, lambda: Archive(root).restore(copy)):
            break
        assert not Layout(root).exists() or whole_runs(root) == 5
        assert command("restore", copy, "-a", root).status == 0
        assert files_in(root) == files_in(copy)
    assert step > 20


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_copy_that_was_cut_off_takes_no_run_until_it_is_repaired(archive_at, tmp_path):
    root, copy = archive_at(5), archive_at(1, "copy")
    assert killed_at(9, lambda: Archive(root).replicate(copy))
    assert (copy / "log/r000002.manifest.json").exists()
    assert "unfinished; it is whole up to r000001" in command("verify", "-a", copy).err
    assert "was cut off" in command("hold", "*", "--reason", "a case", "-a", copy).err
    assert command("repair", "-a", copy).status == 0
    assert files_in(copy) == files_in(archive_at(1))
    assert command("hold", "*", "--reason", "a case", "-a", copy).status == 0


def test_a_cut_off_copy_of_this_release_stays_readable(tmp_path):
    """Its fourth run has a manifest, but lies behind the mark."""
    copy = shutil.copytree(CHECKOUT / "tests/fixtures/cut-off-copy", tmp_path / "copy")
    assert whole_runs(copy) == 3
    assert (
        command("replicate", copy, "-a", shutil.copytree(CHECKOUT / "tests/fixtures/pruned", tmp_path / "a")).status
        == 0
    )
    assert whole_runs(copy) == 4
