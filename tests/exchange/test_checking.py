"""`verify FILE`: sound exports pass with no archive, and altered ones do not."""

import gzip
import hashlib
import json
import os
import shutil
import struct
import subprocess
import zipfile
from contextlib import closing

import pytest

from harvester import Archive
from harvester.archive.warc_reading import scan
from harvester.archive.warc_writing import sha1_digest
from tests.exchange.test_outside_tools import tool
from tests.support import warcs
from tests.support.driver import CHECKOUT, Driver, command, program
from tests.support.server import Site, Wire, links, redirect

FIXTURES = CHECKOUT / "tests/fixtures"
WARC, INDEX = "archive/data-00001.warc.gz", "indexes/index.cdxj"


def problems(path, **options):
    found = Archive().verify_file(path, **options)
    assert not (found.damage and found.proves)
    return "\n".join(f"{each.file} {each.problem}" for each in found.damage)


def members(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def rezipped(like, files):
    (path := like.with_name(f"forged-{os.urandom(4).hex()}.wacz")).write_bytes(warcs.zipped(files))
    return path


def with_hashes_anew(files):
    def digest(data):
        return f"sha256:{hashlib.sha256(data).hexdigest()}"

    listing = json.loads(files["datapackage.json"])
    listing["resources"] = [each | {"hash": digest(files[each["path"]])} for each in listing["resources"]]
    text = json.dumps(listing).encode()
    own = json.dumps({"path": "datapackage.json", "hash": digest(text)})
    return files | {"datapackage.json": text, "datapackage-digest.json": own}


def records_of(path):
    data = path.read_bytes()
    return [data[record.offset : record.offset + length] for record, length in scan(path)]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    with closing(Site()) as site:
        chunked = Wire([b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n"])
        pages = {"/a": "<p>Ten", "/b": "<p>Ten", "/old": redirect("/a"), "/chunked": chunked}
        site.update(pages, **{"/": links(*pages)})
        driver = Driver(folder / "archive", site)
        driver.crawl()
        site["/a"] = "<p>Twenty"
        driver.crawl()
    for name in ("one.warc.gz", "site.wacz", "index.cdxj", "table.csv"):
        driver.archive.export(folder / "out" / name, start="1970-01-01")
    driver.archive.export(folder / "out/rolled.warc.gz", roll=3000)
    driver.archive.export(folder / "out/bag", format="bagit", roll=3000)
    return folder


@pytest.fixture
def out(exported, tmp_path):
    return shutil.copytree(exported / "out", tmp_path / "out")


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("one.warc.gz", "warc"),
        ("rolled.warc.gz", "warc"),
        ("rolled-00002.warc.gz", "warc"),
        ("site.wacz", "wacz"),
        ("bag", "bagit"),
    ],
)
def test_a_sound_export_passes_and_is_not_said_to_prove_more_than_it_does(exported, out, name, form):
    [own] = command("verify", "--json", "-a", exported / "archive").rows
    done = command("verify", out / name, "--json", "-a", out / "no-archive")
    [row] = done.rows
    assert (done.status, done.err, row["ok"], row["format"], row["sealed_at"]) == (0, "", True, form, None)
    assert (own.keys() <= row.keys(), row["head"]) == (True, own["head"])
    shown, _, not_shown = command("verify", out / name).out.partition("It does not show:")
    assert "No record or part is missing or added" in shown
    assert ("Who made it" in not_shown, "When it was made" in not_shown) == (True, True)
    assert command("verify", out / name, "--quiet").out == ""


@pytest.mark.parametrize("name", ["format-1", "format-1-erasures", "answers", "add-on", "certificates"])
def test_exports_with_holes_renderings_and_certificates_pass(name, tmp_path):
    archive = Archive(shutil.copytree(FIXTURES / name, tmp_path / name), warn=print)
    found = Archive().verify_file(archive.export(tmp_path / "out.wacz", start="1970-01-01", roll=4000).path)
    assert (found.damage, found.warnings) == ([], [])


def test_a_warc_shows_any_cut_and_any_record_taken_out_moved_or_added(out):
    records = records_of(path := out / "one.warc.gz")
    whole, last = b"".join(records), len(records) - 1
    forms = [b"".join(records[:count]) for count in range(last + 1)]
    forms += [b"".join(records[:n] + records[n + 1 :]) for n in range(last)]
    forms += [
        whole + records[1],
        records[1] + whole,
        b"".join([records[0], *records[3:5], *records[1:3], *records[5:]]),
    ]
    forms += [whole[:size] for size in range(1, len(whole), 211)] + [whole[:-1], whole + b"\0", whole + whole]
    for number, form in enumerate(forms):
        path.write_bytes(form)
        assert problems(path), number
    path.write_bytes(b"".join(records[:-1]))
    done = command("verify", path)
    assert (done.status, done.out.startswith(f"FAILED: {path} is cut short")) == (1, True)


def test_a_warc_shows_a_changed_byte_even_where_no_digest_of_a_record_covers_it(out):
    records = records_of(path := out / "one.warc.gz")
    whole = b"".join(records)
    for at in [*range(12), *range(12, len(whole) - len(records[-1]), 97), len(whole) - 30, len(whole) - 1]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        assert problems(path), at
    plain = gzip.decompress(whole)
    for form, problem in (
        (plain, ""),
        (plain.replace(b"WARC-Date: 2", b"WARC-Date: 1", 2), "does not match the hash at its end"),
        (plain.replace(b"Twenty", b"Thirty"), "/a) does not match its block digest"),
    ):
        (out / "unpacked.warc").write_bytes(form)
        found = problems(out / "unpacked.warc")
        assert (problem in found, bool(found)) == (True, bool(problem))


def test_rolled_parts_are_checked_together(exported, out):
    first, second, *_, last = parts = sorted(out.glob("rolled-*"))
    (out / "joined.warc.gz").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert problems(out / "joined.warc.gz") == ""
    last.rename(kept := out / "kept")
    assert f"the parts after part {len(parts) - 1} are missing" in problems(first)
    kept.rename(last)
    second.unlink()
    assert "its part 2 is missing" in problems(last)
    shutil.copy(Archive(exported / "archive").export(out / "other.warc.gz", roll=3000).files[1], second)
    assert "its part 2 is missing" in problems(first)


def test_a_wacz_shows_any_file_that_is_altered_missing_or_added(out):
    files = members(path := out / "site.wacz")
    for name, data in files.items():
        at = len(data) // 2
        assert problems(rezipped(path, files | {name: data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]})), name
        assert f"{name} is missing" in problems(rezipped(path, {each: files[each] for each in files if each != name}))
    assert "notes.txt has been added" in problems(rezipped(path, files | {"notes.txt": "x"}))
    whole = path.read_bytes()
    for form in (b"", whole[:100], whole[:-1], whole + b"x", b"x" + whole, whole[:200] + b"xx" + whole[202:]):
        path.write_bytes(form)
        assert problems(path)
    path.write_bytes(whole)
    with zipfile.ZipFile(path, "a") as wacz, pytest.warns(UserWarning, match="Duplicate"):
        wacz.writestr(INDEX, files[INDEX])
    assert "two files of one name" in problems(path)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"url": "http://other.test/"}, "record's URL"),
        ({"offset": "7"}, "record's place"),
        ({"length": "7"}, "record's place"),
        ({"status": "410"}, "record's status"),
        ({"digest": sha1_digest([b"x"])}, "record's payload digest"),
        ({"recordDigest": "sha256:" + "0" * 64}, "record's hash"),
        ({"filename": "other.warc.gz"}, "points into other.warc.gz"),
        ({"offset": None}, "line 1 is no line of an index"),
        ({"time": "20010101000000"}, "record's time"),
        (None, "lacks the record at offset"),
    ],
)
def test_an_index_is_checked_against_the_records(out, change, problem):
    files = members(path := out / "site.wacz")
    first, rest = files[INDEX].decode().split("\n", 1)
    key, time, fields = first.split(" ", 2)
    first = f"{key} {change.get('time', time)} {json.dumps(json.loads(fields) | change)}\n" if change else ""
    assert problem in problems(rezipped(path, with_hashes_anew(files | {INDEX: (first + rest).encode()})))


