import gzip

import pytest

from tests.support.driver import Driver, assert_warcio_check
from tests.support.server import Reply, Wire, digest, links, redirect

OK = b"HTTP/1.1 200 OK\r\nConnection: close\r\n"
PACKED = gzip.compress(b"<p>packed")
EXACT = {
    "/odd%2f/%41?a+b=%20|": (
        b"HTTP/1.1 200 Fine \xe9\r\nx-B: caf\xe9\r\nNo colon\r\nX-b:\t" + b"x" * 70_000 + b"\r\n\r\nhi",
        b"hi",
    ),
    "/bare-lf": (b"HTTP/1.0 200\nContent-Length: 2\nContent-Length: 2\n\nlf", b"lf"),
    "/gzip": (OK + b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%b" % (len(PACKED), PACKED), b"<p>packed"),
    "/chunks": (OK + b"Transfer-Encoding: chunked\r\n\r\n1;x\r\na\r\n02\r\nbc\r\n0\r\nSum: 1\r\n\r\n", b"abc"),
    "/large": (OK + b"Content-Type: video/mp4\r\n\r\n" + bytes(range(256)) * 20_000, bytes(range(256)) * 20_000),
}


@pytest.mark.parametrize("secure", [False, True])
def test_what_is_stored_is_what_crossed_the_wire(tmp_path, new_site, tls, secure):
    site = new_site(tls=tls[0] if secure else None)
    site.update({path: Wire([raw[:20], raw[20:]]) for path, (raw, _) in EXACT.items()}, **{"/": links(*EXACT)})
    driver = Driver(tmp_path / "archive", site)
    assert driver.crawl(ca_file=tls[1]).status == 0
    responses, requests = driver.records("response"), driver.records("request")
    for path, (raw, body) in EXACT.items():
        assert responses[path][1] == raw
        assert requests[path][1] == next(hit.raw for hit in site.hits if hit.path == path)
        assert requests[path][0]["WARC-Concurrent-To"] == responses[path][0]["WARC-Record-ID"]
        assert driver.archive.cat(site.origin + path) == body
    assert b"Harvester/" in driver.records("warcinfo")[""][1]
    assert_warcio_check(*driver.warcs())


def test_an_interim_response_is_dropped(driver, site):
    site["/"] = Wire([b"HTTP/1.1 103 Early Hints\r\nLink: </s.css>\r\n\r\n", OK + b"\r\nbody"])
    driver.crawl()
    assert driver.records("response")["/"][1] == OK + b"\r\nbody"


@pytest.mark.parametrize(("etags", "how"), [(True, "not-modified"), (False, "fetched")])
def test_an_unchanged_site_adds_no_byte_but_is_on_record(driver, site, etags, how, monkeypatch):
    monkeypatch.setattr("spiders.inspect.validators._SAMPLE", (0, 0))
    site.update(
        {"/": links("/a", "/r", "/missing"), "/a": "page", "/r": redirect("/a"), "/robots.txt": "# 1\nAllow: /"}
    )
    site.list(["/", "/a"])
    site.etags = etags
    driver.crawl()
    before = driver.warcs()
    site["/robots.txt"] = "# 2\nAllow: /"
    site["/sitemap.xml"] += "<!-- made just now -->"
    run = driver.crawl().run
    assert (driver.warcs(), run.warc_bytes, run.unchanged, list(driver.archive.changes(run="latest"))) == (
        before,
        0,
        3,
        [],
    )
    capture = driver.captures()["/a"]
    assert capture.check == how
    assert capture.captured < run.started <= capture.checked


def test_another_coding_of_the_same_body_is_no_change(driver, site):
    site["/"] = "<p>packed"
    driver.crawl()
    site["/"] = Reply(PACKED, headers={"Content-Encoding": "gzip"})
    assert driver.crawl().run.warc_bytes == 0


def test_each_hop_is_stored_and_a_new_target_is_a_change(driver, site):
    site.update({"/": links("/1"), "/1": redirect("2", 302), "/2": redirect("/a#top"), "/a": "a", "/b": "b"})
    driver.crawl()
    assert set(driver.records("response")) == {"/", "/1", "/2", "/a"}
    site["/2"] = redirect("/b")
    driver.crawl()
    assert driver.kinds() == {"/2": "modified", "/b": "added"}
    assert driver.captures("r1")["/2"].location == site.origin + "/a#top"


def test_a_body_already_held_is_a_revisit_only_if_coded_alike(driver, site):
    site.update({"/": links("/copy", "/packed"), "/a": "<p>packed"})
    site.list(["/a"])
    driver.crawl()
    site.update({"/copy": "<p>packed", "/packed": Reply(PACKED, headers={"Content-Encoding": "gzip"})})
    driver.crawl()
    (path, (fields, _)), original = *driver.records("revisit").items(), driver.records("response")["/a"][0]
    assert path == "/copy"
    assert [fields[f"WARC-Refers-To{part}"] for part in ("", "-Target-URI", "-Date")] == [
        original[name] for name in ("WARC-Record-ID", "WARC-Target-URI", "WARC-Date")
    ]
    driver.drop_cache()
    assert driver.archive.cat(site.origin + "/copy") == b"<p>packed"


@pytest.mark.parametrize("status", [404, 410])
def test_a_deletion_is_confirmed_and_stored_once(driver, site, status):
    site.update({"/": links("/a"), "/a": "page"})
    driver.crawl()
    confirmed = driver.crawl().run
    site["/a"] = Reply("Gone", status)
    site.asked()
    driver.crawl()
    change = driver.changes()["/a"]
    assert (change.kind, site.asked().count("/a")) == ("deleted", 2)
    assert confirmed.started <= change.since < confirmed.finished < change.time
    assert driver.crawl().run.warc_bytes == 0


def test_a_single_404_is_no_deletion(driver, site):
    site.update({"/": links("/a"), "/a": "page"})
    driver.crawl()
    replies = [Reply(status=404), "page"]
    site["/a"] = lambda hit: replies.pop(0)
    assert (driver.crawl().status, driver.kinds()) == (0, {})


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (Reply("Oops", 500), "HTTP 500"),
        (Reply("Blocked", 403), "HTTP 403"),
        (Reply("part", 206), "HTTP 206"),
        (Reply(status=302), "without a Location"),
        (Wire([OK + b"Content-Length: 99\r\n\r\ncut"]), "cut short"),
        (Wire([OK + b"Transfer-Encoding: chunked\r\n\r\n3\r\ncut\r\n"]), "cut short"),
        (Wire([OK + b"Content-Encoding: gzip\r\n\r\n" + PACKED[:-4]]), "cut short"),
        (Wire([b"SSH-2.0\r\n"]), "not HTTP"),
        (Wire([]), "without an answer"),
        (Wire([OK, b"\r\nlate"], pause=3), "timed out"),
    ],
    ids=range(10),
)
def test_a_failure_leaves_the_last_good_version_standing(driver, site, fault, reason):
    site.update({"/": links("/a"), "/a": "page"})
    driver.crawl()
    site["/a"] = fault
    report = driver.crawl(limits={"silence": 1})
    capture = driver.captures()["/a"]
    assert (report.status, report.run.failed, report.run.warc_bytes) == (3, 1, 0)
    assert (capture.sha256, capture.check, capture.checked) == (digest("page"), "failed", capture.captured)
    assert reason in capture.problem
    assert driver.captures("r1")["/a"].problem is None


