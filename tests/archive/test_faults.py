"""Whatever stops a run, no committed run is lost, nothing half-done looks whole, and nothing is logged twice."""

import errno
import json
import os
import random
import resource
import shutil
import signal
import threading
import time
import zlib
from collections import Counter
from itertools import count
from pathlib import Path

import pytest

from harvester.archive.journal_reading import read_journal
from harvester.archive.run import RunWriter
from tests.support.driver import Driver, assert_warcio_check
from tests.support.server import Wire, links

PATHS = [f"/{n}" for n in range(12)]


def publish(site, version, paths=PATHS):
    site.update({path: f"<p>{path} {version}" + links(f"{path}/child-{version}") for path in paths})
    site.update({f"{path}/child-{version}": f"child of {path}" for path in paths[:3]}, **{"/": links(*paths)})


def assert_recovers(driver, site, first, before, paths=PATHS):
    assert driver.archive.verify().damage == []
    assert driver.state(first.run) == before
    assert driver.crawl().status == 0
    assert driver.state() == site.truth()
    logged = Counter(driver.short(change.url) for change in driver.archive.changes(first.run))
    assert {path: logged[path] for path in paths} == dict.fromkeys(paths, 1)
    assert driver.archive.verify().damage == []
    assert [path.name for path in (driver.path / "work").iterdir()] == ["lock"]


class Killed(BaseException):
    pass


def test_a_fault_at_every_step_of_the_commit(driver, site, tmp_path, monkeypatch):
    publish(site, 1)
    first, before = driver.crawl().run, site.truth()
    publish(site, 2)
    end = RunWriter.end
    for step in count():
        copy, calls = Driver(Path(shutil.copytree(driver.path, tmp_path / str(step))), site), count()

        def faulty(real, calls=calls, step=step):
            def call(*arguments, **keywords):
                if next(calls) >= step:
                    raise Killed
                return real(*arguments, **keywords)

            return call

        with monkeypatch.context() as patch:

            def end_and_arm(*arguments, patch=patch, faulty=faulty):
                for name in ("fsync", "link", "truncate", "unlink", "rmdir", "mkdir"):
                    patch.setattr(os, name, faulty(getattr(os, name)))
                end(*arguments)

            patch.setattr(RunWriter, "end", end_and_arm)
            try:
                copy.crawl()
                break
            except Killed:
                pass
        assert_recovers(copy, site, first, before)
    assert step > 20


@pytest.mark.parametrize("seed", range(8))
def test_a_power_cut_that_tears_the_journal_and_the_warc_anywhere(driver, site, monkeypatch, seed):
    publish(site, 1)
    first, before, rng = driver.crawl().run, site.truth(), random.Random(seed)
    publish(site, 2)

    def cut(*arguments):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
        patch.setattr(RunWriter, "end", cut)
        patch.setattr("harvester.archive.run._MOST_WAITING", 1 + seed % 3)
        patch.setattr("harvester.archive.run._FLUSH_FACTS", seed % 3)
        driver.crawl()
    for path in (driver.path / "work").glob("r*/*"):
        data = path.read_bytes()
        path.write_bytes(
            data[: rng.randint(len(data) // 4, len(data)) if seed else 0]
            + rng.choice([b"", bytes(500), b"\n00000000\n"])
        )
    assert_recovers(driver, site, first, before)
    assert_warcio_check(*driver.warcs())


def stall_at(site, number):
    """Lets so many pages through, then hangs. Returns the event that is set then."""
    stalled, served = threading.Event(), count()

    def intercept(hit):
        if hit.path[1:].isdigit() and next(served) >= number:
            stalled.set()
            return Wire([b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n"], pause=100)
        return None

    site.intercept = intercept
    return stalled


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_signal_keeps_the_finished_work(driver, site, number):
    paths = [f"/{n}" for n in range(200)]
    publish(site, 1, paths)
    first, before = driver.crawl().run, site.truth()
    publish(site, 2, paths)
    stalled = stall_at(site, 150)
    with driver.spawn() as process:
        assert stalled.wait(60)
        process.send_signal(number)
        error = process.communicate()[1]
    if number != signal.SIGKILL:
        assert (process.returncode, f"stopped by {number.name}" in error) == (3, True)
    site.intercept = lambda hit: None
    assert_recovers(driver, site, first, before, paths)
    interrupted = driver.archive.runs()[1]
    assert (interrupted.outcome, interrupted.modified >= 80) == ("interrupted", True)


@pytest.mark.parametrize("limit", [3000, 60_000])
def test_a_disk_that_fills_up(driver, site, limit):
    publish(site, 1)
    first, before = driver.crawl().run, site.truth()
    site.update({path: random.Random(path).randbytes(30_000) for path in PATHS})

    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    with driver.spawn(preexec_fn=limited) as process:
        error = process.communicate()[1]
    assert (process.returncode, error.count("\n")) == (1, 1)
    assert os.strerror(errno.EFBIG) in error
    assert_recovers(driver, site, first, before)


def test_a_clock_that_jumps_back_does_not_disorder_the_log(driver, site, monkeypatch):
    site["/"] = "one"
    driver.crawl()
    real = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: real() - 3600 * 10**9)
    site["/"] = "two"
    driver.crawl()
    first, second = driver.archive.runs()
    assert first.finished < second.started < driver.changes()["/"].time < second.finished
    assert [driver.archive.cat(site.home, at) for at in ("r1", None)] == [b"one", b"two"]


@pytest.mark.parametrize("limit", [{"max_pages": 6}, {"max_bytes": 2000}])
def test_limits_stop_cleanly_and_the_next_run_takes_up_the_rest(driver, site, limit):
    for version in (1, 2):
        publish(site, version)
        site.update({path: site[path] + "x" * 500 for path in PATHS})
        site.asked()
        report = driver.crawl(concurrency=1, learn_noise=False, **limit)
        assert (report.status, report.run.outcome, report.run.deferred > 0) == (0, "stopped", True)
        assert len(set(site.asked()) & set(PATHS)) <= 7
        for _ in range(9):
            driver.crawl(**limit)
        assert driver.state() == site.truth()


def test_max_time_ends_a_run_that_hangs(driver, site):
    publish(site, 1)
    stall_at(site, 5)
    run = driver.crawl(max_time=2).run
    assert (run.outcome, run.failed, run.added >= 6) == ("stopped", 0, True)


def test_an_empty_line_with_a_matching_checksum_ends_the_journal(tmp_path):
    (tmp_path / "journal").write_bytes(b"00000000\n")
    assert read_journal(tmp_path) is None


def test_a_journal_with_one_fact_on_each_line_is_read(tmp_path):
    facts = [["run", {"started": "2026-01-01T00:00:00Z", "last_entry": 0}], ["notes", "u", {"depth": 1}]]
    texts = [json.dumps(fact).encode() for fact in facts]
    (tmp_path / "journal").write_bytes(b"".join(b"%08x %b\n" % (zlib.crc32(text), text) for text in texts))
    assert list(read_journal(tmp_path).lines()) == [(False, {"url": "u", "depth": 1})]