def test_a_bag_shows_any_file_that_is_altered_missing_or_added(out):
    bag = out / "bag"
    assert problems(shutil.make_archive(out / "zipped", "zip", out, "bag")) == ""
    for path in [each for each in bag.rglob("*") if each.is_file()]:
        data = path.read_bytes()
        path.write_bytes(data[:20] + bytes([data[20] ^ 1]) + data[21:])
        assert problems(bag), path
        path.unlink()
        assert problems(bag), path
        path.write_bytes(data)
    for name in ("data/more.txt", "more.txt"):
        (bag / name).touch()
        assert problems(bag).startswith(f"{bag / name} has been added")
        (bag / name).unlink()
    (bag / "data" / INDEX).rename(out / "elsewhere")
    (bag / "data" / INDEX).symlink_to(out / "elsewhere")
    assert "is a link" in problems(bag)


def test_exports_of_the_first_release_pass_and_a_cut_shows(tmp_path):
    old = shutil.copytree(FIXTURES / "first-exports", tmp_path / "old")
    for name in ("site.wacz", "bag", "rolled-00001.warc.gz"):
        assert problems(old / name) == ""
    assert "No digest covers those" in command("verify", old / "rolled.warc.gz").out
    first, *_, last = sorted(old.glob("rolled-*"))
    whole = records_of(first)
    first.write_bytes(b"".join(whole[:-2]))
    assert "its cover sheet counts" in problems(last)
    first.write_bytes(b"".join(whole))
    last.write_bytes(b"".join(records_of(last)[:-1]))
    assert "its end is missing" in problems(first)


