"""One contract for every kind of store."""

import errno
import hashlib
import io

import pytest

from harvester.copies.s3_store import PART
from harvester.copies.store import Checked, MismatchError, address_of, content, digest, open_store
from harvester.errors import UsageError


def test_a_store_lists_reads_replaces_and_removes(target):
    store = open_store(target)
    assert (store.sizes(), store.sizes("log"), content(store, "log/a"), digest(store, "log/a")) == ({}, {}, None, None)
    for name, data in {"top": b"", "log/a": b"old", "log/b": b"12345", "logs/c": b"1"}.items():
        store.write(name, io.BytesIO(data))
    store.write("log/a", io.BytesIO(b"newer!"))
    assert store.sizes() == {"top": 0, "log/": 0, "logs/": 0}
    assert store.sizes("log") == {"log/a": 6, "log/b": 5}
    assert content(store.below("log"), "a") == b"newer!"
    for _ in range(2):
        store.remove("log/a")
    store.tidy()
    assert (store.sizes("log"), store.purge({"log/a"})) == ({"log/b": 5}, [])


def test_create_never_replaces(target):
    store = open_store(target)
    store.create("log/a", b"first")
    with pytest.raises(FileExistsError):
        store.create("log/a", b"second")
    assert content(store, "log/a") == b"first"


def test_a_full_disk_is_named(tmp_path, monkeypatch):
    def fill(path):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("harvester.copies.folder_store.sync", fill)
    with pytest.raises(OSError, match="No space") as raised:
        open_store(str(tmp_path)).write("a", io.BytesIO(b"a"))
    assert (raised.value.filename, list(tmp_path.iterdir())) == (str(tmp_path / "a"), [])


@pytest.mark.parametrize("size", [0, 100, PART + 1])
def test_a_write_that_fails_at_its_very_end_leaves_the_old_file(target, size):
    store, data = open_store(target), bytes(size)
    store.write("warcs/a", io.BytesIO(b"good"))
    with pytest.raises(MismatchError):
        store.write("warcs/a", Checked(io.BytesIO(data), "0" * 64, lambda size: None))
    assert store.sizes("warcs") == {"warcs/a": 4}
    store.write("warcs/a", Checked(io.BytesIO(data), expected := hashlib.sha256(data).hexdigest(), lambda size: None))
    assert digest(store, "warcs/a") == expected


@pytest.mark.parametrize(
    "text", ["", "s3://", "s3:/bucket", "s3://key:secret@bucket/a", "s3://bucket/../a", "gs://b", "me@nas:a", "nas:a"]
)
def test_an_address_that_is_neither_a_folder_nor_a_bucket_is_refused(text):
    with pytest.raises(UsageError, match="a copy must be") as refusal:
        address_of(text)
    assert "secret" not in str(refusal.value)


def test_a_place_has_one_spelling(tmp_path):
    assert address_of("S3://bucket//a/b/") == "s3://bucket/a/b"
    assert address_of("../copy/", tmp_path / "archive") == str(tmp_path / "copy")
