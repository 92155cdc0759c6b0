import csv
import re

import pytest

from harvester.changes.summary import summarise_site
from harvester.pages.titles import title_in
from tests.support.blog import Blog
from tests.support.pages import Publisher
from tests.support.server import Reply, links, redirect


@pytest.fixture(params=Blog.STYLES)
def blog(request, driver, site):
    blog = Blog(site, request.param)
    driver.crawl()
    return blog


@pytest.fixture
def cards(driver, site):
    blog = Blog(site, "cards")
    driver.crawl()
    return blog


def told(driver, blog=None):
    if blog:
        blog.publish()
    driver.crawl()
    return [(item.label, driver.short(item.url)) for item in driver.archive.summary().items]


def folded(driver, label):
    [item] = [item for item in driver.archive.summary().items if item.label == label]
    return sorted(driver.short(change.url) for change in item.changes)


def test_articles_lead_and_listings_fold(driver, site, blog):
    del blog.posts["/post-b"]
    blog.posts = {path.replace("post-d", "new-d"): post for path, post in blog.posts.items()}
    blog.add("/fresh", "Fresh news")
    blog.add("/fresher", "Fresher news")
    blog.posts["/post-k"].text = "Correction first. " + blog.posts["/post-k"].text
    assert told(driver, blog)[:2] == [("deleted", "/post-b"), ("moved", "/new-d")]
    summary = driver.archive.summary()
    assert [(item.label, item.title) for item in summary.items[:2] + summary.items[4:5]] == [
        ("deleted", "Story b of the town"),
        ("moved", "Story d of the town"),
        ("modified", "Story k of the town"),
    ]
    assert folded(driver, "listings") == ["/", "/page/2/", "/page/3/", "/page/4/"]
    assert summary.headline == "1 page deleted, 1 page moved, 2 pages added, 1 page modified; 4 listings changed"
    assert len(summary.items) == 6


def test_a_page_of_a_list_that_goes_is_no_deleted_article(driver, blog):
    blog.add("/fresh", "Fresh news")
    told(driver, blog)
    del blog.posts["/fresh"]
    assert told(driver, blog) == [("deleted", "/fresh"), ("listings", "/page/4/")]
    assert folded(driver, "listings") == ["/", "/page/2/", "/page/3/", "/page/4/"]


@pytest.mark.parametrize("intro", ["We are not open. Fee: $10.", "We are open. Fee: £10.", "We are open. Fee: $25."])
def test_a_listings_own_edit_is_told(driver, blog, intro):
    blog.add("/fresh", "Fresh news")
    blog.intro = intro
    assert told(driver, blog)[:2] == [("added", "/fresh"), ("modified", "/")]


def test_an_article_that_gains_a_link_to_a_new_page_is_told(driver, cards):
    cards.add("/fresh", "Fresh news")
    cards.posts["/post-a"].more = '<p>Second.</p><p>Third.</p><p><a href="/fresh">Fresh news</a></p>'
    assert ("modified", "/post-a") in told(driver, cards)


def test_the_same_edit_takes_one_line(driver, site, monkeypatch):
    blog = Blog(site, "cards")
    for number, post in enumerate(blog.posts.values()):
        post.more = f"<p>Ask Smith{['.', ', please', '’s aide'][number % 3]}</p>"  # noqa: RUF001
    blog.publish()
    driver.crawl()
    for post in blog.posts.values():
        post.more = post.more.replace("Smith", "Jones")
    blog.posts["/post-c"].more += "<p>We have closed.</p>"
    assert told(driver, blog)[1:] == [("modified", "/post-c")]
    assert driver.archive.summary().items[0].about == "“Smith” became “Jones” on 11 pages"
    monkeypatch.setattr("harvester.reports.summary.teller.MOST_READ", 120_000)
    monkeypatch.setattr("harvester.reports.summary.teller._RESERVE", 0)
    assert re.search("on at least [56] pages", driver.archive.summary().items[0].about)


