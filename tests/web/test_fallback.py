import gzip
import os
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.support.browser import new_tab
from tests.support.driver import CHECKOUT, command
from tests.support.server import Reply, Wire, links, redirect
from tests.support.serving import BROWSER, free_port, nginx, serving


@pytest.fixture
def harvested(driver, site):
    site.update({"/terms": "Old terms", "/offer": "A free bun", "/old": redirect("/terms"), "/a.css?v=1": "a {}"})
    site.update({"/closed": "Open at first", "/secret": "Withheld"})
    site["/"] = links(*site)
    driver.crawl()
    site.update({"/terms": "New terms", "/offer": Reply(status=410), "/closed": Reply(status=403)})
    driver.crawl()
    driver.archive.restrict(f"{site.origin}/secret", "a complaint")
    site["/terms"] = "Live terms"
    return driver


@pytest.fixture(params=["harvester", "nginx"])
def front(request, harvested, site, tmp_path):
    flags = ("-a", harvested.path, "--fallback-for", site.origin)
    if request.param == "harvester":
        with serving(*flags, "--fallback-timeout", "2s") as server:
            yield server
        return
    with serving(*flags, "--standby") as server:
        port, recipe = free_port(), (CHECKOUT / "deploy/nginx-fallback.conf").read_text()
        changes = {":8000": f":{site.port}", ":8081": f":{server.port}", "listen 80": f"listen 127.0.0.1:{port}"}
        for old, new in (changes | {"example.org": "127.0.0.1", " 5s": " 2s"}).items():
            recipe = recipe.replace(old, new)
        with nginx(tmp_path, recipe, port) as client:
            yield client


def assert_archived(front):
    got = front.get("/terms")
    assert (got.status, got.headers["Cache-Control"], got.headers["Harvester-Fallback"]) == (
        200,
        "no-store",
        "archived",
    )
    assert (got.text.startswith("New terms"), "archived copy" in got.text) == (True, True)


