import csv
import gzip
import json
import zipfile

import pytest

from harvester.exchange.cdx import surt
from tests.support.driver import assert_warcio_check, warc_records
from tests.support.server import Reply, links, redirect


@pytest.fixture
def history(driver, site):
    site["/"] = links("/news", "/old", "/missing", "/a.pdf", "/odd")
    site["/news"] = '<title>News</title><link rel=stylesheet href="/s.css"><img src="/moved">First'
    site.update({"/s.css": "p{background:url(b.png)}", "/b.png": "b", "/moved": redirect("/i.png"), "/i.png": "i"})
    site.update({"/old": "<p>A page with quite enough words of its own to be known again", "/a.pdf": "%PDF"})
    site["/odd"] = Reply("x", headers={"Content-Type": "-1/1+cmd"})
    site.list({"/news": "2025-01-01", "/odd": "2025-02-01"})
    driver.crawl(lastmod="trust")
    site.update({"/new": site.pop("/old"), "/": site["/"] + links("/new"), "/i.png": "edited"})
    del site["/a.pdf"]
    driver.crawl()
    return driver


def exported(driver, out, *flags):
    result = driver.command("export", out, *flags, "--json")
    assert (result.status, result.err) == (0, "")
    paths = [out.with_name(name.rpartition("/")[2]) for name in result.rows[0]["files"]]
    assert_warcio_check(*paths)
    found = [fields for fields, _ in warc_records(*paths) if fields["WARC-Type"] == "response"]
    return [(driver.short(each["WARC-Target-URI"]), each) for each in found if "sitemap" not in each["WARC-Target-URI"]]


def test_an_export_stands_alone_and_keeps_dates_and_digests(driver, site, tmp_path):
    site.update({"/": links("/a", "/copy", "/r"), "/a": "shared body", "/r": redirect("/")})
    driver.crawl()
    site.update({"/copy": "shared body", "/a": "new body"})
    driver.crawl()
    driver.archive.export(out := tmp_path / "out.warc.gz")
    records = list(warc_records(out))
    assert [fields["WARC-Type"] for fields, _ in records] == ["warcinfo", *["response", "request"] * 4, "warcinfo"]
    responses = {driver.short(fields["WARC-Target-URI"]): (fields, block) for fields, block in records[1:-1:2]}
    (fields, block), (revisit, head) = responses["/copy"], driver.records("revisit")["/copy"]
    assert block == head + b"shared body"
    assert all(fields[name] == revisit[name] for name in ("WARC-Date", "WARC-Payload-Digest"))
    fields, block = responses["/a"]
    own = {name: value for name, value in fields.items() if not name.startswith("Harvester-")}
    assert (own, block) == driver.records("response")["/a"]
    assert_warcio_check(out)


def test_a_range_starts_with_its_state_unless_only_changes_are_asked_for(history, site, tmp_path):
    changes = dict(exported(history, tmp_path / "changes.warc.gz", "--from", "r1", "--changes-only"))
    kinds = {"/": "modified", "/i.png": "modified", "/old": "deleted", "/a.pdf": "deleted", "/new": "added"}
    assert {path: fields["Harvester-Change"] for path, fields in changes.items()} == kinds
    assert changes["/new"]["Harvester-Moved-From"] == site.origin + "/old"
    assert b"ONLY THE CHANGES" in next(warc_records(tmp_path / "changes.warc.gz"))[1]
    whole = exported(history, tmp_path / "whole.warc.gz", "--from", "r1", "--to", "r2")
    assert sorted(path for path, _ in whole) == sorted([*history.captures("r1"), *kinds])


@pytest.mark.parametrize(
    ("flags", "paths"),
    [
        (["--url", "/news"], ["/b.png", "/i.png", "/moved", "/news", "/s.css"]),
        (["--url", "/news", "--from", "r1", "--changes-only"], ["/i.png"]),
        (["--mime", "image/*"], ["/b.png", "/i.png"]),
        (["--mime", "application/pdf", "--from", "r1", "--changes-only"], ["/a.pdf"]),
    ],
)
def test_filters_bring_what_a_page_embeds(history, tmp_path, flags, paths):
    assert sorted(path for path, _ in exported(history, tmp_path / "out.warc.gz", *flags)) == paths


