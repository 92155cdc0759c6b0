"""An exchange as Scrapy's response. Nothing of it is read until someone asks."""

from functools import cached_property, lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from scrapy import Request
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes

from harvester.errors import HarvesterError
from harvester.http.exchange import Exchange
from harvester.http.head import Head

_UNDONE = ("content-encoding", "transfer-encoding")


class WireResponse(Response):
    """Its body is decoded, as after Scrapy's own middlewares. A copy that `replace` makes has no exchange."""

    exchange: Exchange | None = None
    most_bytes = 0

    @cached_property
    def body(self) -> bytes:
        if self.exchange is None:
            return super().body
        if self.exchange.spool.closed:
            raise HarvesterError(f"the body of {self.url} is gone; to keep it, read response.body when it arrives")
        self.exchange.digests(self.most_bytes)  # Refuses what would inflate past the limit.
        return b"".join(self.exchange.decoded())

    @cached_property
    def headers(self) -> Headers:
        if self.exchange is None:
            return super().headers
        return _headers(self.exchange.head)


def response_to(request: Request, exchange: Exchange, most_bytes: int) -> WireResponse:
    kind = _lazy(exchange.head.mime or "text/html")
    response = kind(exchange.url, exchange.head.status, request=request, ip_address=_address(exchange.address))
    response.exchange, response.most_bytes = exchange, most_bytes
    return response


@lru_cache(maxsize=64)
def _address(text: str | None) -> IPv4Address | IPv6Address | None:
    return ip_address(text) if text else None


@lru_cache(maxsize=256)
def _lazy(mime: str) -> type[WireResponse]:
    kind = responsetypes.from_mimetype(mime)
    return WireResponse if kind is Response else type(kind.__name__, (WireResponse, kind), {})


def held_response(url: str, head: Head, body: bytes) -> Response:
    return _lazy(head.mime or "text/html")(url, head.status, _headers(head), body, request=Request(url))


def _headers(head: Head) -> Headers:
    return Headers({name: values for name, values in head.fields.items() if name not in _UNDONE}, encoding="latin-1")
