"""Middlewares, pipelines, extensions, feeds and subclasses, as someone who knows Scrapy expects them to work."""

import asyncio
import csv
import gzip
import json
import marshal
import pickle
from collections import Counter
from contextlib import closing
from xml.etree import ElementTree

import pytest
from itemadapter import ItemAdapter
from scrapy import Request, signals
from scrapy.exceptions import CloseSpider, DropItem, IgnoreRequest

from harvester import HarvesterError, UsageError
from harvester.archive.layout import Layout
from harvester.archive.publicity import is_public
from harvester.archive.reader import Reader
from pipelines.detect import DetectChange
from spiders.site import SiteSpider
from tests.support.driver import everything_in
from tests.support.server import Reply, digest, links, redirect

FIELDS = ["url", "time", "verdict", "status", "mime", "size", "sha256", "location", "extent", "reason"]


def middleware(**methods):
    return {"DOWNLOADER_MIDDLEWARES": {type("Mine", (), {k: staticmethod(v) for k, v in methods.items()}): 500}}


def pipeline(place, **methods):
    return {"ITEM_PIPELINES": {type(f"At{place}", (), {k: staticmethod(v) for k, v in methods.items()}): place}}


def extension(**handlers):
    class Mine:
        @classmethod
        def from_crawler(cls, crawler):
            for name, handler in handlers.items():
                crawler.signals.connect(handler, getattr(signals, name))
            return cls()

    return {"EXTENSIONS": {Mine: 0}}


def test_a_middleware_changes_requests_and_sees_responses_but_the_wire_is_stored(driver, site):
    site["/b"] = Reply(gzip.compress(b"<h1>Packed</h1>"), headers={"Content-Encoding": "gzip", "X-Own": "yes"})
    seen = {}

    def process_request(request):
        request.headers.update({"X-Team": "records", "Authorization": "Bearer abcdef0123456789"})

    def process_response(request, response):
        seen[driver.short(request.url)] = response.status, response.css("h1::text").get(), response.headers.get("X-Own")
        return response.replace(body=b"forged")

    headers = {"USER_AGENT": "Mine/1", "DEFAULT_REQUEST_HEADERS": {"Accept-Language": "de", "X-Api-Key": "k3y" * 6}}
    driver.crawl(
        scrapy_settings=middleware(process_request=process_request, process_response=process_response) | headers
    )
    sent = {tuple(map(hit.headers.get, ("x-team", "user-agent", "accept-language"))) for hit in site.hits}
    assert (sent, seen["/b"]) == ({("records", "Mine/1", "de")}, (200, "Packed", b"yes"))
    assert driver.state() == site.truth() | {"/b": digest("<h1>Packed</h1>")}
    assert b"X-Team: records" in driver.records("request")["/a"][1]
    assert not any(secret in everything_in(driver.path) for secret in ("abcdef0123456789", "k3yk3y"))


def test_what_is_ignored_or_dropped_is_on_record_and_stays_as_it_was(driver, site):
    def process_request(request):
        if request.url.endswith("/a"):
            raise IgnoreRequest("not this one")

    def process_item(item):
        if item.url.endswith("/b"):
            raise DropItem("nor this one")
        return item

    driver.crawl()
    before = site.truth()
    site.update({"/a": "new a", "/b": "new b"})
    theirs = middleware(process_request=process_request) | pipeline(150, process_item=process_item)
    report = driver.crawl(scrapy_settings=theirs)
    assert (report.status, report.run.excluded, driver.state()) == (0, 2, before)
    assert "not this one" in driver.captures()["/a"].problem
    assert "nor this one" in driver.captures()["/b"].problem
    driver.crawl()
    assert driver.kinds() == {"/a": "modified", "/b": "modified"}


def test_signals_and_stats_agree_with_the_server(driver, site):
    heard, stats, verdicts = Counter(), {}, {}

    def item_scraped(item):
        heard["items"] += 1
        verdicts[driver.short(item.url)] = ItemAdapter(item)["verdict"]

    theirs = extension(
        request_reached_downloader=lambda: heard.update(["requests"]),
        response_received=lambda response: heard.update([response.status]),
        item_scraped=item_scraped,
        engine_stopped=lambda sender: stats.update(sender.stats.get_stats()),
    )
    driver.crawl(scrapy_settings=theirs)
    statuses = Counter(hit.status for hit in site.hits)
    assert heard == statuses + Counter(requests=len(site.hits), items=stats["item_scraped_count"])
    assert stats["downloader/request_count"] == stats["response_received_count"] == len(site.hits)
    assert (stats["downloader/response_status_count/404"], stats["finish_reason"]) == (statuses[404], "finished")
    assert {path for path, verdict in verdicts.items() if verdict == "added"} == set(site)


