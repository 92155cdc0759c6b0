import asyncio
import time
from datetime import UTC, datetime

from harvester.config.settings import Limits
from harvester.harvest.loop import run_loop
from spiders.fetch.client import Client
from spiders.fetch.connections import Connections
from spiders.fetch.guard import Guard
from tests.support.server import Wire


def test_a_busy_loop_loses_nothing_of_a_tls_body_that_ends_with_its_connection(new_site, tls, tmp_path):
    site = new_site(tls=tls[0])
    site["/"] = Wire([b"HTTP/1.1 200 OK\r\n\r\n" + bytes(5_000_000)])

    async def busy():
        while True:
            time.sleep(0.004)  # noqa: ASYNC251 - as hashing and compressing do
            await asyncio.sleep(0)

    async def lengths():
        client, load = Client(Connections(Guard([site.home]), tls[1]), Limits(), tmp_path), asyncio.create_task(busy())
        found = [(await client.get(site.home, datetime.now(UTC), {}, {})).length for _ in range(3)]
        load.cancel()
        return found

    assert run_loop(lengths()) == [5_000_000] * 3
