"""What a run keeps out of memory on a large site, with the thresholds set so low that a small site passes them."""

import random
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime

import pytest

from harvester.changes import audit
from tests.support.driver import Driver
from tests.support.pages import Publisher
from tests.support.server import links


@pytest.fixture
def cramped(monkeypatch):
    monkeypatch.setattr("harvester.harvest.fresh._IN_MEMORY", 3)
    monkeypatch.setattr("harvester.harvest.ledger._IN_MEMORY", 2)
    monkeypatch.setattr("harvester.harvest.ledger._BATCH", 3)
    monkeypatch.setattr("spiders.plan.frontier._BATCH", 4)
    monkeypatch.setattr("harvester.archive.run._MOST_WAITING", 7)
    monkeypatch.setattr("harvester.changes.hashes._MOST_EMBEDDED", 2)


@pytest.mark.usefixtures("cramped")
def test_answers_are_the_same(driver, site):
    pages = Publisher(site, [("docs", 60)])
    site.update({"/first.txt": "twin", "/late": links("/second.txt"), "/second.txt": "twin"})
    pages.extra = lambda path: {"/": links("/first.txt"), "/docs/59.html": links("/late")}.get(path, "")
    pages.publish()
    driver.crawl()
    assert list(driver.records("revisit")) == ["/second.txt"]

    quiet = driver.crawl().run
    assert (quiet.warc_bytes, quiet.unchanged + quiet.skipped, quiet.skipped > 40) == (0, 64, True)
    assert Counter(each.check for each in driver.captures().values())["assumed"] == quiet.skipped

    for number in range(1, 16):
        pages.texts[f"/docs/{number}.html"] = pages.prose()
        pages.texts[f"/new/{number}.html"] = pages.texts.pop(f"/docs/{20 + number}.html")
        del pages.texts[f"/docs/{40 + number}.html"]
    pages.publish()
    assert driver.crawl().run.alarms == ("15 of the site's 64 pages and documents were deleted",)
    assert Counter(driver.kinds().values()) == {"modified": 15, "moved": 15, "deleted": 15}
    assert driver.state() == site.truth()
    assert driver.archive.verify().damage == []


def test_validators_outlast_other_notes_on_a_page_that_is_not_asked_for(driver, site):
    Publisher(site, [("docs", 60)])
    driver.crawl()
    driver.crawl(lastmod="trust", depth=5)  # A new scope marks every page as unread.
    site.hits.clear()
    driver.crawl(lastmod="ignore")
    assert sum(hit.status == 304 for hit in site.hits) > 45


def test_a_sample_of_many_pages_takes_the_stalest():
    rng = random.Random(1)
    pages = [audit.Skippable(f"http://a.test/{n % 2}/{n}", str(n % 2), 100, False) for n in range(20_000)]
    for at in (stale := rng.sample(range(0, 20_000, 2), 5) + rng.sample(range(1, 20_000, 2), 5)):
        pages[at] = pages[at]._replace(age=1000)
    assert set(audit.sample(pages, 10, Counter(page.section for page in pages))) == {pages[at].url for at in stale}


def test_no_question_about_one_page_reads_every_entry(driver, site, monkeypatch):
    pages, asked, connect = Publisher(site, [("docs", 30)]), set(), sqlite3.connect
    driver.crawl()

    def traced(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_trace_callback(asked.add if "index" in str(arguments[0]) else None)
        return db

    monkeypatch.setattr(sqlite3, "connect", traced)
    pages.texts["/docs/1.html"], pages.texts["/new.html"] = pages.prose(), pages.texts.pop("/docs/2.html")
    pages.publish()
    driver.crawl()
    capture = driver.archive.find(site.origin + "/docs/1.html")
    for key in (capture.url, capture.digest, capture.warc, f"sha256:{capture.sha256}"):
        driver.archive.cat(key)
    driver.archive.history(site.origin + "/new.html")
    with closing(connect(driver.path / "cache/index.sqlite")) as db:
        queries = [each for each in asked if each.startswith(("SELECT", "UPDATE", "WITH"))]
        steps = {step[3] for query in queries for step in db.execute(f"EXPLAIN QUERY PLAN {query}")}
    assert any("entries_by_payload" in step for step in steps)
    # Planning reads what stands, once.
    assert {step for step in steps if re.match(r"SCAN (e|entries)\b", step)} == {"SCAN e USING INDEX entries_standing"}


@pytest.mark.usefixtures("cramped")
@pytest.mark.parametrize("lastmod", ["audit", "trust"])
def test_the_quick_way_to_skip_pages_skips_no_others(driver, site, tmp_path, monkeypatch, lastmod):
    today = datetime.now(UTC)
    forms = [
        "2020-05-01",
        "2020-05-01T10:00:00+02:00",
        "2020",
        f"{today:%Y}",
        f"{today:%Y-%m}",
        f"{today:%F}",
        "2999-01-01",
        None,
    ]
    dates = {f"/{number}": forms[number % len(forms)] for number in range(64)}
    site.update({"/": "home", **{path: f"page {path}" for path in dates}})
    site.list(dates)
    driver.crawl()
    site.list(dates | {"/0": "2020-05-02", "/1": "2019-01-01"})
    slow = Driver(shutil.copytree(driver.path, tmp_path / "copy"), site)
    checks = []
    for each in (driver, slow):
        each.crawl(lastmod=lastmod, max_age="100000d")
        checks.append({path: capture.check for path, capture in each.captures().items()})
        monkeypatch.setattr("spiders.plan.planner.Planner._skip_the_plain", lambda self, now: None)
    assert checks[0] == checks[1]
    assert Counter(checks[0].values())["assumed"] > 10
