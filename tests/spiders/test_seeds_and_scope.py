import gzip

import pytest

from harvester import HarvesterError
from spiders.plan.seeds import folder_for
from tests.support.driver import Driver
from tests.support.server import Reply, Wire, links, redirect


def index(site, *paths):
    return (
        "<sitemapindex>" + "".join(f"<sitemap><loc>{site.origin}{p}</loc></sitemap>" for p in paths) + "</sitemapindex>"
    )


def test_a_site_without_a_sitemap_is_crawled_by_its_links(driver, site):
    site.update({"/": links("a", "/gone"), "/a": '<link rel=stylesheet href="s.css">', "/s.css": "@import 't.css';"})
    site.update({"/t.css": "p{background:url(i.png)}", "/i.png": b"PNG"})
    report = driver.crawl()
    assert driver.state() == site.truth()
    assert (report.status, report.run.added, report.run.broken) == (0, 5, 1)
    assert len(driver.records("response")) == 5


def test_sitemaps_come_from_robots_the_usual_places_and_the_user(driver, site):
    site.update(dict.fromkeys(["/", "/1", "/2", "/3"], "page"))
    site["/robots.txt"] = "Sitemap: /named-sitemap.gz"
    site.list(["/1"], "/named-sitemap.gz")
    site["/named-sitemap.gz"] = gzip.compress(site["/named-sitemap.gz"].encode())
    site.list(["/2"])
    site["/given-sitemap.txt"] = f"{site.origin}/3"
    driver.crawl(sitemaps=[site.origin + "/given-sitemap.txt"])
    assert driver.state() == site.truth()


def test_an_index_that_repeats_a_child_or_names_itself_ends(driver, site):
    site.update({"/": "home", "/1": "page"})
    site["/sitemap.xml"] = index(site, "/sitemap.xml", "/sitemap-a.xml", "/sitemap-a.xml", "/sitemap-b.xml")
    site["/sitemap-b.xml"] = index(site, "/sitemap.xml")
    site.list(["/1"], "/sitemap-a.xml")
    assert driver.crawl().status == 0
    assert driver.state() == site.truth()
    assert len({hit.path for hit in site.hits}) == len(site.hits)


def test_a_sitemap_as_the_seed(driver, site):
    site.update({"/a": links("/b"), "/b": "page"})
    site.list(["/a"], "/maps/sitemap-1.xml")
    driver.crawl(site.origin + "/maps/sitemap-1.xml")
    site["/c"] = "new"
    site.list(["/a", "/c"], "/maps/sitemap-1.xml")
    driver.crawl()
    assert driver.state() == site.truth()


def test_probes_are_not_stored_and_hide_no_page(driver, site):
    site.update({"/": links("/a"), "/a": links("/b"), "/b": "page"})
    site.update({"/robots.txt": redirect("/a"), "/sitemap.xml": redirect("/b"), "/sitemap_index.xml": Reply("", 403)})
    assert driver.crawl().status == 0
    assert set(driver.records("response")) == {"/", "/a", "/b", "/robots.txt"}


def test_a_bare_host_name_finds_its_scheme(driver, site, new_site, tls, tmp_path):
    secure = new_site(tls=tls[0])
    site["/"] = secure["/"] = "home"
    driver.crawl(f"localhost:{site.port}")
    assert driver.archive.cat(f"localhost:{site.port}") == b"home"
    other = Driver(tmp_path / "secure", secure)
    for _ in range(2):
        other.crawl(f"127.0.0.1:{secure.port}", ca_file=tls[1])
    assert other.state() == secure.truth()


def test_a_seed_that_redirects_to_https(driver, site, new_site, tls):
    secure = new_site(tls=tls[0])
    site.fallback = lambda hit: redirect(secure.origin + hit.path)
    secure.update({"/": links("/a"), "/a": "page", "/listed": "orphan"})
    secure.list(["/listed"])
    driver.crawl(ca_file=tls[1])
    assert set(driver.state()) == {secure.origin + path for path in secure.truth()}
    assert driver.crawl().run.warc_bytes == 0


def test_a_seed_that_later_redirects_to_a_stranger_is_not_followed(driver, site, new_site):
    buyer = new_site(host="127.0.0.1")
    site["/"] = "ours"
    driver.crawl()
    site["/"] = redirect(f"http://localhost:{buyer.port}/")
    report = driver.crawl()
    assert (report.status, buyer.hits) == (3, [])
    assert driver.kinds() == {"/": "modified"}


def test_an_untrusted_certificate_is_refused(tmp_path, new_site, tls):
    secure = new_site(tls=tls[0])
    with pytest.raises(HarvesterError, match="certificate is not trusted"):
        Driver(tmp_path / "archive", secure).crawl()


@pytest.mark.parametrize(
    ("seed", "landing", "folder"),
    [
        ("http://a.test/", "https://www.a.test/en/", "https://www.a.test/"),
        ("http://a.test/docs", "http://a.test/docs/", "http://a.test/docs/"),
        ("http://a.test/wiki/Main", "http://a.test/wiki/Main", "http://a.test/wiki/"),
        ("http://a.test/old/", "http://a.test/new/start.html", "http://a.test/new/"),
    ],
)
def test_the_folder_of_a_seed(seed, landing, folder):
    assert folder_for(seed, landing) == folder


