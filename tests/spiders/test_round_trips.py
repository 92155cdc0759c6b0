"""Redirects that only set a cookie."""

from itertools import count

import pytest

from spiders.fetch.cookies import Cookies, Offer
from tests.support.driver import assert_warcio_check, everything_in
from tests.support.server import Reply, links, redirect

PASS = "f00dfeed1234abcd"


def bounce(location, cookie=f"pass={PASS}; Path=/", status=302):
    return Reply(status=status, headers={"Location": location, "Set-Cookie": cookie})


def has_pass(hit):
    return PASS in hit.headers.get("cookie", "")


def by_way_of_check(hit):
    if hit.path.startswith("/check?back="):
        return bounce(hit.path.partition("=")[2])
    return not has_pass(hit) and redirect(f"/check?back={hit.path}", 307)


GATES = {
    "itself": lambda hit: not has_pass(hit) and bounce(hit.path, status=301),
    "check": by_way_of_check,
    "no way back": lambda hit: not has_pass(hit) and bounce(hit.path.partition("?")[0] + "?detect=1"),
    "refresh": lambda hit: (
        not has_pass(hit)
        and Reply(
            '<meta http-equiv="refresh" content="0">',
            headers={"Set-Cookie": f"p={PASS}; Path=/", "Content-Type": "text/html"},
        )
    ),
}


@pytest.mark.parametrize("gate", GATES)
def test_a_gate_changes_nothing_and_is_passed_once_in_a_run(driver, site, gate):
    site.update(
        {"/": links("/a", "/b", "/no"), "/a": "<p>A", "/b": "<p>B", "/robots.txt": "User-agent: *\nDisallow: /no"}
    )
    driver.crawl()
    plain = driver.crawl().run.requests
    site.intercept = GATES[gate]
    report = driver.crawl()
    assert (report.status, list(driver.archive.changes(run="latest"))) == (0, [])
    assert report.run.requests <= plain + 2
    assert "/no" not in site.asked()


@pytest.mark.parametrize("workers", [1, 2])
def test_the_cookie_reaches_no_file_and_no_other_host(driver, site, new_site, request, workers):
    other = new_site()
    other.fallback = "theirs"
    site["/"] = links("/a") + f'<img src="{other.origin}/i.png">'
    site["/a"] = Reply(f"<p>Session {PASS}", headers={"Set-Cookie": f"pass={PASS}"})
    site.intercept = by_way_of_check
    shared = {"workers": 2, "redis": request.getfixturevalue("redis_server").url} if workers > 1 else {}
    assert driver.crawl(**shared).status == 0
    assert driver.archive.cat(site.origin + "/a") == b"<p>Session withheld"
    assert PASS not in everything_in(driver.path) + "".join(driver.warnings)
    assert {hit.headers.get("cookie") for hit in other.hits} == {None}
    site["/a"] = ""
    assert (driver.crawl(**shared).status, driver.kinds()) == (3, {})
    assert_warcio_check(*driver.warcs())


def test_a_trip_by_another_host_a_loop_and_true_redirects(driver, site, new_site):
    other, sessions = new_site(), count()
    other.fallback = lambda hit: (
        bounce(f"{site.origin}/back?to=sso", "theirs=1") if "?" in hit.path else Reply(status=404)
    )
    site.update({"/": links("/french", "/sso", "/loop", "/moved"), "/sso": "<p>S", "/loop": "<p>L", "/moved": "<p>M"})
    site.update({"/french": bounce("/new", "lang=fr"), "/new": "<p>New", "/back?to=sso": bounce("/sso", f"p={PASS}")})
    driver.crawl()
    site["/sso"] = lambda hit: "<p>S" if has_pass(hit) else redirect(f"{other.origin}/id?r={site.origin}/sso", 302)
    site["/loop"] = lambda hit: bounce("/loop", f"n={next(sessions)}")
    site["/moved"] = bounce("/new", "balancer=1")
    report = driver.crawl()
    assert driver.kinds() == {"/moved": "modified"}
    assert report.failures == {site.origin + "/loop": "it redirects in a loop, even with the cookie that it sets"}
    assert not any("lang" in hit.headers.get("cookie", "") for hit in site.hits if hit.path in ("/", "/sso", "/moved"))
    site.asked()
    driver.crawl()
    assert [hit.path for hit in site.hits].count("/new") == 1
    assert sorted(path for path in site.asked() if path in ("/french", "/moved")) == ["/french", "/moved"]


@pytest.mark.parametrize("status", [200, 403, 503])
def test_a_cookie_with_a_slow_refresh_is_taken_whatever_the_status(driver, site, status):
    wait = Reply("<meta http-equiv=refresh content=10>Wait", status, {"Set-Cookie": f"p={PASS}"})
    site.update({"/": links("/a"), "/a": lambda hit: "<p>A" if has_pass(hit) else wait})
    assert driver.crawl(retries=1).status == 0
    assert driver.archive.cat(site.origin + "/a") == b"<p>A"


def test_a_hop_that_robots_txt_forbids_is_not_taken_and_replaces_nothing(driver, site):
    site.update({"/": links("/a"), "/a": "<p>A", "/robots.txt": "User-agent: *\nDisallow: /check"})
    driver.crawl()
    site["/a"] = by_way_of_check
    assert (driver.crawl().status, driver.kinds()) == (3, {})
    assert not any(path.startswith("/check") for path in site.asked())


def test_a_loop_that_was_stored_gives_way_to_the_page(driver, site, monkeypatch):
    site.update({"/": links("/a"), "/a": lambda hit: "<p>A" if has_pass(hit) else bounce("/a")})
    with monkeypatch.context() as patch:
        patch.setattr("spiders.fetch.round_trips.RoundTrips.answer", lambda self, errand: errand.ask())
        driver.crawl()
    assert driver.captures()["/a"].status == 302
    driver.crawl()
    assert driver.archive.cat(site.origin + "/a") == b"<p>A"


@pytest.mark.parametrize(
    ("private", "reached"), [((), [True, True, True, False, False]), (["https://a.test"], [True] + [False] * 4)]
)
def test_where_a_cookie_goes(private, reached):
    cookies = Cookies(private, [])
    cookies.keep([Offer("https://a.test/", "s=1; Domain=a.test")])
    origins = ("https://a.test", "http://a.test", "https://x.a.test", "https://a.test:8443", "https://b.test")
    assert [cookies.header(f"{origin}/p", []) == "s=1" for origin in origins] == reached