def test_what_wget_py_wacz_and_bagit_make_passes(site, tmp_path):
    chunked = Wire([b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n"])
    site.update({"/": links("/a b", "/chunked"), "/a%20b": "<p>A", "/chunked": chunked})
    (folder := tmp_path / "warcs").mkdir()
    wget = [program("wget"), "-qr", "-e", "robots=off", "--delete-after", site.home, "--warc-file"]
    subprocess.run([*wget, folder / "first", "--warc-cdx"], cwd=tmp_path, check=True)
    subprocess.run([*wget, folder / "second", "--warc-dedup", folder / "first.cdx"], cwd=tmp_path, check=True)
    assert "That it is complete" in command("verify", folder / "first.warc.gz").out
    assert "is a revisit whose original is not there" in problems(folder / "second.warc.gz")
    assert "Each revisit has its original." in Archive().verify_file(folder).proves
    line = [tool("wacz"), "create", "-o", tmp_path / "theirs.wacz", *folder.glob("*.gz")]
    subprocess.run(line, check=True, capture_output=True)
    shutil.copy(tmp_path / "theirs.wacz", folder / "100% café.wacz")
    subprocess.run([tool("bagit.py"), "--md5", "--sha512", folder], check=True, capture_output=True)
    assert (problems(tmp_path / "theirs.wacz"), problems(folder)) == ("", "")


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (warcs.full(1, b"Ten").replace(b"Ten", b"Two"), "does not match its payload digest"),
        (warcs.full(1, b"Ten")[:-6], "the record is cut short"),
        (warcs.full(1, b"Ten")[:40], "header is damaged or cut short"),
        (warcs.full(1, b"Ten") + b"junk", "this is no record"),
        (warcs.full(1, b"A") + warcs.record(2, b"", "revisit", Payload_Digest=sha1_digest([b"B"])), "original is not"),
        (warcs.full(1, b"A") + warcs.record(2, b"", "revisit", Refers_To="<urn:x:other>"), "original is not"),
        (warcs.record(2, b"", "revisit", Payload_Digest=sha1_digest([b"A"])) + warcs.full(1, b"A"), ""),
        (warcs.full(1, b"A") + warcs.record(2, b"", "revisit", Profile="server-not-modified"), ""),
        (b"".join(warcs.segments(1, b"A long body", 3)), ""),
        (b"".join(warcs.zstd_warc([warcs.full(1, b"A"), warcs.full(2, b"B")], "plain")), ""),
        (gzip.compress(warcs.full(1, b"A") + warcs.full(2, b"B")), ""),
    ],
    ids=range(11),
)
def test_other_tools_records(tmp_path, content, problem):
    (path := tmp_path / os.fsdecode(b"caf\xe9")).write_bytes(content)
    found = problems(path)
    assert (problem in found, bool(found)) == (True, bool(problem))


def test_records_without_digests_are_not_said_to_match_them(tmp_path):
    (tmp_path / "bare.warc").write_bytes(warcs.record(1, warcs.http(b"A")))
    done = command("verify", tmp_path / "bare.warc")
    assert (done.status, "nothing but that it can be read" in done.out, "without a digest" in done.err) == (
        0,
        True,
        True,
    )


def test_what_cannot_be_checked_is_refused_with_the_reason(exported, out):
    (out / "letter.pdf").write_bytes(b"%PDF-1.7")
    (out / "photos.zip").write_bytes(warcs.zipped({"a.jpg": "x"}))
    os.mkfifo(out / "pipe")
    for path, status, reason in (
        (out / "index.cdxj", 2, "an index or a table has no hashes"),
        (out / "table.csv", 2, "an index or a table has no hashes"),
        (out / "absent.wacz", 2, "is not a file"),
        (out / "pipe", 2, "is not a file"),
        (exported / "archive", 2, "verify --archive"),
        (out / "letter.pdf", 1, "is no WARC, WACZ, bag or exhibit"),
        (out / "photos.zip", 1, "is no WARC, WACZ, bag or exhibit"),
    ):
        done = command("verify", path)
        assert (done.status, done.out, reason in done.err) == (status, "", True), path


def test_a_bomb_is_refused_before_it_is_unpacked(tmp_path):
    data = bytearray(warcs.zipped({"zeros": ""}))
    struct.pack_into("<I", data, data.index(b"PK\1\2") + 24, 4 * 10**9)
    (tmp_path / "bomb.wacz").write_bytes(data)
    struct.pack_into("<I", data, data.index(b"PK\1\2") + 24, 10**8)
    several = {f"{number}.wacz": bytes(data) for number in range(3)}
    (tmp_path / "several.wacz").write_bytes(warcs.zipped({"datapackage.json": '{"resources": []}', **several}))
    nested = b""
    for _ in range(5):
        nested = warcs.zipped({"datapackage.json": '{"resources": []}', "inner.wacz": nested})
    (tmp_path / "nested.wacz").write_bytes(nested)
    (tmp_path / "bomb.warc.gz").write_bytes(gzip.compress(b"WARC/1.1\r\nContent-Length: 99000000000\r\n\r\n"))
    for path in tmp_path.glob("*.wa*"):
        done = command("verify", path)
        assert (done.status, "bomb would" in done.err) == (1, True), path
