from datetime import UTC, datetime, timedelta

import pytest

from harvester.archive.records import Notes
from harvester.changes.compare import validators
from harvester.changes.policy import is_resting
from harvester.http.head import parse_head
from harvester.times import stamp

NOW = datetime(2026, 6, 1, tzinfo=UTC)
NOON, LATER = "Mon, 01 Jun 2026 12:00:00 GMT", "Mon, 01 Jun 2026 12:00:01 GMT"


@pytest.mark.parametrize(
    ("dead_days", "asked_days", "rests"),
    [(5, 0, False), (41, 1, True), (51, 11, False), (2000, 89, True), (2000, 91, False)],
)
def test_dead_urls_back_off_up_to_90_days(dead_days, asked_days, rests):
    notes = Notes(dead_since=stamp(NOW - timedelta(dead_days)), asked=stamp(NOW - timedelta(asked_days)))
    assert is_resting(notes, NOW) is rests


@pytest.mark.parametrize(
    ("date", "etag", "kept"),
    [
        (LATER, '"6a1d7440-5"', ('"6a1d7440-5"', NOON)),
        (NOON, '"6a1d7440-5"', (None, None)),
        (NOON, 'W/"hash"', ('W/"hash"', None)),
    ],
)
def test_validators_made_in_the_second_of_an_edit_are_not_kept(date, etag, kept):
    head = parse_head(f"HTTP/1.1 200 OK\r\nDate: {date}\r\nLast-Modified: {NOON}\r\nETag: {etag}\r\n\r\n".encode())
    assert validators(head) == kept