def test_the_scope_is_the_folder_and_what_its_pages_embed(driver, site):
    site.update(
        {"/docs/": links("a", "/blog/") + '<img src="/logo.png">', "/docs/a": "a", "/blog/": "b", "/logo.png": "c"}
    )
    site.list(["/blog/", "/docs/a"])
    driver.crawl(site.origin + "/docs/", external=False)
    assert set(driver.state()) == {"/docs/", "/docs/a", "/logo.png"}


def test_include_and_exclude(driver, site):
    site["/"] = links("/docs/a", "/docs/a?print", "/shop") + '<img src="/big.iso">'
    site.fallback = "page"
    driver.crawl(include=["/docs/*"], exclude=["*?print", "*.iso"])
    assert sorted(site.asked()) == ["/", "/docs/a"]


def test_narrowing_deletes_nothing_and_widening_finds_what_was_passed_over(driver, site):
    site.update(
        {"/": links("/1"), "/1": links("/2") + '<img src="/i.png">', "/2": links("/3"), "/3": "", "/i.png": "i"}
    )
    driver.crawl(depth=1)
    assert set(driver.state()) == {"/", "/1", "/i.png"}
    driver.crawl(depth=5)
    assert driver.state() == site.truth()
    site.asked()
    driver.crawl(depth=0)
    assert (site.asked(), driver.state()) == (["/"], site.truth())


def test_a_shorter_way_brings_children_within_the_depth(driver, site):
    site.update({"/": links("/1"), "/1": links("/2"), "/2": links("/3"), "/3": "deep"})
    driver.crawl(depth=2)
    site["/"] = links("/1", "/2")
    driver.crawl()
    assert driver.state() == site.truth()


def test_other_hosts_give_embedded_resources_but_are_not_crawled(driver, site, new_site, closed_port):
    cdn = new_site()
    cdn.update({"/frame": links("/onward") + '<img src="/i.png">', "/s.css": redirect("/v2.css"), "/i.png": "i"})
    cdn.update({"/v2.css": "@font-face{src:url(f.woff)}", "/f.woff": "f"})
    site["/"] = links(cdn.origin + "/linked") + f'<iframe src="{cdn.origin}/frame"></iframe>'
    site["/"] += f'<link rel=stylesheet href="{cdn.origin}/s.css"><img src="http://127.0.0.1:{closed_port}/x">'
    driver.crawl(external=False)
    assert cdn.hits == []
    report = driver.crawl(external=True)
    assert sorted(cdn.asked()) == ["/f.woff", "/frame", "/i.png", "/s.css", "/v2.css"]
    assert (report.status, report.run.failed, report.run.failed_external) == (0, 0, 1)


def test_endless_redirects_are_cut_off_for_good(driver, site):
    site["/"] = links("/r0", "/loop")
    site["/loop"] = redirect("/loop")
    site.intercept = lambda hit: hit.path[2:].isdigit() and redirect(f"/r{int(hit.path[2:]) + 1}")
    for _ in range(2):
        assert driver.crawl().status == 0
        assert len(site.asked()) == 23


def test_a_page_that_is_wrongly_named_as_a_sitemap_stays_a_page(driver, site):
    site.update({"/": links("/news/"), "/news/": links("/1"), "/1": "one", "/robots.txt": "Sitemap: /news/"})
    assert driver.crawl().status == 3
    assert driver.state() == site.truth()
    site.update({"/news/": links("/1", "/2"), "/2": "two", "/robots.txt": ""})
    assert driver.crawl().status == 0
    assert driver.state() == site.truth()


@pytest.mark.parametrize(
    "answer", [Reply(status=503), Wire([b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n<urlset>"])]
)
def test_a_sitemap_at_a_usual_place_that_cannot_be_read_is_reported(driver, site, answer):
    site.update({"/": "home", "/sitemap.xml": answer})
    report = driver.crawl()
    assert (report.status, report.run.failed, list(report.failures)) == (3, 1, [site.origin + "/sitemap.xml"])


def test_a_removed_sitemap_may_redirect_to_the_home_page(driver, site):
    site["/"] = "home"
    site.list(["/"])
    driver.crawl()
    site["/sitemap.xml"] = redirect("/")
    assert [driver.crawl().status for _ in range(2)] == [0, 0]
    assert driver.archive.find(site.origin + "/sitemap.xml").status == 301


def test_a_detour_of_the_seed_does_not_widen_the_scope(driver, site):
    site.update({"/docs/": links("/blog"), "/blog": "blog", "/notice.html": links("/blog")})
    driver.crawl(site.origin + "/docs/")
    site.intercept = lambda hit: hit.path == "/docs/" and redirect("/notice.html", 302)
    driver.crawl()
    site.intercept = lambda hit: None
    driver.crawl()
    assert "/blog" not in site.asked()


def test_raising_the_page_size_finds_the_links_that_were_passed_over(driver, site):
    site.update({"/": links("/a", text="x" * 3000), "/a": "page"})
    driver.crawl(limits={"page_size": 2000})
    assert "limits.page_size" in driver.warnings[0]
    driver.crawl(limits={"page_size": 9000})
    assert driver.state() == site.truth()
