import asyncio
import socket
from functools import partial
from types import SimpleNamespace

import pytest

from harvester.errors import Exit, HarvesterError, UsageError
from harvester.networks import PrivateHosts, refuse_private
from spiders.fetch.failure import FetchError
from spiders.fetch.guard import Guard
from tests.support.driver import QUICK, program
from tests.support.server import links, redirect

CAUSE = "private address that private_hosts does not allow"


@pytest.fixture
def inner(new_site):
    inner = new_site(host="127.0.0.2")
    inner.fallback = "secret"
    return inner


@pytest.fixture
def names(monkeypatch):
    async def resolve(host):
        return [look_up(host)[0][4][0]]

    def look_up(host, *rest, **options):
        if host != "inner.test":
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.2", 0))]

    monkeypatch.setattr("harvester.networks.socket", SimpleNamespace(**vars(socket) | {"getaddrinfo": look_up}))
    monkeypatch.setattr("spiders.fetch.clients.Guard", partial(Guard, resolver=resolve))


def only(site):
    return [f"127.0.0.1:{site.port}"]


@pytest.mark.parametrize(
    ("item", "address", "is_allowed"),
    [
        ("Wiki.Test.", "10.0.0.1", True),
        ("wiki.test:80", "10.0.0.1", True),
        ("wiki.test:81", "10.0.0.1", False),
        ("other.test", "10.0.0.1", False),
        ("10.0.0.1:80", "::ffff:10.0.0.1", True),
        ("10.0.0.0/8", "10.9.9.9", True),
        ("10.0.0.0/8", "fd00::1", False),
        ("[fd00::1]:80", "fd00::1", True),
        ("0.0.0.0/0", "169.254.7.7", False),
        ("wiki.test", "169.254.7.7", False),
        ("169.254.7.7", "169.254.7.7", True),
    ],
)
def test_what_an_item_allows(item, address, is_allowed):
    assert PrivateHosts([item]).reachable("wiki.test", 80, [address]) == [address] * is_allowed


@pytest.mark.parametrize("item", ["http://wiki/", "10.0.0.1/8", "wiki:0", "wiki:99999", "*.test", "a b", "u@wiki"])
def test_a_bad_item_is_named(driver, site, item):
    with pytest.raises(UsageError, match="private_hosts must be a list of hosts or networks") as error:
        driver.crawl(private_hosts=[item])
    assert item in str(error.value)


def test_a_url_is_refused_when_it_is_entered(names):
    for url in ("http://inner.test/", "127.0.0.2:81", "http://0x7f.2/", "http://app.localhost/"):
        with pytest.raises(UsageError, match="is a private address; an admin has to allow it first"):
            refuse_private(url, ["127.0.0.3"])
    refuse_private("http://inner.test/", ["127.0.0.0/8"])
    refuse_private("http://unknown.test/", [])


def test_a_private_seed_earns_no_trust(driver, site):
    for start in (driver.archive.crawl, driver.archive.preview):
        with pytest.raises(HarvesterError, match=CAUSE):
            start(site.home, private_hosts=[], **QUICK)
    assert site.hits == []


def test_a_seed_that_is_no_longer_allowed_fails(driver, site, inner):
    site["/"] = "Home"
    driver.crawl(site.home, inner.home)
    inner.hits.clear()
    for allowed, refused in ((only(site), inner), ([], site)):
        report = driver.crawl(private_hosts=allowed)
        assert (report.status, report.run.deleted) == (Exit.FAILED, 0)
        assert report.error.startswith(f"cannot harvest {refused.home}: it leads to a {CAUSE}")
    assert inner.hits == []


def test_the_preview_of_another_site_keeps_the_list(driver, site, inner):
    site["/"] = "Home"
    driver.crawl(private_hosts=only(site))
    with pytest.raises(HarvesterError, match=CAUSE):
        driver.archive.preview(inner.home)
    assert inner.hits == []


@pytest.mark.parametrize("way", ["alone", "workers", "render"])
def test_no_path_leads_to_what_is_not_listed(driver, site, inner, new_site, names, way, request):
    port, host = new_site(), "127.0.0.2" if way == "workers" else "inner.test"  # A worker has no mock resolver.
    embeds = f'<img src="{port.home}a.png"><img src="http://{host}:{inner.port}/a.png"><img src="/hop.png">'
    site["/"] = links("/away", f"{inner.home}page") + embeds + f"<script>fetch('{inner.home}' + 'api')</script>"
    site.update({"/away": redirect(f"{inner.home}x"), "/hop.png": redirect(f"{inner.home}b.png")})
    site["/robots.txt"] = f"Sitemap: {inner.home}map.xml"
    more = {}
    if way == "workers":
        more = {"workers": 2, "redis": request.getfixturevalue("redis_server").url}
    elif way == "render":
        more = {"render": True, "browser": program("chromium"), "browser_sandbox": False}
    driver.crawl(private_hosts=only(site), include=["/*", f"{inner.home}*"], **more)
    assert "/" in driver.state()
    if way == "alone":
        assert CAUSE in driver.archive.save(f"{inner.home}page").error
    assert inner.hits == port.hits == []


def test_a_proxy_is_not_asked_for_what_is_not_listed(driver, inner, new_site, names):
    proxy = new_site()
    proxy["http://outer.test/"] = '<img src="http://inner.test/a.png"><img src="http://app.localhost/a.png">'
    driver.crawl("http://outer.test/", private_hosts=[], proxy=proxy.origin)
    assert {hit.headers["host"] for hit in proxy.hits} == {"outer.test"}


def test_a_proxy_is_not_left_to_choose_among_addresses():
    async def both(host):
        return ["127.0.0.1", "127.0.0.2"]

    guard = Guard([], both, allowed=["127.0.0.1"])
    assert asyncio.run(guard.addresses("site.test", 80)) == ["127.0.0.1"]
    with pytest.raises(FetchError, match=CAUSE):
        asyncio.run(guard.check_for_a_proxy("site.test", 80))
