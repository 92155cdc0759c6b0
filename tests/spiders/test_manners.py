from datetime import timedelta
from itertools import pairwise

import pytest

from harvester import HarvesterError
from spiders.fetch.robots import parse_rules, rule_lines
from tests.support.server import Reply, links, redirect


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        (b"\xef\xbb\xbfUser-agent: *\rDisallow: /a", False),
        ("User-agent: *\nDisallow: /a".encode("utf-16"), False),
        (b"User-agent: *\nDisallow: /\n\nUser-agent: HARVESTER/2\nAllow: /", True),
        (b"User-agent: Harvest\nDisallow: /", True),
        (b"User-agent: harvester\nDisallow: /x\nSitemap: /s\nDisallow: /*/$", False),
        (b"User-agent: harvester\nDisallow: /x\n\nUser-agent: harvester\nDisallow: /a", False),
        (b"User-agent: *\nDisallow: /a\nAllow: /a", True),
        (b"User-agent: *\nDisallow: /\nAllow: /a/index.html", False),
        (b"User-agent: *\nDisallow: /A", True),
        (b"#" * 500_000 + b"\nUser-agent: *\nDisallow: /a", False),
    ],
    ids=range(10),
)
def test_robots_rules(text, allowed):
    assert (parse_rules(rule_lines(iter([text]))).refusal("https://a.test/a/") is None) is allowed


@pytest.mark.parametrize(
    ("rules", "target", "allowed"),
    [
        ("Disallow: /*?*|Allow: /*.js", "/app.js?ver=6", True),
        ("Disallow: /*?*|Allow: /*.js", "/page?ver=6", False),
        ("Allow: /*?a|Disallow: /page", "/page?a", False),
        ("Disallow: /a:b,c|Allow: /a*cdef", "/a:b,cdef", True),
        ("Disallow: /*?a=1&b|Allow: /p?a=1&b", "/p?a=1&b", True),
        ("Disallow: /é|Allow: /*page", "/%C3%A9page", False),
        ("Disallow: /%61%62|Allow: /abc", "/abc", True),
        ("Disallow: /|Allow: /$", "/", True),
        ("Disallow: /|Allow: /$", "/$a", False),
        ("Disallow: /*.php$", "/a.php/b.php", False),
        ("Disallow: /*.php$", "/a.php?b", True),
        ("Disallow: /*?", "/wiki/Why%3F", True),
        ("Disallow: /*?", "/wiki?", False),
        ("Disallow: /?to=Special:", "/?to=Special%3aSearch", False),
        ("Disallow: /a-%2A", "/a-*", False),
        ("Disalow /a", "/a", False),
        ("Disallow:|User-agent: other|Disallow: /", "/a", True),
        ("Disallow: /", "/robots.txt", True),
    ],
)
def test_the_longest_rule_wins_as_it_is_written(rules, target, allowed):
    assert (parse_rules(["User-agent: *", *rules.split("|")]).refusal(f"https://a.test{target}") is None) is allowed


def test_a_new_rule_is_a_gap_not_a_deletion(driver, site):
    site.update({"/": links("/a"), "/a": "page"})
    driver.crawl()
    site.update({"/robots.txt": redirect("/rules"), "/rules": "User-agent: *\nDisallow: /a"})
    site.asked()
    assert driver.crawl().status == 0
    assert "/a" not in site.asked()
    capture = driver.captures()["/a"]
    assert (capture.check, capture.problem) == ("excluded", "robots.txt forbids it")


@pytest.mark.parametrize("status", [429, 500, 503])
def test_nothing_is_asked_for_while_robots_txt_fails(driver, site, status):
    site.update({"/": "home", "/robots.txt": Reply(status=status)})
    with pytest.raises(HarvesterError, match=f"HTTP {status}"):
        driver.crawl()
    assert site.asked() == []


