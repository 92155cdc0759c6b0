"""An exchange from Scrapy's request and response, which no longer have the bytes of the wire."""

from datetime import datetime
from http.client import responses
from io import BytesIO

from scrapy import Request
from scrapy.http import Headers, Response

from harvester.config.secrets import Credentials, is_harmless_header
from harvester.http.exchange import Exchange
from harvester.http.head import parse_head, sendable
from harvester.urls import origin_of, target_of
from spiders.fetch.cookies import tokens_in
from spiders.fetch.credentials import without_secrets

_FRAMING = ("content-length", "transfer-encoding")
_CONDITIONS = ("if-none-match", "if-modified-since")
_Fields = list[tuple[str, str]]


class Rebuilder:
    def __init__(self, page_size: int) -> None:
        self._page_size = page_size
        self._logins = Credentials()

    def exchange(self, url: str, time: datetime, request: Request, response: Response) -> Exchange:
        sent, received = _fields(request.headers), _fields(response.headers)
        public = [(name, value) for name, value in sent if is_harmless_header(name) or name.lower() in _CONDITIONS]
        secret = [each for each in sent if each not in public]
        length = len(response.body)
        fields = [each for each in received if each[0].lower() not in _FRAMING]
        fields += [("Content-Length", str(length))] * (response.status not in (204, 304))
        exchange = Exchange(
            url,
            time,
            str(response.ip_address) if response.ip_address else None,
            _message(f"GET {target_of(url)} HTTP/1.1", [("Host", origin_of(url).partition("//")[2]), *public]),
            parse_head(_message(f"HTTP/1.1 {response.status} {responses.get(response.status, '')}", fields)),
            BytesIO(response.body),
            length,
            withheld=tuple(dict.fromkeys(name for name, _ in secret)),
            rebuilt="start line, headers, framing",
        )
        cookies = [value for name, value in secret if name.lower() == "cookie"]
        cookies += [value.partition(";")[0] for name, value in received if name.lower() == "set-cookie"]
        for name, value in secret:
            if name.lower() != "cookie":
                self._logins.add_header(name, value)
        values = self._logins.all_values().union(tokens_in("; ".join(cookies)))
        return without_secrets(exchange, values, self._page_size, drops_cookies=True)


def _fields(headers: Headers) -> _Fields:
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, values in headers.items() for value in values]


def _message(start: str, fields: _Fields) -> bytes:
    lines = [start, *(sendable(f"{name}: {value}") for name, value in fields), "", ""]
    return "\r\n".join(lines).encode("latin-1")
