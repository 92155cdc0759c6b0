import asyncio
import json
from contextlib import closing

import pytest
from redis import Redis

from harvester.archive.index import open_index
from harvester.archive.layout import Layout
from harvester.changes.hashes import Hashes
from tests.support.server import links


@pytest.fixture(params=["embedded", "server"])
def url(request):
    return request.getfixturevalue("redis_server").url if request.param == "server" else None


def test_contract_of_a_server(redis_server, driver, site):
    site.update({"/": links("/a"), "/a": "one"})
    driver.crawl()

    async def use(index):
        hashes = Hashes(redis_server.url)
        await hashes.probe()
        await hashes.attach("id", index)
        [held] = (await hashes.get([site.origin + "/a", "https://unknown.test/"])).values()
        assert (held.status, held.mime, len(held.xxh3)) == (200, "text/html", 32)

        await hashes.update({site.origin + "/a": None, "https://é.test/": held}.items(), index.head())
        await hashes.attach("id", index)
        assert await hashes.get([site.origin + "/a", "https://é.test/"]) == {"https://é.test/": held}

        await hashes.attach("other", index)
        assert await hashes.get(["https://é.test/"]) == {}

        await hashes.attach("id", index)
        await hashes.update({}, "another head")
        await hashes.attach("id", index)
        assert await hashes.get([site.origin + "/a", "https://é.test/"]) == {site.origin + "/a": held}
        await hashes.close()

    with closing(open_index(Layout(driver.path))) as index:
        asyncio.run(use(index))


def test_a_server_follows_the_archive_and_others_keys_stay(redis_server, driver, site):
    client = Redis.from_url(redis_server.url)
    client.set("theirs", "kept")
    site["/"] = "one"
    driver.crawl(redis=redis_server.url)
    [key] = client.keys("harvester:*:hashes")
    first = client.hget(key, site.home)
    site["/"] = "two"
    driver.crawl(redis=redis_server.url)
    second = client.hget(key, site.home)
    assert json.loads(first)[4] != json.loads(second)[4]
    client.delete(key)
    driver.archive.rebuild(redis=redis_server.url)
    assert (client.hget(key, site.home), client.get("theirs")) == (second, b"kept")


def test_an_emptied_or_stale_server_changes_no_answer(redis_server, driver, site):
    client, site.etags = Redis.from_url(redis_server.url), False
    site["/"] = "one"
    driver.crawl(redis=redis_server.url)
    [key] = client.keys("harvester:*:hashes")
    stale = client.hget(key, site.home)
    client.delete(key)
    assert driver.crawl(redis=redis_server.url).run.warc_bytes == 0
    site["/"] = "two"
    driver.crawl(redis=redis_server.url)
    client.hset(key, site.home, stale)
    site["/"] = "one"
    driver.crawl(redis=redis_server.url)
    assert driver.state() == site.truth()


def test_a_server_that_dies_in_mid_run_costs_only_a_warning(redis_server, driver, site):
    site.update({"/": links("/a", "/b"), "/a": "a", "/b": "b"})
    driver.crawl(redis=redis_server.url)
    site["/a"] = "changed"
    site.intercept = lambda hit: redis_server.kill()
    assert driver.crawl(redis=redis_server.url).status == 0
    assert driver.kinds() == {"/a": "modified"}
    assert "going on without it" in driver.warnings[0]
