import gzip
import secrets
from datetime import date, timedelta

import pytest

from tests.support.server import Reply, Wire, links

OK = b"HTTP/1.1 200 OK\r\n"
TRAP = {"limits": {"trap_urls": 40}}


@pytest.mark.parametrize(
    ("limit", "answer"),
    [
        ({"body_size": 1000}, Wire([OK + b"Content-Length: 99999999999\r\n\r\n"], pause=100)),
        ({"body_size": 1000}, Wire([OK + b"\r\n" + bytes(2000)], pause=100)),
        ({"inflated_size": 10_000}, Reply(gzip.compress(bytes(1_000_000)), headers={"Content-Encoding": "gzip"})),
        ({"header_size": 1000}, Wire([OK + b"X: y\r\n" * 500], pause=100)),
        ({"header_size": 1000}, Wire([b"HTTP/1.1 100 Go on\r\n\r\n" * 500], pause=100)),
        ({"response_time": 1}, Wire([OK + b"\r\n", *[b"."] * 1000], pause=0.1)),
    ],
    ids=range(6),
)
def test_one_item_past_a_limit_is_refused_by_name(driver, site, limit, answer):
    site.update({"/": links("/big", "/ok"), "/big": answer, "/ok": "fine"})
    report = driver.crawl(limits=limit)
    assert (report.status, driver.state()) == (3, site.truth())
    assert f"limits.{next(iter(limit))}" in report.failures[site.origin + "/big"]


@pytest.mark.parametrize("limit", [{"sitemap_size": 300}, {"sitemap_depth": 0}])
def test_sitemap_limits(driver, site, limit):
    site.update(
        {"/": "home", "/sitemap.xml": "<sitemapindex><sitemap><loc>/sitemap-1.xml</loc></sitemap></sitemapindex>"}
    )
    site["/sitemap-1.xml"] = gzip.compress(b"<urlset>" + b" " * 5000 + b"</urlset>")
    report = driver.crawl(limits=limit)
    assert f"limits.{next(iter(limit))}" in report.failures[site.origin + "/sitemap-1.xml"]


@pytest.mark.parametrize(
    ("name", "start", "onward"),
    [
        ("url_length", "/x?" + "a" * 9000, lambda path: ""),
        ("path_repeats", "/loop/", lambda path: links("loop/")),
        ("path_depth", "/d/", lambda path: links(f"{secrets.token_hex(4)}/", text=secrets.token_urlsafe())),
        ("nesting", "/f", lambda path: f'<iframe src="{path}f">'),
    ],
    ids=range(4),
)
def test_urls_past_a_limit_are_cut_off_and_reported(driver, site, name, start, onward):
    pages = {}
    site.intercept = lambda hit: (
        hit.path.startswith(start[:2]) and "probe" not in hit.path and pages.setdefault(hit.path, onward(hit.path))
    )
    site["/"] = links(start)
    runs = [driver.crawl() for _ in range(2)]
    assert [(each.status, each.run.excluded) for each in runs] == [(0, 1)] * 2
    assert (runs[1].run.added, f"limits.{name}" in driver.warnings[0]) == (0, True)


def days(path):
    day = int(path.rpartition("=")[2])
    return links(f"?day={day + 1}", f"?day={day - 1}", text=f"No events on day {day}")


def months(path):
    year, month = map(int, path.split("/")[2:4])
    first = date(year, month, 1)
    onward = [f"/c/{each:%Y/%m}/" for each in (first + timedelta(31), first - timedelta(1))]
    return links(*onward, *(f"/c/{first:%Y/%m}/{day}" for day in range(1, 29)), text=f"{first:%B %Y}: nothing planned")


def exportable(path):
    year = int(path.rpartition("=")[2])
    return links(f"/c?y={year + 1}", f"/cal.ics?y={year}", text=f"Nothing in {year}")


def branches(path):
    return links(*(f"{name}/" for name in "abcdef"), text="The same page again")


def sessions(name):
    return lambda path: links(*(f"/t/{page}?{name}={secrets.token_hex(16)}" for page in "abc"), text=path[:4])


@pytest.mark.parametrize(
    ("start", "page"),
    [
        ("/c?day=0", days),
        ("/c/2026/01/", months),
        ("/c?y=2026", exportable),
        ("/t/a/", branches),
        ("/t/a", sessions("PHPSESSID")),
        ("/t/a", sessions("v")),
    ],
    ids=["days", "months", "side links", "branches", "named session", "unnamed session"],
)
def test_traps_are_cut_off_reported_and_not_walked_further(driver, site, start, page):
    site.update({"/": links(start, "/real"), "/real": links("/more"), "/more": "real"})
    site.intercept = lambda hit: hit.path.startswith(start[:2]) and "probe" not in hit.path and page(hit.path)
    report = driver.crawl(**TRAP)
    assert (report.status, report.run.excluded > 0, "cut off" in driver.warnings[0]) == (0, True, True)
    assert driver.state().items() >= site.truth().items()
    assert len(site.asked()) < 200
    assert [driver.crawl().run.added for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("form", ["/list?page={}", "/blog/page/{}/", "/archive/{}.html"])
def test_deep_pagination_is_no_trap(driver, site, form):
    for number in range(1, 101):
        site[form.format(number)] = links(
            *[form.format(number + 1)] * (number < 100), f"/item-{number}", text=f"Page {number}"
        )
        site[f"/item-{number}"] = f"Item {number}"
    site["/"] = links(form.format(1))
    driver.crawl(**TRAP)
    assert (driver.state(), driver.warnings) == (site.truth(), [])


def test_long_ids_that_name_different_pages_are_no_sessions(driver, site):
    paths = [f"/doc?id={secrets.token_hex(16)}" for _ in range(30)]
    site.update(
        {path: links(*paths[n + 1 : n + 3], text=f"Document {n}") for n, path in enumerate(paths)},
        **{"/": links(paths[0])},
    )
    driver.crawl(**TRAP)
    assert driver.state() == site.truth()
