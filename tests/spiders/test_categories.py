"""Pages, tools and alternates on sites of no known platform."""

import itertools
from urllib.parse import parse_qsl, quote, urlencode

import pytest

from spiders.plan.categories.tools import has_password_field
from tests.support.pages import Publisher
from tests.support.server import Reply, links, redirect

UNLISTED = '<meta name="robots" content="noindex, nofollow">'


@pytest.fixture
def pages(site):
    return Publisher(site, [("docs", 30)])


@pytest.fixture
def prose(new_site):
    return Publisher(new_site(), []).prose


def categories(driver):
    return {path: capture.category for path, capture in driver.captures().items()}


def query(hit):
    return dict(parse_qsl(hit.path.partition("?")[2]))


def test_each_kind_of_url_has_its_category(driver, site, prose):
    twins = '<link rel="alternate" type="application/json" href="/a.json"><link rel="shortlink" href="/s/1">'
    translation = '<link rel="alternate" hreflang="de" href="/de">'
    site["/"] = links("/a", "/r.pdf", "/data.csv", "/enter", "/copy") + '<img src="/i.png"><iframe src="/frame">'
    site["/a"] = twins + translation + (text := prose())
    site["/copy"] = f'<link rel="canonical" href="/a">{text}'
    site["/enter"] = '<p>Members only</p><input type="password">'
    site.update(dict.fromkeys(("/r.pdf", "/data.csv", "/i.png", "/a.json", "/frame"), "x"), **{"/de": prose()})
    site["/s/1"] = redirect("/a")
    driver.crawl()
    assert categories(driver) == {
        **dict.fromkeys(("/", "/a", "/de"), "page"),
        **dict.fromkeys(("/r.pdf", "/data.csv"), "document"),
        **dict.fromkeys(("/i.png", "/frame"), "asset"),
        **dict.fromkeys(("/a.json", "/s/1", "/copy"), "alternate"),
        "/enter": "tool",
    }
    site.asked()
    driver.crawl()
    assert set(site.asked()) == {"/", "/a", "/de", "/r.pdf", "/data.csv", "/i.png", "/frame"}
    driver.crawl(max_age=0.001)
    assert set(site.asked()) == categories(driver).keys()


def test_a_canonical_address_on_pages_that_differ_makes_no_copies(driver, site, prose):
    paths = [f"/{n}" for n in range(8)]
    site.update({path: '<link rel="canonical" href="/">' + prose() for path in paths}, **{"/": links(*paths)})
    driver.crawl()
    assert set(categories(driver).values()) == {"page"}


def with_views(site, pages, view):
    pages.extra = lambda path: links(f"{path}?action=history")
    pages.publish()
    site.intercept = lambda hit: "action=" in hit.path and view(hit)


def test_the_views_that_every_page_has_are_sampled_and_explained(driver, site, pages):
    with_views(site, pages, lambda hit: f"{UNLISTED}<p>Edited on 2024-03-{len(hit.path)} by admin</p>")
    driver.crawl()
    tools = [path for path, category in categories(driver).items() if category == "tool"]
    assert 8 <= len(tools) <= 16
    assert all("action=" in path for path in tools)
    left_out = next(path for path in pages.texts if f"{path}?action=history" not in tools)
    assert driver.archive.why(f"{site.origin}{left_out}?action=history").cause == "tool"
    site.asked()
    assert (driver.crawl().run.added, [path for path in site.asked() if "?" in path]) == (0, [])


@pytest.mark.parametrize("setting", [{"all_tools": True}, {"categories": ["page=*action=history"]}], ids=str)
def test_a_user_can_have_them_all(driver, site, pages, setting):
    with_views(site, pages, lambda hit: f"{UNLISTED}<p>Edits of {hit.path}</p>")
    driver.crawl()
    driver.crawl(**setting)
    views = {category for path, category in categories(driver).items() if "?" in path}
    assert sum("?" in path for path in driver.state()) == len(pages.texts)
    assert views == {"tool" if "all_tools" in setting else "page"}


def test_a_users_rule_outranks_the_sitemap_and_can_be_taken_back(driver, site, pages):
    driver.crawl()
    driver.crawl(categories=["tool=/docs/1*"])
    assert categories(driver)["/docs/12.html"] == "tool"
    driver.crawl()
    assert (categories(driver)["/docs/12.html"], driver.kinds()) == ("page", {})