def test_a_pages_own_date_and_revision_are_no_part_of_its_edit(driver, site):
    blog = Blog(site, "cards")
    for name, year in (("Smith", 2025), ("Jones", 2026)):
        for day, post in enumerate(blog.posts.values(), 1):
            link = f"/?do=edit&rev={year}{day}"
            post.more = f'<p>Ask {name}</p><p>Last modified: {day} May {year}</p><p>From <a href="{link}">{link}</a>'
        told(driver, blog)
    assert [item.about for item in driver.archive.summary().items] == ["“Smith” became “Jones” on 12 pages"]


def test_layout_and_assets_fold_but_a_picture_goes_with_its_page(driver, site, cards):
    site["/map.png"], site["/logo.png"] = b"map", b"logo"
    cards.posts["/post-a"].more, cards.menu = '<img src="/map.png">', '<img src="/logo.png">'
    assert told(driver, cards)[0] == ("modified", "/post-a")
    assert [(item.label, item.note) for item in driver.archive.summary().items] == [
        ("modified", "map.png is new"),
        ("layout", ""),
        ("assets", ""),
    ]
    site["/map.png"], site["/logo.png"] = b"other map", b"other logo"
    assert told(driver) == [("modified", "/post-a"), ("assets", "/logo.png")]
    summary = driver.archive.summary()
    assert summary.items[0].text == f"“Story a of the town” {site.origin}/post-a (map.png was replaced)"
    assert summary.headline == "1 page modified; 1 asset changed"


def test_no_listing_is_told_while_an_article_is_not(driver, cards):
    for number in range(4):
        cards.add(f"/fresh-{number}", f"Fresh news {number}")
    told(driver, cards)
    summary = driver.archive.summary(most=3)
    assert ([item.label for item in summary.items], summary.more) == (["added"] * 3, 5)


def test_the_work_on_a_huge_run_is_bounded(driver, cards, monkeypatch):
    del cards.posts["/post-a"]
    cards.menu = "Jobs"
    told(driver, cards)
    monkeypatch.setattr("harvester.reports.summary.runs._MOST_CHANGES", 2)
    summary = driver.archive.summary()
    assert (summary.items[0].label, summary.more, summary.is_compared) == ("deleted", 13, False)
    assert summary.headline.startswith("1 page deleted")


def test_redirects_are_no_pages_but_a_page_that_becomes_one_is_told(driver, site):
    site.update({"/": links("/a", "/b"), "/a": "<title>Offer</title>Buns", "/b": redirect("/")})
    driver.crawl()
    site.update({"/a": redirect("/"), "/b": redirect("/a")})
    assert told(driver) == [("modified", "/a"), ("redirects", "/b")]
    assert driver.archive.summary().items[0].text == f"“Offer” {site.origin}/a -> {site.home}"


def test_damage_and_takedowns_leave_a_summary_without_their_titles(driver, site, cards):
    del cards.posts["/post-a"]
    cards.posts["/post-b"].text += " More."
    told(driver, cards)
    driver.archive.restrict(site.origin + "/post-a", "asked", end="r1")
    driver.archive.restrict(site.origin + "/post-b", "asked")
    for command in (["changes"], ["changes", "--json"], ["ls", "--json", "--at", "r1"], ["feed"]):
        assert not re.search("Story [ab]", driver.command(*command).out)
    for warc in driver.warcs():
        warc.write_bytes(b"\0" * warc.stat().st_size)
    assert {item.title for item in driver.archive.summary("r2").items} == {None}
    assert driver.command("changes").status == 0


@pytest.mark.parametrize(
    ("source", "title"),
    [
        ("<TITLE lang=en>A &amp; <b></TITLE>", "A & <b>"),
        ("<!-- <title>Old</title> --><script>'<title>No</title>'</script><title>New</title>", "New"),
        ("<body><svg><title>Icon</title></svg>", ""),
    ],
)
def test_the_title_is_the_one_that_a_browser_shows(source, title):
    assert title_in(source) == title


