from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.support.driver import Driver, command
from tests.support.server import Reply, Site, links, redirect
from tests.support.serving import BROWSER, serving

JSON = {"Content-Type": "application/json"}
PAGES = (
    *("/search.html", "/guide/", "/folder/index.html", "/item", "/item?id=1", "/list", "/list?colour=red", "/only"),
    *("/post?utm_source=feed", "/gone", "/secret/", "/erased/", "/people", "/people?name=ann", "/closed", "/a.css"),
)


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    with closing(Site()) as site:
        driver = Driver(tmp_path_factory.mktemp("near") / "archive", site)
        site.update({path: f"<p>This is {path}</p>" for path in PAGES})
        for path in ("/secret/", "/erased/"):
            site[f"{path}index.html"] = f"<p>Also {path}</p>"
        site.update(dict.fromkeys(("/first", "/first?id=1"), "<p>The first item, which is the default</p>"))
        site.update(dict.fromkeys(("/api", "/api?limit=9", "/feed", "/feed?v=1", "/feed?v=2"), Reply("[]", 200, JSON)))
        site.update({"/guide": redirect("/guide/"), "/loop": redirect("/loop/"), "/old": redirect("/only")})
        site["/"] = links(*site, "/only?broken=1")
        driver.crawl(exclude=["/loop/"])
        site.update({"/gone": Reply(status=410), "/closed": Reply(status=403)})
        driver.crawl()
        for path in ("/secret/", "/people?name=ann"):
            driver.archive.restrict(site.origin + path, "a complaint")
        driver.archive.erase(f"{site.origin}/erased/", "a court order", confirm=lambda reach: True)
        fallback = ("--fallback-for", site.origin, "--standby")
        with serving("-a", driver.path) as viewer, serving("-a", driver.path, *fallback) as front:
            yield SimpleNamespace(
                origin=site.origin,
                path=driver.path,
                viewer=viewer,
                front=front,
                replay=lambda path, headers=(): viewer.get(f"/web/latest/{site.origin}{path}", headers),
            )


@pytest.mark.parametrize(
    ("asked", "given"),
    [
        ("/search.html?q=lambda", "/search.html"),
        ("/guide/?h=word", "/guide/"),
        ("/guide/?h=2024", "/guide/"),
        ("/guide/?highlight=3.11", "/guide/"),
        ("/search.html?q=404", "/search.html"),
        ("/search.html?q=os.path&check_keywords=yes", "/search.html"),
        ("/guide?h=word", "/guide/"),
        ("/guide/index.html", "/guide/"),
        ("/folder/", "/folder/index.html"),
        ("/item/?utm_source=news", "/item"),
        ("/item?fbclid=x&id=1&utm_medium=mail", "/item?id=1"),
        ("/post", "/post?utm_source=feed"),
        ("/post?gclid=1", "/post?utm_source=feed"),
        ("/a.css?v=7", "/a.css"),
        ("/api?_=1772500000000", "/api"),
        ("/feed?v=3", "/feed"),
    ],
)
def test_a_near_match_is_served_and_declared(held, asked, given):
    for got in (held.replay(asked), held.front.get(asked)):
        assert (got.status, got.headers["Harvester-Near-Match"]) == (200, held.origin + given)
        assert f"This is {given}<" in got.text or got.text == "[]"
        assert got.headers["Link"].startswith(f"<{held.origin}{given}>")


@pytest.mark.parametrize(
    "asked",
    [
        *("/item?id=2", "/first?id=2", "/search.html?id=2", "/search.html?page=2", "/item?id=2&utm_source=a"),
        *("/guide/?id%5B%5D=a", "/guide/?%69d=a", "/guide/?a=b;id=c", "/guide/?article=rye", "/guide/?lang=fr"),
        *("/guide/?1234", "/guide/?docNo=7", "/guide/?date=2020-01-01", "/guide/?q=node%2F7", "/guide/?tx[news]=5"),
        *("/list?colour=blue", "/list?size=9", "/only?broken=1", "/only?other=1", "/api?limit=2", "/loop/"),
        *("/secret", "/secret/?utm_source=a", "/secret/?_=1772500000000", "/secret/index.html?q=1", "/secret/"),
        *("/erased", "/erased/?utm_source=a", "/erased/index.htm", "/people?name=ann", "/people?name=ann&fbclid=1"),
    ],
)
def test_nothing_stands_in_for_another_item_or_for_what_is_withheld(held, asked):
    answers = (held.replay(asked), held.replay(asked, BROWSER), held.front.get(asked))
    assert [(got.status, got.headers["Harvester-Near-Match"]) for got in answers] == [(404, None)] * 2 + [(503, None)]


def test_a_near_match_may_be_a_deletion_a_redirect_or_closed_to_the_public(held):
    assert [held.front.get(f"{path}?utm_source=a").status for path in ("/gone", "/old", "/closed")] == [410, 301, 503]
    assert "found deleted" in held.replay("/gone/").text


def test_a_reader_is_told_and_a_browser_is_sent_to_the_folder_that_links_rely_on(held):
    assert "its near match" in held.replay("/search.html?q=x", BROWSER).text
    assert "nearest address, /search.html," in held.front.get("/search.html?q=x", BROWSER).text
    assert held.front.get("/guide?h=word", BROWSER).headers["Location"] == "/guide/?h=word"
    assert "Harvester-Near-Match" not in held.replay("/search.html").headers


def test_what_was_exact_stays_so(held):
    url = f"{held.origin}/search.html?q=lambda"
    routes = ("web/latestid_", "timegate", "timemap/link")
    assert {held.viewer.get(f"/{route}/{url}").status for route in routes} == {404}
    listed = held.viewer.get(f"/cdx?url={held.origin}/search.html%3Fq%3Dlambda")
    assert "search.html" not in listed.text.partition("{")[2]
    assert command("cat", url, "-a", held.path).status != 0
