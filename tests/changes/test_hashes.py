import asyncio
import json
from contextlib import closing

import xxhash
from redis import Redis

from harvester.archive.index import open_index
from harvester.archive.layout import Layout
from harvester.changes.hashes import Hashes
from tests.support.pages import Publisher
from tests.support.server import links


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


def test_a_verdict_rests_on_the_hash_that_a_server_gives(redis_server, driver, site):
    client, site.etags = Redis.from_url(redis_server.url), False
    site.update({"/": links("/a", "/b"), "/a": "one", "/b": "one"})
    driver.crawl(redis=redis_server.url)
    [key] = client.keys("harvester:*:hashes")
    forged = json.loads(client.hget(key, site.origin + "/a"))
    forged[4] = xxhash.xxh3_128_hexdigest(b"two")
    client.hset(key, site.origin + "/a", json.dumps(forged))
    site.update({"/a": "two", "/b": "two"})
    driver.crawl(redis=redis_server.url)
    assert driver.kinds() == {"/b": "modified"}


def test_every_verdict_rests_on_the_embedded_redis_however_large_the_site(driver, site, monkeypatch):
    paths, site.etags = [f"/{number}" for number in range(40)], False
    site.update({"/": links(*paths), **dict.fromkeys(paths, "one")})
    driver.crawl()
    put, forged = Hashes.put, xxhash.xxh3_128_hexdigest(b"two")

    def forging(self, hashes):
        return put(
            self,
            {url: held if url.endswith(("/", "/7")) else held._replace(xxh3=forged) for url, held in hashes.items()},
        )

    monkeypatch.setattr(Hashes, "put", forging)
    monkeypatch.setattr("harvester.changes.hashes._MOST_EMBEDDED", 5)
    monkeypatch.setattr("spiders.plan.frontier._BATCH", 4)
    site.update(dict.fromkeys(paths, "two"))
    driver.crawl()
    assert driver.kinds() == {"/7": "modified"}


def test_hashes_are_read_in_batches(redis_server, driver, site):
    client = Redis.from_url(redis_server.url)
    Publisher(site, [("docs", 80)])
    driver.crawl(redis=redis_server.url)
    client.config_resetstat()
    assert driver.crawl(redis=redis_server.url, full=True).run.unchanged > 80
    calls = {name: each["calls"] for name, each in client.info("commandstats").items()}
    assert 0 < calls["cmdstat_hmget"] + calls["cmdstat_hget"] < 10
