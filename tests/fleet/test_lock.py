"""The writer's lock on storage that does not carry the kernel's locks from one machine to another."""

import os
import time

from harvester.archive.lock import STALE_SECONDS


def test_a_writer_on_another_machine_is_respected_until_it_falls_silent(driver, site):
    site["/"] = "<p>Hello</p>"
    driver.crawl()
    (lock := driver.path / "work/lock").write_text("process 7 on elsewhere\nanother-kernel\n")
    refused = driver.command("crawl")
    assert (refused.status, "process 7 on elsewhere" in refused.err) == (5, True)
    os.utime(lock, (time.time() - STALE_SECONDS - 1,) * 2)
    assert driver.command("crawl").status == 0
    assert lock.read_text() == ""
