import pytest

from tests.support.pages import Publisher
from tests.support.server import Reply, links, redirect

UNKNOWN_WORDING = "<h1>Hetki vain</h1><p>Palvelu on juuri nyt poissa käytöstä, yritä pian uudelleen.</p>"


def apology(hit):
    return f"<main><h1>Hups</h1><p>Osoitteessa {hit.path} ei ole mitään nähtävää tällä kertaa.</p></main>"


def test_a_deleted_page_that_answers_200_is_a_deletion_and_can_come_back(driver, site):
    pages, site.fallback = Publisher(site, [("docs", 8)]), apology
    pages.texts["/"] += '<a href="/never">broken</a>'
    pages.publish()
    driver.crawl()
    gone = {path: pages.texts.pop(path) for path in ("/docs/1.html", "/docs/2.html", "/docs/3.html", "/docs/4.html")}
    pages.publish()
    assert driver.crawl().status == 0
    assert (driver.kinds(), driver.state()) == (dict.fromkeys(gone, "deleted"), site.truth())
    assert driver.crawl().run.warc_bytes == 0
    assert not any("probe" in path for path in driver.records("response"))
    pages.texts |= gone
    pages.publish()
    driver.crawl()
    assert driver.state() == site.truth()


def test_a_site_that_shows_its_home_page_for_anything(driver, site):
    pages, site.fallback = Publisher(site, [("docs", 4)]), lambda hit: site["/"]
    driver.crawl()
    del pages.texts["/docs/1.html"]
    pages.texts["/"] = pages.prose()
    pages.publish()
    driver.crawl()
    assert driver.kinds() == {"/": "modified", "/docs/1.html": "deleted"}


@pytest.mark.parametrize("words", ["", "<h1>Shop</h1><p>Loading the {} catalogue for you, one second please</p>"])
def test_the_shell_of_an_app_is_no_soft_404(driver, site, words):
    site.list(["/", "/cart", "/about"])
    for version in ("spring", "whole new and quite different autumn"):
        site.fallback = f'<div id="app">{words.format(version)}</div><script>start("{version}")</script>'
        assert driver.crawl().status == 0
        assert set(driver.state()) == {"/", "/cart", "/about"}
    assert set(driver.kinds().values()) == {"modified"}


@pytest.mark.parametrize(
    "wall",
    [
        "<title>Just a moment...</title><script>solve()</script>",
        Reply("<p>…</p>", headers={"cf-mitigated": "challenge"}),
        '<h1>Members</h1><form><input name="user"><input type="PASSWORD"></form>',
        "<h1>Down for maintenance</h1>",
        redirect("/login?next=1", 302),
        UNKNOWN_WORDING,
        lambda hit: f"{UNKNOWN_WORDING}<p>{hit.path} f{hash(hit.time):x}0 12:00:{hash(hit.time) % 50 + 10}</p>",
        Reply(""),
        Reply("Down for maintenance", headers={"Content-Type": "text/plain"}),
        "<script>challenge()</script><noscript>Please enable JavaScript to go on</noscript>",
        '<meta http-equiv="refresh" content="0; url=/login">',
        "<h1>Members</h1><p>" + "By signing in you accept these terms. " * 60 + '<input type="password">',
    ],
    ids=range(12),
)
@pytest.mark.parametrize("reach", ["/", "/docs/"])
def test_a_wall_is_a_failure_not_a_version(driver, site, wall, reach):
    pages = Publisher(site, [("docs", 8), ("blog", 8)])
    driver.crawl()
    before = driver.state()
    site.intercept = lambda hit: hit.path.startswith(reach) and not hit.path.endswith((".txt", ".xml")) and wall
    report = driver.crawl(lastmod="ignore")
    assert (driver.state(), report.run.failed >= 8, report.status in (1, 3, 4)) == (before, True, True)
    assert driver.kinds() == {}
    site.intercept = lambda hit: None
    assert (driver.crawl().status, driver.kinds(), len(pages.texts)) == (0, {}, len(before))


def test_a_wall_before_a_site_with_soft_404s_deletes_nothing(driver, site):
    Publisher(site, [("docs", 8)])
    site.fallback = apology
    driver.crawl()
    site.intercept = lambda hit: hit.path.startswith("/docs/") and UNKNOWN_WORDING
    assert (driver.crawl(lastmod="ignore").run.failed, driver.kinds()) == (8, {})


def test_the_user_can_say_that_the_notice_is_the_page(driver, site):
    Publisher(site, [("docs", 8)])
    driver.crawl()
    site.intercept = lambda hit: hit.path.startswith("/docs/") and UNKNOWN_WORDING
    assert "--no-detect-impostors" in next(iter(driver.crawl(lastmod="ignore").failures.values()))
    assert driver.crawl(detect_impostors=False).run.modified == 8
    assert driver.crawl().status == 0


def test_real_rewrites_and_pages_about_walls_are_versions(driver, site):
    pages = Publisher(site, [("docs", 8)])
    site["/login"] = '<p>Sign in</p><input type="password">'
    pages.texts["/"] += links("/login")
    pages.publish()
    driver.crawl(categories=["page=/login"])
    pages.texts = {path: pages.prose(30) for path in pages.texts}
    pages.texts["/docs/1.html"] = pages.prose(200) + "<p>We are down for maintenance on Sunday.</p>"
    site["/login"] = '<p>Welcome back, dear member</p><input type="password">'
    pages.publish()
    assert (driver.crawl().status, driver.state()) == (0, site.truth())


