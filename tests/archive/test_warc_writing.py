import gzip
import io
import random
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st
from warcio.warcwriter import WARCWriter

from harvester.archive.warc_reading import read_record
from harvester.archive.warc_writing import RecordWriter, sha1_digest
from harvester.files import CHUNK
from tests.support import warcs
from tests.support.driver import warc_records
from tests.support.server import Wire, links

SLOPPY = b"HTTP/1.1 200 Tr\xe8s bien\nX-Name:  caf\xe9 \r\nno colon\r\nX-Folded: a\r\n\tb\r\nContent-Length: 2\r\n\r\n"
KINDS = st.sampled_from(["response", "revisit", "request", "warcinfo", "metadata", "resource", "conversion"])


def written(fields, head, *pieces):
    RecordWriter(file := io.BytesIO()).write(fields, head, lambda: pieces, sum(map(len, pieces)))
    return gzip.decompress(file.getvalue())


@given(KINDS, st.just(SLOPPY) | st.binary(), st.lists(st.binary() | st.just(bytes(CHUNK)), max_size=4))
def test_a_record_is_its_fields_and_its_block_to_the_byte(kind, head, pieces):
    block = head + b"".join(pieces)
    start = (
        f"WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Target-URI: http://a.test/\r\nX-Name: Größe\r\n"
        f"WARC-Block-Digest: {sha1_digest([block])}\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    fields = {"WARC-Type": kind, "WARC-Target-URI": "http://a.test/", "X-Unset": None, "X-Name": "Größe"}
    assert written(fields, head, *pieces) == start.encode() + block + b"\r\n\r\n"


def test_a_file_name_that_is_no_text_is_written():
    assert b"WARC-Filename: caf?.warc\r\n" in written({"WARC-Filename": "caf\udce9.warc"}, b"")


def test_a_sloppy_head_is_stored_as_it_was_sent_in_a_response_and_a_revisit(driver, site):
    site.update({"/": links("/a", "/b"), "/a": Wire([SLOPPY + b"ok"]), "/b": Wire([SLOPPY + b"ok"])})
    driver.crawl()
    found = {fields["WARC-Type"]: block for fields, block in warc_records(*driver.warcs()) if b"X-Folded" in block}
    assert found == {"response": SLOPPY + b"ok", "revisit": SLOPPY}


def test_a_body_of_300_mb_streams(tmp_path):
    piece, count = random.Random(1).randbytes(1000) * 250, 1200

    def body():
        return (b"%04d" % number + piece[4:] for number in range(count))

    tracemalloc.start()
    try:
        with (tmp_path / "large").open("wb") as file:
            RecordWriter(file).write({"WARC-Type": "response"}, SLOPPY, body, len(piece) * count)
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()
    with (tmp_path / "large").open("rb") as file:
        record = read_record(file)
        head, rest = record.split()
        assert (head.raw, sha1_digest(rest)) == (SLOPPY, sha1_digest(body()))


def test_warcio_writes_every_record(driver, site, tmp_path, monkeypatch):
    write = WARCWriter.write_record

    def signed(writer, record):
        record.rec_headers.replace_header("X-Written-By", "warcio")
        write(writer, record)

    monkeypatch.setattr(WARCWriter, "write_record", signed)
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.executescript("create table item (name); insert into item values ('jug')")
    site.update({"/": links("/a"), "/a": "<p>the same"})
    driver.crawl(database=f"sqlite:///{tmp_path}/shop.db")
    site.update({"/": links("/a", "/b"), "/b": site["/a"]})
    driver.crawl()
    (tmp_path / "theirs.warc").write_bytes(warcs.full(1, b"<p>imported"))
    driver.archive.import_files(tmp_path / "theirs.warc")
    records = [fields for fields, _ in warc_records(*driver.warcs())]
    assert driver.command("redact", site.origin + "/a", "--erase", "--yes", "--reason", "Request").status == 0
    driver.archive.export(tmp_path / "out.warc.gz")
    records += [fields for fields, _ in warc_records(*driver.warcs(), tmp_path / "out.warc.gz")]
    kinds = {"warcinfo", "response", "request", "revisit", "resource", "metadata"}
    assert {(each["WARC-Type"], each.get("X-Written-By")) for each in records} == {(kind, "warcio") for kind in kinds}


def test_readers_start_without_warcio():
    script = "import sys, harvester.cli, harvester.api; print('warcio' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script]) == b"False\n"
