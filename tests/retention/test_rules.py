from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harvester import UsageError
from harvester.retention.rules import Rules, kept

START = datetime(2024, 12, 20, tzinfo=UTC)
PERIODS = {"last": "%F %T", "daily": "%F", "weekly": "%G %V", "monthly": "%Y %m", "yearly": "%Y"}
TIMES = st.sets(st.integers(0, 24 * 30) | st.integers(0, 24 * 900), min_size=1, max_size=40).map(
    lambda hours: {START + timedelta(hours=each) for each in hours}
)
COUNTS = st.dictionaries(st.sampled_from(list(PERIODS)), st.integers(1, 6), min_size=1)
WITHIN = st.sampled_from([None, "5h", "10d", "1y"])


def keep(times, within=None, **counts):
    rules = Rules.of(within, **counts)
    return kept(times, rules, rules.cutoff(max(times)))


@given(TIMES, st.sampled_from(list(PERIODS)), st.integers(1, 6))
def test_a_rule_keeps_the_last_state_of_each_of_its_latest_periods(times, name, count):
    last_of = {time.strftime(PERIODS[name]): time for time in sorted(times)}
    oldest = {min(times)} if len(last_of) < count else set()
    assert set(keep(times, **{name: count})) == set(sorted(last_of.values())[-count:]) | oldest


@given(TIMES, COUNTS, WITHIN)
def test_rules_add_up_keep_the_newest_and_change_nothing_a_second_time(times, counts, within):
    together = set(keep(times, within, **counts))
    apart = [keep(times, **{name: count}) for name, count in counts.items()] + [keep(times, within) if within else {}]
    assert together == set().union(*apart)
    assert max(times) in together
    assert set(keep(together, within, **counts)) == together


def test_within_counts_back_from_the_newest_state_and_a_week_starts_on_monday():
    days = [START + timedelta(days=day) for day in range(12)]  # From a Friday to the Tuesday of 2025's first week.
    assert keep(days, "2d") == {days[11]: ["within"], days[10]: ["within"]}
    assert keep(days, last=1, weekly=2) == {days[11]: ["last", "weekly"], days[9]: ["weekly"]}
    assert keep(days, yearly=2) == {days[11]: ["yearly"], days[0]: ["oldest yearly"]}
    assert len(keep(days, "999999999y", last=10**30)) == 12


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({}, "say what to keep"),
        ({"last": 0}, "--keep-last must be a whole number from 1 up"),
        ({"daily": -1}, "--keep-daily"),
        ({"within": "6m"}, "give months as days"),
        ({"within": "30"}, "such as 36h"),
        ({"within": ""}, "such as 36h"),
        ({"within": "0d"}, "longer than nothing"),
    ],
)
def test_a_rule_that_is_missing_or_could_be_misread_is_refused(given, said):
    with pytest.raises(UsageError, match=said):
        Rules.of(**given)
