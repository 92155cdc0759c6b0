import random
from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from harvester.config.schedule import Schedule, interval
from harvester.config.site import SiteRecord
from harvester.reports.verdict import Condition, verdict
from harvester.sites.jobs import Job
from harvester.sites.listing import next_run
from harvester.sites.standing import Standing

ZONES = "UTC", "Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"
START, MINUTE, HOUR, DAY = datetime(2026, 1, 1, tzinfo=UTC), timedelta(minutes=1), timedelta(hours=1), timedelta(1)


def harvests(schedule, lines):
    """Those of the cron lines that harvest. Each starts up to three seconds late."""
    rng, due, before, made = random.Random(1), lines[0], lines[0], []
    for line in lines:
        now = line + timedelta(seconds=3 * rng.random())
        if due - schedule.slack(now - before) <= now:
            made.append(line)
            due = schedule.after(max(now, due))
        before = now
    return made


def lines_every(pause, span, start=START):
    return [start + number * pause for number in range(span // pause)]


@pytest.mark.parametrize("zone", ZONES[1:5])
@pytest.mark.parametrize("cron", ["30 2 * * *", "0 0 * * *", "30 1 * * *", "0 23 * * *", None])
def test_a_daily_schedule_runs_once_on_each_day_of_a_year(zone, cron):
    made = harvests(Schedule(cron=cron, timezone=zone), lines_every(30 * MINUTE, 365 * DAY))
    days = Counter(each.astimezone(ZoneInfo(zone)).date() for each in made)
    assert {days[date(2026, 1, 2) + number * DAY] for number in range(360)} == {1}


def test_an_hour_that_is_skipped_or_repeated():
    schedule = Schedule(cron="30 2 * * *", timezone="Europe/Berlin")
    assert schedule.after(datetime(2026, 3, 28, 12, tzinfo=UTC)) == datetime(2026, 3, 29, 1, tzinfo=UTC)
    first = schedule.after(datetime(2026, 10, 24, 12, tzinfo=UTC))
    assert first == datetime(2026, 10, 25, 0, 30, tzinfo=UTC)
    later = {schedule.after(first + minutes * MINUTE) for minutes in range(120)}
    assert later == {datetime(2026, 10, 26, 1, 30, tzinfo=UTC)}


@pytest.mark.parametrize("zone", ZONES)
def test_a_nightly_line_never_skips_a_night_whatever_its_hour_and_zone(zone):
    for minutes in range(0, 24 * 60, 45):
        lines = lines_every(DAY, 330 * DAY, START + minutes * MINUTE)
        assert harvests(Schedule(timezone=zone), lines) == lines
    on_its_clock = [datetime(2026, 1, 1, 0, 30, tzinfo=ZoneInfo(zone)) + number * DAY for number in range(365)]
    lines = [each.astimezone(UTC) for each in on_its_clock]
    assert harvests(Schedule(timezone=zone), lines) == lines
    assert harvests(Schedule("1w", timezone=zone), lines) == lines[::7]


@pytest.mark.parametrize(("every", "minutes"), [("5m", 5), ("1h", 60), ("6h", 360), ("36h", 2160)])
def test_an_interval_does_not_drift(every, minutes):
    made = harvests(Schedule(every, timezone="UTC"), lines_every(5 * MINUTE, 10 * DAY))
    assert {later - earlier for earlier, later in pairwise(made)} == {minutes * MINUTE}


@pytest.mark.parametrize("cron", [None, "30 2 * * *"])
def test_missed_nights_are_made_up_once(cron):
    back = START + 5 * DAY + 12 * HOUR
    made = harvests(Schedule(cron=cron, timezone="UTC"), [START, *lines_every(MINUTE, 11 * HOUR, back)])
    assert made == [START, back]


def test_the_next_time_is_always_later():
    rng = random.Random(1)
    for _ in range(1000):
        cron = rng.choice([None, "*/20 * * * *", "15 1-3 * * *", "0 2 * * 0", "@monthly"])
        schedule = Schedule(rng.choice(["1s", "90m", "1d", "2w"]), cron, rng.choice(ZONES))
        last = START + rng.choice([66, 87, 93, 248, 276, 297, 304]) * DAY + rng.randrange(86_400) * MINUTE / 60
        assert last < schedule.after(last) <= last + 32 * DAY


def test_a_clock_that_is_put_back_stops_no_site():
    schedule, ahead = Schedule(timezone="UTC"), START + 400 * DAY
    of = Standing(SiteRecord(), ("https://a.example/",), added=ahead)
    job = Job(1, "a", "harvest", {}, "", "done", ahead, ahead, ahead, False, 0, None, {})
    harvested = replace(of, good_started=ahead)
    assert [next_run(of, schedule, None, START), next_run(harvested, schedule, job, START)] == [START, START]
    assert next_run(harvested, schedule, replace(job, asked=START, finished=START), START + HOUR) == START + DAY


@pytest.mark.parametrize(
    ("schedule", "levels"),
    [
        (Schedule(), {1: "good", 2: "doubtful", 4: "bad"}),
        (Schedule("1w"), {8: "good", 9: "doubtful", 11: "bad"}),
        (Schedule(cron="0 3 * * 4"), {1: "good", 2: "doubtful"}),  # It began on a Thursday, before three.
        (Schedule("365d"), {365: "good", 369: "bad"}),
        (Schedule(paused=True), {900: "good"}),
    ],
)
def test_health_goes_by_the_schedule(schedule, levels):
    of, schedule = Condition(False, True, START, START), replace(schedule, timezone="UTC")
    assert {days: verdict(of, schedule, START + days * DAY).level for days in levels} == levels


@pytest.mark.parametrize(
    ("schedule", "status", "days"),
    [(Schedule("30d"), 0, 30), (Schedule("30d"), 1, 1), (Schedule("30d"), 3, 30), (Schedule(cron="@monthly"), 1, 31)],
)
def test_a_long_interval_is_tried_again_the_day_after_a_failure(schedule, status, days):
    job = Job(1, "a", "harvest", {}, "", "done", START, START, START, False, status, None, {})
    of = Standing(SiteRecord(), ("https://a.example/",))
    assert next_run(of, replace(schedule, timezone="UTC"), job, START) == START + days * DAY


@pytest.mark.parametrize("last_run", ["r000002", "r000003"])  # Its own, or one since that was stopped.
@pytest.mark.parametrize(
    ("good", "is_stopping", "days"), [(None, False, 1), (START - DAY, False, 1), (None, True, 30), (START, False, 30)]
)
def test_so_is_one_after_an_outage_that_ended_as_partial(last_run, good, is_stopping, days):
    job = Job(1, "a", "harvest", {}, "", "done", START, START, START, is_stopping, 3, None, {"run": {"run": "r000002"}})
    condition = Condition(False, True, START, good, failure=None if good == START else "failed")
    of = Standing(SiteRecord(), ("https://a.example/",), condition=condition, last_run=last_run)
    assert next_run(of, Schedule("30d", timezone="UTC"), job, START) == START + days * DAY


def test_a_stop_puts_off_only_a_harvest_that_was_due(folder):
    folder.sites.add("https://a.example/", name="a", every="6h")
    folder.sites.stop(folder.sites.start_harvest("a").id)
    due = folder.sites.site("a").next_run
    assert due > datetime.now(UTC) + 5 * HOUR
    folder.sites.stop(folder.sites.start_harvest("a").id)
    assert folder.sites.site("a").next_run == due


def test_months_never_pass_for_minutes():
    typed = "6 months", "2 Weeks", "Annual", "every year", "6m", "every 1 minute", "12 hours"
    told = "180d", "2w", "365d", "365d", "6 minutes", "1 minute", "12h"
    assert [str(Schedule(interval(each))) for each in typed] == [f"every {each}" for each in told]
    with pytest.raises(ValueError, match="6 months or 6 minutes"):
        interval("6M")
