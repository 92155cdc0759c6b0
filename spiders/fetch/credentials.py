"""Sends credentials to their own host alone, and takes them out of what is stored."""

import html
import re
from collections.abc import Mapping
from dataclasses import replace
from io import BytesIO
from urllib.parse import quote

from harvester.config.secrets import Credentials
from harvester.config.settings import Settings
from harvester.content.text import is_text
from harvester.http.exchange import Exchange
from harvester.http.head import MessageError, parse_head
from harvester.urls import origin_of
from spiders.fetch.cookies import Cookies, Offer, tokens_in

_WITHHELD = b"withheld"
_SET_COOKIE = re.compile(rb"^set-cookie2?[ \t]*:.*\n(?:[ \t].*\n)*", re.IGNORECASE | re.MULTILINE)
_FRAMING = re.compile(
    rb"^(?:content-length|content-encoding|transfer-encoding)[ \t]*:.*\n", re.IGNORECASE | re.MULTILINE
)


class Authentication:
    def __init__(self, settings: Settings, credentials: Credentials) -> None:
        self._settings, self._credentials = settings, credentials
        origin = origin_of(settings.auth_origin or settings.seeds[0])
        # The step from http to https is safe, and the reverse is not.
        self._origins = {origin, origin.replace("http://", "https://", 1)}
        self._cookies = Cookies(self._origins if credentials else (), credentials.cookies)
        self._has_secrets = bool(credentials)
        self.passes = 0
        """How many round trips have given cookies that are kept for the run."""

    def has_login(self) -> bool:
        """A middleware's login shows with its first request."""
        return self._has_secrets

    def keep(self, offers: list[Offer]) -> None:
        self._cookies.keep(offers)
        self.passes += 1

    def learn(self, headers: Mapping[str, str]) -> None:
        """For the secret headers that a middleware has set."""
        self._has_secrets |= bool(headers)
        for name, value in headers.items():
            self._credentials.add_header(name, value)

    def headers(self, url: str, offers: list[Offer]) -> tuple[dict[str, str], dict[str, str]]:
        """Those that may be stored, and those that may not."""
        own = origin_of(url) in self._origins
        secret = dict(self._credentials.secret_headers) if own else {}
        if value := self._cookies.header(url, offers):
            secret["Cookie"] = "; ".join(filter(None, (secret.get("Cookie"), value)))
            if self._credentials:
                self._credentials.add_token("Cookie", value)
        return self._credentials.public_headers if own else {}, secret

    def cleaned(self, exchange: Exchange, sent: str, offers: list[Offer]) -> Exchange:
        """Adds the response's cookies to `offers`, and gives the exchange as it may be stored.

        `sent` is the request's Cookie header.
        """
        own, has_a_pass = origin_of(exchange.url) in self._origins, bool(sent and (offers or self.passes))
        new = [Offer(exchange.url, each) for each in exchange.head.fields.get("set-cookie", ()) if each.isprintable()]
        offers += new
        if own if self._credentials.cookies else self._settings.cookies:
            self._cookies.keep(new)
        if not (self._has_secrets or has_a_pass):
            return exchange
        given = "; ".join(offer.value.partition(";")[0] for offer in new)
        if self._has_secrets:
            self._credentials.add_token("Cookie", given)
        values = self._credentials.all_values().union(tokens_in(f"{sent}; {given}") if has_a_pass else ())
        drops_cookies = own or has_a_pass or bool(exchange.withheld)
        return without_secrets(exchange, values, self._settings.limits.page_size, drops_cookies=drops_cookies)


def without_secrets(exchange: Exchange, values: set[str], page_size: int, *, drops_cookies: bool) -> Exchange:
    raw = exchange.head.raw
    # After a login, a cookie is as good as the password.
    head = _masked(_SET_COOKIE.sub(b"", raw) if drops_cookies else raw, values)
    removed = ["Set-Cookie" if _SET_COOKIE.search(raw) else "headers"] * (head != raw)
    if (body := _masked_body(exchange, values, page_size)) is not None:
        exchange.close()
        head = _FRAMING.sub(b"", head).rstrip(b"\r\n") + b"\r\nContent-Length: %d\r\n\r\n" % len(body)
        exchange, removed = replace(exchange, spool=BytesIO(body), length=len(body)), [*removed, "body"]
    if not removed:
        return exchange
    if exchange.elsewhere:  # A worker's copy still has the secret.
        exchange.elsewhere.release()
    return replace(exchange, head=parse_head(head), removed=tuple(removed), elsewhere=None)


def _masked_body(exchange: Exchange, values: set[str], page_size: int) -> bytes | None:
    """None if the body does not echo a secret."""
    if not values or (exchange.head.mime and not is_text(exchange.head.mime)):
        return None
    body = bytearray()
    try:
        for chunk in exchange.decoded():
            body += chunk
            if len(body) > page_size:
                return None
    except MessageError:
        return None
    masked = _masked(bytes(body), values)
    return masked if masked != body else None


def _masked(data: bytes, values: set[str]) -> bytes:
    for value in sorted(values, key=len, reverse=True):
        for form in {value, quote(value, safe="", errors="replace"), value.replace("/", r"\/"), html.escape(value)}:
            data = data.replace(form.encode(errors="surrogateescape"), _WITHHELD)
    return data
