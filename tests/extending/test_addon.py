"""Someone else's spider, with the add-on."""

import asyncio
import gzip
import json
import shutil
import signal
import subprocess
import sys
import threading
from base64 import b64encode
from itertools import count
from pathlib import Path

import pytest
import scrapy
from scrapy.crawler import Crawler

from harvester import Archive, BusyError, UsageError
from harvester.archive.layout import Layout
from harvester.archive.lock import writer_lock
from tests.support.driver import assert_warcio_check, command, everything_in, warc_records
from tests.support.server import Reply, Wire, digest, links, redirect
from tests.support.serving import serving

MARK = "start line, headers, framing"
PORTLESS = ("-s", "TELNETCONSOLE_ENABLED=0", "-s", "REMOTE_CONTROL_ENABLED=0")
FIXTURE = Path(__file__).parents[1] / "fixtures/add-on"
SPIDER = """
import scrapy
import pipelines

class Mine(scrapy.Spider):
    name = "mine"
    custom_settings = {"ITEM_PIPELINES": {"pipelines.Shout": 1}, "CONCURRENT_REQUESTS": 1}

    async def start(self):
        yield scrapy.Request(self.url)

    def parse(self, response):
        yield {"text": response.text}
        yield from response.follow_all(css="a")
"""
PIPELINES = """
class Shout:
    def process_item(self, item):
        return {"text": item["text"].upper()}
"""


class Mine(scrapy.Spider):
    name = "mine"

    async def start(self):
        for request in self.requests:
            yield request

    def parse(self, response):
        if isinstance(response, scrapy.http.HtmlResponse):
            yield from response.follow_all(css="a")


@pytest.fixture
def run(driver, site):
    def run(*requests, **settings):
        settings = {
            "ADDONS": {"harvester.addon.Archiving": 1},
            "HARVESTER_ARCHIVE": driver.path,
            "TWISTED_REACTOR_ENABLED": False,
            "REMOTE_CONTROL_ENABLED": False,
        } | settings
        crawler = Crawler(Mine, settings)
        asyncio.run(crawler.crawl_async(requests=requests or [scrapy.Request(site.home)]))
        return crawler.stats.get_stats()

    return run


@pytest.mark.parametrize(
    "engine",
    ["TWISTED_REACTOR_ENABLED=1", "TWISTED_REACTOR=twisted.internet.selectreactor.SelectReactor"],
    ids=["asyncio", "select"],
)
def test_under_a_reactor_the_spider_runs_as_before(python, driver, site, tmp_path, engine):
    chunked = b"HTTP/1.1 200 Fine\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
    site["/b"] = Wire([chunked + b"2\r\nhi\r\n0\r\n\r\n"])
    (tmp_path / "mine.py").write_text(SPIDER)
    (tmp_path / "pipelines.py").write_text(PIPELINES)
    line = ["-m", "scrapy", "runspider", "mine.py", "-a", f"url={site.home}", "-o", "-:jsonl", "-s", engine]
    seen = []
    for more in ([], ["-s", 'ADDONS={"harvester.addon.Archiving": 1}', "-s", "HARVESTER_ARCHIVE=archive"]):
        done = python(*line, *PORTLESS, *more)
        assert (done.returncode, "ERROR" in done.stderr) == (0, False), done.stderr
        seen.append((sorted(done.stdout.splitlines()), sorted(hit.raw for hit in site.hits)))
        site.hits.clear()
    assert (seen[0], len(seen[0][0])) == (seen[1], 4)
    assert driver.state() == site.truth() | {"/b": digest("hi")}
    assert_warcio_check(*driver.warcs())