def test_a_wall_spares_assets_and_new_urls_too(driver, site):
    pages = Publisher(site, [("docs", 4)])
    pages.texts["/"] += links("/fees.pdf", "/s.css")
    site.update({"/fees.pdf": b"%PDF-1.4", "/s.css": "p { color: red }"})
    pages.publish()
    driver.crawl()
    site.list([*pages.texts, "/new"])
    wall = Reply(UNKNOWN_WORDING, headers={"Content-Type": "text/html"})
    site.intercept = lambda hit: not hit.path.endswith((".txt", ".xml")) and wall
    for budget in (5, None):
        driver.crawl(budget=budget)
        assert driver.kinds() == {}


def test_a_heavy_template_neither_hides_real_pages_nor_a_deletion(driver, site):
    pages = Publisher(site, [("docs", 6)])
    template = f"<div>{pages.prose(300)}</div>"
    site.update({path: template + pages.prose(40) for path in pages.texts})
    site["/docs/1.html"] = template + "<h1>Error: command not found</h1>"
    site.fallback = template + "<h1>Page not found</h1>"
    driver.crawl()
    assert driver.state() == site.truth()
    del site["/docs/2.html"]
    site["/docs/3.html"] = "<h1>Seminar in room 404</h1>"
    driver.crawl(lastmod="ignore")
    assert driver.kinds() == {"/docs/2.html": "deleted", "/docs/3.html": "modified"}


def test_a_redirect_to_the_not_found_page_is_a_deletion(driver, site):
    site.update({"/": links("/a"), "/a": "<p>Some words of its own", "/404.html": "Sorry"})
    site.fallback = redirect("/404.html", 302)
    driver.crawl()
    del site["/a"]
    for kinds in ({"/a": "deleted"}, {}):
        driver.crawl()
        assert driver.kinds() == kinds


@pytest.mark.parametrize(
    "edit",
    [
        "<h1>Pool</h1><p>The pool is closed for maintenance until 3 March.</p>",
        "<title>DDoS-Guard review: is it any good?</title><p>A long look at the product.</p>",
        redirect("/bike-maintenance.html", 302),
        '<main>All about our plans for the spring</main><aside><input type="password"></aside>',
    ],
    ids=range(4),
)
def test_one_pages_wording_makes_no_wall(driver, site, edit):
    Publisher(site, [("docs", 6)])
    driver.crawl()
    site["/docs/1.html"] = edit
    assert (driver.crawl(lastmod="ignore").status, driver.kinds()) == (0, {"/docs/1.html": "modified"})


def test_a_page_that_ignores_its_query_or_its_title_is_no_soft_404(driver, site):
    pages = Publisher(site, [])
    site["/"] = links("/about?ref=nav", "/item/123/title")
    for _ in range(2):
        texts = {"/about": pages.prose(), "/item/123/": pages.prose()}
        site.intercept = lambda hit, texts=texts: next((texts[key] for key in texts if hit.path.startswith(key)), None)
        driver.crawl()
        assert set(driver.state()) == {"/", "/about?ref=nav", "/item/123/title"}


@pytest.mark.parametrize(
    "edits",
    [
        ["<h1>Fixing the file not found error</h1><p>Now with quite another ending than before.</p>"],
        ["<p>We offer heating repairs and annual maintenance for homes and offices.</p>"],
        ["<p>Sold out. This item is currently unavailable.</p>"] * 2,
        [f"<p>The winning number is {1234560 + n}</p>" for n in range(5)],
        [f'<p>From our gallery</p><img src="/{n}.png">' for n in range(5)],
    ],
    ids=range(5),
)
def test_ordinary_short_edits_on_a_site_with_soft_404s(driver, site, edits):
    Publisher(site, [("docs", 8)])
    site.fallback = lambda hit: (
        "i" if hit.path.endswith(".png") and "probe" not in hit.path else "<h1>Page not found</h1>"
    )
    driver.crawl()
    site.update({f"/docs/{number}.html": edit for number, edit in enumerate(edits, 1)})
    assert driver.crawl(lastmod="ignore").run.modified == len(edits)


@pytest.mark.parametrize(
    "page",
    [
        "<title>404 Not Found</title><p>Oops, nothing here.</p><script>count()</script>",
        "<h1>Oops</h1><p>Sorry, we could not find what you were looking for</p>",
        '<h1>Page not found</h1><p>Sign in to search</p><input type="password">',
    ],
)
def test_a_new_not_found_page_of_any_make(driver, site, page):
    Publisher(site, [("docs", 4)])
    driver.crawl()
    site.fallback = page
    del site["/docs/1.html"], site["/docs/2.html"]
    driver.crawl(lastmod="ignore")
    assert driver.kinds() == {"/docs/1.html": "deleted", "/docs/2.html": "deleted"}


def test_the_real_page_that_a_section_falls_back_on_is_stored(driver, site):
    site.update(
        {"/": links("/blog/index.html", "/new"), "/blog/index.html": links("/post", text="All our posts"), "/post": "p"}
    )
    site["/new"] = "<h1>Verify you are human</h1>"
    site.intercept = lambda hit: hit.path.startswith("/blog/") and site["/blog/index.html"]
    assert (driver.crawl().status, set(driver.state())) == (3, {"/", "/blog/index.html", "/post"})
