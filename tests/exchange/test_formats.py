"""Nested packages, Zstandard, ranges and segments: imported, and read in place."""

import gzip
import json
import lzma
import subprocess
from itertools import permutations

import pytest
from warcio.statusandheaders import StatusAndHeadersParser

from harvester import Archive
from harvester.archive.warc_writing import sha1_digest
from harvester.http.codings import zstd
from harvester.research import from_warcs, write_index
from tests.support.driver import command, program
from tests.support.warcs import URL, date, full, http, record, segments, zipped, zstd_dictionary, zstd_warc

BODIES = [b"<p>Version %d of a page with the usual words" % day for day in range(1, 5)]
RECORDS = [full(day, body) for day, body in enumerate(BODIES, 1)]


def held(path):
    archive = Archive(path)
    return [archive.cat(change.url, change.time) for change in archive.changes()] if (path / "log").exists() else []


def in_place(folder, files):
    """Each version's body, or else its error."""
    folder.mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    write_index(folder)
    return [row.error or row["content"].encode() for row in from_warcs(folder).between().enrich("content")]


def test_warcio_parses_their_headers(take, tmp_path, monkeypatch):
    """Only the patched parser can find the type."""
    parse = StatusAndHeadersParser.parse

    def typed(*arguments):
        (headers := parse(*arguments)).replace_header("WARC-Type", "response")
        return headers

    monkeypatch.setattr(StatusAndHeadersParser, "parse", typed)
    data = gzip.compress(record(1, http(BODIES[0]), "metadata"))
    assert (take(data).status, held(tmp_path / "archive")) == (0, BODIES[:1])
    assert in_place(tmp_path / "files", {"a.warc.gz": data}) == BODIES[:1]


def test_folded_latin_1_and_lower_case_fields(take, tmp_path):
    whole = RECORDS[0].replace(b"WARC-Date: ", b"no colon\r\nX-By: caf\xe9\r\nwarc-date :\r\n\t")
    cut = RECORDS[1].replace(b"WARC-Date", b"warc-truncated: time\r\nWARC-Date")
    data = gzip.compress(whole) + gzip.compress(cut)
    assert (take(data).status, held(tmp_path / "archive")) == (3, BODIES[:1])
    first, second = in_place(tmp_path / "files", {"a.warc.gz": data})
    assert (first, "cut short" in second) == (BODIES[0], True)


def test_a_wacz_of_waczs_gives_up_every_whole_member(take, tmp_path):
    first, second = (zipped({"archive/data.warc.gz": gzip.compress(each)}) for each in RECORDS[:2])
    members = {"0.wacz": first, "cut.wacz": second[:-30], "1.WACZ": second, "__MACOSX/._0.wacz": b"\0\5\26\7"}
    result = take(zipped({"bag/data/collection.wacz": zipped(members), "loose.warc": RECORDS[2]}))
    assert (result.status, held(tmp_path / "archive"), result.err.count("\n")) == (3, BODIES[:3], 1)
    assert "(cut.wacz) cannot be read" in result.err


def test_packages_within_packages_have_a_limit(take):
    data = zipped({"a.warc": RECORDS[0]})
    for _ in range(3):
        data = zipped({"a.wacz": data})
    assert ((result := take(data)).status, "limit" in result.err) == (1, True)


def test_a_folder_stands_for_its_files(tmp_path):
    (folder := tmp_path / "bag/data").mkdir(parents=True)
    assert command("import", folder, "-a", tmp_path / "archive").status == 2
    for name, data in {"a.warc": RECORDS[0], "b.wacz": zipped({"b.warc": RECORDS[1]}), "notes.txt": b"x"}.items():
        (folder / name).write_bytes(data)
    assert command("import", folder.parent, "-a", tmp_path / "archive").status == 0
    assert held(tmp_path / "archive") == BODIES[:2]


