"""Harvester in a user's own Scrapy project, and beside modules that have the names of its own."""

import json

import pytest

SPIDERS = """
import scrapy
from spiders.site import SiteSpider

class Part(SiteSpider):
    name = "part"
    skip = ""

    def wants(self, url):
        return not url.endswith(self.skip)

class Theirs(scrapy.Spider):
    name = "theirs"

    async def start(self):
        yield scrapy.Request(self.url)

    def parse(self, response):
        yield {"kind": type(response).__module__}
"""
TAG = """
class Tag:
    def process_item(self, item):
        print("tagged")
        return item
"""
OWN = 'COMMANDS_MODULE = "harvester.scrapy_commands"\nSPIDER_MODULES = ["mine"]\nITEM_PIPELINES = {"mine.Tag": 300}\n'
ON_OURS = """
from harvester.harvest.scrapy_settings import *
SPIDER_MODULES.append("mine")
ITEM_PIPELINES["mine.Tag"] = 400
"""
SCRIPT = """
import sys
import pipelines
from harvester import Archive

archive = Archive("archive")
for _ in range(2):
    archive.crawl(sys.argv[1], delay=0, scrapy_settings={"ITEM_PIPELINES": {pipelines.Tag: 400}})
archive.changes(), archive.status(), archive.verify(), archive.summary("r000002"), archive.why(sys.argv[1])
import sitemaps, spiders.mine
assert sys.modules["pipelines"] is pipelines and sitemaps.Tag and spiders.mine.Tag
"""


@pytest.mark.parametrize("settings", [OWN, ON_OURS], ids=["own", "on ours"])
def test_a_project_runs_a_subclass_as_a_harvest_and_its_other_spiders_as_ever(tmp_path, driver, scrapy_crawl, settings):
    (tmp_path / "mine.py").write_text(SPIDERS + TAG)
    (tmp_path / "project.py").write_text(settings)
    done = scrapy_crawl("-O", "items.json", spider="theirs", settings="project")
    assert (done.returncode, done.stdout, driver.path.exists()) == (0, "tagged\n", False), done.stderr
    assert json.loads((tmp_path / "items.json").read_text()) == [{"kind": "scrapy.http.response.html"}]
    done = scrapy_crawl("-a", "skip=/a", spider="part", settings="project")
    assert (done.returncode, set(driver.state())) == (0, {"/", "/b"}), done.stderr
    assert "tagged" in done.stdout


def test_a_refusal_is_one_line_and_a_usage_error(scrapy_crawl, driver):
    done = scrapy_crawl("-s", "ROBOTSTXT_OBEY=False")
    assert (done.returncode, done.stderr.count("\n"), driver.path.exists()) == (2, 1, False)
    assert "ROBOTSTXT_OBEY" in done.stderr


@pytest.fixture
def namesakes(tmp_path):
    (tmp_path / "spiders").mkdir()
    for name in ("pipelines.py", "sitemaps.py", "spiders/__init__.py", "spiders/mine.py"):
        (tmp_path / name).write_text(TAG)


@pytest.mark.usefixtures("namesakes")
def test_commands_work_beside_modules_of_our_names(python, scrapy_crawl, driver, site):
    site.list(["/b"])
    assert python("-m", "harvester", "crawl", site.home, "--delay", "0").returncode == 0
    assert driver.state() == site.truth()
    assert site.origin + "/b" in python("-m", "harvester", "sitemap", site.origin + "/sitemap.xml").stdout
    assert python("-m", "harvester.demo").returncode == 0
    assert scrapy_crawl().returncode == 0


@pytest.mark.usefixtures("namesakes")
def test_a_script_keeps_its_modules_of_our_names(python, driver, site, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = python("script.py", site.home)
    assert (done.returncode, done.stderr, driver.state()) == (0, "", site.truth())
    assert "tagged" in done.stdout
