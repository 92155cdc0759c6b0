"""One run in several processes answers as a single process's would."""

import gzip
import os
import signal
import threading
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise

import pytest
import redis

from tests.support.driver import Driver, assert_warcio_check, everything_in
from tests.support.pages import Publisher
from tests.support.processes import descendants
from tests.support.server import Reply, Wire, is_plumbing, links, redirect


def await_workers(site, url, count):
    """Holds back the site's pages until the workers have joined, or the spider would be done without them."""

    def gate(hit):
        with redis.from_url(url) as client:
            while hit.path == "/" and len(client.keys("harvester:run:*:lease:*")) < count:
                time.sleep(0.02)

    site.intercept = gate
    return gate


def workers_of(parent):
    return [pid for pid, line in descendants(parent).items() if "spiders.workers.worker" in line]


def test_workers_give_the_archive_that_one_process_gives(driver, site, redis_server, tmp_path):
    pages, alone = Publisher(site, [("docs", 80)]), Driver(tmp_path / "alone", site)
    odd = {"/big.bin": os.urandom(3 << 20), "/a.txt": "twin", "/b.txt": "twin", "/old": redirect("/docs/")}
    odd["/packed"] = Reply(gzip.compress(links("/deep").encode()), headers={"Content-Encoding": "gzip"})
    site.update(odd | {"/deep": "<p>Only linked</p>", "/cut": Wire([b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nx"])})
    pages.extra = lambda path: links(*odd, "/cut", "/missing") * (path == "/")
    for _ in range(2):
        pages.publish()
        await_workers(site, redis_server.url, 2)
        shared = driver.crawl(redis=redis_server.url, workers=2, lastmod="ignore").run
        site.intercept = lambda hit: None
        single = alone.crawl(lastmod="ignore").run
        assert driver.state() == alone.state()
        assert driver.kinds() == alone.kinds()
        assert (shared.unchanged, shared.failed, shared.broken) == (single.unchanged, 1, single.broken)
        number = len(driver.archive.runs())
        pages.texts[f"/docs/{number}.html"] = pages.prose()
        pages.texts[f"/docs/moved-{number}.html"] = pages.texts.pop(f"/docs/{10 + number}.html")
        del pages.texts[f"/docs/{20 + number}.html"]
    assert Counter(driver.kinds().values()) == {"modified": 1, "moved": 1, "deleted": 1}
    assert {path.name.split("-")[3] for path in driver.warcs() if path.name.startswith("r000001")} >= {"w1", "w2"}
    assert len({"/a.txt", "/b.txt"} & driver.records("revisit").keys()) == 1
    assert driver.archive.cat(site.origin + "/big.bin") == odd["/big.bin"]
    assert driver.archive.verify().damage == []
    assert_warcio_check(*driver.warcs())
    with redis.from_url(redis_server.url) as client:
        assert [key for key in client.keys("harvester:run:*") if client.ttl(key) == -1] == []

    # The numbers of entries do not follow from the order of records in several files.
    before = {path: (each.sha256, each.entry) for path, each in driver.captures().items()}
    next((driver.path / "log").glob("r000001-*.changes.jsonl")).unlink()
    driver.drop_cache()
    assert {path: (each.sha256, each.entry) for path, each in driver.captures().items()} == before


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_the_urls_of_a_lost_worker_go_to_another(driver, site, redis_server, blow):
    Publisher(site, [("docs", 200)])
    gate, struck = await_workers(site, redis_server.url, 2), []

    def strike(hit):
        gate(hit)
        if hit.path == "/docs/60.html" and not struck:
            struck.append(workers_of(os.getpid())[0])
            os.kill(struck[0], blow)
        if struck and driver.warnings:  # Once it is given up, it comes back and goes on with what it had.
            with suppress(ProcessLookupError):
                os.kill(struck[0], signal.SIGCONT)
        elif struck:
            time.sleep(0.1)

    site.intercept = strike
    report = driver.crawl(redis=redis_server.url, workers=2, limits={"lease": 2})
    assert (report.status, driver.state()) == (0, site.truth())
    assert any("has stopped answering" in each for each in driver.warnings)
    assert sum(count > 1 for count in Counter(site.asked()).values()) <= 4
    assert set(Counter(change.url for change in driver.archive.changes()).values()) == {1}
    assert driver.archive.verify().damage == []
    assert workers_of(os.getpid()) == []


def test_a_request_that_waited_for_a_worker_is_dated_when_it_was_made(driver, site, redis_server):
    site.update({"/": links("/a"), "/a": links("/b"), "/b": "<p>Old</p>"})
    gate, changed = await_workers(site, redis_server.url, 2), []

    def change_during_a_stall():
        time.sleep(0.2)
        for worker in (workers := workers_of(os.getpid())):
            os.kill(worker, signal.SIGSTOP)
        time.sleep(1.5)
        changed.append(datetime.now(UTC))
        site["/b"] = "<p>New</p>"
        time.sleep(0.1)
        for worker in workers:
            os.kill(worker, signal.SIGCONT)

    stall = threading.Thread(target=change_during_a_stall)
    site.intercept = lambda hit: stall.start() if hit.path == "/a" else gate(hit)
    driver.crawl(redis=redis_server.url, workers=2, delay=0.6, detect_impostors=False)
    stall.join()
    captured = driver.captures()["/b"].captured
    assert (driver.archive.cat(site.origin + "/b") == b"<p>New</p>") == (captured > changed[0])
    assert datetime.fromisoformat(driver.records("response")["/b"][0]["WARC-Date"]) == captured


def test_no_message_is_lost_with_a_connection(driver, site, redis_server):
    Publisher(site, [("docs", 300)])
    gate = await_workers(site, redis_server.url, 2)

    def cut(hit):
        gate(hit)
        if hit.path.endswith("0.html"):
            with suppress(redis.RedisError), redis.from_url(redis_server.url) as client:
                client.client_kill_filter(_type="normal")

    site.intercept = cut
    with driver.spawn(site.home, "--redis", redis_server.url, "--workers", 2) as run:
        try:
            run.communicate(timeout=60)
        finally:
            run.kill()
    assert (run.returncode, driver.state()) == (0, site.truth())
    assert driver.archive.verify().damage == []


def test_a_run_outlives_its_redis(driver, site, redis_server):
    Publisher(site, [("docs", 100)])
    gate = await_workers(site, redis_server.url, 2)
    site.intercept = lambda hit: redis_server.kill() if hit.path == "/docs/40.html" else hit.path == "/" and gate(hit)
    assert driver.crawl(redis=redis_server.url, workers=2).status == 0
    assert driver.state() == site.truth()
    assert any("going on without them" in each for each in driver.warnings)
    assert driver.archive.verify().damage == []


def test_a_killed_spider_takes_its_workers_along_and_its_work_is_kept(driver, site, redis_server):
    Publisher(site, [("docs", 400)])
    gate, children = await_workers(site, redis_server.url, 2), []

    def strike(hit):
        gate(hit)
        if hit.path == "/docs/350.html" and not children:
            children.extend(workers_of(run.pid))
            run.kill()

    site.intercept = strike
    with driver.spawn(site.home, "--redis", redis_server.url, "--workers", 2) as run:
        run.communicate(timeout=60)  # Returns only when the workers, which share its output, have gone too.
    site.intercept = lambda hit: None
    assert len(children) == 2
    assert driver.crawl(site.home).status == 0
    assert [(each.outcome, each.added > 0) for each in driver.archive.runs()] == [
        ("interrupted", True),
        ("complete", True),
    ]
    assert driver.state() == site.truth()
    assert driver.archive.verify().damage == []


def test_politeness_holds_across_workers(driver, site, redis_server):
    Publisher(site, [("docs", 12)])
    gate, open_now, most = await_workers(site, redis_server.url, 3), set(), []

    def slow(hit):
        gate(hit)
        open_now.add(hit.path)
        most.append(len(open_now))
        time.sleep(0.05)
        open_now.discard(hit.path)

    site.intercept = slow
    driver.crawl(redis=redis_server.url, workers=3, concurrency=2)
    assert max(most) == 2
    site["/robots.txt"] = "User-agent: *\nCrawl-delay: 0.1"
    site.hits.clear()
    driver.crawl(redis=redis_server.url, workers=3, concurrency=8, full=True)
    times = [hit.time for hit in site.hits if not is_plumbing(hit.path)]
    assert len(times) >= 13
    assert min(later - earlier for earlier, later in pairwise(times)) >= 0.15


def test_a_secret_is_neither_stored_by_a_worker_nor_readable_in_redis(driver, site, redis_server, monkeypatch):
    token, seen = "s3cr3t-t0k3n-value", []
    monkeypatch.setenv("HARVESTER_BEARER_TOKEN", token)
    site.update({"/": links("/echo"), "/echo": lambda hit: f"<p>You sent {hit.headers['authorization']}</p>"})
    gate = await_workers(site, redis_server.url, 2)

    def look(hit):
        gate(hit)
        with redis.from_url(redis_server.url) as client:
            seen.extend(entry for key in client.keys("*:requests") for entry in client.xrange(key))

    site.intercept = look
    driver.crawl(redis=redis_server.url, workers=2)
    assert seen
    assert token not in str(seen) + everything_in(driver.path)
    assert driver.archive.cat(site.origin + "/echo") == b"<p>You sent withheld</p>"


def test_workers_need_a_redis_server(driver, site):
    result = driver.command("crawl", site.home, "--workers", 2)
    assert (result.status, "--redis" in result.err) == (2, True)
