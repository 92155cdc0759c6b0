import time
from datetime import UTC, datetime, timedelta

import pytest

from harvester.errors import UsageError
from harvester.times import Clock, parse_time, stamp
from harvester.urls import Patterns, parse_url


@pytest.mark.parametrize(
    ("text", "end", "start"),
    [
        ("2026-03-04", "2026-03-04T23:59:59.999999Z", "2026-03-03T23:59:59.999999Z"),
        ("20260304102030", "2026-03-04T10:20:30.999999Z", "2026-03-04T10:20:29.999999Z"),
        ("2026-03-04T10:20:30+02:00", "2026-03-04T08:20:30.999999Z", "2026-03-04T08:20:29.999999Z"),
        ("2026-03-04 10:20", "2026-03-04T10:20:59.999999Z", "2026-03-04T10:19:59.999999Z"),
        ("2026-03-04t10:20:30.25z", "2026-03-04T10:20:30.250000Z", "2026-03-04T10:20:30.250000Z"),
    ],
)
def test_a_span_means_its_end_except_as_a_start(text, end, start):
    assert (stamp(parse_time(text)), stamp(parse_time(text, start=True))) == (end, start)


@pytest.mark.parametrize(
    ("text", "why"), [("03/04/2026", "ambiguous"), ("2026-02-30", "day"), ("soon", "not a time"), ("", "not a time")]
)
def test_bad_times_are_refused_with_the_reason(text, why):
    with pytest.raises(UsageError, match=why):
        parse_time(text)


def test_the_clock_never_goes_back(monkeypatch):
    clock = Clock(floor := datetime.now(UTC) + timedelta(days=1))
    first = clock.now()
    monkeypatch.setattr(time, "time_ns", lambda: 0)
    assert floor < first < clock.now()


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("Example.org", "https://example.org/"),
        ("example.org:8443/docs/#top", "https://example.org:8443/docs/"),
        ("localhost:8000", "http://localhost:8000/"),
        ("127.0.0.1:8000/a", "http://127.0.0.1:8000/a"),
        (" http://bücher.example:80/a b ", "http://xn--bcher-kva.example/a%20b"),
    ],
)
def test_typed_urls(typed, url):
    assert parse_url(typed) == url


@pytest.mark.parametrize(
    "typed", ["", "ftp://a.test/", "http://", "not a url", "./folder", "htp:/a", "https://u:secret@a.test/"]
)
def test_bad_urls_are_refused_without_repeating_a_password(typed):
    with pytest.raises(UsageError) as error:
        parse_url(typed)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    ("pattern", "matches", "misses"),
    [
        ("/docs/*", "https://a.test/docs/x?y", "https://a.test/x/docs/"),
        ("/docs/", "https://a.test/docs/x", "https://a.test/docs"),
        ("*.iso", "https://a.test/x.iso", "https://a.test/x.iso.txt"),
        ("*?sort=*", "https://a.test/?sort=1", "https://a.test/xsort=1"),
        ("/café*", "https://a.test/caf%C3%A9", "https://a.test/cafe"),
        (r"re:/\d{4}/", "https://a.test/2026/", "https://a.test/26/"),
    ],
)
def test_patterns(pattern, matches, misses):
    assert Patterns([pattern]).match(matches)
    assert not Patterns([pattern]).match(misses)
