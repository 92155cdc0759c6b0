import pytest

from tests.support.server import Reply, links, redirect


@pytest.fixture
def held(driver, site):
    paths = ["/a", "/gone", "/broken", "/failing", "/secret", "/skip/x", "/a?do=edit", "/old", "http://other.invalid/"]
    site["/"] = "<title>Home | Town</title>" + links(*paths) + '<img src="logo.png">'
    site.update({"/a": links("b", "broken"), "/b": links("/deep"), "/deep": "deep", "/gone": "soon gone"})
    site.update({"/logo.png": b"logo", "/failing": Reply(status=500), "/old": redirect("/a")})
    site["/robots.txt"] = "User-agent: *\nDisallow: /secret"
    driver.crawl(exclude=["/skip/*"], depth=2)
    del site["/gone"]
    driver.crawl()
    return driver


def test_each_cause(held, site):
    wanted = {
        "/a": ("held", ["/", "/old"]),
        "/logo.png": ("held", ["/"]),
        "/gone": ("deleted", ["/"]),
        "/broken": ("broken", ["/", "/a"]),
        "/failing": ("failed", ["/"]),
        "/secret": ("robots", ["/"]),
        "/skip/x": ("scope", ["/"]),
        "/a?do=edit": ("action", ["/"]),
        "/deep": ("depth", ["/b"]),
        "/never": ("unseen", []),
    }
    found = {path: held.archive.why(site.origin + path) for path in wanted}
    assert {path: (each.cause, list(map(held.short, each.linked_from))) for path, each in found.items()} == wanted
    assert held.archive.why("http://other.invalid/").cause == "scope"
    assert "as an asset" in found["/logo.png"].explanation
    result = held.command("why", site.origin + "/skip/x")
    assert (result.status, "the exclude /skip/*" in result.out) == (0, True)


def test_what_a_limit_left_is_deferred(driver, site):
    site.update({"/": links("/a", "/b", "/c"), "/a": "a", "/b": "b", "/c": "c"})
    driver.crawl(max_pages=1)
    assert driver.archive.why(site.origin + "/c").cause == "deferred"


def test_no_link_is_read_from_what_is_withheld(held, site):
    held.archive.restrict(site.origin + "/a", "asked")
    assert held.archive.why(site.origin + "/a").cause == "withheld"
    assert held.archive.why(site.origin + "/broken").linked_from == [site.home]


def test_a_link_is_found_however_it_is_written(driver, site):
    ways = {
        "/docs/x/up": '<a href="../">',
        "/entity": '<a href="/&#100;ocs/">',
        "/based": '<base href="/docs/"><a href="./">',
        "/wide": Reply('<a href="/docs/">'.encode("utf-16")),
        "/header": Reply("", headers={"Refresh": "0; url=/docs/"}),
    }
    site.update({**ways, "/": links(*ways), "/docs/": "docs"})
    driver.crawl()
    assert sorted(map(driver.short, driver.archive.why(site.origin + "/docs/").linked_from)) == sorted(ways)


def test_damage_is_admitted(held, site):
    held.warcs()[0].write_bytes(b"")
    result = held.command("why", site.origin + "/broken", "--json")
    assert (result.rows[0]["all_searched"], "may link to it too" in result.err) == (False, True)


def test_a_report_names_the_pages_with_a_broken_link(held, site, tmp_path):
    held.archive.report(tmp_path / "report.html", "r1")
    assert f"linked from “Home | Town” {site.home}, {site.origin}/a" in (tmp_path / "report.html").read_text()
    held.archive.report(tmp_path / "second.html", "r2")
    assert f"/gone: deleted; linked from “Home | Town” {site.home}" in (tmp_path / "second.html").read_text()
