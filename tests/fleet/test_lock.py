"""The writer's lock on storage that does not carry the kernel's locks from one machine to another."""

import os
import signal
import socket
import threading
import time

from harvester.archive.lock import STALE_SECONDS
from tests.support.pages import Publisher


def test_a_writer_on_another_machine_is_respected_until_it_falls_silent(driver, site):
    site["/"] = "<p>Hello</p>"
    driver.crawl()
    (lock := driver.path / "work/lock").write_text("process 7 on elsewhere\nanother-kernel\n")
    refused = driver.command("crawl")
    assert (refused.status, "process 7 on elsewhere" in refused.err) == (5, True)
    os.utime(lock, (time.time() - STALE_SECONDS - 1,) * 2)
    assert driver.command("crawl").status == 0
    assert lock.read_text() == ""


def test_a_machine_of_the_same_name_is_told_from_this_one_before_a_reboot(driver, site, monkeypatch):
    site["/"] = "<p>Hello</p>"
    driver.crawl()
    (lock := driver.path / "work/lock").write_text(f"process 7 on {socket.gethostname()}\nanother-kernel\n")
    os.utime(lock, (time.time() - 30,) * 2)
    monkeypatch.setattr("harvester.archive.lock._uptime", lambda: 1000)
    assert driver.command("crawl").status == 5
    monkeypatch.setattr("harvester.archive.lock._uptime", lambda: 20)
    assert driver.command("crawl").status == 0


def test_a_writer_that_wakes_after_losing_its_lock_alters_nothing(driver, site):
    Publisher(site, [("docs", 200)])
    has_stalled = threading.Event()

    def stall(hit):
        if hit.path == "/docs/150.html" and not has_stalled.is_set():
            run.send_signal(signal.SIGSTOP)
            has_stalled.set()

    site.intercept = stall
    with driver.spawn(site.home) as run:
        try:
            assert has_stalled.wait(60)
            (lock := driver.path / "work/lock").unlink()
            lock.write_text("process 7 on elsewhere\nanother-kernel\n")
            os.utime(lock, (1, 1))
            assert driver.crawl().status == 0
        finally:
            run.send_signal(signal.SIGCONT)
        assert "another writer took over" in run.communicate(timeout=60)[1]
    assert [each.outcome for each in driver.archive.runs()] == ["interrupted", "complete"]
    assert (driver.state(), driver.archive.verify().damage) == (site.truth(), [])