def test_no_file_of_a_folder_or_package_is_passed_over_in_silence(tmp_path):
    for name in ("given", "elsewhere"):
        (tmp_path / name).mkdir()
    listing = json.dumps({"resources": [{"path": "x/a.wacz.zip"}, {"path": "gone.wacz"}, {"path": "pages.jsonl"}]})
    files = {
        "given/a.warc.gz.open": gzip.compress(RECORDS[0]),
        "given/b.wacz": zipped({"a.wacz.zip": zipped({"b.warc": RECORDS[1]}), "datapackage.json": listing}),
        "elsewhere/c.warc": RECORDS[2],
        "given/d.warc.xz": lzma.compress(RECORDS[3]),
        "given/a.warc.gz.md5": b"0",
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    for link, target in {"given/link": "elsewhere", "elsewhere/back": "given"}.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    result = command(*(words := ("import", tmp_path / "given", "-a", tmp_path / "archive")))
    assert (result.status, held(tmp_path / "archive"), result.err.count("\n")) == (3, BODIES[:3], 2)
    assert ("lacks gone.wacz" in result.err, "d.warc.xz" in result.err) == (True, True)
    (tmp_path / "given/unmounted.warc").symlink_to(tmp_path / "nowhere")
    assert "unmounted.warc is not a file" in command(*words).err


@pytest.mark.parametrize("dictionary", [None, "plain", "compressed"])
def test_zstandard(take, tmp_path, dictionary):
    data = b"".join(zstd_warc(RECORDS, dictionary))
    assert (take(data).status, held(tmp_path / "archive")) == (0, BODIES)
    assert in_place(tmp_path / "files", {"a.warc.zst": data}) == BODIES


def test_whole_frames_that_cannot_be_read_are_told_from_damage(take):
    wide = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    assert "--long" in take(wide.compress(RECORDS[0]) + wide.flush()).err
    assert "its dictionary is not" in take(b"".join(zstd_warc(RECORDS, "plain")[1:])).err


def test_what_the_zstd_program_writes(take, tmp_path):
    (tmp_path / "words").write_bytes(words := zstd_dictionary().dict_content)

    def packed(data, *flags):
        return subprocess.run([program("zstd"), "-c", *flags], input=data, capture_output=True, check=True).stdout

    frames = b"".join(packed(each, "-D", tmp_path / "words") for each in RECORDS[:2])
    start = b"\x5d\x2a\x4d\x18" + len(packed(words)).to_bytes(4, "little") + packed(words)
    assert [take(frames).status, take(start + frames, packed(b"".join(RECORDS[2:]))).status] == [1, 0]
    assert held(tmp_path / "archive") == BODIES


def test_a_damaged_frame_costs_its_record_and_a_damaged_dictionary_the_file(take, tmp_path):
    start, *frames = zstd_warc(RECORDS, "compressed")
    result = take(start + frames[0] + frames[1][:-9] + bytes(9) + frames[2] + frames[3][:-20])
    assert (result.status, held(tmp_path / "archive")) == (3, [BODIES[0], BODIES[2]])
    assert f"offset {len(start + frames[0])}: the Zstandard data" in result.err
    for bad in (start[:-9] + bytes(9), start[:4] + b"\xff" * 4):
        assert ((result := take(bad + frames[0])).status, "dictionary" in result.err) == (1, True)


def ranged(day, body, span, *lines, status="206 Partial Content", kind="response", **fields):
    return record(day, http(body, status, f"Content-Range: {span}", *lines), kind, **fields)


def test_a_206_with_every_byte_is_the_whole_body(take, tmp_path):
    packed, digest = gzip.compress(b"three"), sha1_digest([b"one"])
    data = ranged(1, b"one", "bytes 0-2/3", "Content-Length: 3", Payload_Digest=digest)
    data += ranged(2, b"3\r\ntwo\r\n0\r\n\r\n", "Bytes 0-2/3", "Transfer-Encoding: chunked")
    data += ranged(3, packed, f"bytes 0-{len(packed) - 1}/{len(packed)}", "Content-Encoding: gzip")
    data += ranged(4, b"", "bytes 0-2/3", kind="revisit", Payload_Digest=digest)
    data += ranged(5, b"list", "items 0-3/90", status="200 OK") + full(6, b"list")
    bodies = [b"one", b"two", b"three", b"one", b"list"]
    assert (take(data).status, held(tmp_path / "archive")) == (0, bodies)
    assert Archive(tmp_path / "archive").find(URL, date(4)).status == 200
    assert in_place(tmp_path / "files", {"a.warc": data}) == bodies


def test_a_part_is_never_taken_for_the_whole(take, tmp_path):
    spans = ("bytes 0-3/9", "bytes 5-8/9", "bytes 0-3/*", "", "bytes 0-3/4\r\nContent-Range: bytes 0-3/9")
    parts = [ranged(day, b"part", span) for day, span in enumerate(spans, 2)]
    parts += [ranged(7, b"", "bytes 0-8/9", kind="revisit", Payload_Digest=sha1_digest([]))]
    assert (take(full(1, b"whole"), *parts).status, held(tmp_path / "archive")) == (0, [b"whole"])
    cut = ranged(8, b"part", "bytes 0-8/9", "Content-Length: 4") + ranged(9, b"parx", "bytes 0-3/9", status="200 OK")
    assert (take(cut).err.count("is left out"), held(tmp_path / "archive")) == (2, [b"whole"])
    found = in_place(tmp_path / "files", {"a.warc": b"".join(parts[:5]) + cut})
    assert ["range" in each for each in found] == [True, True]


def test_segments_are_joined_across_files_in_any_order(take, tmp_path):
    parts = segments(1, b"a long body", 3)
    for number, order in enumerate(permutations(parts)):
        assert take(*order, parts[1], archive=str(number)).status == 0
        assert held(tmp_path / str(number)) == [b"a long body"]
    files = {"1.warc": parts[0] + parts[1], "2.warc.gz": gzip.compress(parts[2])}
    assert in_place(tmp_path / "files", files) == [b"a long body"]
    assert "segments" in in_place(tmp_path / "some", {"1.warc": parts[0] + parts[2]})[0]


def test_segments_that_make_no_whole_are_named_and_left_out(take, tmp_path):
    first, second, third = segments(1, b"a long body", 3)
    cases = {
        "not among the files": [first + second, first + third, second + third],
        "does not match its digest": [first + second + third.replace(b"body", b"bodx")],
        "differs": [first + second + third + third.replace(b"body", b"bodx")],
        "stated length": [first + second + third.replace(b"Total-Length: ", b"Total-Length: 1")],
        "cut short": [first + second + third.replace(b"WARC-Date", b"WARC-Truncated: time\r\nWARC-Date")],
    }
    for reason, files in cases.items():
        for data in files:
            assert ((result := take(data)).status, reason in result.err) == (3, True), result.err
    post = record(1, b"POST / HTTP/1.1\r\n\r\n", "request")
    assert (take(first + second, third + post).status, held(tmp_path / "archive")) == (0, [])
