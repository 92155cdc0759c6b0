"""Answers that come with a good status, and are a firewall's or a server's trouble."""

import json
from datetime import UTC, datetime

import pytest

from spiders.inspect.signs import Sign, is_an_error_address, sign_in
from tests.support.pages import Publisher
from tests.support.server import Reply, links, redirect

JSON = {"Content-Type": "application/json"}
PHP = "<br />\n<b>Fatal error</b>:  Uncaught Error\nStack trace:\n thrown in <b>/x.php</b> on line <b>3</b>"
PASSING = {
    "/docs/1.html": Reply(""),
    "/docs/2.html": Reply(status=204, headers={"Content-Type": None}),
    "/docs/3.html": "<!doctype html>\n<html><head><title>Site</title></head><body> </body></html>",
    "/docs/4.html": redirect("/Error.aspx?aspxerrorpath=/docs/4.html", 302),
    "/docs/5.html": redirect("/hups", 302),
    "/docs/6.html": Reply('{"error": "no such tenant"}', headers=JSON),
    "/docs/7.html": "<h1>Internal Server Error</h1><p>Please call us.",
    "/i.png": b"",
    "/fees.pdf": Reply("<h1>Hups</h1>", headers={"Content-Type": "text/html"}),
}
CERTAIN = {
    "/docs/8.html": Reply(status=202, headers={"x-amzn-waf-action": "challenge"}),
    "/docs/9.html": Reply('{"message": "Down for maintenance"}', headers=JSON),
    "/docs/10.html": f"<nav>Home</nav>{PHP}",
    "/s.css": PHP,
}


@pytest.fixture
def pages(site):
    pages = Publisher(site, [("docs", 16)])
    pages.texts["/"] += links("/fees.pdf") + '<img src="/i.png"><link rel="stylesheet" href="/s.css">'
    site.update({"/fees.pdf": b"%PDF-1.4", "/i.png": b"\x89PNG", "/s.css": "p { color: red }"})
    site.update({"/hups": "<h1>Sorry, something went wrong</h1>", "/robots.txt": "User-agent: *\nDisallow: /private"})
    pages.publish()
    site.list(list(pages.texts))
    return pages


def test_a_hiccup_is_asked_again_and_leaves_no_trace(driver, site, pages):
    first = {"/docs/1.html": Reply(""), "/s.css": PHP}
    site.intercept = lambda hit: first.pop(hit.path, None)
    driver.crawl()
    assert driver.state().items() >= {(path, sha) for path, sha in site.truth().items() if path != "/hups"}
    once = PASSING | CERTAIN | {"/": redirect("/oops.html", 302), "/robots.txt": Reply("")}
    once |= {"/docs/11.html": redirect("/", 302), "/docs/12.html": "<p>Virhe"}
    site.intercept = lambda hit: once.pop(hit.path, None)
    report = driver.crawl(retries=1)
    assert (report.status, once, list(driver.archive.changes(run="latest")), driver.warnings) == (0, {}, [], [])


def test_what_stays_is_a_gap_and_in_the_end_a_version_unless_it_is_certain(driver, site, pages):
    driver.crawl()
    site.update(PASSING | CERTAIN | {"/docs/11.html": "<p>The fair is off.", "/docs/12.html": redirect("/docs/", 302)})
    for kinds in (dict.fromkeys(("/docs/11.html", "/docs/12.html"), "modified"), {}):
        report = driver.crawl()
        assert (set(map(driver.short, report.failures)), driver.kinds()) == ({*PASSING, *CERTAIN}, kinds)
        assert report.status in (3, 4)
    report = driver.crawl()
    assert set(map(driver.short, report.failures)) == set(CERTAIN)
    assert {path for path, kind in driver.kinds().items() if kind == "modified"} == set(PASSING)
    site.asked()
    driver.crawl()
    asked = site.asked()
    assert (driver.kinds(), len(asked)) == ({}, len(set(asked)))


def test_a_good_answer_starts_the_count_again(driver, site):
    site["/"] = links("/a")
    for page in ("<p>A", "", "", "<p>A", ""):
        site["/a"] = page
        driver.crawl()
    assert driver.archive.cat(site.origin + "/a") == b"<p>A"


@pytest.mark.parametrize(
    "trouble",
    [
        lambda hit: Reply(json.dumps({"huolto": hit.path, "at": datetime.now(UTC).isoformat()}), headers=JSON),
        lambda hit: redirect(f"/Error.aspx?aspxerrorpath={hit.path}", 302),
        lambda hit: Reply(""),
    ],
    ids=["json", "redirect", "empty"],
)
def test_trouble_on_the_whole_site_is_never_believed(driver, site, pages, trouble):
    driver.crawl()
    site.intercept = trouble
    for _ in range(3):
        assert (driver.crawl().status in (1, 3, 4), driver.kinds()) == (True, {})