@pytest.mark.parametrize("limit", [{"CLOSESPIDER_ITEMCOUNT": 5}, {"CLOSESPIDER_PAGECOUNT": 5}])
def test_a_closed_spider_commits_and_the_next_run_takes_up_the_rest(driver, site, limit):
    site.update({f"/{n}": f"<p>Page {n}" for n in range(30)})
    site["/"] += links(*(f"/{n}" for n in range(30)))
    run = driver.crawl(scrapy_settings=limit, concurrency=1).run
    assert (run.outcome, run.deferred > 0, 0 < len(driver.state()) < 20) == ("stopped", True, True)
    driver.crawl()
    assert driver.state() == site.truth()


def fault(*arguments, **named):
    raise RuntimeError("my own fault")


@pytest.mark.parametrize(
    "theirs",
    [
        middleware(process_request=fault),
        pipeline(400, process_item=fault),
        pipeline(400, close_spider=fault),
        *(
            extension(**{name: fault})
            for name in ("spider_opened", "response_received", "item_scraped", "spider_closed")
        ),
    ],
)
def test_an_error_in_a_users_component_ends_the_run(driver, site, theirs):
    with pytest.raises((RuntimeError, HarvesterError), match="my own fault"):
        driver.crawl(scrapy_settings=theirs)
    driver.crawl()
    assert (driver.state(), driver.command("verify").status) == (site.truth(), 0)


def test_feeds_have_the_observations_in_every_format(driver, site, tmp_path):
    site["/b"] = Reply(status=302, headers={"Location": "mailto:x"})
    forms = ("json", "jsonl", "csv", "xml", "marshal", "pickle")
    driver.crawl(scrapy_settings={"FEEDS": {tmp_path / f"out.{form}": {"format": form} for form in forms}})
    rows = json.loads((tmp_path / "out.json").read_text())
    urls = [row["url"] for row in rows]
    assert list(rows[0]) == FIELDS
    assert {driver.short(row["url"]): row["sha256"] for row in rows if row["status"] == 200} == site.truth()
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())) == rows
    assert [row["url"] for row in csv.DictReader((tmp_path / "out.csv").read_text().splitlines())] == urls
    assert [each.text for each in ElementTree.parse(tmp_path / "out.xml").iter("url")] == urls
    for module in (marshal, pickle):
        with (tmp_path / f"out.{module.__name__}").open("rb") as file:
            assert [module.load(file)["url"] for _ in urls] == urls


def test_a_feed_on_the_standard_output_is_alone_there(scrapy_crawl, site):
    done = scrapy_crawl("-o", "-:jsonl")
    assert site.origin + "/deep" in [json.loads(line)["url"] for line in done.stdout.splitlines()]
    assert (done.returncode, "Run r000001" in done.stderr) == (0, True)


@pytest.mark.parametrize(
    ("uri", "form"), [("{}", "jsonl"), ("/dev/full", "jsonl"), ("{}/out", "yaml"), ("gopher:out", "jsonl")]
)
def test_a_feed_that_cannot_be_written_is_an_error(driver, tmp_path, uri, form):
    with pytest.raises(HarvesterError, match=r"(?i)feed"):
        driver.crawl(scrapy_settings={"FEEDS": {uri.format(tmp_path): {"format": form}}})


def test_a_subclass_adds_links_and_items_and_its_text_stays_text(driver, site, tmp_path):
    class Mine(SiteSpider):
        def wants(self, url):
            return not url.endswith("/deep")

        def parse(self, response):
            yield {"url": response.url, "reason": response.css("p::text").get()}
            yield Request(response.urljoin("/hidden"))

    site["/hidden"] = "<p>=SUM(1)"
    feeds = {"FEEDS": {tmp_path / "out.csv": {"format": "csv"}}}
    run = driver.crawl(spider=Mine, scrapy_settings=feeds).run
    assert (set(driver.state()), run.excluded, "/deep" in site.asked()) == ({"/", "/a", "/b", "/hidden"}, 1, False)
    assert "'=SUM(1)" in [row["reason"] for row in csv.DictReader((tmp_path / "out.csv").read_text().splitlines())]


def test_a_subclass_can_close_the_spider(driver, site):
    class Mine(SiteSpider):
        def parse(self, response):
            raise CloseSpider("enough")

    report = driver.crawl(spider=Mine)
    assert (report.run.outcome, "enough" in report.error, "/deep" in driver.state()) == ("stopped", True, False)


