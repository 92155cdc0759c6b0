import re
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from harvester.archive.layout import Layout
from harvester.archive.reader import Reader
from harvester.reports.health import health, usual_pause
from harvester.times import EPOCH
from tests.support.server import Reply, links
from tests.support.serving import serving


def test_an_archive_that_is_no_longer_harvested_is_not_good(driver, site):
    site["/"] = links()
    run, summary = driver.crawl().run, driver.archive.summary()
    with closing(Reader(Layout(driver.path))) as reader:
        found = {days: health(reader, summary, run, run.finished + timedelta(days)) for days in (-1, 1, 2, 8)}
    assert {days: each.level for days, each in found.items()} == {-1: "doubtful", 1: "good", 2: "doubtful", 8: "bad"}
    assert found[8].reason.startswith("No harvest for 8 days.")
    assert driver.command("status").out.startswith("Health      Good. The last harvest was ")


def test_status_still_names_the_copies_when_a_page_is_damaged(driver, site, tmp_path):
    site["/"] = links()
    driver.crawl()
    driver.archive.replicate(tmp_path / "copy")
    [warc] = driver.warcs()
    warc.chmod(0o644)
    with warc.open("r+b") as file:
        file.seek(int(driver.captures()["/"].warc.rpartition(":")[2]) + 40)
        file.write(bytes(20))
    done = driver.command("status")
    assert (done.status, warc.name in done.err) == (1, True)
    assert done.out.startswith("Health      Needs attention. A capture is damaged.")
    assert f"Copies      {tmp_path / 'copy'}" in done.out
    assert driver.command("status", "--json").rows[0]["coverage"] is None


@pytest.mark.parametrize(
    ("days", "usual"),
    [([0, 30], 0), ([0, 7, 14], 7), ([0, 1, 2, 40, 41], 1), ([0, 1, 2, 3, 4, 7, 8, 9, 10, 11, 14], 3)],
)
def test_a_pause_is_usual_once_it_has_come_twice(days, usual):
    assert usual_pause([EPOCH + timedelta(day) for day in days]) == timedelta(usual)


@pytest.mark.parametrize(("answering", "outcome"), [((), "failed"), (("/robots.txt", "/logo.png"), "partial")])
def test_a_harvest_that_reached_no_page_is_headlined_as_failed(driver, site, answering, outcome):
    site["/"], site["/logo.png"] = '<img src="/logo.png">', b"A logo"
    driver.crawl()
    driver.crawl()
    assert driver.archive.summary().verdict == "No change"
    site.intercept = lambda hit: None if hit.path in answering else Reply(status=503)
    assert driver.crawl().run.outcome == outcome
    assert driver.archive.summary().sentence.startswith("The harvest failed. Changed: not known")
    assert driver.command("status", "--json").rows[0]["health"] == "bad"
    for arguments in (["diff"], ["changes", "--run", "latest"]):
        assert "r000003 failed, so it may have missed changes" in driver.command(*arguments).err
    assert "failed" not in driver.command("changes", "--run", "r2").err
    with serving("-a", driver.path) as server:
        overview = server.get("/").text
        assert [text in overview for text in (">Failed<", ">Needs attention<", "changes not known")] == [True] * 3
        assert "</a> failed, so it may have missed" in server.get("/changes?kind=deleted").text
        assert "</a>, and failed." in server.get("/site").text


def test_an_outage_that_spares_the_pictures_is_no_good_run_for_monitoring(driver, site):
    site["/"], site["/logo.png"] = '<img src="/logo.png">', b"A logo"
    good = driver.crawl().run
    site.intercept = lambda hit: None if hit.path in ("/robots.txt", "/logo.png") else Reply(status=503)
    outage = driver.crawl().run
    assert outage.outcome == "partial"
    found = driver.archive.status((datetime.now(UTC) - outage.started).total_seconds())
    assert found.last_good_run == good
    assert found.alarm.startswith("the last good run, r000001, ended at ")
    assert "\nLast good   r000001, " in driver.command("status").out
    gauges = dict(re.findall(r"^harvester_(\w+)\{.*\} (.*)$", driver.command("metrics").out, re.MULTILINE))
    assert (gauges["last_run_good"], float(gauges["last_good_run_timestamp_seconds"])) == (
        "0",
        good.finished.timestamp(),
    )


def test_a_harvest_that_lost_only_a_picture_is_a_good_run(driver, site):
    site["/"], site["/logo.png"] = '<img src="/logo.png">', b"A logo"
    driver.crawl()
    site.intercept = lambda hit: Reply(status=503) if hit.path == "/logo.png" else None
    run = driver.crawl(lastmod="ignore").run
    found = driver.archive.status("1h")
    assert (run.outcome, found.last_good_run, found.alarm, found.health) == ("partial", run, None, "doubtful")


def test_a_restriction_does_not_pass_for_a_complete_harvest(driver, site):
    site["/"] = links()
    driver.crawl()
    driver.command("redact", site.home, "--reason", "Asked")
    assert "\nLast run    r000002 (restriction), complete, " in driver.command("status").out
