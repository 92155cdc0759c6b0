import http.client

import pytest

from harvester.changes.compare import Held, conditions
from spiders.fetch.headers import Accept, referer_for
from tests.support.apache import apache
from tests.support.driver import Driver
from tests.support.server import Reply, links, redirect

APACHE = """
AddOutputFilterByType BROTLI_COMPRESS;DEFLATE text/html text/css
<Directory />
Options +MultiViews +FollowSymLinks
</Directory>
RewriteEngine on
RewriteCond %{HTTP_REFERER} !^ORIGIN/
RewriteRule \\.(png|pdf)$ - [F]
"""


def test_apache_gives_its_pages_its_guarded_files_and_then_304s(tmp_path):
    pages = {f"{n}.html": f"<p>Page {n}. {'Long enough to compress. ' * 9}" for n in range(24)}
    files = pages | {"news.html": "<p>All the news", "news.json": "[]", "a.png": "a", "b.png": "b", "fees.pdf": "%PDF"}
    files["s.css"] = "p { background: url(b.png) }"
    files["index.html"] = links("news", "fees.pdf", *pages) + '<img src="a.png"><link rel="stylesheet" href="s.css">'
    with apache(files, APACHE) as site:
        driver = Driver(tmp_path / "archive", site)
        assert driver.crawl().status == 0
        assert driver.captures()["/news"].mime == "text/html"
        assert driver.state().keys() >= {"/a.png", "/b.png", "/fees.pdf"}
        assert b'-gzip"' in driver.records("response")["/1.html"][1]
        site.asked()
        assert (driver.crawl().status, driver.kinds()) == (0, {})
        asked = site.asked()
        assert sum(asked[f"/{path}"] == 304 for path in pages) >= len(pages) - 8  # The rest audit the 304s.
        for path in ("1.html", "b.png"):
            (site.folder / path).write_text("Another")
        assert (driver.crawl().status, driver.kinds()) == (0, {"/1.html": "modified", "/b.png": "modified"})

        connection = http.client.HTTPConnection(site.origin.removeprefix("http://"))
        connection.request("HEAD", "/2.html", headers={"Accept-Encoding": "br"})
        (answer := connection.getresponse()).read()
        held = Held(0, 200, None, None, "", None, answer.getheader("ETag"))
        connection.request("HEAD", "/2.html", headers={"Accept-Encoding": "br"} | conditions(held))
        assert (held.etag.endswith('-br"'), connection.getresponse().status) == (True, 304)
        connection.close()


@pytest.mark.parametrize(
    ("etag", "sent"), [('"a"', '"a"'), ('W/"a-gzip"', 'W/"a", W/"a-gzip"'), ('"a-brown"', '"a-brown"'), (None, None)]
)
def test_only_the_mark_of_a_coding_makes_a_second_tag(etag, sent):
    assert conditions(Held(0, 200, None, None, "", None, etag)).get("If-None-Match") == sent


def test_each_kind_is_asked_for_as_a_browser_does_on_every_run(driver, site, new_site):
    other = new_site()
    other.fallback = lambda hit: Reply("i", headers={"Content-Type": "image/png"})
    types = {"/style": "text/css", "/code": "text/javascript", "/photo": "image/webp", "/frame": "text/html"}
    site.update({path: Reply(path, headers={"Content-Type": mime}) for path, mime in types.items()})
    site.update({"/": links("/p?key=1", "/shy"), "/hop": redirect("/photo")})
    site["/p?key=1"] = (
        '<link rel="stylesheet" href="style"><script src="code"></script><img src="hop"><iframe src="frame"></iframe>'
        f'<img src="{other.origin}/a.png"><img referrerpolicy="no-referrer" src="{other.origin}/b.png">'
    )
    site["/shy"] = f'<meta name="referrer" content="same-origin"><img src="{other.origin}/c.png">'
    page = f"{site.origin}/p?key=1"
    for image in (Accept.IMAGE, Accept.PLAIN_IMAGE):
        site.hits, other.hits = [], []
        driver.crawl()
        sent = {hit.path: (hit.headers["accept"], hit.headers.get("referer")) for hit in site.hits + other.hits}
        wanted = {"/": (Accept.PAGE, None), "/shy": (Accept.PAGE, None), "/robots.txt": ("*/*", None)}
        wanted |= {"/style": (Accept.STYLE, page), "/code": ("*/*", page), "/frame": (Accept.PAGE, page)}
        wanted |= {"/photo": (Accept.IMAGE, page), "/a.png": (image, site.home)}
        wanted |= {"/b.png": (image, None), "/c.png": (image, None)}
        assert {path: sent[path] for path in wanted} == wanted


def test_a_secure_page_is_not_named_in_the_clear():
    assert referer_for("http://a.test/i.png", "https://a.test/page") is None


def test_a_download_without_a_suffix_gets_past_a_hotlink_rule_and_is_then_asked_for_once(driver, site):
    def guarded(refusal):
        return lambda hit: (
            Reply("%PDF-1.4", headers={"Content-Type": "application/pdf"}) if "referer" in hit.headers else refusal
        )

    pages = {"/get?id=1": guarded(redirect("/no.png", 302)), "/get?id=2": guarded(Reply(status=403))}
    pages |= {"/photo": redirect("/no.png", 302), "/private": Reply(status=403)}
    site.update(pages, **{"/": links(*pages), "/no.png": b"\x89PNG"})
    assert list(driver.crawl().failures) == [site.origin + "/private"]
    assert [driver.captures()[f"/get?id={n}"].mime for n in (1, 2)] == ["application/pdf"] * 2
    site.hits = []
    driver.crawl()
    sent = sorted((hit.path, "referer" in hit.headers) for hit in site.hits if hit.path in pages)
    assert (sent, driver.kinds()) == ([(path, "get" in path) for path in pages], {})
