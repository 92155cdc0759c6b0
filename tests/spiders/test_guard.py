"""The resolver is a stub, and nothing here connects anywhere."""

import asyncio

import pytest

from spiders.fetch.connections import Connections
from spiders.fetch.failure import FetchError
from spiders.fetch.guard import Guard

PUBLIC = "93.184.216.34"
PRIVATE = [
    *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
    *("::1", "::", "fd00::1", "fe80::1", "::ffff:127.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "::127.0.0.1"),
]


def guard(seeds, names):
    async def resolver(host):
        return names[host]

    return Guard(seeds, resolver)


def addresses(guard, host, port=443):
    return asyncio.run(guard.addresses(host, port))


@pytest.mark.parametrize("address", PRIVATE)
def test_a_public_site_never_leads_to_a_private_address(address):
    public = guard(["https://site.test/"], {"site.test": [PUBLIC], "inner.test": [address]})
    for host in ("inner.test", f"[{address}]" if ":" in address else address):
        with pytest.raises(FetchError, match="private address"):
            addresses(public, host)


def test_only_the_public_addresses_of_a_name_are_used():
    assert addresses(guard(["https://site.test/"], {"site.test": ["10.0.0.1", PUBLIC]}), "site.test") == [PUBLIC]


def test_a_public_seed_cannot_turn_private(monkeypatch):
    monkeypatch.setattr("spiders.fetch.guard._KEEP_SECONDS", -1)
    public = guard(["https://site.test/"], names := {"site.test": [PUBLIC]})
    addresses(public, "site.test")
    names["site.test"] = ["127.0.0.1"]
    with pytest.raises(FetchError):
        addresses(public, "site.test")


def test_a_private_seed_works_and_may_use_its_neighbours_but_nothing_link_local():
    intranet = guard(["http://wiki.test/"], {"wiki.test": ["10.0.0.1"], "img.test": ["10.0.0.2"]})
    assert addresses(intranet, "wiki.test", 80) + addresses(intranet, "img.test") == ["10.0.0.1", "10.0.0.2"]
    with pytest.raises(FetchError):
        addresses(intranet, "169.254.1.1")


def test_one_private_seed_opens_nothing_else_to_a_public_one():
    mixed = guard(["http://wiki.test/", "https://site.test/"], {"wiki.test": ["10.0.0.1"], "site.test": [PUBLIC]})
    assert addresses(mixed, "wiki.test", 80) == ["10.0.0.1"]
    with pytest.raises(FetchError):
        addresses(mixed, "wiki.test", 6379)


def test_every_connection_goes_to_an_address_that_the_guard_gave(monkeypatch):
    opened = []

    async def refuse(targets, **options):
        opened.extend(target[4][0] for target in targets)
        raise ConnectionRefusedError

    monkeypatch.setattr("spiders.fetch.connections.start_connection", refuse)
    connections = Connections(guard(["http://site.test/"], {"site.test": [PUBLIC], "inner.test": ["10.0.0.1"]}), None)
    with pytest.raises(FetchError):
        asyncio.run(connections.get("http://inner.test"))
    with pytest.raises(ConnectionRefusedError):
        asyncio.run(connections.get("http://site.test"))
    assert opened == [PUBLIC]


def test_a_worker_that_joins_late_goes_by_the_first_verdict():
    async def turned_private(host):
        return ["10.0.0.1"]

    verdicts = asyncio.run(guard(["https://site.test/"], {"site.test": [PUBLIC]}).verdicts())
    with pytest.raises(FetchError, match="private address"):
        addresses(Guard(["https://site.test/"], turned_private, verdicts), "site.test")