def test_rolled_files_hold_everything_once(history, tmp_path):
    assert [path for path, _ in exported(history, tmp_path / "out.warc.gz", "--roll", "4kB")] == list(
        history.captures()
    )
    assert len(list(tmp_path.glob("out-0000?.warc.gz"))) > 2
    history.archive.export(tmp_path / "out.warc.gz", roll="1GB", overwrite=True)
    assert len(list(tmp_path.glob("out-*"))) == 1


def test_the_cover_sheet(history, site, tmp_path):
    history.archive.export(
        tmp_path / "out.wacz", title="Deposit\n7", creator="Town library", rights="Reading room only"
    )
    with zipfile.ZipFile(tmp_path / "out.wacz") as wacz:
        sheet = wacz.read("docs/cover-sheet.txt").decode()
        assert "News" in [json.loads(line)["title"] for line in wacz.read("pages/pages.jsonl").splitlines()]
    head = history.archive.runs()[-1].manifest
    for words in ("Title: Deposit 7", "Town library", "Reading room only", head, "last confirmation: 2"):
        assert words in sheet
    assert f"{site.origin}/missing: HTTP 404" in sheet
    assert f"assumed       {site.origin}/news" in sheet


@pytest.mark.parametrize("suffix", ["cdxj", "cdx"])
def test_an_index_leads_to_each_body_in_the_archives_own_files(history, site, tmp_path, suffix):
    history.archive.export(out := tmp_path / f"out.{suffix}")
    lines = out.read_bytes().splitlines()
    assert lines == sorted(lines)
    if suffix == "cdx":
        names = ("key", "time", "url", "mime", "status", "digest", "to", "meta", "length", "offset", "filename")
        rows = [dict(zip(names, line.decode().split(), strict=True)) for line in lines[1:]]
    else:
        rows = [json.loads(line.split(b" ", 2)[2]) for line in lines]
    for row in (row for row in rows if history.short(row["url"]) in site.truth()):
        data = (history.path / "warcs" / row["filename"]).read_bytes()[int(row["offset"]) :][: int(row["length"])]
        assert gzip.decompress(data).endswith(site[history.short(row["url"])].encode() + b"\r\n\r\n")
    assert len(rows) == len(list(history.archive.ls()))


def test_tables_open_in_a_spreadsheet_and_hold_no_formula(history, site, tmp_path):
    def table(name, *flags):
        assert history.command("export", tmp_path / name, *flags).status == 0
        assert (tmp_path / name).read_bytes().startswith(b"\xef\xbb\xbf")
        with (tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
            return {history.short(row["url"]): row for row in csv.DictReader(file)}

    assert table("inventory.csv")["/odd"]["mime"] == "'-1/1+cmd"
    assert table("changes.csv", "--from", "r1")["/new"]["from"] == site.origin + "/old"


def test_nothing_is_overwritten_unasked_and_a_failure_leaves_nothing(history, tmp_path):
    (tmp_path / "out").mkdir()
    (taken := tmp_path / "out/a-00002.warc.gz").write_text("mine")
    assert history.command("export", tmp_path / "out/a.warc.gz", "--roll", "4kB").status == 2
    assert (list(taken.parent.iterdir()), taken.read_text()) == ([taken], "mine")
    assert history.command("export", taken, "--overwrite").status == 0
    assert_warcio_check(taken)


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://www.example.org/", "org,example)/"),
        ("http://example.org:8080/A//b%2Fc/?z=1&A=%C3%A9", "org,example:8080)/a/b/c?a=%c3%a9&z=1"),
    ],
)
def test_surt(url, key):
    assert surt(url) == key
