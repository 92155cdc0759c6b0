import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.support.driver import Driver
from tests.support.server import Site, links

ESSAY = " ".join(f"word{number}" for number in range(150))


def publish(site, day):
    """The terms and the style change daily. The news goes back on day 3, the offer ends on day 1, the essay moves."""
    essay = "/essay" if day < 1 else "/library/essay"
    site.clear()
    site["/"] = '<link rel="stylesheet" href="/style.css">' + links("/terms", "/news", "/offer", "/about", "/essay")
    site["/"] += links("/library/essay")
    site["/about"] = '<link rel="stylesheet" href="/style.css"><title>About</title><p>Since 1902.</p>'
    site["/terms"] = f'<title>Terms {day}</title><p>Clause number{day} applies.</p><img src="/seal.png">'
    site["/seal.png"] = b"\x89PNG seal %d" % day
    site["/style.css"] = f"h1 {{ color: rgb({day}, 0, 0) }}"
    site["/news"] = f"<p>Story number{day % 3}.</p>"
    site[essay] = f"<p>{ESSAY}{' And an afterword.' * (day > 1)}</p>"
    site.update({"/offer": "<p>A free bun.</p>"} if day == 0 else {})


@pytest.fixture(scope="package")
def days(tmp_path_factory):
    with closing(Site()) as site:
        driver, truths, runs = Driver(tmp_path_factory.mktemp("days") / "archive", site), [], []
        for day in range(4):
            publish(site, day)
            runs.append(driver.crawl(learn_noise=False).run)
            truths.append(site.truth())
        yield SimpleNamespace(site=site, path=driver.path, truths=truths, times=[run.finished for run in runs])


@pytest.fixture
def whole(days, tmp_path):
    """A copy of four harvests."""
    publish(days.site, 3)
    return Driver(shutil.copytree(days.path, tmp_path / "archive"), days.site)


@pytest.fixture
def pruned(whole):
    """By r000005, which kept r000001 and r000004."""
    assert prune(whole, keep_yearly=3).run == "r000005"
    return whole


def prune(driver, **rules):
    return driver.archive.prune(**rules, confirm=lambda plan: True)


def cat(driver, path, at=None):
    return driver.archive.cat(driver.site.origin + path, at).decode("latin-1")
