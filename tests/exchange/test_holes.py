import random
import shutil
from pathlib import Path

import pytest

from harvester import Archive, NotHeldError
from harvester.archive.views import to_json
from harvester.archive.warc_writing import sha1_digest
from tests.support.driver import Driver, assert_warcio_check, command, everything_in
from tests.support.server import links
from tests.support.warcs import URL, date, full, hole, http, record

FIXTURES = Path(__file__).parents[1] / "fixtures"


def quiet(path):
    return Archive(path, warn=lambda message: None)


def answer(archive, at, url=URL):
    try:
        return archive.cat(url, at).decode()
    except NotHeldError as error:
        return next((word for word in ("withheld", "erased", "lost", "deleted") if word in str(error)), None)


def answers(archive, days):
    return [answer(archive, date(day)) for day in days]


@pytest.fixture
def source(take, tmp_path):
    take(full(1, b"one") + full(1, b"other", url=URL + "other"), archive="source")
    take(full(3, b"secret"), archive="source")
    take(full(5, b"three"), archive="source")
    return quiet(tmp_path / "source")


def make_hole(source, cause):
    if cause == "lost":
        next(source.path.glob("warcs/r000002*")).unlink()
    elif cause == "erased":
        source.erase(URL, "Request", date(3), date(4), confirm=lambda reach: True)
    else:
        source.restrict(URL, "Request", date(3), date(4))


@pytest.mark.parametrize(("cause", "form"), [("withheld", "warc"), ("erased", "wacz"), ("lost", "bagit")])
def test_a_hole_outlasts_export_import_and_export_again(source, tmp_path, cause, form):
    make_hole(source, cause)
    requests = [{"start": "2000-01-01"}, {"start": date(2), "changes_only": True}, {"at": date(4), "urls": [URL]}]
    for number, request in enumerate(requests):
        archive = source
        for hop in range(2):
            written = archive.export(tmp_path / f"{number}-{hop}.out", format=form, **request)
            archive = quiet(tmp_path / f"{number}-{hop}")
            if number:  # It holds the version before from an earlier export.
                archive.import_files(tmp_path / "0.warc")
            assert (written.holes, archive.import_files(written.path).holes) == (1, 1)
            assert answers(archive, (2, 3, 4, 5)) == ["one", cause, cause, cause if "at" in request else "three"]
        assert (archive.verify().damage, "secret" in everything_in(archive.path)) == ([], False)


def test_every_reader_says_so(source, tmp_path):
    make_hole(source, "withheld")
    source.export(out := tmp_path / "all.warc.gz", start="2000-01-01")
    assert_warcio_check(out)
    assert "1 hole" in command("import", out, "-a", tmp_path / "copy").out
    at, span = ("--at", date(4)), ("--from", date(2), "--to", date(4))
    for arguments in (
        ("cat", URL, *at),
        ("ls", *at),
        ("history", URL),
        ("changes", *span),
        ("diff", URL, *span),
        ("diff", *span),
        ("snapshot", tmp_path / "snapshot", *at),
        ("extract", "-o", tmp_path / "rows.jsonl", *at),
        ("search", "one", "--from", date(3)),
    ):
        result = command(*arguments, "-a", tmp_path / "copy")
        assert "withheld" in result.out + result.err, arguments
    assert [each.url for each in quiet(tmp_path / "copy").ls(date(4))] == [URL + "other"]


def test_a_hole_does_not_name_its_url_and_the_next_harvest_closes_it(driver, site, tmp_path):
    site.update({"/": links("/jane-doe"), "/jane-doe": "old"})
    url, copy = site.origin + "/jane-doe", Driver(tmp_path / "copy", site)
    driver.crawl()
    driver.archive.export(tmp_path / "before.warc.gz")
    site.update({"/": "no links", "/jane-doe": "new"})
    driver.crawl()
    driver.archive.restrict("/jane*", "Request")
    driver.archive.export(tmp_path / "after.warc.gz")
    copy.archive.import_files(tmp_path / "after.warc.gz")
    assert "jane-doe" not in everything_in(tmp_path / "after.warc.gz") + everything_in(copy.archive.path)
    copy.archive.import_files(tmp_path / "before.warc.gz")
    assert (answer(copy.archive, None, url), copy.archive.why(url).cause) == ("withheld", "withheld")
    site["/jane-doe"] = "old"
    copy.crawl(site.home)
    assert (copy.kinds()["/jane-doe"], answer(copy.archive, "r2", url)) == ("modified", "withheld")
    assert (answer(copy.archive, None, url), copy.crawl().run.warc_bytes) == ("old", 0)


def test_a_lost_capture_is_not_replaced_by_the_redirect_of_the_same_second(take, tmp_path):
    take(record(1, http(b"", "302 Found", "Location: /x")), archive="source")
    take(full(1, b"page"), archive="source")
    next(tmp_path.glob("source/warcs/r000002*")).unlink()
    quiet(tmp_path / "source").export(tmp_path / "all.warc.gz", start="2000-01-01")
    (copy := quiet(tmp_path / "copy")).import_files(tmp_path / "all.warc.gz")
    assert answers(copy, [1]) == ["lost"]


