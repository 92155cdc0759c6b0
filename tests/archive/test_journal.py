"""What a commit makes of a journal, however many URLs it has."""

import random
import tracemalloc

import pytest

from harvester import HarvesterError
from harvester.archive import log, scratch
from harvester.archive.commit import commit_finished
from harvester.archive.layout import Layout
from harvester.archive.records import Check, Entry, How, Notes, Place
from harvester.archive.run import RunWriter
from harvester.archive.warc_store import Written


@pytest.fixture
def layout(tmp_path):
    (layout := Layout(tmp_path)).work.mkdir()
    return layout


@pytest.fixture
def run(layout):
    return RunWriter(layout, None, "crawl", {}, {})


def enter(run, url, kind):
    n = run.next_entry_number()
    entry = Entry(n, url, run.clock.now(), kind, 200, f"<urn:x:{n}>", 0, "", "", "")
    (run.folder / "a.warc.gz").write_bytes(bytes(n))
    run.log_entry(entry, Written(entry.record, Place("a.warc.gz", n - 1, 1), n), kind)
    return entry


def committed(layout, run):
    run.end("complete", {}, [])
    return commit_finished(layout, run.folder)


def test_the_last_word_on_each_url_counts(layout, run, monkeypatch):
    monkeypatch.setattr("harvester.archive.run._MOST_WAITING", 0)
    monkeypatch.setattr("harvester.archive.run._FLUSH_FACTS", 0)
    now = run.clock.now()
    run.log_wait("/retried", "asked to wait")
    run.log_check(Check("/retried", None, How.FAILED, now, "timeout"), "failed")
    enter(run, "/retried", "added")
    run.log_check(Check("/twice", enter(run, "/twice", "modified").n, How.FETCHED, now), "unchanged")
    run.log_check(Check("/gone", None, How.FAILED, now, "timeout"), "failed")
    run.log_check(Check("/gone", None, How.ABSENT, now, "caf\udce9"), "broken")
    run.log_move(enter(run, "/old", "deleted"), enter(run, "/new", "added"))
    for url, depth in (("/a", 1), ("/b", 2), ("/a", 3)):
        run.log_notes(url, Notes(depth=depth))
    manifest, places = committed(layout, run)
    assert manifest.counts == {"added": 1, "modified": 1, "broken": 1, "moved": 1, "requests": 5, "warc_bytes": 4}
    assert dict(places) == {f"<urn:x:{n + 1}>": ("a.warc.gz", n, 1) for n in range(4)}
    assert list(log.read_lines(layout, manifest, log.NOTES)) == [{"url": "/b", "depth": 2}, {"url": "/a", "depth": 3}]
    groups = map(log.unpack_checks, log.read_lines(layout, manifest, log.CHECKS))
    assert [(each.how, each.reason, each.urls or each.entries) for each in groups] == [
        ("failed", "asked to wait", ["/retried"]),
        ("absent", "caf\udce9", ["/gone"]),
        ("fetched", None, [2]),
    ]


def test_assumed_entries_are_logged_in_order_and_never_all_held(layout, run, monkeypatch):
    monkeypatch.setattr("harvester.archive.run._MOST_WAITING", 500)
    monkeypatch.setattr(log, "_PER_LINE", 1000)
    entries = random.Random(1).sample(range(1, 60_001), 60_000)
    tracemalloc.start()
    try:
        for at in range(0, len(entries), 2000):
            run.log_assumed(iter(entries[at : at + 2000]), run.started)
        manifest, _ = committed(layout, run)
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()
    groups = map(log.unpack_checks, log.read_lines(layout, manifest, log.CHECKS))
    assert [n for group in groups for n in group.entries] == sorted(entries)
    assert manifest.counts["skipped"] == 60_000


def test_a_full_temporary_folder_is_named_as_the_cause():
    tables = scratch.Scratch("CREATE TABLE t (x); PRAGMA max_page_count = 3")
    with pytest.raises(HarvesterError, match=r"full.*TMPDIR"):
        tables.change("INSERT INTO t VALUES (?)", bytes(100_000))
