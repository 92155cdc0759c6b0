"""Hints from a platform's API and from feeds, and the profiles that name them."""

import json
from urllib.parse import parse_qsl

import pytest

from harvester import UsageError
from harvester.platforms.choice import built_in, recognised
from spiders.plan.categories.rules import Rules
from tests.support.pages import Publisher
from tests.support.server import Reply, links

PROFILE = """
name = "Our CMS"
tools = ["/past/*"]
listings = ["/topics/*"]
api = "our-api"

[[hints]]
name = "articles"
url = "articles"
items = "rows"
link = "address"
date = "edited"
complete = true
resume = "next"

[[hints]]
name = "remarks"
url = "remarks"
link = "on"
"""


class Cms(Publisher):
    """Its sitemap has no dates, and its API has."""

    def __init__(self, site, folder):
        self.remarks = []
        super().__init__(site, [("docs", 60)])
        self.extra = lambda path: '<link rel="our-api" href="/api/">'
        self.texts["/"] += '<a href="/topics/all">All</a>' + "".join(f'<a href="/past/{n}">Then</a>' for n in range(9))
        site.update({f"/past/{n}": f"Revision {n}" for n in range(9)})
        site["/topics/all"] = lambda hit: f"<p>{sum(map(len, self.texts.values()))} letters in all</p>"
        site.etags, site.intercept = False, self.api
        (folder / "cms.toml").write_text(PROFILE)
        self.profile = str(folder / "cms.toml")
        self.publish()

    def publish(self, *, honest=True):
        super().publish(honest=honest)
        self.site.list(list(self.dates))

    def api(self, hit):
        if hit.path == "/api/remarks":
            return json.dumps(self.remarks)
        if not hit.path.startswith("/api/articles"):
            return None
        start = int(dict(parse_qsl(hit.path.partition("?")[2])).get("from", 0))
        rows = [{"address": path, "edited": date[:19]} for path, date in self.dates.items()]
        return json.dumps(
            {"rows": rows[start : start + 25], **({"next": {"from": start + 25}} if rows[start + 25 :] else {})}
        )

    def articles_asked(self):
        return {path for path in self.site.asked() if path.startswith("/docs/")}


@pytest.fixture
def cms(site, driver, tmp_path):
    cms = Cms(site, tmp_path)
    driver.crawl(profile=cms.profile, learn_noise=False)
    site.asked()
    return cms


def test_an_api_spares_requests_and_its_edits_and_their_listings_are_caught(driver, site, cms):
    assert sum(path.startswith("/past/") for path in driver.state()) == 3
    driver.crawl()
    assert len(cms.articles_asked()) <= 6
    cms.texts["/docs/59.html"] += "<p>More</p>"
    cms.publish()
    driver.crawl()
    assert driver.kinds() == {"/docs/59.html": "modified", "/topics/all": "modified"}


def test_news_of_a_page_brings_its_check_forward(driver, site, cms):
    cms.texts["/docs/33.html"] += "<p>A reader remarks</p>"
    cms.remarks.append({"on": "/docs/33.html#remark-1"})
    cms.publish(honest=False)
    driver.crawl()
    assert "/docs/33.html" in driver.kinds()
    assert "remarks: moved, and the page had changed: 1 of 1 check" in driver.command("status").out


def test_an_api_is_audited_like_a_sitemap(driver, site, cms):
    cms.footer = lambda path: "New owner"
    cms.publish(honest=False)
    driver.crawl()
    assert driver.kinds().keys() >= cms.texts.keys()
    assert "articles: unmoved, but the page had changed: 61 of 61 checks" in driver.command("status").out


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        ("/api/articles", Reply("Off", 401)),
        ("/api/articles", Reply("Oops", 500)),
        ("/api/articles?from=25", "<p>Maintenance</p>"),
        ("/api/articles", '{"error": "no"}'),
        ("/api/remarks", Reply("Oops", 503)),
    ],
    ids=range(5),
)
def test_a_source_that_fails_excuses_no_check_and_raises_no_alarm(driver, site, cms, source, answer):
    site.intercept = lambda hit: answer if hit.path == source else cms.api(hit)
    assert driver.crawl().status == 0
    assert (len(cms.articles_asked()), driver.kinds()) == (60, {})
    assert any("no hints from" in warning for warning in driver.warnings)


def test_robots_txt_rules_the_api_too(driver, site, cms):
    site["/robots.txt"] = "User-agent: *\nDisallow: /api/"
    driver.crawl()
    assert not any(hit.path.startswith("/api/") for hit in site.hits)
    assert len(cms.articles_asked()) == 60