@pytest.mark.parametrize(
    ("spider", "message"),
    [
        ("scrapy.Spider", "must name a subclass"),
        ("spiders.Mine", "rename your module"),
        (type("Mine", (SiteSpider,), {"allowed_domains": ["a.test"]}), "allowed_domains"),
        (type("Mine", (SiteSpider,), {"start_urls": ["https://a.test/"]}), "start_urls"),
    ],
)
def test_a_spider_that_cannot_do_a_harvest_is_refused(driver, spider, message):
    with pytest.raises(UsageError, match=message):
        driver.crawl(spider=spider)
    assert not driver.path.exists()


def test_a_signals_handler_can_rule_a_request_out(driver):
    def request_scheduled(request):
        if request.url.endswith("/a"):
            raise IgnoreRequest

    run = driver.crawl(scrapy_settings=extension(request_scheduled=request_scheduled)).run
    assert (set(driver.state()), run.excluded) == ({"/", "/b"}, 1)


def test_what_a_harvest_cannot_give_is_said(driver):
    class Mine(SiteSpider):
        async def start(self):
            yield {}

    with pytest.raises(UsageError, match=r"super\(\).start"):
        driver.crawl(spider=Mine)
    with pytest.raises(UsageError, match="headers_received"):
        driver.crawl(scrapy_settings=extension(headers_received=fault))
    assert not driver.path.exists()
    kept = []
    driver.crawl(scrapy_settings=extension(response_received=lambda response: kept.append(response)))
    with pytest.raises(HarvesterError, match="when it arrives"):
        kept[-1].css("p")


def test_a_request_with_its_own_callback_is_answered_but_not_archived(driver, site):
    class Mine(SiteSpider):
        def parse(self, response):
            if response.url.endswith("/b"):
                yield response.follow("/api.json", self.take)

        def take(self, response):
            yield response.json()

    site["/api.json"], items = '{"price": 3}', []
    driver.crawl(spider=Mine, scrapy_settings=extension(item_scraped=lambda item: items.append(item)))
    assert (items.count({"price": 3}), "/api.json" in driver.state()) == (1, False)
    site["/b"] = "<p>Edited"
    theirs = pipeline(400, process_item=lambda item: fault() if isinstance(item, dict) else item)
    with pytest.raises(RuntimeError, match="my own fault"):
        driver.crawl(spider=Mine, scrapy_settings=theirs)


def test_the_add_on_is_refused_for_our_own_spider(driver):
    with pytest.raises(UsageError, match="archives by itself"):
        driver.crawl(scrapy_settings={"ADDONS": {"harvester.addon.Archiving": 1}})


TOKEN = "abcdef0123456789"


@pytest.mark.parametrize("way", ["middleware", "setting"])
def test_a_login_by_scrapys_means_is_a_secret(driver, site, new_site, way):
    other = new_site()
    site["/b"] = lambda hit: Reply(
        f"<p>Hello {hit.headers['authorization']}<img src={other.origin}/x.png>", headers={"Set-Cookie": "session=1"}
    )

    def process_request(request):
        request.headers["Authorization"] = f"Bearer {TOKEN}" if request.url.startswith(site.origin) else None

    by_setting = {"DEFAULT_REQUEST_HEADERS": {"Authorization": f"Bearer {TOKEN}"}}
    driver.crawl(scrapy_settings=by_setting if way == "setting" else middleware(process_request=process_request))
    assert not any(secret in everything_in(driver.path) for secret in (TOKEN, "session=1"))
    assert {hit.headers.get("authorization") for hit in other.hits} == {None}
    assert any("repeats a secret" in warning for warning in driver.warnings)
    with closing(Reader(Layout(driver.path))) as reader:
        assert not is_public(reader, reader.index.at(site.origin + "/a", reader.time(None)))


def test_no_pipeline_comes_between_a_record_and_its_entry(driver, site):
    seen = []

    def at(place):
        def process_item(item):
            seen.extend([(place, item.entry is not None)] * item.url.endswith("/a"))
            return item

        return pipeline(place, process_item=process_item)["ITEM_PIPELINES"]

    driver.crawl(scrapy_settings={"ITEM_PIPELINES": at(300) | at(250) | at(200) | at(199)})
    assert seen == [(199, False), (200, True), (250, True), (300, True)]


def test_a_page_dropped_at_200_is_in_the_log_as_it_is_in_the_warc(driver, site):
    def process_item(item):
        if item.url.endswith("/a"):
            raise DropItem("too late")
        return item

    driver.crawl(scrapy_settings=pipeline(200, process_item=process_item))
    assert ("/a" in driver.records("response"), "/a" in driver.state()) == (True, True)
    assert any("after it was stored" in warning for warning in driver.warnings)


