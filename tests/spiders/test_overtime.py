import signal
import threading

import pytest

from harvester.process.supervisor import supervise
from tests.support.server import links

ENDLESS = "<p>" + "a" * 80


@pytest.fixture
def trapped(driver, site):
    """An archive with a noise rule that would take years on one page."""
    site.update({"/": links("/quick", "/slow"), "/quick": "one", "/slow": "<p>Short"})
    driver.crawl()
    with (driver.path / "harvester.toml").open("a") as file:
        file.write('\n[[noise]]\npattern = "(a+)+b"\n')
    site.update({"/quick": "two", "/slow": ENDLESS})
    return driver


def test_no_page_outlasts_max_time(trapped, site, monkeypatch):
    monkeypatch.setattr("harvester.harvest.stop._GRACE_SECONDS", 0)
    monkeypatch.setattr("harvester.process.overtime._TICK_SECONDS", 0.05)
    before = trapped.state()["/slow"]
    report = trapped.crawl(max_time=2, full=True, supervisor=supervise)
    assert (report.status, report.run.outcome) == (0, "stopped")
    assert (trapped.state()["/slow"], trapped.captures()["/slow"].check) == (before, "deferred")
    assert any(f"reading {site.origin}/slow" in warning for warning in trapped.warnings)
    assert signal.getitimer(signal.ITIMER_VIRTUAL) == (0, 0)
    site["/slow"] = "<p>Short once more"
    trapped.crawl()
    assert trapped.state() == site.truth()


def test_no_page_outlasts_sigterm(trapped, site):
    asked = threading.Event()
    site["/slow"] = lambda hit: asked.set() or ENDLESS
    with trapped.spawn("--full") as process:
        try:
            assert asked.wait(60)
            threading.Timer(0.5, process.terminate).start()
            error = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, "stopped by SIGTERM" in error) == (3, True)
    assert trapped.archive.runs()[-1].outcome == "interrupted"
    assert trapped.command("verify").status == 0
