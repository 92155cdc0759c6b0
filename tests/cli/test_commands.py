import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.driver import CHECKOUT, QUICK_FLAGS, command, on_a_terminal
from tests.support.server import Reply, links


@pytest.fixture
def held(driver, site):
    site.update({"/": links("/a", "/b"), "/a": b"\xff\x1b[2J", "/b": "b"})
    driver.crawl()
    del site["/b"]
    driver.crawl()
    return driver


def assert_refused(result, status, words):
    assert (result.status, result.out) == (status, "")
    assert len(result.err.splitlines()) == 1
    assert words in result.err


def test_json_output_has_the_documented_fields(held):
    counts = {"requests", "added", "modified", "deleted", "moved", "unchanged", "skipped", "failed", "warc_bytes"}
    [crawl] = held.command("crawl", "--json").rows
    assert crawl.keys() >= {"run", "started", "finished", *counts}
    assert held.command("runs", "--json").rows[-1] == crawl
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", crawl["finished"])
    [change] = held.command("changes", "--json", "--from", "r000001").rows
    assert change.keys() >= {"run", "time", "since", "url", "kind", "from", "extent"}
    assert held.command("ls", "--json").rows[0].keys() >= {"url", "status", "mime", "captured", "checked", "sha256"}


def test_output_for_people(held, site):
    assert re.search(r"Changed +nothing\n +Unchanged +2 confirmed", held.command("crawl").out)
    assert re.search(rf"r000002 .* deleted +{site.origin}/b\n", held.command("changes").out)
    assert len(held.command("ls", "--at", "r1").out.splitlines()) == 4
    assert held.command("runs").out.count("complete") == 3
    assert held.command("rebuild").out == "Rebuilt from 3 runs.\n"


