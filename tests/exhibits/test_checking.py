import json
import os
import re
import shutil
import subprocess
import zipfile

import pytest

from harvester import Archive
from tests.exhibits.conftest import NEW, OLD, terms
from tests.support.driver import command, program
from tests.support.server import digest
from tests.support.warcs import full


def relisted(files):
    """As a forger would leave it, who has no key."""
    files = {name: data for name, data in files.items() if not name.startswith(("SHA256SUMS", "public-key"))}
    return files | {"SHA256SUMS": "".join(f"{digest(data)}  {name}\n" for name, data in files.items()).encode()}


def verified(files, story, tmp_path):
    with zipfile.ZipFile(tmp_path / "forged.zip", "w") as bundle:
        for name, data in files.items():
            bundle.writestr(name, data)
    done = command("verify", tmp_path / "forged.zip", "--tsa-ca", story.root, "--json")
    [row] = done.rows
    return done.status, row["sealed_at"], " ".join(f"{each['file']} {each['problem']}" for each in row["damage"])


def test_it_verifies_with_no_archive_and_says_what_is_not_proven(story, change):
    done = command("verify", change.path, "--tsa-ca", story.root, "--json")
    [row] = done.rows
    assert (done.status, done.err, row["format"]) == (0, "", "exhibit")
    assert (row["sealed_at"], row["signed_by"]) == (change.said["sealed_at"], change.said["signer"])
    assert row["sealed_at"] > change.said["captured"][0][:19]
    assert any(digest(terms(NEW)) in each for each in row["proves"])
    assert any("exhibit.pdf" in each for each in row["does_not_prove"])
    assert any("confirmed captures/B.html" in each and row["sealed_at"][:19] in each for each in row["proves"])
    untrusted = command("verify", change.path, "--json")
    assert (untrusted.status, untrusted.rows[0]["sealed_at"]) == (0, None)
    assert any("a forger could have made them" in each for each in untrusted.rows[0]["does_not_prove"])


def test_any_file_that_is_altered_added_or_missing_fails(story, change, tmp_path):
    files = change.files
    for name in {each.rpartition(".")[2]: each for each in files}.values():  # One of each kind.
        altered = files[name][:-1] + bytes([files[name][-1] ^ 1])
        assert verified(files | {name: altered}, story, tmp_path)[:2] == (1, None), name
        assert verified({each: files[each] for each in files if each != name}, story, tmp_path)[:2] == (1, None), name
    assert "has been added" in verified(files | {"note.txt": b""}, story, tmp_path)[2]
    assert "has been added" in verified(relisted(files | {"note.txt": b""}), story, tmp_path)[2]
    assert "not signed by the same key" in verified(relisted(files), story, tmp_path)[2]


@pytest.fixture
def forge(change, tmp_path):
    """Gives the exhibit with another first page, a sound WACZ made anew, and all that lists them put right."""

    def forged(body, *, in_replay):
        index, files = json.loads(change.files["exhibit.json"]), dict(change.files)
        records = []
        for each in index["captures"]:
            own = in_replay.encode() if each["file"] == "captures/A.html" else files[each["file"]]
            records.append(full(each["time"], own, url=each["url"]))
        (tmp_path / "own.warc").write_bytes(b"".join(records))
        (archive := Archive(tmp_path / "forgers")).import_files(tmp_path / "own.warc")
        archive.export(tmp_path / "own.wacz", start="1970-01-01")
        index["captures"][0]["sha256"] = digest(body)
        own = {"captures/A.html": body.encode(), "replay.wacz": (tmp_path / "own.wacz").read_bytes()}
        return files | own | {"exhibit.json": json.dumps(index).encode()}

    return forged


@pytest.mark.parametrize(
    ("body", "in_replay", "reason"),
    [
        ("A lie.", "A lie.", "has a capture that its proof does not prove"),
        (terms(OLD), "A lie.", "replay.wacz has a capture that the exhibit does not"),
        ("A lie.", terms(OLD), "replay.wacz lacks a capture of the exhibit"),
    ],
    ids=["both", "replay", "body"],
)
def test_a_forger_who_rewrites_the_lists_is_caught(story, forge, tmp_path, body, in_replay, reason):
    status, sealed_at, damage = verified(relisted(forge(body, in_replay=in_replay)), story, tmp_path)
    assert (status, sealed_at, reason in damage) == (1, None, True), damage


def test_a_forger_who_takes_the_proof_out_proves_no_time(story, forge, tmp_path):
    files = {name: data for name, data in forge("A lie.", in_replay="A lie.").items() if "/seal-" not in name}
    files["exhibit.json"] = files["exhibit.json"].replace(b'"sealed": true', b'"sealed": false')
    assert verified(relisted(files), story, tmp_path) == (3, None, "")


def test_its_own_instructions_need_only_openssl_and_a_hash_tool(story, change, tmp_path):
    (tools := tmp_path / "bin").mkdir()
    for name in ("openssl", "sha256sum", "cat", "cut", "grep", "xargs"):
        (tools / name).symlink_to(program(name))
    shutil.unpack_archive(change.path, folder := tmp_path / "exhibit")
    shutil.copy(story.root, folder / "authority-root.pem")
    pages = (change.files[name].decode() for name in ("README.txt", "proof/HOW-TO-CHECK.txt"))
    script = "\n".join(line for page in pages for line in page.splitlines() if re.match(r" {4,12}\S", line))

    def followed(script):
        options = {"cwd": folder, "env": {"PATH": os.fspath(tools)}, "capture_output": True, "text": True}
        done = subprocess.run([program("sh"), "-c", script], **options)
        return done.stdout + done.stderr

    said = followed(script)
    for line in ("exhibit.pdf: OK", "Verified OK", change.said["signer"], "OK: captures/A.html is in a leaf"):
        assert line in said
    assert "OK: proof/seal-1 is timestamped" in said
    assert not re.search("FAILED|not found", said), said
    assert "Checks that failed: 0\n" in said
    (folder / "captures/B.html").write_text("A lie.")
    said = followed(script)
    assert "captures/B.html: FAILED" in said
    assert "FAILED: captures/B.html is in a leaf" in said
    assert "Checks that failed: 1\n" in said