def feed(site, dates):
    items = (
        f"<entry><link href='{site.origin}{path}'/><updated>{date}</updated></entry>" for path, date in dates.items()
    )
    site["/news.atom"] = f"<feed xmlns='http://www.w3.org/2005/Atom'>{''.join(items)}</feed>"


def test_a_feed_brings_checks_forward_and_excuses_none(driver, site):
    pages = Publisher(site, [("docs", 60)])
    pages.extra = lambda path: '<link rel="alternate" type="application/atom+xml" href="/news.atom">'
    pages.texts["/"] += '<a href="/undated">More</a>'
    pages.publish()
    site["/undated"] = "one"
    feed(site, {"/undated": "2025-01-01T00:00:00Z"})
    driver.crawl()
    pages.texts["/docs/41.html"] += "<p>More</p>"
    pages.publish(honest=False)
    site.update({"/undated": "two", "/only-in-the-feed": "new"})
    feed(site, dict.fromkeys(("/undated", "/docs/41.html", "/only-in-the-feed"), "2025-01-01T00:00:00Z"))
    driver.crawl()
    assert (driver.state(), driver.captures()["/news.atom"].category) == (site.truth(), "plumbing")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('name = "X"\ntool = []', 'unknown key "tool"'),
        ("tools = []", 'the key "name" is missing'),
        ('name = "X"\ntools = ["search"]', "tools must be a list of URL patterns"),
        ('name = "X"\n[[hints]]\nname = "a"\nurl = "b"', 'in hints, the key "link" is missing'),
        ('name = "X"\n[[hints]]\nname = "a"\nurl = "b"\nlink = "c"\ncomplete = true', "have a date"),
        ("name = ", "not valid TOML"),
    ],
    ids=range(6),
)
def test_a_wrong_profile_is_refused_with_its_cause(driver, site, tmp_path, text, message):
    (tmp_path / "cms.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        driver.crawl(profile=tmp_path / "cms.toml")
    assert (driver.path.exists(), site.hits) == (False, [])


def test_a_platform_is_recognised_remembered_and_overruled(driver, site):
    site.update({"/": '<meta name="Generator" content="Drupal 10">' + links("/user/login"), "/user/login": "Hello"})
    driver.crawl()
    site["/"] = "Back in a moment" + links("/user/login")
    driver.crawl()
    assert (driver.captures()["/user/login"].category, driver.archive.status().platform.tested) == ("tool", None)
    driver.crawl(platform="none")
    assert (driver.captures()["/user/login"].category, driver.archive.status().platform) == ("page", None)
    with pytest.raises(UsageError, match="one of dokuwiki, drupal"):
        driver.crawl(platform="typo3")


@pytest.mark.parametrize(
    ("name", "sign", "expected"),
    [
        (
            "drupal",
            "HTTP/1.1 200 OK\r\nX-Generator: Drupal 10",
            {"/node/7": None, "/news?page=2": None, "/node/7/revisions": "tool", "/s?f%5B0%5D=a": "tool"},
        ),
        (
            "joomla",
            '<meta name="generator" content="Joomla! - Open Source Content Management">',
            {
                "/index.php?option=com_content&view=article&id=5": None,
                "/news?start=10": None,
                "/component/users/?view=reset": "tool",
                "/news?format=feed&type=rss": "alternate",
            },
        ),
        (
            "shopify",
            '<script>Shopify.shop = "example.myshopify.com";</script>',
            {
                "/products/cart": None,
                "/collections/hats?page=2": None,
                "/collections/hats/red+wool": "tool",
                "/collections/hats/products/beret": "alternate",
            },
        ),
        (
            "sharepoint",
            "HTTP/1.1 200 OK\r\nMicrosoftSharePointTeamServices: 16.0",
            {
                "/Lists/News/DispForm.aspx?ID=4": None,
                "/Lists/News/AllItems.aspx?Paged=TRUE&p_ID=30": None,
                "/Lists/News/AllItems.aspx?SortField=Title": "tool",
                "/_layouts/15/Versions.aspx?list=1": "tool",
            },
        ),
    ],
)
def test_the_profiles_that_were_not_run_know_their_documented_addresses(name, sign, expected):
    profile = built_in()[name]
    rules = Rules((), profile)
    assert (recognised(sign), profile.tested) == (profile, None)
    assert {path: (ruling := rules("https://example.org" + path)) and ruling.category for path in expected} == expected
