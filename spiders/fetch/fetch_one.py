"""Fetches a single document for `harvester sitemap`, outside any harvest."""

import asyncio
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from harvester.changes.compare import describe
from harvester.config.settings import Limits
from harvester.errors import HarvesterError
from harvester.http.exchange import Exchange
from harvester.urls import resolve
from spiders.fetch.client import Client, request_headers
from spiders.fetch.connections import Connections
from spiders.fetch.failure import FetchError
from spiders.fetch.guard import Guard


def fetch_one(url: str, named: str | None) -> Exchange:
    """Follows redirects. `named` is the URL that the user gave, the only one that may itself be private."""
    return asyncio.run(_fetch_one(url, named))


async def _fetch_one(url: str, named: str | None) -> Exchange:
    limits = Limits()
    client = Client(Connections(Guard([named or url]), None), limits, Path(tempfile.gettempdir()))
    try:
        for _ in range(limits.redirects + 1):
            exchange = await client.get(url, datetime.now(UTC), request_headers(None), {})
            if exchange.head.status == 200:
                return exchange
            exchange.close()
            if not exchange.head.location or not (target := resolve(url, exchange.head.location)):
                raise FetchError(describe(exchange.head.status))
            url = target
        raise FetchError("it redirects without end")
    except FetchError as error:
        raise HarvesterError(f"cannot read {url}: {error}") from None
    finally:
        client.close()
