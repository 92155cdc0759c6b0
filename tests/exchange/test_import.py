import gzip
import random
import subprocess
import zipfile
from datetime import timedelta
from itertools import permutations

import pytest

from harvester import Archive, NotHeldError
from harvester.archive.warc_writing import sha1_digest
from harvester.times import stamp
from tests.support.driver import Driver, assert_warcio_check, everything_in, program
from tests.support.pages import Publisher
from tests.support.server import links
from tests.support.warcs import URL, full, http, record

PROFILE = "http://netpreserve.org/warc/1.0/revisit/"


def told(path):
    return [(change.time.day, change.kind) for change in Archive(path).changes()]


def wacz(data, path):
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("../../archive/escape.warc.gz", gzip.compress(data))
    return path.read_bytes()


@pytest.mark.parametrize("form", ["plain", "members", "whole", "split", "wacz", "arc"])
def test_containers(take, tmp_path, form):
    parts = [full(1, b"one"), full(2, b"two")]
    arc = [
        b"%b 1.2.3.4 2020010%d000000 text/html %d\n%b\n" % (URL.encode(), n, len(http(b)), http(b))
        for n, b in ((1, b"one"), (2, b"two"))
    ]
    whole = b"".join(parts)
    data = {
        "plain": whole,
        "members": b"".join(map(gzip.compress, parts)),
        "whole": gzip.compress(whole),
        "split": gzip.compress(whole[:100]) + gzip.compress(whole[100:]),
        "wacz": wacz(whole, tmp_path / "a.wacz"),
        "arc": b"filedesc://a.arc 0.0.0.0 20200101000000 text/plain 4\n1 0\n\n" + b"".join(arc),
    }[form]
    assert take(data).status == 0
    assert [Archive(tmp_path / "archive").cat(URL, at) for at in ("2020-01-01", None)] == [b"one", b"two"]
    assert not list(tmp_path.parent.parent.glob("archive/escape*"))


def test_any_order_gives_the_same_archive_and_twice_changes_nothing(take, tmp_path):
    same = record(
        3, http(b""), "revisit", Profile=PROFILE + "identical-payload-digest", Payload_Digest=sha1_digest([b"a"])
    )
    files = [full(1, b"a"), full(2, b"b"), same, record(4, http(b"", "404 Gone")) + full(5, b"a") + full(6, b"a")]
    for number, order in enumerate(permutations(files)):
        statuses = [take(each, archive=str(number)).status for each in order]
        assert statuses[-1] == 0
        assert told(tmp_path / str(number)) == [
            (1, "added"),
            (2, "modified"),
            (3, "modified"),
            (4, "deleted"),
            (5, "added"),
        ]
    archive = Archive(tmp_path / "0")
    runs = archive.runs()
    assert (take(*files, archive="0").status, archive.runs(), archive.verify().damage) == (0, runs, [])
    assert_warcio_check(*tmp_path.glob("0/warcs/*"))


@pytest.mark.parametrize(
    "revisit",
    [
        record(3, b"", "revisit", Profile=PROFILE + "server-not-modified", Payload_Digest=sha1_digest([b"body"])),
        record(3, http(b"", "304 Not Modified"), Refers_To=f"<urn:x:response1{URL}>"),
        record(3, http(b"", "200 OK", "Content-Encoding: gzip"), "revisit", Refers_To=f"<urn:x:response1{URL}>"),
        record(3, b"", "revisit", Refers_To_Target_URI=URL, Refers_To_Date="2020-01-01T00:00:00Z"),
        record(3, http(b""), "revisit", url=f"<{URL}copy>", Payload_Digest=sha1_digest([b"body"]).lower()),
    ],
    ids=range(5),
)
def test_a_revisit_waits_for_its_original(take, tmp_path, revisit):
    assert [take(revisit).status, take(full(1, b"body")).status] == [3, 0]
    archive = Archive(tmp_path / "archive")
    latest = max(archive.ls(), key=lambda capture: capture.checked)
    assert (latest.checked.day, archive.cat(latest.url), archive.verify().damage) == (3, b"body", [])