@pytest.mark.parametrize(
    ("form", "head"),
    [
        ("/history/{}.html", UNLISTED),
        ("/index.php?lang=en&view=article&id={}", UNLISTED),
        ("/index.php?q=/news/{}", ""),
        ("/show?version={}", ""),
        ("/day?date=2020-01-{}&room=1", ""),
    ],
)
def test_what_goes_on_yielding_text_is_pages_whatever_its_address(driver, site, prose, form, head):
    paths = [form.format(n) for n in range(40)]
    site.update({path: head + prose() + links(*paths[n + 1 : n + 4]) for n, path in enumerate(paths)})
    site["/"] = links(*paths[:3])
    driver.crawl()
    assert (driver.state(), set(categories(driver).values())) == (site.truth(), {"page"})


def test_posts_that_the_home_page_quotes_in_full_are_pages(driver, site, prose):
    posts = {f"/?lang=en&post={n}": prose() for n in range(20)}
    site.update(posts, **{"/": "".join(posts.values()) + links(*posts)})
    driver.crawl()
    assert (driver.state(), set(categories(driver).values())) == (site.truth(), {"page"})


def shop(site, prose, address, chosen):
    """Sixty products under six filters of four values each, ten to a page."""
    names = ("farbe", "form", "stoff", "marke", "alter", "preis")
    products = {f"/artikel/{n}": prose() for n in range(60)}

    def listing(hit):
        picked = chosen(hit.path)
        shown = [path for n, path in enumerate(products) if all((n + len(k)) % 4 == int(v) for k, v in picked.items())]
        more = (address({**picked, name: value}) for name in names for value in "0123" if name not in picked)
        teasers = "".join(f'<p><a href="{path}">{products[path][4:70]}</a></p>' for path in shown[:10])
        return f"<title>Laden {picked}</title><aside>{links(*more)}</aside><main>{teasers or 'Nichts'}</main>"

    site.update(products, **{"/": links("/laden")})
    site.list(list(products))
    site.intercept = lambda hit: hit.path.startswith("/laden") and "probe" not in hit.path and listing(hit)


@pytest.mark.parametrize(
    ("address", "chosen"),
    [
        (lambda picked: f"/laden?{urlencode(picked)}", lambda path: dict(parse_qsl(path.partition("?")[2]))),
        (
            lambda picked: f"/laden?{urlencode(sorted(picked.items()))}",
            lambda path: dict(parse_qsl(path.partition("?")[2])),
        ),
        (
            lambda picked: "/laden/" + "/".join(map("-".join, picked.items())),
            lambda path: dict(each.split("-") for each in path.split("/")[2:]),
        ),
        (
            lambda picked: "/laden/" + "+".join(map("-".join, picked.items())),
            lambda path: dict(each.split("-") for each in path[7:].split("+") if each),
        ),
        (
            lambda picked: "/laden?tags=" + ",".join(map("-".join, sorted(picked.items()))),
            lambda path: dict(each.split("-") for each in path[12:].split(",") if each),
        ),
        (
            lambda picked: "/laden/" + "/".join(map("/".join, picked.items())),
            lambda path: dict(zip(path.split("/")[2::2], path.split("/")[3::2], strict=True)),
        ),
    ],
    ids=["as picked", "sorted", "in the path", "joined in the path", "joined in the query", "pairs in the path"],
)
def test_options_that_combine_are_cut_off_for_good(driver, site, prose, address, chosen):
    shop(site, prose, address, chosen)
    report = driver.crawl(max_pages=1000)
    assert (report.run.outcome, driver.state().items() >= site.truth().items()) == ("complete", True)
    assert sum(path.startswith("/laden") for path in site.asked()) <= 130
    assert driver.crawl(max_pages=1000).run.added == 0


