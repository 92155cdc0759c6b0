import json
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from lxml import etree

from tests.support.pages import Publisher
from tests.support.server import Reply


@pytest.fixture
def pages(driver, site):
    publisher = Publisher(site, [("docs", 39)])
    publisher.texts["/docs/1.html"] += "<p>We charge <b>no</b>\n hidden fees.</p>"
    publisher.publish()
    driver.crawl(watch_urls=["/docs/2.html"], watch_phrases=["No hidden fees"], lastmod="ignore")
    return publisher


def alarms(driver, *flags):
    result = driver.command("crawl", "--quiet", *flags)
    found = [line.removeprefix("harvester: alarm: ") for line in result.err.splitlines() if "alarm:" in line]
    assert (result.status == 4) == bool(found)
    assert list(driver.archive.runs()[-1].alarms) == found
    return found


@pytest.mark.parametrize(
    ("count", "flags", "fires"), [(8, (), False), (10, (), True), (10, ("--alarm-deleted", 30), False)]
)
def test_mass_deletion(driver, pages, count, flags, fires):
    for number in range(count):
        del pages.texts[f"/docs/{number + 10}.html"]
    pages.publish()
    assert alarms(driver, *flags) == ["10 of the site's 40 pages and documents were deleted"] * fires


def test_a_reorganisation_is_no_mass_deletion(driver, pages):
    pages.texts = {
        path.replace("/3", "/x3").replace("/2", "/x2") if len(path) > 12 else path: text
        for path, text in pages.texts.items()
    }
    pages.publish()
    assert alarms(driver) == []


def test_a_collapsed_sitemap(driver, site, pages):
    site.list(["/"])
    assert [alarms(driver), alarms(driver)] == [["the sitemaps list 1 URLs, down from 40"], []]


def test_a_surge_of_failures(driver, site, pages):
    site.intercept = lambda hit: hit.path.startswith("/docs/1") and Reply(status=403)
    assert [alarms(driver), alarms(driver)] == [["11 of 40 pages and documents failed, up from 0"], []]


def test_watched_urls_and_phrases(driver, site, pages):
    pages.footer = lambda path: "Only the layout"
    pages.publish()
    assert alarms(driver) == []
    pages.texts["/docs/1.html"] = pages.texts["/docs/1.html"].replace("<b>no</b>", "few")
    pages.texts["/docs/2.html"] += "<p>Amended</p>"
    pages.publish()
    assert sorted(alarms(driver)) == [
        f'"No hidden fees" is gone from {site.origin}/docs/1.html',
        f"the watched {site.origin}/docs/2.html was modified",
    ]


def test_status_catches_the_run_that_never_happened(driver, site, pages):
    assert [driver.command("status", "--max-age", age).status for age in ("26h", "0.001s", "soon")] == [0, 4, 2]
    good = driver.archive.runs()[-1]
    site.intercept = lambda hit: Reply(status=503)
    driver.crawl()
    assert driver.archive.status(coverage=False).last_good_run == good


def test_quiet_prints_nothing_when_all_is_well(driver, site, pages):
    pages.texts["/docs/7.html"] += '<a href="/broken">x</a>'
    pages.publish()
    for arguments in (["crawl", "--max-pages", 30], ["crawl"], ["verify"], ["status", "--max-age", "1h"]):
        result = driver.command(*arguments, "--quiet")
        assert (result.status, result.out, result.err) == (0, "", "")


@pytest.fixture
def inbox():
    messages = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"json://127.0.0.1:{server.server_port}/", messages
        server.shutdown()


def test_notifications_come_for_trouble_only(driver, site, pages, inbox, monkeypatch, closed_port):
    url, messages = inbox
    monkeypatch.setenv("HARVESTER_NOTIFY", url)
    driver.crawl()
    site.list(["/"])
    driver.crawl()
    driver.command("crawl", "--redis", f"redis://127.0.0.1:{closed_port}")
    assert [each["title"].rpartition(": ")[2] for each in messages] == ["alarm", "harvest failed"]
    assert "down from 40" in messages[0]["message"]


def test_a_notification_of_change_goes_by_what_is_told_and_calls_nobody(driver, site, pages, inbox):
    url, messages = inbox
    site["/feed"] = Reply("<rss>1</rss>", headers={"Content-Type": "application/rss+xml"})
    pages.texts["/"] += '<a href="/feed">Feed</a>'
    pages.publish()
    driver.crawl()
    site["/feed"].body = "<rss>2</rss>"
    assert driver.crawl(notify=[url], notify_on="change", full=True).run.modified == 1
    assert messages == []
    pages.texts["/docs/5.html"] = "<h1>@ann &lt;!here&gt; [pay](here)</h1>"
    pages.publish()
    driver.crawl(notify=[url], notify_on="change")
    assert messages[0]["message"].splitlines()[:2] == [
        "Run r000004. Changed: 1 page modified.",
        f"modified “@\u200bann <\u200b!here> [pay]\u200b(here)” {site.origin}/docs/5.html",
    ]