def test_cat_gives_exact_bytes_to_a_pipe(held, site):
    assert held.command("cat", site.origin + "/a").bytes == site["/a"]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (("ls", "--at", "03/04/2026"), 2, "ambiguous"),
        (("ls", "--at", "r9"), 2, "no run"),
        (("ls", "--at", "2001-01-01"), 1, "before the first capture"),
        (("ls", "--nope"), 2, "--nope"),
        (("changes", "--from", "r2", "--to", "r1"), 2, "after its end"),
        (("changes", "--from", "2999-01-01", "--to", "2998-01-01"), 2, "after its end"),
        (("crawl", "--exclude", "re:a{{99999999999999999999}}"), 2, "exclude must be"),
        (("cat", "{}/b"), 1, "found deleted"),
        (("cat", "{}/never"), 1, "had not been asked for"),
        (("cat", "sha256:abc"), 2, "not a hash"),
        (("cat", "x.warc.gz:5"), 1, "no capture"),
        (("export", "out.zip"), 2, ".warc.gz"),
        (("snapshot", "."), 2, "already exists"),
        (("crawl", "--delay", "soon"), 2, "delay must be"),
        (("crawl", "ftp://a.test/"), 2, "not an http or https URL"),
        (("crawl", "https://another.test/"), 2, "is the archive of"),
        (("crawl", "--ca-file", "nowhere.pem"), 2, "nowhere.pem"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(held, site, arguments, status, words):
    before = sorted(held.path.rglob("*"))
    assert_refused(held.command(*(each.format(site.origin) for each in arguments)), status, words)
    assert sorted(held.path.rglob("*")) == before


def test_a_first_crawl_that_fails_leaves_nothing(driver, site, closed_port):
    closed = f"127.0.0.1:{closed_port}"
    for arguments, words in (
        ([f"http://{closed}/"], "connection refused"),
        ([site.origin + "/typo"], "HTTP 404"),
        ([site.home, "--redis", f"redis://:hunter2@{closed}"], f"cannot use Redis at redis://{closed}"),
    ):
        assert_refused(driver.command("crawl", *arguments, *QUICK_FLAGS), 1, words)
        assert not driver.path.exists()


def test_an_outage_exits_1_and_is_on_record(held, site):
    site.intercept = lambda hit: Reply(status=503)
    assert_refused(held.command("crawl"), 1, "HTTP 503")
    assert held.archive.runs()[-1].outcome == "failed"
    assert {capture.check for capture in held.captures().values()} == {"failed"}


def test_a_folder_that_is_no_archive_is_left_alone(driver, site):
    driver.path.mkdir()
    (driver.path / "thesis.tex").touch()
    for arguments in (["ls"], ["rebuild"], ["crawl", site.home]):
        assert_refused(driver.command(*arguments), 2, "not a Harvester archive")
    assert [path.name for path in driver.path.iterdir()] == ["thesis.tex"]


def test_an_unknown_key_stops_a_crawl_but_no_reader(held):
    with (held.path / "harvester.toml").open("a") as file:
        file.write("exlude = []\n")
    assert_refused(held.command("crawl"), 2, 'did you mean "exclude"')
    assert held.command("ls").status == 0


def test_a_first_crawl_adds_its_seed_to_a_file_that_the_user_wrote(driver, site):
    site["/"] = links("/a")
    driver.path.mkdir()
    (driver.path / "harvester.toml").write_text('# Mine\nexclude = ["/a"]\n[limits]\nredirects = 5\n')
    driver.crawl(site.home)
    assert (driver.crawl().status, site.asked()) == (0, ["/", "/"])
    assert "# Mine" in (driver.path / "harvester.toml").read_text()


def test_sitemap_reads_files_and_urls(site, tmp_path):
    site.list({"/a": "2026-03-04"}, "/child.xml")
    site["/index.xml"] = (
        "<sitemapindex><sitemap><loc>child.xml</loc></sitemap><sitemap><loc>index.xml</loc></sitemap></sitemapindex>"
    )
    rows = command("sitemap", site.origin + "/index.xml", "--recursive", "--json").rows
    assert [(row["kind"], row["lastmod"]) for row in rows] == [("sitemap", None)] * 2 + [
        ("page", "2026-03-04T00:00:00.000000Z")
    ]
    (file := tmp_path / "cut.xml").write_text(site["/child.xml"][:-3])
    cut = command("sitemap", file)
    assert (cut.status, site.origin + "/a" in cut.out, "cut short" in cut.err) == (3, True, True)
    site["/"] = "<html>"
    assert_refused(command("sitemap", site.home), 1, "is no sitemap")
    assert_refused(command("sitemap", tmp_path / "none.xml"), 2, "no such file")


def test_a_terminal_gets_a_progress_bar_and_no_escape_from_a_site(held, site):
    assert "━" in on_a_terminal("crawl", "-a", held.path)
    assert on_a_terminal("cat", site.origin + "/a", "-a", held.path).strip() == r"\xff\x1b[2J"


def scrapy(driver, site, *more):
    pairs = (f"url={site.home}", f"archive={driver.path}", "delay=0", "retries=0", *more)
    line = [sys.executable, "-m", "scrapy", "crawl", "site", *(part for pair in pairs for part in ("-a", pair))]
    return subprocess.run(line, cwd=CHECKOUT, capture_output=True).returncode


def test_scrapy_crawl_does_the_same_harvest(driver, site):
    site.update({"/": links("/a"), "/a": "a"})
    assert (scrapy(driver, site), driver.state()) == (0, site.truth())
    site["/a"] = Reply(status=500)
    assert scrapy(driver, site) == 3


def test_scrapy_crawl_keeps_every_value_of_a_repeated_key(driver, site, tmp_path):
    site["/"] = "home"
    with closing(sqlite3.connect(path := tmp_path / "shop.sqlite")) as db:
        for table in ("items", "sessions", "users"):
            db.executescript(f"create table {table} (a); insert into {table} values (1)")
    assert (
        scrapy(driver, site, f"database=sqlite:///{path}", "database_exclude=sessions", "database-exclude=users") == 0
    )
    assert {change.table for change in driver.archive.database_changes()} == {"items"}


def test_the_demo(tmp_path):
    output = subprocess.check_output([sys.executable, "-m", "harvester.demo", tmp_path], text=True)
    assert re.search(r"r000002 .* deleted .*/offer.html", output)
    assert "3.20" in (tmp_path / "1/day-1/prices.html").read_text()