def test_each_run_stores_only_what_changed_and_every_reader_works(run, driver, site, tmp_path):
    loads = count()
    site["/"] = links("/a", "/b", "/old", "/packed", "/noisy", "/counter", "/broken")
    site["/old"], site["/new"], site["/broken"] = redirect("/new"), "<p>Moved here", "<p>Fine"
    site["/packed"] = Reply(gzip.compress(b"<p>Packed"), headers={"Content-Encoding": "gzip"})
    site["/noisy"] = lambda hit: f'<p>Same<script nonce="{digest(str(next(loads)))[:24]}"></script>'
    site["/counter"] = lambda hit: f"<p>Same <b class=visits>{next(loads)}</b>"
    run()
    first = driver.state()
    assert first.items() >= (site.truth() | {"/packed": digest("<p>Packed")}).items()
    assert driver.captures()["/old"].location == site.origin + "/new"
    with (driver.path / "harvester.toml").open("a") as file:
        file.write('noise = [{ css = ".visits" }]\n')
    assert (run()["harvester/unchanged"], len(driver.warcs())) == (len(first) + 1, 1)

    site.update({"/a": "<p>No more links", "/broken": Reply(status=503)})
    del site["/b"]
    stats = run()
    assert driver.kinds() == {"/a": "modified", "/b": "deleted"}
    assert (stats["harvester/run"], stats["harvester/failed"], stats["harvester/status"]) == ("r000003", 1, 3)
    assert (driver.captures()["/broken"].check, driver.captures()["/deep"].check) == ("failed", "deferred")
    assert driver.state("r1") == first
    out = tmp_path / "out.warc.gz"
    for line in ("verify", "changes", f"report {tmp_path}/report.html", f"snapshot {tmp_path}/then --at r1"):
        assert driver.command(*line.split()).status == 0, line
    assert "never been asked for" in driver.command("why", site.origin + "/nowhere").out
    assert "Page b" in (tmp_path / "then/b.html").read_text()
    assert driver.command("export", out).status == command("import", out, "-a", tmp_path / "copy").status == 0
    for paths in (driver.warcs(), [out], (tmp_path / "copy/warcs").iterdir()):
        captures = [each for each, _ in warc_records(*paths) if each["WARC-Type"] in ("response", "request")]
        assert {each.get("Harvester-Rebuilt") for each in captures} == {MARK}
    with serving("-a", driver.path) as server:
        assert "No more links" in server.get(f"/web/2999/{site.origin}/a").text
        assert server.get("/").status == 200
    site["/broken"] = "<p>Fine"
    assert (driver.crawl().run.failed, set(driver.kinds())) == (0, set())


def test_a_retry_or_a_detour_is_no_version(run, driver, site):
    tries = count()
    site["/a"] = lambda hit: Reply(status=503) if next(tries) == 0 else "<p>At last"
    detour = Reply(status=302, headers={"Location": "/b", "Set-Cookie": "seen=1"})
    site["/b"] = lambda hit: "<p>Page b" if "cookie" in hit.headers else detour
    stats = run(*(scrapy.Request(site.origin + path, dont_filter=True) for path in ("/a", "/b")))
    assert (driver.state(), stats["harvester/status"]) == ({"/a": digest("<p>At last"), "/b": digest("<p>Page b")}, 0)


