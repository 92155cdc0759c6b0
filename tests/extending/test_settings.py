"""Each of Scrapy's settings takes effect or is refused."""

import logging
import re
import sys
import time
from base64 import b64encode

import pytest
from scrapy.settings import iter_default_settings

from harvester import UsageError
from harvester.config.settings import Settings
from harvester.harvest import scrapy_settings
from harvester.harvest.extending.crawler import crawler_for
from pipelines.warc import WriteWarc
from spiders.site import SiteSpider
from tests.support.driver import everything_in
from tests.support.server import Reply, Wire

OURS = scrapy_settings.ITEM_PIPELINES
PLUGINS = """
import pathlib
pathlib.Path(__file__).with_name("imported").touch()

class Note:
    @classmethod
    def from_crawler(cls, crawler):
        cls.token = crawler.settings["MY_TOKEN"]
        return cls()

    def process_item(self, item):
        pathlib.Path(__file__).with_name("noted").write_text(self.token + "{}")
        return item
"""
TABLE = """
python_path = "../{}"
[scrapy]
MY_TOKEN = "hunter2"
LOG_FILE = "crawl.log"
LOG_LEVEL = "INFO"
FEEDS = {{ "seen.jsonl" = {{ format = "jsonl" }} }}
ITEM_PIPELINES = {{ "plugins.Note" = 400 }}
"""


def effective(tmp_path, scrapy, given=(), **own):
    with crawler_for(tmp_path, Settings(seeds=("https://a.test/",), **own), dict(given), scrapy) as (_, settings):
        return settings


@pytest.mark.parametrize(
    ("scrapy", "key", "value"),
    [
        ({"DOWNLOAD_DELAY": "0.25"}, "delay", 0.25),
        ({"DOWNLOAD_DELAY": 0}, "delay", 0),
        ({"AUTOTHROTTLE_ENABLED": "True"}, "delay", None),
        ({"CONCURRENT_REQUESTS_PER_DOMAIN": "8"}, "concurrency", 8),
        ({"DEPTH_LIMIT": "0"}, "depth", None),
        ({"RETRY_TIMES": "0"}, "retries", 0),
        ({"RETRY_TIMES": 5, "RETRY_ENABLED": "False"}, "retries", 0),
        ({"RETRY_TIMES": 5, "RETRY_ENABLED": True}, "retries", 5),
        ({"COOKIES_ENABLED": True}, "cookies", True),
        ({"CLOSESPIDER_TIMEOUT": "90"}, "max_time", 90),
        ({"CLOSESPIDER_PAGECOUNT": "7"}, "max_pages", 7),
        ({"REDIRECT_MAX_TIMES": "3"}, "redirects", 3),
        ({"URLLENGTH_LIMIT": 500}, "url_length", 500),
    ],
)
def test_a_setting_sets_its_counterpart_over_the_archives_own(tmp_path, scrapy, key, value):
    settings = effective(tmp_path, scrapy, delay=9.0, depth=9)
    assert (vars(settings) | vars(settings.limits))[key] == value


def test_a_flag_outranks_a_setting(tmp_path):
    assert effective(tmp_path, {"DOWNLOAD_DELAY": 5}, {"delay": 1}, delay=1.0).delay == 1


