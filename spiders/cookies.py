"""Cookies for one run, when the user asks for them. They are never stored."""

from email.message import Message
from http.cookiejar import CookieJar
from types import SimpleNamespace
from typing import Any, cast
from urllib.request import Request

from harvester.http.exchange import Exchange


class Cookies:
    def __init__(self) -> None:
        self._jar = CookieJar()

    def header(self, url: str) -> dict[str, str]:
        request = Request(url)
        self._jar.add_cookie_header(request)
        value = request.get_header("Cookie")
        return {"Cookie": value} if value else {}

    def take(self, exchange: Exchange) -> None:
        headers = Message()
        for value in exchange.head.fields.get("set-cookie", ()):
            if value.isprintable():
                headers["Set-Cookie"] = value
        if headers:
            self._jar.extract_cookies(cast("Any", SimpleNamespace(info=lambda: headers)), Request(exchange.url))