def test_live_while_it_is_well_and_archived_while_it_fails(front, site):
    site["/packed"] = Reply(gzip.compress(b"x", mtime=0), headers={"Content-Encoding": "gzip", "Set-Cookie": "a=b"})
    live = front.get("/packed", {"Cookie": "n=Zoë".encode()})
    assert "n=Zoë".encode() in site.hits[-1].raw
    assert (live.body, live.headers["Set-Cookie"], live.headers["Memento-Datetime"]) == (
        site["/packed"].body,
        "a=b",
        None,
    )
    assert (front.get("/terms").text, front.get("/offer", method="POST").status) == ("Live terms", 410)
    site.intercept = lambda hit: Reply("Own words", 404)
    assert (front.get("/terms").status, front.get("/terms").text) == (404, "Own words")
    site.intercept = lambda hit: Reply("Broken", 500)
    assert_archived(front)
    assert (front.get("/a.css?v=1").text, front.get("/terms", method="HEAD").status) == ("a {}", 200)
    assert (front.get("/offer").status, front.get("/old").headers["Location"]) == (410, "/terms")
    assert {front.get(path).status // 100 for path in ("/closed", "/secret", "/never", "//other/terms")} == {5}
    assert front.get("/terms", method="POST").text == "Broken"
    site.intercept = lambda hit: None
    assert front.get("/terms").text == "Live terms"
    site.intercept = lambda hit: Wire([])
    site.close()
    assert_archived(front)


def test_a_hung_origin_costs_only_the_first_visitors_a_timeout(front, site):
    woken = threading.Event()
    site.intercept = lambda hit: woken.wait(60) and None
    site.hits.clear()
    with ThreadPoolExecutor(3) as visitors:
        list(visitors.map(assert_archived, [front] * 3))
    for _ in range(4):
        assert_archived(front)
    assert [hit.path for hit in site.hits].count("/terms") == 3
    woken.set()


def test_it_recovers_waits_for_what_it_lacks_and_replaces_a_broken_body(harvested, site, new_site):
    backend = new_site()
    backend.update({"/": "Up", "/slow": lambda hit: time.sleep(0.6) or "Slow", "/go": redirect(f"{site.origin}/x")})
    backend["/terms"] = Wire([b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nHalf"])
    flags = ("--fallback-for", backend.origin, "--fallback-site", site.origin, "--fallback-timeout", "0.5")
    with serving("-a", harvested.path, *flags) as front:
        assert front.get("/go").headers["Location"] == "/x"
        assert backend.hits[0].headers["host"] == f"127.0.0.1:{site.port}"
        assert front.get("/slow").text == "Slow"
        while front.get("/").text != "Up":
            time.sleep(0.05)
        assert_archived(front)


def test_nothing_captured_with_credentials_is_served(driver, site, monkeypatch):
    site.update({"/": links("/both", "/members"), "/both": "For all", "/members": "Please pay"})
    driver.crawl()
    site["/members"] = "For members"
    monkeypatch.setenv("HARVESTER_BEARER_TOKEN", "a-long-token-12345")
    driver.crawl()
    out, imported = driver.path.with_name("all.warc.gz"), driver.path.with_name("imported")
    driver.archive.export(out)
    assert command("import", out, "-a", imported).status == 0
    for archive in (driver.path, imported):
        with serving("-a", archive, "--fallback-for", site.origin, "--standby") as front:
            assert (front.get("/both").status, front.get("/members").status) == (200, 503)


def test_errors_link_home(front, site):
    site.close()
    for path, status in (("/offer", 410), ("/never", 503)):
        got = front.get(path)
        assert (got.status, got.headers.get_content_type(), '<a href="/">' in got.text) == (status, "text/html", True)
    assert "harvester-notice" in front.get("/.harvester/notice.js").text


def test_only_a_live_page_that_allows_it_gets_the_watcher(driver, site):
    site["/"] = "Home"
    driver.crawl()
    tag = '<script async src="/.harvester/notice.js"{}></script>'
    cases = [
        ({}, tag.format("")),
        ({"Content-Security-Policy": "img-src 'none'; default-src 'self'"}, tag.format("")),
        ({"Content-Security-Policy": "script-src 'nonce-ab/1=' 'strict-dynamic'"}, tag.format(' nonce="ab/1="')),
        ({"Content-Security-Policy": "default-src 'self'; script-src 'none'"}, ""),
        ({"Cache-Control": "public, no-transform"}, ""),
        ({"Content-Disposition": "attachment"}, ""),
        ({"Content-Encoding": "br"}, ""),
        ({"Content-Type": "text/plain"}, ""),
    ]
    with serving("-a", driver.path, "--fallback-for", site.origin) as front:
        for headers, added in cases:
            site["/"] = Reply("Live", headers=headers)
            assert (front.get("/", BROWSER).text, front.get("/").text) == ("Live" + added, "Live")
        large = os.urandom(200_000).hex()
        site["/"] = Reply(gzip.compress(large.encode()), headers={"Content-Encoding": "gzip"})
        got = front.get("/", BROWSER | {"Accept-Encoding": "br, gzip"})
        assert zlib.decompress(got.body, 31).decode() == large + tag.format("")
        assert (site.hits[-1].headers["accept-encoding"], got.headers["ETag"][:2]) == ("gzip", "W/")


def test_the_notice_reaches_a_page_that_is_already_open_and_can_be_closed(driver, site):
    policy = {"Content-Security-Policy": "default-src 'self'"}
    site["/app.js"] = """async function go(path) {
        history.pushState(null, "", "/at" + path);
        document.querySelector("main").textContent = await (await fetch(path)).text() }"""
    site.update({"/prices.json": "4.20", "/hours.json": "Nine"})
    site["/"] = Reply('<!doctype html><script src="/app.js"></script><main></main>' + links(*site), headers=policy)
    driver.crawl()
    site["/prices.json"] = "5.90"
    with serving("-a", driver.path, "--fallback-for", site.origin) as front, new_tab() as tab:
        notice, close = tab.get_by_text("archived copy"), tab.get_by_label("Close this notice")
        tab.goto(front.origin)
        for failure, path, text in ((503, "/prices", "4.20"), (0, "/hours", "Nine"), (503, "/prices", "4.20")):
            site.intercept = lambda hit, status=failure: status and Reply("Down", status)
            tab.evaluate("path => go(path)", f"{path}.json")
            expect(tab.locator("main")).to_have_text(text)
            expect(notice).to_be_visible(visible=bool(failure))
        expect(tab.locator("dialog")).to_have_css("position", "fixed")
        close.click()
        expect(notice).to_be_hidden()
        unscripted = tab.context.browser.new_page(java_script_enabled=False)
        unscripted.goto(front.origin)
        unscripted.get_by_label("Close this notice").click()
        expect(unscripted.get_by_text("archived copy")).to_be_hidden()