def test_a_url_that_left_the_sitemap_is_asked_for(driver, site):
    site.update({"/": "home", "/a": "a", "/b": "b"})
    site.list({"/a": "2026-01-01", "/b": "2026-01-01"})
    driver.crawl(lastmod="trust")
    site.list([])
    site["/a"] = "edited"
    del site["/b"]
    driver.crawl()
    assert driver.kinds() == {"/a": "modified", "/b": "deleted"}


@pytest.mark.parametrize("broken", ["<urlset><url><loc>", "<html>Oops</html>", "", Reply(status=500)])
def test_an_unreadable_sitemap_is_a_failure_and_no_version(driver, site, broken):
    site.update({"/": "home", "/a": "a"})
    site.list({"/a": "2026-01-01"})
    good = site["/sitemap.xml"]
    driver.crawl(lastmod="trust")
    site.update({"/sitemap.xml": broken, "/a": "edited"})
    assert driver.crawl().status == 3
    assert driver.state() == site.truth()
    assert driver.archive.cat(site.origin + "/sitemap.xml") == good.encode()


def test_trust_skips_unmoved_pages_but_not_their_assets_and_says_so(driver, site):
    site.update({"/": "home", "/a": '<img src="/i.png">', "/b": "b", "/i.png": "i"})
    site.list({"/a": "2026-01-01", "/b": "2026-01-01"})
    driver.crawl(lastmod="trust")
    site.list({"/a": "2026-01-01", "/b": "2026-01-02"})
    site.asked()
    assert driver.crawl().run.skipped == 1
    assert sorted(site.asked()) == ["/", "/b", "/i.png"]
    capture = driver.captures()["/a"]
    assert (capture.check, capture.checked) == ("assumed", capture.captured)
    site["/a"] = "edited in silence"
    driver.crawl(lastmod="ignore")
    assert driver.changes()["/a"].since == capture.captured


