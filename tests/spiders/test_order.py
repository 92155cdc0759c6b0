"""What a run with a limit asks for first, and what its alarms count."""

import pytest

from spiders.plan.priority import Urgency, in_order
from tests.support.pages import Publisher
from tests.support.server import Reply, links


@pytest.fixture
def pages(site):
    """With a maze that never runs out of new text."""
    pages, rooms = Publisher(site, [("docs", 30)]), {}
    pages.texts["/"] += links("/maze/a", "/unlisted")
    site["/unlisted"] = pages.prose()
    pages.publish()

    def room(path):
        return rooms.setdefault(path, pages.prose() + links(*(path + letter for letter in "abcd")))

    site.intercept = lambda hit: hit.path.startswith("/maze/a") and room(hit.path)
    return pages


@pytest.mark.parametrize("limit", [{"max_pages": 14}, {"budget": 25}], ids=str)
def test_changes_go_first_then_new_listed_pages_then_the_rest(driver, site, pages, limit):
    driver.crawl(max_pages=60)
    pages.texts["/docs/7.html"] += "<p>More</p>"
    pages.texts["/docs/new.html"] = pages.prose()
    del pages.texts["/docs/8.html"]
    pages.publish()
    driver.crawl(concurrency=1, learn_noise=False, **limit)
    first = list(dict.fromkeys(site.asked()))
    assert (set(first[1:3]), first[3]) == ({"/docs/7.html", "/docs/8.html"}, "/docs/new.html")


def test_a_page_that_left_the_sitemap_stays_first_until_it_is_reached(driver, site, pages):
    driver.crawl(max_pages=60)
    for number in range(1, 9):
        del pages.texts[f"/docs/{number}.html"]
    pages.publish()
    assert sum(driver.crawl(max_pages=5, concurrency=1).run.deleted for _ in range(2)) == 8


def test_a_backlog_starves_neither_known_pages_nor_the_audit(driver, site, pages):
    driver.crawl(max_pages=50)
    site["/unlisted"] += "<p>More</p>"
    pages.footer = lambda path: "New owner"
    pages.publish(honest=False)
    driver.crawl(max_pages=90, learn_noise=False)
    assert driver.state().items() >= site.truth().items()


def test_a_growing_backlog_is_an_alarm_that_names_the_exclude_that_ends_it(driver, site, pages):
    runs = [driver.crawl(max_pages=70) for _ in range(3)]
    assert [each.status for each in runs] == [0, 0, 4]
    [alarm] = runs[-1].run.alarms
    assert "mostly /maze/* (" in alarm
    assert "--exclude '/maze/*' would end it" in alarm
    assert driver.crawl(max_pages=70, exclude=["/maze/*"]).run.outcome == "complete"


def test_a_backlog_that_shrinks_is_no_alarm(driver, site):
    Publisher(site, [("docs", 50)])
    assert [driver.crawl(max_pages=12).status for _ in range(4)] == [0] * 4


def test_known_pages_get_their_turns_among_many_new_listed_ones():
    order = in_order({Urgency.CHANGED: "c", Urgency.LISTED: "l" * 9, Urgency.KNOWN: "kk", Urgency.BACKLOG: "b"}, 8)
    assert "".join(order) == "clllklllklllb"


@pytest.mark.parametrize("size", [0, 2, 8])
def test_losing_the_whole_of_a_small_site_is_an_alarm(driver, site, size):
    paths = [f"/{n}" for n in range(size)]
    site.update({path: f"Page {path}" for path in paths}, **{"/": links(*paths)})
    driver.crawl()
    site.clear()
    assert driver.crawl().run.alarms == (f"{size + 1} of the site's {size + 1} pages and documents were deleted",)


def test_icons_neither_dilute_nor_raise_an_alarm(driver, site):
    paths, icons = [f"/{n}" for n in range(20)], [f"/{n}.png" for n in range(100)]
    site.update({path: f"This is {path}" for path in paths + icons})
    site["/"] = links(*paths) + "".join(f'<img src="{icon}">' for icon in icons)
    driver.crawl()
    for path in paths[:7]:
        del site[path]
    assert driver.crawl().run.alarms == ("7 of the site's 21 pages and documents were deleted",)
    for icon in icons:
        del site[icon]
    assert driver.crawl().status == 0


def test_waiting_on_retry_after_is_said_and_leaves_a_gap(driver, site):
    answers = [Reply("Back soon", 503, {"Retry-After": "1"})]
    site.update({"/": links("/a"), "/a": lambda hit: answers.pop() if answers else "fine"})
    assert driver.crawl(retries=1).status == 0
    reason = "HTTP 503 Service Unavailable, asking for a pause of 1 s"
    assert driver.warnings == [f"{site.origin}/a: {reason} (Retry-After); waiting"]
    assert [(each.kind, each.reason) for each in driver.archive.history(site.origin + "/a")] == [
        ("gap", reason),
        ("added", None),
    ]


def test_a_run_that_ends_while_it_waits_has_failed(driver, site):
    site["/"] = "home"
    driver.crawl()
    site.intercept = lambda hit: Reply("Back soon", 503, {"Retry-After": "600"})
    result = driver.command("crawl", "--max-time", "1", "--retries", "2", "--quiet")
    assert (result.status, "pause of 600 s" in result.err, "nothing" in result.out) == (1, True, False)
    assert driver.captures()["/"].check == "failed"


def test_alternates_that_wait_for_the_pages_are_no_backlog(driver, site):
    pages = Publisher(site, [("docs", 50)])
    pages.extra = lambda path: "".join(f'<link rel="shortlink" href="{path}?twin={n}">' for n in range(4))
    pages.publish()
    assert [driver.crawl(max_pages=12).status for _ in range(4)] == [0] * 4


def test_a_watched_tool_is_asked_for_in_every_run(driver, site):
    site.update({"/": links("/login"), "/login": '<p>Members</p><input type="password">'})
    driver.crawl(watch_urls=["/login"])
    site["/login"] = '<p>Members only</p><input type="password">'
    assert driver.crawl().run.alarms == (f"the watched {site.origin}/login was modified",)