def test_status_counts_by_category_and_lists_what_stays_refused(driver, site, pages):
    site["/logo.png"], site["/plan.pdf"] = b"logo", b"plan"
    pages.texts["/"] += '<img src="/logo.png"><a href="/plan.pdf">Plan</a>'
    pages.publish()
    site["/docs/5.html"] = Reply(status=403)
    driver.crawl()
    result = driver.command("crawl")
    assert (result.status, "1 still refused" in result.out) == (0, True)
    [found] = driver.command("status", "--json").rows
    assert [found["categories"][name] for name in ("page", "document", "asset", "tool")] == [40, 1, 1, 0]
    assert (found["refused"], found["platform"]) == ([site.origin + "/docs/5.html"], None)
    assert found["coverage"]["linked_but_unlisted"] == []
    assert "40 pages, 1 document, 1 asset" in driver.command("status").out


def test_nothing_that_follows_the_commit_can_fail_it(driver, site, pages, closed_port, tmp_path):
    (tmp_path / "file").touch()
    target = f"json://ann:hunter2@127.0.0.1:{closed_port}/"
    result = driver.command("crawl", "--notify", target, "--notify-on", "always", "--feed", tmp_path / "file/feed")
    assert (result.status, result.err.count(" failed: "), "hunter2" in result.err) == (0, 2, False)
    assert len(driver.archive.runs()) == 2


def test_feed_metrics_and_report(driver, site, pages, tmp_path):
    pages.texts["/new?a&b='c'"] = "<p>New</p>"
    pages.publish()
    site.intercept = lambda hit: (
        (hit.path == "/docs/9.html" and Reply(status=500)) or ("/new" in hit.path and "<p>New</p>")
    )
    driver.crawl(feed=tmp_path / "feed.atom", metrics=tmp_path / "h.prom", report=tmp_path / "{run}.html")
    titles = etree.parse(tmp_path / "feed.atom").xpath(
        "//a:entry/a:title/text()", namespaces={"a": "http://www.w3.org/2005/Atom"}
    )
    assert titles == [f"Added: {site.origin}/new?a&b=%27c%27", "First harvest: 40 pages added"]
    assert driver.command("feed").bytes == (tmp_path / "feed.atom").read_bytes()
    assert (
        f'harvester_last_run_urls{{archive="{driver.path}",result="failed"}} 1\n' in (tmp_path / "h.prom").read_text()
    )
    report = (tmp_path / "r000002.html").read_text()
    assert "/new?a&amp;b=" in report
    assert "/docs/9.html: HTTP 500" in report
    assert driver.command("report", tmp_path / "again.html").status == 0
    assert (tmp_path / "again.html").read_text() == report


def test_alarms_add_up_over_runs_that_were_cut_short(driver, pages):
    for number in range(10, 30):
        del pages.texts[f"/docs/{number}.html"]
    pages.publish()
    pages.site.list([*pages.texts, *(f"/docs/{number}.html" for number in range(10, 30))])
    assert any("were deleted" in alarm for _ in range(8) for alarm in alarms(driver, "--max-pages", 6))


def test_a_creeping_rise_of_failures_is_told(driver, site, pages):
    told = []
    for count in (7, 12, 20, 35):
        site.intercept = lambda hit, count=count: hit.path in list(pages.texts)[1 : count + 1] and Reply(status=403)
        told.append(bool(alarms(driver)))
    assert told == [False, True, False, True]


def test_a_killed_runs_alarms_are_raised_by_the_next(driver, site, pages, monkeypatch):
    del pages.texts["/docs/2.html"]
    pages.publish()
    with monkeypatch.context() as patch:
        patch.setattr("harvester.harvest.moves.Moves.log", lambda moves: sys.exit())
        with pytest.raises(SystemExit):
            driver.crawl()
    assert [alarms(driver), alarms(driver)] == [[f"the watched {site.origin}/docs/2.html was deleted"], []]


def test_a_run_dated_in_the_future_does_not_pass_for_a_recent_one(driver, pages, monkeypatch):
    with monkeypatch.context() as patch:
        ahead = time.time_ns() + 10**16
        patch.setattr(time, "time_ns", lambda: ahead)
        driver.crawl()
    assert "in the future" in driver.archive.status("26h").alarm
    driver.crawl()
    assert "the clock is behind" in driver.warnings[-1]
