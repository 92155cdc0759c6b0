import os
import subprocess
import sys

import pytest

from tests.support.server import links

PAGES = {"/": links("/a", "/b"), "/a": links("/deep", text="Page a"), "/b": "<p>Page b", "/deep": "<p>Deep"}


@pytest.fixture
def site(site):
    site.update(PAGES)
    return site


@pytest.fixture
def python(tmp_path):
    """Runs Python in the test's folder, as a user would."""

    def run(*arguments, **variables):
        line = [sys.executable, *map(str, arguments)]
        return subprocess.run(line, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)

    return run


@pytest.fixture
def scrapy_crawl(python, driver, site):
    def run(*more, spider="site", settings="harvester.harvest.scrapy_settings"):
        pairs = (f"url={site.home}", f"archive={driver.path}", "delay=0", "retries=0")
        flags = (part for pair in pairs for part in ("-a", pair))
        return python("-m", "scrapy", "crawl", spider, *flags, *more, SCRAPY_SETTINGS_MODULE=settings)

    return run