@pytest.mark.parametrize("name", ["Source", "returnto", "zurueck"])
def test_return_addresses_that_nest_across_two_families_are_cut_off(driver, site, prose, name):
    texts = {(kind, n): prose() for kind in ("list", "item") for n in range(25)}

    def page(hit):
        kind, number, back = hit.path[1:5], int(query(hit).get("n", 0)), f"{name}={quote(hit.path, safe='')}"
        onward = [f"/item?n={number}&{back}", f"/list?n={number}&{back}", f"/list?n={min(number + 1, 24)}&{back}"]
        return texts[kind, number] + links(*onward)

    site["/"] = links("/list")
    site.intercept = lambda hit: hit.path.startswith(("/list", "/item")) and "probe" not in hit.path and page(hit)
    report = driver.crawl(max_pages=1000)
    held = "".join(driver.archive.cat(site.origin + path).decode() for path in driver.state())
    assert (report.run.outcome, all(text in held for text in texts.values())) == ("complete", True)
    assert len(site.asked()) < 100


@pytest.mark.parametrize("form", ["/news?sort=date&page={}", "/news?s={}", "/news?lang=en&ab={}"])
def test_pagination_that_only_quotes_known_pages_is_followed_to_its_end(driver, site, pages, form):
    paths = [form.format(n) for n in range(1, 31)]
    for path, onward, article in zip(paths, [*paths[1:], "/"], itertools.cycle(pages.texts)):
        site[path] = f"{UNLISTED}<main>{pages.texts[article]}</main>{links(article, onward)}"
    pages.texts["/"] += links(paths[0])
    pages.publish()
    driver.crawl()
    assert driver.state() == site.truth()


def test_a_calendar_with_options_is_followed_across_empty_months_and_then_left(driver, site, prose):
    def month(hit):
        number = int(query(hit)["year"]) * 12 + int(query(hit)["month"])
        near = (f"/cal?year={each // 12}&month={each % 12}" for each in (number - 1, number + 1))
        return f"<h1>{number}</h1><p>Our events</p>" + links(*near, *["/fete"] * (number == 2027 * 12 + 6))

    site.update({"/": links("/cal?year=2026&month=1"), "/fete": prose()})
    site.intercept = lambda hit: hit.path.startswith("/cal") and "probe" not in hit.path and month(hit)
    driver.crawl()
    assert ("/fete" in driver.state(), len(site.asked()) < 100) == (True, True)
    driver.crawl()
    assert len(site.asked()) < 8


def with_twins(site, pages):
    pages.extra = lambda path: f'<link rel="alternate" type="application/json" href="/api{path}-.json">'
    pages.publish()
    site.update({f"/api{path}-.json": f'"{path}"' for path in pages.texts})


def test_alternates_are_asked_for_again_when_their_pages_text_changes(driver, site, pages):
    with_twins(site, pages)
    driver.crawl()
    pages.texts["/docs/3.html"] += "<p>More</p>"
    pages.footer = lambda path: "New owner"
    site["/api/docs/3.html-.json"] = '"more"'
    pages.publish()
    driver.crawl()
    assert [path for path in site.asked() if "/api" in path] == ["/api/docs/3.html-.json"]
    assert driver.state() == site.truth()


@pytest.mark.parametrize("status", [401, 403, 404])
def test_alternates_go_with_their_page_and_fail_no_later_run(driver, site, pages, status):
    with_twins(site, pages)
    driver.crawl()
    del pages.texts["/docs/3.html"]
    site["/api/docs/3.html-.json"] = Reply("No", status)
    pages.publish()
    assert driver.crawl().status == 0
    assert driver.kinds() == {"/docs/3.html": "deleted", "/api/docs/3.html-.json": "deleted"}
    assert [driver.crawl(**more).status for more in ({}, {"lastmod": "ignore"})] == [0, 0]
    assert (driver.state(), driver.archive.verify().damage) == (site.truth(), [])


def test_an_alternate_that_is_refused_while_its_page_stands_is_a_gap(driver, site, pages):
    with_twins(site, pages)
    driver.crawl()
    site["/api/docs/3.html-.json"] = Reply("No", 403)
    assert (driver.crawl(lastmod="ignore").status, driver.kinds()) == (0, {})
    assert driver.captures()["/api/docs/3.html-.json"].check == "failed"


def test_a_page_that_names_a_new_address_as_canonical_has_moved_and_is_then_a_copy(driver, site, pages):
    driver.crawl()
    text = pages.texts["/docs/new.html"] = pages.texts.pop("/docs/3.html")
    pages.publish()
    site["/docs/3.html"] = f'<link rel="canonical" href="new.html"><main><p>Redirected</p>{text}</main>'
    driver.crawl()
    [move] = driver.changes().values()
    assert (move.kind, driver.short(move.from_), move.category) == ("moved", "/docs/3.html", "page")
    assert categories(driver)["/docs/3.html"] == "alternate"
    assert driver.captures("r1")["/docs/3.html"].category == "page"