def test_limits_and_a_login_take_effect_and_are_not_saved(driver, site):
    site.update({"/b": "b" * 5000, "/slow": Wire([b"HTTP/1.1 200 OK\r\n", b"\r\n"], pause=3)})
    site["/"] += '<a href="/slow">slow</a>'
    limits = {"DEPTH_LIMIT": 1, "DOWNLOAD_MAXSIZE": 4000, "DOWNLOAD_TIMEOUT": 1}
    report = driver.crawl(scrapy_settings=limits | {"HTTPAUTH_USER": "ann", "HTTPAUTH_PASS": "correct horse"})
    assert (set(driver.state()), set(map(driver.short, report.failures))) == ({"/", "/a"}, {"/b", "/slow"})
    login = b64encode(b"ann:correct horse").decode()
    assert site.hits[-1].headers["authorization"] == f"Basic {login}"
    assert login not in everything_in(driver.path)
    site["/slow"] = "quick"
    driver.crawl()
    assert driver.state() == site.truth()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ROBOTSTXT_OBEY", "False"),
        ("HTTPCACHE_ENABLED", True),
        ("JOBDIR", "job"),
        ("DOWNLOAD_HANDLERS", {"https": None}),
        ("SPIDER_MIDDLEWARES", {"scrapy.spidermiddlewares.depth.DepthMiddleware": 1}),
        ("TELNETCONSOLE_ENABLED", 1),
        ("TWISTED_REACTOR_ENABLED", True),
        ("DOWNLOAD_VERIFY_CERTIFICATES", False),
        ("CONCURRENT_REQUESTS_PER_IP", 1),
        ("RETRY_HTTP_CODES", "500"),
        ("HTTPAUTH_DOMAIN", "elsewhere.test"),
        ("DOWNLOAD_DELAY", "soon"),
        ("DEPTH_LIMIT", -1),
        ("LOG_", None),
        ("ITEM_PIPELINES", {"pipelines.warc.WriteWarc": None}),
        ("ITEM_PIPELINES", {WriteWarc: 900}),
        ("ITEM_PIPELINES", {"nowhere.Pipeline": 1}),
        ("ITEM_PIPELINES", {"plugins": {"Unquoted": 1}}),
        ("ITEM_PIPELINES", "not JSON"),
        ("ITEM_PIPELINES_BASE", {}),
        ("DOWNLOADER_MIDDLEWARES", {"scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None}),
        ("DOWNLOADER_MIDDLEWARES", {"scrapy.downloadermiddlewares.redirect.RedirectMiddleware": 600}),
        ("DOWNLOADER_MIDDLEWARES", dict.fromkeys(scrapy_settings.DOWNLOADER_MIDDLEWARES_BASE)),
    ],
)
@pytest.mark.filterwarnings("ignore::scrapy.exceptions.ScrapyDeprecationWarning")
def test_what_cannot_take_effect_is_refused_by_name_before_anything_is_done(driver, site, name, value):
    more = {"LOG_": {"LOG_LEVEL": "LOUD"}, "HTTPAUTH_DOMAIN": {"HTTPAUTH_USER": "ann"}}.get(name, {})
    with pytest.raises(UsageError, match=name):
        driver.crawl(scrapy_settings={name: value} | more)
    assert (driver.path.exists(), site.hits) == (False, [])


def test_a_setting_that_says_what_holds_anyway_is_taken(tmp_path):
    """Scrapy's defaults, written out. Those that are not so in a harvest are the ones to be refused."""
    refused = set()
    for name, value in iter_default_settings():
        try:
            effective(tmp_path, {name: value})
        except UsageError:
            refused.add(name)
    assert {name for name in refused if not name.endswith("_BASE")} == {
        *("ROBOTSTXT_OBEY", "ROBOTSTXT_USER_AGENT", "DOWNLOAD_VERIFY_CERTIFICATES", "DOWNLOAD_HANDLERS"),
        *("RANDOMIZE_DOWNLOAD_DELAY", "DOWNLOAD_DELAY_JITTER", "CONCURRENT_ITEMS", "SCHEDULER_PRIORITY_QUEUE"),
        *("TELNETCONSOLE_ENABLED", "REMOTE_CONTROL_ENABLED", "TWISTED_REACTOR_ENABLED"),
    }
    assert effective(tmp_path, {"ROBOTSTXT_OBEY": "1", "HTTPCACHE_ENABLED": "False", "HTTPCACHE_DIR": "x"})