@pytest.mark.parametrize(
    ("block", "words"),
    [
        (Reply(status=202), "blocks Harvester"),
        (Reply(status=403, headers={"cf-mitigated": "challenge"}), "blocks Harvester"),
        (Reply("<title>Just a moment...</title>"), "blocks Harvester"),
        (Reply(status=403), "seems to block Harvester"),
    ],
    ids=range(4),
)
def test_a_block_is_told_once_with_what_to_ask_for(driver, site, pages, block, words):
    driver.crawl()
    site.intercept = lambda hit: hit.path.startswith("/docs/") and block
    assert (driver.crawl().run.failed, driver.kinds()) == (16, {})
    (warning,) = driver.warnings
    assert words in warning
    assert f'allow the user agent "{site.hits[-1].headers["user-agent"]}"' in warning


def test_a_site_that_blocks_everything_is_left_in_peace(driver, site):
    site["/"], site.fallback = links(*(f"/{n}" for n in range(60))), "<p>A page"
    driver.crawl()
    site.asked()
    site.intercept = lambda hit: hit.path != "/robots.txt" and Reply(status=202)
    assert driver.crawl().run.failed >= 61
    assert len(site.asked()) < 20


def test_the_rules_of_robots_txt_outlast_an_error_in_its_place(driver, site):
    site.update({"/": links("/private"), "/private": "p", "/robots.txt": "User-agent: *\nDisallow: /private"})
    driver.crawl()
    site["/robots.txt"] = Reply('{"huolto": 1}', headers=JSON)
    assert list(driver.crawl().failures) == [site.origin + "/robots.txt"]
    assert (list(driver.archive.changes(run="latest")), "/private" in site.asked()) == ([], False)


@pytest.mark.parametrize(
    ("mime", "body", "sign"),
    [
        ("text/javascript", '/*\n[4799a7c2] 2026-01-01 21:14:19: Fatal exception of type "X"\n*/run()', Sign.CRASH),
        ("text/css", "p {}\n" * 2000 + "PHP Fatal error: Out of memory in /a.php on line 7", Sign.CRASH),
        ("image/png", "Traceback (most recent call last):\n  File", Sign.CRASH),
        ("text/css", "\nWarning: mysqli_connect(): refused in /a.php on line 2\np {}", Sign.WARNING),
        ("text/css", "/* Error: could not compile */ p {}", Sign.WARNING),
        ("text/javascript", "Service Unavailable", Sign.WARNING),
        ("text/css", "<!DOCTYPE html><p>Hups", Sign.PAGE),
        ("text/css", '/*\nProblematic modules: {"old":"missing"}\n*/ p {}', None),
        ("text/javascript", '/* Error handling */ throw new Error("Fatal error: connection refused")', None),
        ("text/html", "<title>503 Service Unavailable</title><p>Later", Sign.ERROR_PAGE),
        ("text/html", "<h1>Error handling in Rust</h1><pre>Fatal error: x in a.php on line 3</pre>", None),
        ("text/html", '<body><img src="only.png"></body>', None),
        ("text/html", '<meta http-equiv="refresh" content="0; url=/new">', None),
        ("application/json", '{"maintenance": false, "error": null}', Sign.JSON),
        ("application/json", '{"a":' * 800, None),
        ("application/json", '[{"error": "maintenance"}]', Sign.OUTAGE),
        ("application/json", '[{"room": 1, "status": "unavailable"}]', Sign.JSON),
        ("application/json", '{"ok": false}', Sign.JSON_ERROR),
        ("text/html", "<p>Half\nFatal error: Out of memory in /a.php on line 3\n", Sign.CRASH),
        ("text/css", "p {}\n" * 2000 + "<b>Warning</b>: x in <b>/a.php</b> on line <b>7</b>", Sign.WARNING),
    ],
    ids=range(20),
)
def test_signs(mime, body, sign):
    assert sign_in(mime, body.encode()) is sign


def test_addresses_of_error_pages():
    errors = ["/Home/Error", "/error/500", "/500.html", "/GenericErrorPage.htm", "/x?aspxerrorpath=/a", "/oops/"]
    others = ["/terror", "/posts/500", "/error-handling/", "/errors/E0308.html", "/?page=error-codes"]
    assert [path for path in errors + others if is_an_error_address(f"http://a.test{path}")] == errors
