"""Scrapy gives a proxy's login as a header of the request. Sent as one, it would reach the site through a tunnel."""

from base64 import b64decode
from contextlib import suppress
from urllib.parse import quote

from scrapy import Request

from harvester.errors import UsageError

PROXY_LOGIN = "Proxy-Authorization"


def proxy_of(request: Request) -> str | None:
    """The URL of the proxy that a middleware has named, with its login."""
    proxy: str | None = request.meta.get("proxy")
    if not (login := request.headers.get(PROXY_LOGIN)):
        return proxy
    if proxy and login.startswith(b"Basic "):
        with suppress(ValueError):
            user, _, password = b64decode(login[6:]).partition(b":")
            scheme, _, rest = proxy.rpartition("://")
            return f"{scheme or 'http'}://{quote(user, safe='')}:{quote(password, safe='')}@{rest.rpartition('@')[2]}"
    raise UsageError(f'a middleware\'s {PROXY_LOGIN} has to be a Basic login, and needs request.meta["proxy"]')