def test_a_moved_lastmod_is_not_used_up_by_a_failure(driver, site):
    site.update({"/": "home", "/a": "a"})
    site.list({"/a": "2026-01-01"})
    driver.crawl(lastmod="trust")
    site.list({"/a": "2026-01-02"})
    site["/a"] = Reply(status=503)
    driver.crawl()
    site["/a"] = "edited"
    driver.crawl()
    assert driver.state() == site.truth()


def test_full_sends_no_conditions_and_is_not_saved(driver, site):
    site["/"] = "home"
    driver.crawl(full=True)
    for settings, status in (({"full": True}, 200), ({}, 304)):
        site.hits.clear()
        driver.crawl(**settings)
        assert [hit.status for hit in site.hits if hit.path == "/"] == [status]


def test_a_link_that_never_worked_rests_ever_longer_until_a_new_link_revives_it(driver, site):
    site["/"] = links("/dead")
    asked = [number for number in range(1, 11) if driver.crawl() and "/dead" in site.asked()]
    assert asked == [1, 2, 3, 5, 9]
    site["/dead"] = "back"
    driver.crawl()
    assert driver.kinds() == {}
    site["/"] = links("/dead", text="see")
    driver.crawl()
    assert driver.state() == site.truth()


def test_headers_that_change_how_the_same_bytes_are_taken_are_changes(driver, site):
    def publish(target, charset):
        site["/"] = Reply(links("/text"), headers={"Refresh": f"0; url={target}"})
        site["/text"] = Reply("é", headers={"Content-Type": f"text/plain; charset={charset}"})

    site.etags, site["/two"] = False, "two"
    publish("/one", "utf-8")
    driver.crawl()
    publish("/two", "latin1")
    driver.crawl()
    assert driver.kinds() == {"/": "modified", "/text": "modified", "/two": "added"}


def test_a_304_for_another_version_is_not_believed(driver, site, monkeypatch):
    def serve(body, day):
        headers = {"Last-Modified": f"Mon, 0{day} Jun 2020 12:00:00 GMT", "ETag": None}
        return lambda hit: (
            Reply(body, 200, headers) if "if-modified-since" not in hit.headers else Reply("", 304, headers)
        )

    monkeypatch.setattr("spiders.inspect.validators._SAMPLE", (0, 0))
    site["/"] = serve("new", 8)
    driver.crawl()
    site["/"] = serve("rolled back", 1)
    driver.crawl()
    assert driver.archive.cat(site.home) == b"rolled back"
