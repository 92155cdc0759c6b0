"""Sends credentials to their own host alone, and takes them out of what is stored."""

import html
import re
from dataclasses import replace
from email.message import Message
from http.cookiejar import CookieJar, DefaultCookiePolicy
from io import BytesIO
from types import SimpleNamespace
from typing import Any, cast
from urllib.parse import quote
from urllib.request import Request

from harvester.config.secrets import Credentials
from harvester.config.settings import Settings
from harvester.content.text import is_text
from harvester.http.exchange import Exchange
from harvester.http.head import MessageError, parse_head
from harvester.urls import origin_of

_WITHHELD = b"withheld"
_SET_COOKIE = re.compile(rb"^set-cookie2?[ \t]*:.*\n(?:[ \t].*\n)*", re.IGNORECASE | re.MULTILINE)
_FRAMING = re.compile(
    rb"^(?:content-length|content-encoding|transfer-encoding)[ \t]*:.*\n", re.IGNORECASE | re.MULTILINE
)


class Door:
    def __init__(self, settings: Settings, credentials: Credentials) -> None:
        self._settings, self._credentials = settings, credentials
        origin = origin_of(settings.auth_origin or settings.seeds[0])
        # The step from http to https is safe, and the reverse is not.
        self._origins = {origin, origin.replace("http://", "https://", 1)}
        self._keeps_cookies = settings.cookies or bool(credentials.cookies)
        self._jar = CookieJar(DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain))
        for cookie in credentials.cookies:
            self._jar.set_cookie(cookie)

    def headers(self, url: str) -> tuple[dict[str, str], dict[str, str]]:
        """Those that may be stored, and those that may not."""
        own = origin_of(url) in self._origins
        secret = dict(self._credentials.secret_headers) if own else {}
        if self._keeps_cookies and (own or not self._credentials.cookies):
            self._jar.add_cookie_header(request := Request(url))
            if value := request.get_header("Cookie"):
                secret["Cookie"] = "; ".join(filter(None, (secret.get("Cookie"), value)))
                if self._credentials:
                    self._credentials.add_token("Cookie", value)
        return self._credentials.public_headers if own else {}, secret

    def cleaned(self, exchange: Exchange) -> Exchange:
        """Takes the response's cookies, and gives the exchange as it may be stored."""
        if self._keeps_cookies or self._credentials:
            self._take_cookies(exchange)
        if not self._credentials:
            return exchange
        raw = exchange.head.raw
        # After a login, a cookie is as good as the password.
        head = self._masked(_SET_COOKIE.sub(b"", raw) if origin_of(exchange.url) in self._origins else raw)
        removed = ["Set-Cookie" if _SET_COOKIE.search(raw) else "headers"] * (head != raw)
        if (body := self._masked_body(exchange)) is not None:
            exchange.close()
            head = _FRAMING.sub(b"", head).rstrip(b"\r\n") + b"\r\nContent-Length: %d\r\n\r\n" % len(body)
            exchange, removed = replace(exchange, spool=BytesIO(body), length=len(body)), [*removed, "body"]
        if not removed:
            return exchange
        if exchange.elsewhere:  # A worker's copy still has the secret.
            exchange.elsewhere.release()
        return replace(exchange, head=parse_head(head), removed=tuple(removed), elsewhere=None)

    def _take_cookies(self, exchange: Exchange) -> None:
        headers = Message()
        for value in exchange.head.fields.get("set-cookie", ()):
            if value.isprintable():
                headers["Set-Cookie"] = value
                if self._credentials:
                    self._credentials.add_token("Cookie", value.partition(";")[0])
        if headers:
            self._jar.extract_cookies(cast("Any", SimpleNamespace(info=lambda: headers)), Request(exchange.url))

    def _masked(self, data: bytes) -> bytes:
        for value in sorted(self._credentials.values, key=len, reverse=True):
            for form in {value, quote(value, safe="", errors="replace"), value.replace("/", r"\/"), html.escape(value)}:
                data = data.replace(form.encode(errors="surrogateescape"), _WITHHELD)
        return data

    def _masked_body(self, exchange: Exchange) -> bytes | None:
        """None if the body does not echo a secret."""
        if exchange.head.mime and not is_text(exchange.head.mime):
            return None
        body = bytearray()
        try:
            for chunk in exchange.decoded():
                body += chunk
                if len(body) > self._settings.limits.page_size:
                    return None
        except MessageError:
            return None
        masked = self._masked(bytes(body))
        return masked if masked != body else None
