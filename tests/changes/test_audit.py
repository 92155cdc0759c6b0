import time
from datetime import UTC, datetime, timedelta

import pytest

from harvester.archive.records import Notes
from harvester.changes.budget import Looks, change_rate
from harvester.changes.policy import Action, Policy, decide, is_due
from sitemaps import parse_lastmod
from tests.support.pages import Publisher
from tests.support.server import Reply

SECTIONS = (("docs", 90), ("blog", 60), ("tags", 40), ("team", 4), ("legal", 4))
MONTH = timedelta(days=30)


@pytest.fixture
def pages(driver, site):
    publisher = Publisher(site, SECTIONS)
    driver.crawl()
    site.asked()
    return publisher


def sections(paths):
    return {path.split("/")[1] for path in paths}


def test_a_quiet_run_checks_a_small_rotating_sample_across_sections(driver, site, pages):
    seen = []
    for number in range(4):
        time.sleep(number == 2)  # Long after, the first runs' checks are all of about one age.
        run = driver.crawl().run
        asked = set(site.asked()) - {"/"}
        assert len(asked) == 5 == len(pages.texts) - 1 - run.skipped
        assert sections(asked) >= {"docs", "blog", "tags"}
        seen += asked
    assert len(set(seen)) == 20


def test_a_silent_template_edit_is_caught_at_once_and_teaches_nothing(driver, site, pages):
    pages.footer = lambda path: "New owner"
    pages.publish(honest=False)
    driver.crawl()
    assert driver.state() == site.truth()
    assert {change.extent for change in driver.changes().values()} == {"layout"}
    site.asked()
    driver.crawl()
    assert len(site.asked()) == 6


def test_a_sections_template_widens_the_check_to_that_section(driver, site, pages):
    pages.footer = lambda path: "Tagged" if path.startswith("/tags/") and path != "/tags/" else "Small print"
    pages.publish(honest=False)
    driver.crawl()
    assert driver.state() == site.truth()
    assert len(set(site.asked())) < 75


def test_a_listing_is_checked_with_its_pages_and_then_every_time(driver, site, pages):
    pages.texts["/blog/new.html"] = pages.prose()
    for _ in range(2):
        pages.texts["/blog/"] += "<p>One more post</p>"
        pages.publish(honest=False)
        driver.crawl()
        assert driver.state() == site.truth()
        assert len(set(site.asked())) < 15
    assert driver.archive.status().lastmod.always_asked == [site.origin + "/blog/"]


def test_a_listing_that_is_sampled_before_its_new_page_is_judged_widens_nothing(driver, site):
    pages = Publisher(site, [("blog", 60)])  # The only listing is in every sample.
    driver.crawl()
    pages.texts["/blog/new.html"] = pages.prose()
    pages.texts["/blog/"] += "<p>One more post</p>"
    pages.publish(honest=False)
    driver.crawl()
    assert driver.state() == site.truth()
    assert len(set(site.asked())) < 15


def test_an_audit_that_is_cut_short_is_taken_up_again(driver, site, pages):
    pages.footer = lambda path: "New owner"
    pages.publish(honest=False)
    driver.crawl(budget=120)
    assert driver.state() != site.truth()
    driver.crawl(budget=120)
    assert driver.state() == site.truth()


def test_a_stamp_of_the_build_has_everything_asked_for_and_is_no_change(driver, site, pages):
    for day in (1, 2):
        site.list(dict.fromkeys(pages.texts, f"2025-06-0{day}"))
        site.asked()
        run = driver.crawl().run
        assert set(site.asked()) == set(pages.texts)
    assert run.warc_bytes == 0
    assert driver.archive.status().lastmod.stamped_at_build
    assert driver.crawl().run.skipped > 190


@pytest.mark.parametrize(
    ("lastmod", "noted", "confirmed", "action"),
    [
        ("2026-03-04", "2026-03-04", "2026-03-05T11:00Z", Action.ASK),
        ("2026-03-04", "2026-03-04", "2026-03-05T12:00Z", Action.ASSUME),
        ("2030-01-01T00:00Z", "2030-01-01T00:00Z", "2026-03-05T12:00Z", Action.ASK),
        ("2020-01-01", "2026-03-01", "2026-03-05T12:00Z", Action.ASK),
        ("2020-01-01", "2020-01-01", "2026-02-01T12:00Z", Action.ASK),
    ],
    ids=["day not over everywhere", "day over", "future", "backwards", "too old"],
)
def test_when_a_lastmod_is_believed(lastmod, noted, confirmed, action):
    now, policy = datetime(2026, 3, 5, 12, 0, 1, tzinfo=UTC), Policy("audit", False, MONTH, 2)
    notes, checked = Notes(lastmod=noted), datetime.fromisoformat(confirmed)
    assert decide("https://a.test/", notes, checked, parse_lastmod(lastmod), now, policy) is action


def test_checks_for_max_age_are_spread_and_leave_none_out():
    start = datetime(2026, 1, 1, tzinfo=UTC)
    confirmed = dict.fromkeys((f"https://a.test/{n}" for n in range(3000)), start)
    for day in range(1, 61):
        now = start + timedelta(days=day)
        due = [url for url, time in confirmed.items() if is_due(url, time, now, MONTH)]
        confirmed |= dict.fromkeys(due, now)
        assert 50 < len(due) < 150
        assert now - min(confirmed.values()) <= MONTH