def test_pipelines_join_ours_from_every_side(driver, site):
    seen = []

    def pipeline(name):
        return type(name, (), {"process_item": lambda self, item: seen.append(name) or item})

    class Addon:
        def update_settings(self, settings):
            settings["ITEM_PIPELINES"][pipeline("addon")] = 500
            settings.set("DEPTH_LIMIT", 1, "addon")

    class Mine(SiteSpider):
        custom_settings = {"ITEM_PIPELINES": {pipeline("spider"): 50}}  # noqa: RUF012

    driver.crawl(spider=Mine, scrapy_settings={"ADDONS": {Addon: 1}})
    assert (set(seen), set(driver.state())) == ({"addon", "spider"}, {"/", "/a", "/b"})
    driver.crawl(scrapy_settings={"ITEM_PIPELINES": OURS | {pipeline("beside ours"): 400}})
    assert (seen[-1], driver.state()) == ("beside ours", site.truth())


def test_a_subclass_of_our_pipeline_takes_its_place(driver, site):
    class Mine(WriteWarc):
        pass

    theirs = {path: place for path, place in OURS.items() if "Warc" not in path} | {Mine: 200}
    driver.crawl(scrapy_settings={"ITEM_PIPELINES": theirs})
    assert (driver.state(), driver.records("revisit")) == (site.truth(), {})
    assert driver.command("verify").status == 0


def test_what_a_spider_sets_too_late_is_refused(driver):
    class Late(SiteSpider):
        @classmethod
        def from_crawler(cls, crawler, **arguments):
            crawler.settings.set("DOWNLOAD_DELAY", 5, "spider")
            return super().from_crawler(crawler, **arguments)

    with pytest.raises(UsageError, match=r"DOWNLOAD_DELAY .* custom_settings"):
        driver.crawl(spider=Late)
    assert not driver.path.exists()


def test_the_table_holds_for_a_harvest_alone_and_stays_out_of_the_log(driver, site, tmp_path):
    driver.crawl()
    saved, path = (driver.path / "harvester.toml").read_text(), sys.path[:]
    handlers = logging.root.level, logging.root.handlers[:]
    for folder in ("one", "two"):
        (code := tmp_path / folder).mkdir()
        (code / "plugins.py").write_text(PLUGINS.format(folder))
        (driver.path / "harvester.toml").write_text(saved + TABLE.format(folder))
        for verb in ("ls", "status", "changes", "verify", "preview"):
            assert driver.command(verb).status == 0
        assert not (code / "imported").exists()
        assert driver.command("crawl").status == 0
        assert (code / "noted").read_text() == f"hunter2{folder}"
    assert "hunter2" not in everything_in(driver.path / "log") + everything_in(driver.path / "warcs")
    assert re.search(r"INFO: Dumping Scrapy stats", (driver.path / "crawl.log").read_text())
    assert site.origin + "/deep" in (driver.path / "seen.jsonl").read_text()
    assert (sys.path, (logging.root.level, logging.root.handlers)) == (path, handlers)


def test_a_key_that_slipped_under_the_table_is_an_error(driver):
    driver.path.mkdir()
    (driver.path / "harvester.toml").write_text('[scrapy]\nexclude = ["/a"]\n')
    with pytest.raises(UsageError, match=r'line 1: .*"exclude" belongs above the first \[table\]'):
        driver.crawl(driver.site.home)


def test_retries_follow_the_setting(driver, site):
    site["/b"] = Reply(status=500)
    driver.archive.crawl(site.home, delay=0, scrapy_settings={"RETRY_ENABLED": False})
    assert site.asked().count("/b") == 1


def test_concurrent_requests_bounds_all_hosts_together(driver, site, new_site):
    other, under_way, most = new_site(), [], []

    def slowly(hit):
        under_way.append(hit)
        most.append(len(under_way))
        time.sleep(0.02)
        under_way.remove(hit)

    site.intercept = other.intercept = slowly
    site["/"] = "".join(f'<img src="{each.origin}/{n}.png">' for each in (site, other) for n in range(4))
    driver.crawl(scrapy_settings={"CONCURRENT_REQUESTS": "1"})
    assert (max(most), len(other.asked())) == (1, 4)