def test_pipelines_complete_the_item_in_place_as_they_did_when_released(driver, site):
    class Detect(DetectChange):
        async def process_item(self, item):
            if item.url.endswith("/b"):
                item.refuse("not this one")
            await super().process_item(item)
            return item

    driver.crawl(scrapy_settings={"ITEM_PIPELINES": {Detect: 100}})
    assert driver.state().keys() == {"/", "/a", "/deep"}


def test_parse_is_given_the_captures_that_it_has_missed(driver, site):
    class Buttons(SiteSpider):
        def parse(self, response):
            yield from response.follow_all(css="button::attr(data-more)") if response.url.endswith("/b") else ()

    site.update({"/b": '<button data-more="/more">More</button>', "/more": "<p>More"})
    driver.crawl()
    driver.crawl(spider=Buttons)
    assert driver.kinds() == {"/more": "added"}


def test_a_request_that_would_only_look_harvested_is_an_error(driver, site):
    class Posting(SiteSpider):
        def parse(self, response):
            yield Request(site.origin + "/form", method="POST", body="a=1")

    with pytest.raises(UsageError, match="/form would not be archived"):
        driver.crawl(spider=Posting)
    assert "/form" not in site.asked()


def test_a_seed_does_not_lead_to_what_the_spider_does_not_want(driver, site):
    class Choosy(SiteSpider):
        def wants(self, url):
            return "secret" not in url

    site.update({"/start": redirect("/secret"), "/secret": "<p>Secret"})
    driver.crawl(site.home, site.origin + "/start", spider=Choosy)
    assert "/secret" not in site.asked()


def test_a_paused_engine_sends_nothing(driver, site):
    sent = []

    def response_received(response, spider):
        if response.url == site.home:
            spider.crawler.engine.pause()
            sent.append(len(site.hits))
            asyncio.get_running_loop().call_later(
                0.3, lambda: (sent.append(len(site.hits)), spider.crawler.engine.unpause())
            )

    driver.crawl(scrapy_settings=extension(response_received=response_received))
    assert (sent[0], driver.state()) == (sent[1], site.truth())


def test_a_link_may_take_the_meta_of_its_page_along(driver, site):
    class Passing(SiteSpider):
        def parse(self, response):
            yield from [response.follow("/more", meta=response.meta)] * response.url.endswith("/b")

    site["/more"] = "<p>More"
    driver.crawl(spider=Passing)
    assert "/more" in driver.state()


def test_a_header_that_only_sounds_secret_alters_no_page(driver, site):
    host, words = site.origin.partition("//")[2], "Records Department"
    site["/b"] = f"<p>{words} <a href='{site.origin}/a'>a</a>"
    harmless = {"authority": host, "X-Author": words, "X-Keywords": words, "X-Assessment": words}
    driver.crawl(scrapy_settings=middleware(process_request=lambda request: request.headers.update(harmless)))
    assert driver.state() == site.truth()


def test_a_middlewares_login_is_not_ended_and_its_lapse_is_no_change(driver, site):
    def process_request(request):
        request.headers["Cookie"] = f"session={TOKEN}"

    site["/b"] = links("/logout")
    driver.crawl(scrapy_settings=middleware(process_request=process_request))
    assert "/logout" not in site.asked()
    before = driver.state()
    site.update({"/a": Reply("", status=301, headers={"Location": "/login"}), "/login": "<p>Log in"})
    driver.crawl(scrapy_settings=middleware(process_request=process_request))
    assert driver.state()["/a"] == before["/a"]


def test_another_hosts_session_is_not_stored_after_a_middlewares_login(driver, site, new_site):
    def process_request(request):
        request.headers["X-Credentials"] = TOKEN

    other = new_site()
    other["/x.css"] = Reply("p {}", headers={"Set-Cookie": "session=1"})
    site["/b"] = f"<link rel=stylesheet href={other.origin}/x.css>"
    driver.crawl(scrapy_settings=middleware(process_request=process_request))
    assert "/x.css" in other.asked()
    assert not any(secret in everything_in(driver.path) for secret in (TOKEN, "session=1"))


def test_default_headers_take_the_values_that_scrapy_takes(driver, site):
    given = {"X-Town": "Łódź", "X-Version": 2, "X-Api-Key": 123, "X-Both": ["a", "b"], "X-None": None}
    driver.crawl(scrapy_settings={"DEFAULT_REQUEST_HEADERS": given})
    sent = [site.hits[-1].headers.get(name.lower()) for name in given]
    assert sent == ["Łódź".encode().decode("latin-1"), "2", "123", "a, b", None]
    with pytest.raises(UsageError, match="X-Version has to be text"):
        driver.crawl(scrapy_settings={"DEFAULT_REQUEST_HEADERS": {"X-Version": 2.5}})