def test_a_server_that_answers_304_for_a_changed_body_loses_our_trust(driver, site):
    def publish(version):
        site.update({f"/{n}": Reply(f"page {n} is at {version}", headers={"ETag": '"frozen"'}) for n in range(30)})

    site["/"] = "home"
    site.list([f"/{n}" for n in range(30)])
    publish(1)
    driver.crawl()
    quiet = driver.crawl().run
    publish(2)
    assert driver.crawl().run.modified == 30
    assert sum(change.since < quiet.started for change in driver.changes().values()) > 15
    assert "answers 304" in driver.warnings[0]
    site.hits.clear()
    driver.crawl()
    assert not any("if-none-match" in hit.headers for hit in site.hits)
    assert list(driver.archive.status().validators.caught) == [site.origin]


def test_a_304_against_a_moved_lastmod_is_checked(driver, site, pages, monkeypatch):
    monkeypatch.setattr("spiders.inspect.validators._SAMPLE", (0, 0))
    site["/docs/7.html"] = Reply("one", headers={"ETag": '"frozen"'})
    driver.crawl(lastmod="ignore")
    site["/docs/7.html"] = Reply("two", headers={"ETag": '"frozen"'})
    site.list(pages.dates | {"/docs/7.html": "2025-12-01"})
    driver.crawl()
    assert driver.kinds() == {"/docs/7.html": "modified"}


def test_child_sitemaps_are_asked_for_conditionally_and_still_count(driver, site, pages):
    site["/sitemap-1.xml"] = site["/sitemap.xml"]
    site["/sitemap.xml"] = "<sitemapindex><sitemap><loc>/sitemap-1.xml</loc></sitemap></sitemapindex>"
    driver.crawl()
    site.hits.clear()
    assert driver.crawl().run.skipped > 190
    assert [hit.status for hit in site.hits if hit.path == "/sitemap-1.xml"] == [304]


def test_a_budget_goes_where_change_is_likeliest_and_starves_none(driver, site):
    paths = [f"/{n}" for n in range(40)]
    site.update(dict.fromkeys(["/", *paths], "calm"))
    site.list(paths)
    seen = set()
    for day in range(20):
        site.update({path: f"calm {path} {day}" for path in paths[:3]})
        site.hits.clear()
        report = driver.crawl(budget=15 if day >= 6 else None)
        if day >= 6:
            assert (report.status, report.run.requests, len(site.hits)) == (0, 15, 15)
            assert sum(each.check == "deferred" for each in driver.captures().values()) == report.run.deferred > 20
            assert len(driver.kinds()) >= 2
            seen.update(site.asked())
    assert seen >= set(paths)


def test_the_estimator_allows_for_changes_between_looks():
    always, half = (change_rate(Looks(1000, changes, 1000.0), 1.0) for changes in (1000, 500))
    assert half == pytest.approx(0.693, abs=0.005)
    assert always > 5


def test_status_gives_honesty_and_coverage(driver, site, pages):
    pages.texts["/"] += "".join(
        f'<a href="{path}">x</a>' for path in [*pages.texts, "/unlisted"] if path != "/team/1.html"
    )
    pages.footer = lambda path: "New owner"
    site["/unlisted"] = "page"
    pages.publish(honest=False)
    site.list(pages.dates | {"/dead": None})
    driver.crawl()
    [status] = driver.command("status", "--json").rows
    assert status["lastmod"]["changed_silently"] == status["lastmod"]["unmoved_checked"] == len(pages.texts)
    assert status["validators"]["checked"] > 0 == status["validators"]["false_304"]
    lists = [status["coverage"][name] for name in ("listed_but_dead", "linked_but_unlisted", "listed_but_unlinked")]
    assert lists == [[site.origin + path] for path in ("/dead", "/unlisted", "/team/1.html")]
    assert "199 of 199 checks (100%)" in driver.command("status").out


def test_a_growing_site_with_many_sitemaps_starves_no_old_page(driver, site):
    old = [f"/old{n}" for n in range(8)]
    site.fallback = lambda hit: Reply(status=404) if "probe" in hit.path or "." in hit.path else f"page {hit.path}"
    children = [f"/sitemap-{n}.xml" for n in range(14)]
    site["/sitemap.xml"] = (
        f"<sitemapindex>{''.join(f'<sitemap><loc>{each}</loc></sitemap>' for each in children)}</sitemapindex>"
    )
    asked = set()
    for day in range(12):
        for number, child in enumerate(children):
            site.list([*old, f"/new-{chr(97 + day)}-{chr(97 + number)}"], child)
        site.hits.clear()
        driver.crawl(budget=13 if day else None)
        asked |= {hit.path for hit in site.hits if day}
    assert asked >= {*old, *children}


def test_a_date_that_moves_ahead_of_its_page_is_not_used_up(driver, site, pages):
    site.list(pages.dates | {"/docs/77.html": "2025-12-01"})
    driver.crawl()
    site["/docs/77.html"] += "<p>At last</p>"
    driver.crawl()
    assert driver.state() == site.truth()


def test_a_sitemaps_304_is_not_believed_for_ever(driver, site):
    site.update({"/": "home", "/orphan": "page"})
    for paths in (["/"], ["/", "/orphan"]):
        site.list(paths)
        site["/sitemap.xml"] = Reply(site["/sitemap.xml"], headers={"ETag": '"frozen"'})
        driver.crawl(max_age=0.001)
    assert driver.state() == site.truth()


def test_a_seeds_304_is_taken_back_with_the_others(driver, site):
    def publish(version):
        site.update({path: Reply(f"{path} is at {version}", headers={"ETag": '"frozen"'}) for path in ("/", "/a")})

    site.list(["/a"])
    for version in ("one", "two"):
        publish(version)
        driver.crawl()
    assert driver.kinds() == {"/": "modified", "/a": "modified"}