@pytest.mark.parametrize(
    "block",
    [
        http(b"body", "200 OK", "Transfer-Encoding: chunked"),
        http(b"body", "200 OK", "Content-Encoding: gzip", "Content-Length: 24"),
        http(gzip.compress(b"body"), "200 OK", "Content-Encoding: gzip", "Transfer-Encoding: chunked"),
        b"HTTP/1.1 100 Continue\r\n\r\n" + http(b"4\r\nbody\r\n0\r\n\r\n", "200 OK", "Transfer-Encoding: chunked"),
    ],
    ids=range(4),
)
def test_headers_that_no_longer_fit_their_body(take, tmp_path, block):
    assert take(record(1, block)).status == 0
    assert Archive(tmp_path / "archive").cat(URL) == b"body"


@pytest.mark.parametrize(
    ("bad", "status"),
    [
        (record(2, http(b"par"), Truncated="length"), 3),
        (record(2, http(b"par", "200 OK", "Content-Length: 9")), 3),
        (full(2, b"body").replace(b"body", b"bodx"), 3),
        (full("2999-01-01T00:00:00Z", b"later"), 3),
        (record(2, http(b"first half"), Segment_Number=1), 3),
        (record(2, b"HTTP/1.1 100 Continue\r\n\r\n"), 3),
        (record(2, http(b"", "204 No Content"), "revisit", Payload_Digest=sha1_digest([b"good"])), 3),
        (record(2, http(b""), "revisit", Payload_Digest="blake3:0123"), 3),
        (record(2, http(b""), "revisit", Refers_To_Target_URI=URL + "other"), 3),
        (record(2, http(b"down", "503 Oops")), 0),
        (record(2, b"POST / HTTP/1.1\r\n\r\n", "request") + full(2, b"thanks"), 0),
    ],
    ids=range(11),
)
def test_what_is_no_version(take, tmp_path, bad, status):
    assert (take(full(1, b"good") + bad).status, told(tmp_path / "archive")) == (status, [(1, "added")])


@pytest.mark.parametrize("packed", [False, True])
def test_a_damaged_file_gives_up_its_whole_records_and_names_the_offset(take, tmp_path, packed):
    parts = [(gzip.compress if packed else bytes)(full(day, random.Random(day).randbytes(500))) for day in (1, 2, 3, 4)]
    broken = parts[1][:300] + bytes(10) + parts[1][310:]
    result = take(parts[0] + broken + parts[2] + parts[3][:-50])
    assert (result.status, [day for day, _ in told(tmp_path / "archive")]) == (3, [1, 3])
    assert f"offset {len(parts[0])}" in result.err
    assert [take(junk, archive="none").status for junk in (b"", b"no archive at all\n" * 9)] == [1, 1]


def test_a_capture_between_a_fetch_and_its_confirmation(driver, site, take, tmp_path):
    site["/"] = "ours"
    first, second = driver.crawl().run, driver.crawl().run
    take(record(stamp(first.finished + timedelta(microseconds=1)), http(b"theirs"), url=site.home))
    for _ in range(2):
        answers = [driver.archive.cat(site.home, at) for at in ("r1", second.started - timedelta(microseconds=1), "r2")]
        assert answers == [b"ours", b"theirs", b"ours"]
        assert (driver.crawl().run.warc_bytes, driver.archive.verify().damage, driver.warnings) == (0, [], [])
        driver.drop_cache()
    driver.archive.export(tmp_path / "all.warc.gz", start="2000-01-01")
    (copy := Archive(tmp_path / "copy")).import_files(tmp_path / "all.warc.gz")
    assert [
        copy.cat(site.home, at) for at in (first.finished, second.started - timedelta(microseconds=1), None)
    ] == answers
    _, reach = driver.archive.erase(site.home, "Request", end="r1", confirm=lambda reach: True)
    assert (reach.captures, list(driver.archive.ls()), driver.archive.verify().damage) == ({site.home: 2}, [], [])


def test_a_whole_history_survives_export_and_import(driver, site, tmp_path):
    pages, runs = Publisher(site, [("docs", 6)]), []
    for day in range(4):
        runs.append(driver.crawl(lastmod="ignore").run)
        pages.texts[f"/moved/{day}.html"] = pages.texts.pop(f"/docs/{day + 1}.html")
        pages.texts["/"] = f"<p>Day {day % 2}"
        pages.texts.pop("/docs/5.html", None)
        pages.publish()
    driver.archive.export(out := tmp_path / "all.warc.gz", start="2000-01-01")
    copy = Driver(tmp_path / "copy", site)
    assert copy.command("import", out).status == 0
    assert [copy.state(run.finished) for run in runs] == [driver.state(run.run) for run in runs]

    def changes(archive):
        return [(each.time, each.since, each.url, each.kind, each.from_, each.extent) for each in archive.changes()]

    assert changes(copy.archive) == changes(driver.archive)
    with pytest.raises(NotHeldError):
        copy.archive.cat(site.origin + "/docs/5.html")