def test_after_a_month_without_robots_txt_its_last_rules_hold(driver, site, monkeypatch):
    site.update({"/": links("/a"), "/a": "page", "/robots.txt": "User-agent: *\nDisallow: /a"})
    driver.crawl()
    site["/robots.txt"] = Reply(status=500)
    assert driver.crawl().status == 1
    monkeypatch.setattr("spiders.fetch.robots._PATIENCE", timedelta())
    site.asked()
    assert (driver.crawl().status, site.asked()) == (3, ["/"])


def test_a_forbidden_robots_txt_means_no_rules(driver, site):
    site.update({"/": "home", "/robots.txt": Reply(status=403)})
    assert driver.crawl().status == 0


def test_crawl_delay_is_never_undercut(driver, site):
    site.update({"/": links("/a", "/b"), "/robots.txt": "User-agent: *\nCrawl-delay: 0.1"})
    site.list([])
    driver.crawl()
    assert min(later.time - hit.time for hit, later in pairwise(site.hits)) >= 0.1


def test_retry_after_is_waited_for(driver, site):
    replies = [Reply(status=429, headers={"Retry-After": "1"}), "here"]
    site.update({"/": links("/a"), "/a": lambda hit: replies.pop(0)})
    assert driver.crawl(retries=1).status == 0
    first, second = (hit.time for hit in site.hits if hit.path == "/a")
    assert second - first >= 1


def test_a_long_retry_after_ends_the_visit(driver, site):
    site.update({"/": links(*"abcdefgh"), "/a": Reply(status=503, headers={"Retry-After": "86400"})})
    report = driver.crawl(concurrency=1, retries=1)
    assert (report.status, report.run.failed, site.asked()) == (3, 8, ["/", "/a"])


def test_the_default_rate_is_gentle(driver, site):
    site["/"] = links("/a", "/b")
    driver.crawl(delay=None, concurrency=None)
    assert site.hits[-1].time - site.hits[0].time >= 0.09 * (len(site.hits) - 2)


def test_a_host_that_goes_down_is_left_in_peace(driver, site):
    site["/"] = links(*map(str, range(60)))
    site.intercept = lambda hit: (
        hit.path != "/robots.txt" and any(each.path[1:].isdigit() for each in site.hits) and Reply(status=502)
    )
    assert driver.crawl().run.failed == 60
    assert len(site.asked()) < 25


def test_a_broken_section_does_not_stop_the_rest(driver, site):
    site.update({"/": links(*map(str, range(30)), "/last"), "/last": "page"})
    site.intercept = lambda hit: hit.path[1:].isdigit() and Reply(status=500)
    driver.crawl()
    assert driver.state() == site.truth()


def test_the_user_agent_is_honest(driver, site):
    site["/"] = "home"
    driver.crawl(contact="archive@example.org")
    assert all(hit.headers["user-agent"].startswith("Harvester/") for hit in site.hits)
    assert site.hits[0].headers["user-agent"].endswith("+archive@example.org)")


@pytest.mark.parametrize("cookies", [False, True])
def test_cookies_are_sent_only_when_asked_for_and_never_stored_as_sent(driver, site, cookies):
    site.update({"/": Reply(links("/a"), headers={"Set-Cookie": "id=7"}), "/a": "page"})
    driver.crawl(cookies=cookies)
    assert [hit.headers.get("cookie") for hit in site.hits if hit.path == "/a"] == ["id=7" if cookies else None]
    fields, block = driver.records("request")["/a"]
    assert b"id=7" not in block
    assert fields.get("Harvester-Withheld") == ("Cookie" if cookies else None)


def test_links_that_act_on_the_site_are_followed_only_when_asked_for(driver, site):
    site.fallback = "page"
    site["/"] = (
        links("/?do=edit", "/?action=view") + '<a rel=nofollow href="/?do=recent"><a rel=nofollow href="/?page=2">'
    )
    driver.crawl(detect_impostors=False)
    assert sorted(site.asked()) == ["/", "/?action=view", "/?page=2"]
    driver.crawl(follow_actions=True)
    assert {"/?do=edit", "/?do=recent"} < set(site.asked())