def test_a_page_that_is_merged_into_another_is_still_told_as_a_page(driver, site, pages):
    driver.crawl()
    del pages.texts["/docs/3.html"]
    pages.publish()
    site["/docs/3.html"] = '<link rel="canonical" href="4.html">' + pages.render("/docs/4.html")
    driver.crawl()
    assert [(each.kind, each.category) for each in driver.changes().values()] == [("modified", "page")]


def test_a_lone_refusal_is_reported_once_and_many_every_time(driver, site, pages):
    driver.crawl()
    site["/docs/3.html"] = Reply("No", 403)
    runs = [driver.crawl(lastmod="ignore") for _ in range(3)]
    assert [(each.status, each.run.failed, each.run.refused) for each in runs] == [(3, 1, 0), (0, 0, 1), (0, 0, 1)]
    assert driver.captures()["/docs/3.html"].problem == "HTTP 403 Forbidden"
    site.update({f"/docs/{n}.html": Reply("No", 403) for n in range(4, 9)})
    assert [driver.crawl(lastmod="ignore").run.failed for _ in range(2)] == [5, 6]


def test_a_link_that_has_only_ever_given_an_error_is_reported_once(driver, site):
    site.update({"/": links("/example", "/was-fine"), "/example": Reply("Oops", 500), "/was-fine": "fine"})
    assert [driver.crawl().status for _ in range(2)] == [3, 0]
    assert [driver.crawl().run.refused for _ in range(5)] == [1, 1, 0, 1, 0]
    site["/was-fine"] = Reply("Oops", 500)
    assert [driver.crawl().status for _ in range(2)] == [3, 3]


def test_an_archive_without_categories_gets_them_with_no_change_and_drops_its_backlog(driver, site, pages, monkeypatch):
    with_twins(site, pages)
    twins = pages.extra
    with_views(site, pages, lambda hit: f"{UNLISTED}<p>Edited on 2024-03-{len(hit.path)} by admin</p>")
    pages.extra = lambda path: twins(path) + links(f"{path}?action=history")
    pages.publish()
    with monkeypatch.context() as released:
        for method in ("begin", "take_stock", "is_doubtful", "is_spent"):
            released.setattr(f"spiders.plan.categories.by_address.Categoriser.{method}", lambda *arguments: None)
        released.setattr("spiders.plan.links.discovery.Discovery._read_page", lambda *arguments, **keywords: set())
        assert driver.crawl(max_pages=80).run.deferred > 10
    before = driver.state()
    assert set(categories(driver).values()) == {"page", "document"}
    run = driver.crawl().run
    assert (run.outcome, run.modified, run.deleted, driver.state().items() >= before.items()) == (
        "complete",
        0,
        0,
        True,
    )
    assert sum("now count as tools" in each for each in driver.warnings) == 1
    expected = {path: "tool" if "?" in path else "alternate" if "/api" in path else "page" for path in driver.state()}
    assert (categories(driver), sum("?" in path for path in driver.state().keys() - before.keys())) == (expected, 0)


def test_a_sections_feed_is_asked_for_again_when_a_page_in_it_changes(driver, site, pages):
    pages.extra = lambda path: '<link rel="alternate" type="application/rss+xml" href="news.xml">' * (path == "/docs/")
    site["/docs/news.xml"] = "<rss>one</rss>"
    pages.publish()
    driver.crawl()
    pages.texts["/docs/3.html"] += "<p>More</p>"
    site["/docs/news.xml"] = "<rss>two</rss>"
    pages.publish()
    driver.crawl()
    assert (driver.state(), categories(driver)["/docs/news.xml"]) == (site.truth(), "alternate")


def test_a_password_field_is_told_from_code_that_names_a_password():
    assert all(map(has_password_field, (b"<input type=password>", b'<INPUT TYPE  =\n"Password">')))
    assert not any(map(has_password_field, (b'<pre>field = "password"', b"<pre>self.password = password")))