def test_posts_caches_and_cut_bodies_are_no_versions(run, driver, site, tmp_path, closed_port):
    cache = {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(tmp_path / "cache")}
    run(**cache)
    site["/b"] = "<p>Edited"
    run()
    held = driver.state()
    site["/form"], site["/fresh"] = "<p>Thanks", "<p>Fresh"
    site["/cut"] = Wire([b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nhalf"])
    requests = [scrapy.Request(site.origin + path) for path in ("/b", "/cut", "/fresh")]
    requests += [
        scrapy.Request(site.origin + "/form", method="POST"),
        scrapy.Request(f"http://127.0.0.1:{closed_port}/"),
    ]
    stats = run(*requests, DOWNLOAD_FAIL_ON_DATALOSS=False, RETRY_ENABLED=False, **cache)
    assert driver.state() == held | {"/fresh": digest("<p>Fresh")}
    assert [stats[f"harvester/{name}"] for name in ("failed", "excluded", "passed_over")] == [2, 1, 1]


def test_a_304_confirms_only_the_version_that_is_held(run, driver, site, tmp_path):
    policy = "scrapy.extensions.httpcache.RFC2616Policy"
    cache = {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(tmp_path / "cache"), "HTTPCACHE_POLICY": policy}
    run(**cache)
    site["/b"] = "<p>Edited"
    run(HARVESTER_ARCHIVE=tmp_path / "other", **cache)
    run(**cache)
    assert (driver.captures()["/a"].check, driver.captures()["/b"].check) == ("not-modified", "excluded")


def test_credentials_and_cookies_stay_out(run, driver, site):
    session, login = "9f8e7d6c5b4a39281706f5e4", b64encode(b"ann:correct horse").decode()
    site["/"] = Reply(links("/a"), headers={"Set-Cookie": f"sid={session}"})
    site["/a"] = lambda hit: f"<p>{hit.headers['cookie']} {hit.headers['authorization']} correct horse"
    run(DEFAULT_REQUEST_HEADERS={"Authorization": f"Basic {login}", "X-Client": "private-name"})
    stored = everything_in(driver.path)
    assert not [each for each in (session, login, "correct horse", "private-name") if each in stored]
    assert driver.archive.cat(site.origin + "/a") == b"<p>sid=withheld withheld withheld"
    assert "Cookie" in driver.records("request")["/a"][0]["Harvester-Withheld"]


def test_what_is_erased_or_excluded_is_not_stored(run, driver, site):
    run()
    assert driver.command("redact", site.origin + "/b", "--erase", "--reason", "order", "--yes").status == 0
    with (driver.path / "harvester.toml").open("a") as file:
        file.write('exclude = ["/deep"]\n')
    site["/deep"] = "<p>Not wanted"
    assert run()["harvester/excluded"] == 2
    assert not [text for text in ("Page b", "Not wanted") if text in everything_in(driver.path / "warcs")]


def test_a_spider_that_is_closed_early_commits(run, driver):
    run()
    run(CLOSESPIDER_PAGECOUNT=1, CONCURRENT_REQUESTS=1)
    assert (driver.archive.runs()[-1].outcome, driver.kinds()) == ("stopped", {})


def test_ctrl_c_commits(driver, site, tmp_path):
    (tmp_path / "mine.py").write_text(SPIDER)
    (tmp_path / "pipelines.py").write_text(PIPELINES)
    is_under_way = threading.Event()
    site.fallback = lambda hit: is_under_way.set() or links(hit.path + "x")
    site["/"] = links("/x")
    line = [sys.executable, "-m", "scrapy", "runspider", "mine.py", "-a", f"url={site.home}", "--nolog"]
    line += ["-s", 'ADDONS={"harvester.addon.Archiving": 1}', "-s", "HARVESTER_ARCHIVE=archive"]
    with subprocess.Popen([*line, *PORTLESS], cwd=tmp_path) as spider:
        assert is_under_way.wait(120)
        spider.send_signal(signal.SIGINT)
    assert (driver.archive.runs()[-1].outcome, "/" in driver.state()) == ("interrupted", True)


def test_the_spider_does_not_start_without_its_archive(run, driver, site):
    with pytest.raises(UsageError, match="HARVESTER_ARCHIVE"):
        run(HARVESTER_ARCHIVE=None)
    driver.crawl()
    site.hits.clear()
    with writer_lock(Layout(driver.path)), pytest.raises(BusyError):
        run()
    assert site.hits == []


def test_a_failure_to_write_closes_the_spider_and_loses_nothing(run, driver, site, monkeypatch, caplog):
    run()
    site.update({"/": site["/"] + "<p>More", "/a": site["/a"] + "<p>More"})

    def full(*arguments):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("harvester.archive.warc_store.WarcStore.append", full)
        stats = run()
    assert (stats["finish_reason"], stats["harvester/status"]) == ("harvester_failed", 1)
    assert "not committed" in caplog.text
    run()
    assert (driver.state(), driver.command("verify").status) == (site.truth(), 0)


def test_the_fixture_opens_whole(tmp_path):
    archive = Archive(shutil.copytree(FIXTURE, tmp_path / "copy"))
    assert not archive.verify().damage
    for run, pages in json.loads(FIXTURE.with_suffix(".json").read_text()).items():
        assert {
            each.url: archive.cat(each.url, run).decode() for each in archive.ls(run) if each.status == 200
        } == pages


def test_a_header_that_is_no_secret_alters_no_page(run, driver, site):
    site["/a"] = "<p>API v2-2024-01-01"
    run(DEFAULT_REQUEST_HEADERS={"X-Api-Version": "v2-2024-01-01"})
    assert driver.archive.cat(site.origin + "/a") == b"<p>API v2-2024-01-01"


def test_the_archives_settings_seal_a_run_of_the_add_on(run, driver):
    driver.path.mkdir()
    (driver.path / "harvester.toml").write_text("seal = true\n")
    run()
    assert list(driver.archive.verify().signed_through.values()) == ["r000001"]
