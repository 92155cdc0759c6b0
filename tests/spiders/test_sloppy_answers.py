import gzip
import zlib

from tests.support.driver import Driver, assert_warcio_check
from tests.support.server import Wire, digest, links
from tests.support.serving import serving

PAGE = b"<p>" + b"The council met. " * 20
PACKED = gzip.compress(PAGE)
HTML = b"Content-Type: text/html\r\n"
OK = b"HTTP/1.1 200 OK\r\n" + HTML
GZIP = b"Content-Encoding: gzip\r\n"
CHUNKED = b"Transfer-Encoding: chunked\r\n"
MOVED = b"HTTP/1.1 301 Moved\r\nLocation: /target\r\n"


def sized(head, body, length=None):
    return head + b"Content-Length: %d\r\n\r\n" % (length or len(body)) + body


PAGES = {
    "/no-trailer": sized(OK + GZIP, PACKED[:-8]),
    "/no-adler": sized(OK + b"Content-Encoding: deflate\r\n", zlib.compress(PAGE)[:-4]),
    "/length-before-gzip": sized(OK + GZIP, PACKED, len(PAGE)),
    "/old-says-chunked": OK.replace(b"1.1", b"1.0") + CHUNKED + b"\r\n" + PAGE,
    "/padded-chunk": OK + CHUNKED + b"\r\n%020x\r\n%b\r\n0\r\n" % (len(PAGE), PAGE),
    "/minus-one": OK + b"Content-Length: -1\r\n\r\n" + PAGE,
    "/no-number": OK + b"Content-Length: null\r\n\r\n" + PAGE,
    "/with-unit": OK + b"Content-Length: %d bytes\r\n\r\n" % len(PAGE) + PAGE,
    "/blank-after": sized(OK, PAGE) + b"\r\n\0",
    "/whole-range": sized(OK + b"Content-Range: bytes 0-342/343\r\n", PAGE),
    "/marked": b"\xef\xbb\xbf" + sized(OK, PAGE),
    "/lower-case": sized(b" http/1.1 200 ok\r\n" + HTML, PAGE),
    "/no-version": sized(b"HTTP 200 OK\r\n" + HTML, PAGE),
    "/no-code": sized(b"HTTP/1.1 OK\r\n" + HTML, PAGE),
}
REDIRECTS = {
    "/says-gzip": sized(MOVED + GZIP, b"Moved"),
    "/short": sized(MOVED, b"Mo", 100),
    "/says-chunked": MOVED + CHUNKED + b"\r\nMoved\r\n",
    "/no-blank-line": MOVED,
}
CUT = {
    "/cut-gzip": sized(OK + GZIP, PACKED[:-12]),
    "/cut-long-gzip": sized(OK + GZIP, PACKED[:-12], len(PAGE)),
    "/cut-unknown-coding": sized(OK + b"Content-Encoding: UTF-8\r\n", PAGE[:50], len(PAGE)),
    "/cut-with-unit": PAGES["/with-unit"][:-1],
    "/cut-range": sized(OK + b"Content-Range: bytes 0-49/343\r\n", PAGE[:50]),
    "/cut-by-its-length": sized(OK, PAGE, 50),
    "/cut-head": OK,
    "/cut-location": MOVED[:-4],
    "/not-ok": sized(b"HTTP/1.1 Not Found\r\n" + HTML, PAGE),
}


def test_sloppy_answers_are_kept_and_read_back_and_cut_ones_are_not(driver, site, tmp_path):
    wires = PAGES | REDIRECTS | CUT
    site.update({path: Wire([raw[:4], raw[4:]], 0.01) for path, raw in wires.items()})
    site.update({"/": links(*wires), "/target": "Here"})
    assert {driver.short(url) for url in driver.crawl().failures} == set(CUT)
    truth = site.truth() | dict.fromkeys(PAGES, digest(PAGE))
    assert driver.state() == truth
    assert {path for path, each in driver.captures().items() if each.status == 301} == set(REDIRECTS)
    driver.crawl(full=True)
    assert driver.kinds() == {}
    assert driver.command("verify").status == 0
    assert_warcio_check(*driver.warcs())
    with serving("-a", driver.path) as client:
        for path in PAGES:
            assert PAGE in client.get(f"/web/latest/{site.origin}{path}").body
        for path in REDIRECTS:
            assert client.get(f"/web/latest/{site.origin}{path}").status in (301, 302, 307)
    copy = Driver(tmp_path / "copy", site)
    assert driver.command("export", tmp_path / "out.warc.gz").status == 0
    copy.command("import", tmp_path / "out.warc.gz")
    assert copy.state() == truth
    assert set(REDIRECTS) < set(copy.captures())
    assert copy.command("verify").status == 0


def test_a_redirect_is_followed_though_its_body_never_comes(driver, site, monkeypatch):
    monkeypatch.setattr("spiders.fetch.client._REDIRECT_BODY_SECONDS", 0.05)
    site.update({"/": links("/held"), "/held": Wire([sized(MOVED, b"", 100), b"x" * 100], 5), "/target": "Here"})
    assert driver.crawl().status == 0
    assert driver.state() == site.truth()
    assert driver.records("response")["/held"][1].endswith(b"100\r\n\r\n")


def test_what_a_script_prints_after_a_whole_body_is_dropped(driver, site):
    as_pdf, pdf, page = OK.replace(b"text/html", b"application/pdf"), b"%PDF-1.4\n%%EOF\n", PAGE + b"</html>\n<!--"
    site["/"] = links("/file", "/page", "/cut")
    site["/file"] = Wire([sized(as_pdf, pdf) + b"\n<!DOCTYPE html><p>The footer"])
    site["/page"] = Wire([sized(OK, page) + b" cached -->"])
    site["/cut"] = Wire([sized(as_pdf, pdf, 9)])
    assert list(map(driver.short, driver.crawl().failures)) == ["/cut"]
    assert driver.state() == site.truth() | {"/file": digest(pdf), "/page": digest(page)}