def test_rows_have_titles(driver, site, tmp_path):
    site["/"] = links("/a", "/b", "/c", "/d")
    site["/a"], site["/b"], site["/d"] = (
        "<title>=1+1\n | Town</title>",
        "<h1>Only <i>this</i></h1>",
        "<title>Gone</title>",
    )
    site["/c"] = Reply("<title>Čaj</title>".encode("cp1250"), headers={"Content-Type": "text/html; charset=cp1250"})
    driver.crawl()
    site["/d"] = Reply("<title>Not found</title>", 404)
    driver.crawl()
    assert [each.title for each in driver.captures().values()] == [None, "=1+1 | Town", "Only this", "Čaj"]
    assert driver.changes()["/d"].title == "Gone"
    assert driver.command("cat", site.origin + "/c", "--json").rows[0]["title"] == "Čaj"
    assert {row["title"] for row in driver.command("ls", "--json", "--no-titles").rows} == {None}
    driver.archive.export(tmp_path / "all.csv")
    with (tmp_path / "all.csv").open(encoding="utf-8-sig") as file:
        assert "'=1+1 | Town" in [row["title"] for row in csv.DictReader(file)]
    assert [item.label for item in summarise_site(driver.archive.changes(run="r2"))] == ["deleted"]


def test_people_get_the_heading_where_all_pages_share_a_title(driver, site):
    pages = Publisher(site, [("docs", 4)])
    driver.crawl()
    pages.texts["/docs/1.html"] = "<h1>Fees\x1b[2J</h1><p>Higher.</p>"
    pages.publish()
    assert re.search(rf"modified +“Fees.?\[2J” {site.origin}/docs/1.html\n", driver.command("crawl").out)
    assert driver.changes()["/docs/1.html"].title == "Site"


def test_filters(driver, site, cards):
    site["/logo.png"], cards.menu = b"logo", '<img src="/logo.png">'
    cards.posts = {path.replace("post-d", "new-d"): post for path, post in cards.posts.items()}
    told(driver, cards)

    def paths(*arguments):
        return sorted(driver.short(row["url"]) for row in driver.command(*arguments, "--json").rows)

    assert paths("ls", "--category", "asset,document") == ["/logo.png"]
    assert paths("ls", "--url", "/page/*", "--url", site.home) == ["/", "/page/2/", "/page/3/"]
    assert paths("changes", "--url", "/post-d", "--from", "r1") == paths("changes", "--kind", "moved") == ["/new-d"]
    assert paths("changes", "--extent", "content", "--category", "page") == ["/page/3/"]
    assert paths("changes", "--from", "7d") == paths("changes")
    assert paths("changes", "--to", "1h") == []
    assert paths("extract", "--category", "asset") == ["/logo.png"]
    assert "/logo.png (asset)" in driver.command("changes", "--category", "asset").out
    assert [driver.command("changes", *bad).status for bad in (["--kind", "x"], ["--from", "9" * 30 + "d"])] == [2, 2]


def test_a_run_that_checked_no_page_never_says_that_nothing_changed(driver, site, tmp_path):
    site.update({"/": links("/a") + '<img src="/logo.png">', "/a": "a", "/logo.png": b"logo"})
    driver.crawl()
    driver.crawl()
    assert driver.archive.summary().headline == "nothing"
    site["/a"] = Reply(status=500)
    driver.crawl()
    assert driver.archive.summary().headline == "none of the pages that were checked; 1 URL not checked"
    site["/"] = Reply(status=500)
    driver.crawl(report=tmp_path / "report.html")
    assert "Changed: not known, as no page could be checked." in (tmp_path / "report.html").read_text()
    site["/robots.txt"] = "User-agent: *\nDisallow: /"
    driver.crawl()
    assert driver.archive.summary().headline == "not known, as no page could be checked"


def test_diff_leads_with_what_was_deleted_and_ends_with_listings(driver, cards):
    del cards.posts["/post-l"]
    cards.posts["/post-a"].text += " More."
    told(driver, cards)
    heads = [line for line in driver.command("diff").out.splitlines() if line[:1].strip()]
    assert [driver.short(head.split()[1]) for head in heads[:3]] == ["/post-l", "/post-a", "/"]
    assert heads[0].endswith("“Story l of the town”")
