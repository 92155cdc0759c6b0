"""The cookies of one run, and where each may be sent."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from email.message import Message
from http.cookiejar import Cookie, CookieJar, DefaultCookiePolicy
from types import SimpleNamespace
from typing import Any, NamedTuple, cast
from urllib.parse import unquote
from urllib.request import Request

from harvester.urls import origin_of

_POLICY = DefaultCookiePolicy(strict_domain=True, strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain)
_TOKEN = re.compile(r"(?=.*\d)(?=.*[a-zA-Z]).{12,}|.{20,}")
_PRIVATE = "private"


class Offer(NamedTuple):
    """One Set-Cookie header."""

    url: str
    value: str

    @property
    def name(self) -> str:
        return self.value.partition("=")[0]


class Cookies:
    """Stricter than a browser: none goes to another port, and none leaves or enters the `private` origins."""

    def __init__(self, private: Collection[str], given: Iterable[Cookie]) -> None:
        self._private = private
        self._jars = {_PRIVATE: _jar(given)}

    def keep(self, offers: Iterable[Offer]) -> None:
        for offer in offers:
            _take(self._jars.setdefault(self._realm(offer.url), _jar(())), offer)

    def header(self, url: str, offers: Sequence[Offer]) -> str | None:
        """As if the `offers` had been kept."""
        jar = self._jars.get(realm := self._realm(url))
        if offers:
            jar = _jar(jar or ())
            for offer in offers:
                if self._realm(offer.url) == realm:
                    _take(jar, offer)
        if not jar:
            return None
        jar.add_cookie_header(request := Request(url))
        return request.get_header("Cookie")

    def _realm(self, url: str) -> str:
        origin = origin_of(url)
        port = origin.rpartition(":")[2]
        return _PRIVATE if origin in self._private else port if port.isdigit() else ""


def _jar(cookies: Iterable[Cookie]) -> CookieJar:
    jar = CookieJar(_POLICY)
    for cookie in cookies:
        jar.set_cookie(cookie)
    return jar


def _take(jar: CookieJar, offer: Offer) -> None:
    headers = Message()
    headers["Set-Cookie"] = offer.value
    jar.extract_cookies(cast("Any", SimpleNamespace(info=lambda: headers)), Request(offer.url))


def tokens_in(header: str) -> Iterator[str]:
    """The values of a Cookie header that may identify a session. A return address is also a link of the site."""
    values = (pair.partition("=")[2].strip(' "') for pair in header.split(";"))
    return (each for each in values if _TOKEN.fullmatch(each) and not unquote(each).startswith(("/", "http")))