def test_a_crawl_goes_on_from_what_wget_wrote(driver, site, tmp_path):
    site.update({"/": links("/a", "/b", "/gone"), "/a": "a", "/b": "b", "/gone": "doomed"})
    subprocess.run([program("wget"), "-q", "--no-proxy", "-r", "--warc-file=old", site.home], cwd=tmp_path, check=False)
    assert driver.command("import", tmp_path / "old.warc.gz").status == 0
    assert driver.state() == site.truth()
    site["/a"] = "edited"
    del site["/gone"]
    driver.crawl(site.home)
    assert driver.kinds() == {"/a": "modified", "/gone": "deleted"}
    driver.archive.export(tmp_path / "out.warc.gz", start="2000-01-01")
    assert_warcio_check(tmp_path / "out.warc.gz")


def test_bare_304s_and_ties_do_not_depend_on_the_order(take, tmp_path):
    bare = record(3, http(b"", "304 Not Modified"))
    bare += record(4, b"", "revisit", Profile=PROFILE + "server-not-modified", Payload_Digest=sha1_digest([]))
    ties = [record(5, http(b"", "301 Moved", f"Location: /{name}", "Content-Length: 244")) for name in "xy"]
    for number, order in enumerate(permutations([full(1, b"one") + ties[0], bare, full(2, b"two") + ties[1]])):
        assert [take(each, archive=str(number)).status for each in order] == [0, 0, 0]
        archive = Archive(tmp_path / str(number))
        assert (archive.cat(URL, "2020-01-04"), archive.find(URL).location) == (b"two", URL + "y")


def test_revisits_of_the_nearest_capture_of_a_revisit_and_of_nothing(take, tmp_path):
    data = full("2020-01-01T00:00:00.1Z", b"a") + full("2020-01-01T00:00:00.9Z", b"b") + full(2, b"c")
    data += record(3, b"", "revisit", Refers_To_Target_URI=URL, Refers_To_Date="2020-01-01T00:00:00.9Z") + full(4, b"d")
    data += record(5, b"", "revisit", Refers_To=f"<urn:x:revisit3{URL}>")
    data += record(6, http(b"", "301 Moved", "Location: /x"), "revisit", Payload_Digest=sha1_digest([]))
    assert take(data).status == 0
    archive = Archive(tmp_path / "archive")
    assert [archive.cat(URL, f"2020-01-0{day}") for day in (3, 5, 6)] == [b"b", b"b", b""]


def test_a_wrong_length_or_checksum_costs_only_what_it_touches(take, tmp_path):
    short = record(1, http(b"x" * 2000)).replace(b"x" * 1000, b"", 1)
    assert take(short + b"".join(full(day, b"%d" % day) for day in range(2, 12)) + b"WARC/").status == 3
    assert [day for day, _ in told(tmp_path / "archive")] == list(range(2, 12))
    altered = gzip.compress(record(20, http(b"Hello" + bytes(100))) + record(21, http(bytes(99_000))), 0)
    assert (take(altered.replace(b"Hello", b"Jello")).status, len(told(tmp_path / "archive"))) == (3, 10)


@pytest.mark.parametrize("erase", [False, True])
def test_a_span_covers_every_capture_of_its_versions(take, tmp_path, erase):
    take(full(1, b"secret") + full(2, b"secret") + full(4, b"secret") + full(9, b"clean"))
    archive, span = Archive(tmp_path / "archive"), (URL, "Request", "2020-01-02", "2020-01-02")
    archive.erase(*span, confirm=lambda reach: True) if erase else archive.restrict(*span)
    take(full(3, b"secret") + record(5, http(b"", "200 OK", "X: secret"), "revisit", Refers_To="<urn:never>"))
    assert [len(list(archive.ls(f"2020-01-0{day}"))) for day in range(1, 10)] == [0] * 8 + [1]
    assert "secret" not in everything_in(tmp_path / "archive" / ("" if erase else "log"))