def test_changes_that_are_lost_with_their_log_leave_holes(driver, site, tmp_path):
    for text in ("one", "two", "three"):
        site.update({"/": links("/a"), "/a": text})
        driver.crawl()
    runs, url = driver.archive.runs(), site.origin + "/a"
    for path in (*driver.archive.path.glob("warcs/r000002*"), *driver.archive.path.glob("log/r000002*.changes.*")):
        path.unlink()
    driver.archive.repair()
    driver.archive.export(out := tmp_path / "all.warc.gz", start="2000-01-01")
    (copy := quiet(tmp_path / "copy")).import_files(out)
    assert [answer(copy, run.finished, url) for run in runs] == ["one", "lost", "three"]


@pytest.mark.parametrize("lost", [".sightings.*", ".sightings-copy.*", ".changes.*", ".manifest.*"])
def test_no_single_lost_file_closes_a_hole(take, tmp_path, lost):
    take(full(1, b"one") + hole(2, 3))
    next(tmp_path.glob(f"archive/log/*{lost}")).unlink()
    (archive := quiet(tmp_path / "archive")).repair()
    assert answers(archive, (1, 2, 4)) == ["one", "withheld", "withheld"]


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_imports_changes_nothing(take, tmp_path, seed):
    """Three archives look at one page on different days, and each exports what it knew at several times."""
    chance, files, looks = random.Random(seed), [], {}
    days = chance.sample(range(1, 19), 18)
    for own in (sorted(days[number::3]) for number in range(3)):
        versions = []
        for day in own:
            if not versions or chance.random() < 0.35:
                versions.append((day, chance.choice(["a", "b", "c", "deleted"]), set()))
            first, body, given = versions[-1]
            given.add(is_given := chance.random() < 0.7)
            looks[day] = first, body, given
            block = http(b"", "404 Not Found") if body == "deleted" else http(body.encode())
            files.append(record(first, block, Harvester_Confirmed=date(day)) if is_given else hole(first, day))
    expected = [body if True in given else "withheld" for _, (_, body, given) in sorted(looks.items())]
    told = []
    for name in "xy":
        chance.shuffle(files)
        for start in range(0, 18, 3):
            assert take(b"".join(files[start : start + 3]), archive=name).status == 0
        runs = (archive := quiet(tmp_path / name)).runs()
        assert (answers(archive, range(1, 19)), take(*files, archive=name).status) == (expected, 0)
        checked = [[each.checked.day for each in archive.ls(date(day))] for day in range(1, 19)]
        assert checked == [[day] * (len(body) == 1) for day, body in enumerate(expected, 1)]
        told.append([to_json(event) | {"run": None} for event in archive.history(URL)])
        assert (archive.runs(), archive.verify().damage) == (runs, [])
    assert told[0] == told[1]


def test_an_export_as_of_a_time_carries_its_confirmations(driver, site, take, tmp_path):
    site["/"] = "ours"
    first = driver.crawl().run
    driver.crawl()
    take(full(first.finished.isoformat(), b"theirs", url=site.home), archive="copy")
    driver.archive.export(out := tmp_path / "now.warc.gz")
    (copy := quiet(tmp_path / "copy")).import_files(out)
    assert (copy.cat(site.home), copy.find(site.home).checked) == (b"ours", driver.archive.find(site.home).checked)
    assert driver.archive.import_files(out).runs == []


def test_a_stored_import_with_holes_reads_as_it_did(tmp_path):
    archive = quiet(shutil.copytree(FIXTURES / "holes", tmp_path / "archive"))
    assert answers(archive, range(1, 7)) == ["a", "b", "a", "withheld", "withheld", "c"]
    assert archive.verify().damage == []


def test_what_an_erasure_keeps_out_of_an_import_leaves_a_hole(source, take):
    twin, other = URL + "twin", URL + "other"
    take(full(1, b"twin", url=twin) + full(3, b"secret", url=twin) + full(4, b"later", url=twin), archive="source")
    source.erase(URL, "Request", date(3), date(4), confirm=lambda reach: True, all_addresses=True)
    revisit = record(2, http(b""), "revisit", other, Payload_Digest=sha1_digest([b"secret"]))
    later = (
        full(2, b"unseen") + full(6, b"three") + full(2, b"secret", url=twin) + revisit + full(7, b"x", url=URL + "x")
    )
    assert take(later, archive="source").status == 0
    runs = len(source.runs())
    assert (take(later, archive="source").status, len(source.runs())) == (0, runs)
    assert answers(source, [1, 2, 5, 6]) == ["one", "erased", "three", "three"]
    assert [answer(source, date(day), url) for url in (twin, other) for day in (1, 2)] == [
        *("twin", "erased"),
        *("other", "erased"),
    ]
    assert ("secret" in everything_in(source.path), source.verify().damage) == (False, [])


def test_a_revisit_finds_its_original_through_one_that_comes_after_it(take, tmp_path):
    first = record(2, http(b""), "revisit", Refers_To="<urn:second>")
    second = record(2, http(b""), "revisit", URL + "b", Record_ID="<urn:second>", Payload_Digest=sha1_digest([b"new"]))
    assert take(full(1, b"old") + full(1, b"new", url=URL + "b") + first + second).status == 0
    assert answers(quiet(tmp_path / "archive"), [1, 2]) == ["old", "new"]
