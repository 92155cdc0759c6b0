"""Who may ask: the check of `Host`, and the token."""

import base64
import hmac
import ipaddress
import re

from starlette.requests import Request
from starlette.responses import Response

from harvester.urls import host_of
from harvester.web.options import Options
from harvester.web.responses import plain

_HOST = re.compile(r"(\[[0-9a-f:.]+\]|[a-z0-9._-]+?)\.?(?::\d{1,5})?")


class Gate:
    def __init__(self, options: Options) -> None:
        self._options, self._token = options, options.token
        urls = filter(None, (options.public_url, options.fallback_for, options.fallback_site))
        names = {"localhost", options.host, *options.allowed_hosts, *(host_of(url + "/") for url in urls)}
        self._names = {match[1] for name in names if (match := _HOST.fullmatch(name.lower()))}
        # Cookies are shared among a host's ports, so each token has a name of its own.
        self._cookie, self._pass = f"harvester-{self._derived('name')[:8]}", self._derived("value")

    def knows(self, host: str) -> bool:
        """An address is always good: only a name can be pointed at this server by somebody else's site."""
        match = _HOST.fullmatch(host.lower())
        if not match or match[1] in self._names:
            return bool(match)
        try:
            ipaddress.ip_address(match[1].strip("[]"))
        except ValueError:
            return False
        return True

    def admits(self, request: Request) -> bool:
        if not self._token or same(request.cookies.get(self._cookie, ""), self._pass):
            return True
        return self.is_token(token_in(request))

    def is_token(self, given: str) -> bool:
        return bool(self._token) and same(given, self._token or "")

    def remember(self, response: Response) -> None:
        secure = (self._options.public_url or "").startswith("https:")
        response.set_cookie(self._cookie, self._pass, path=f"{self._options.prefix}/", httponly=True, secure=secure)

    def forget(self, response: Response) -> None:
        response.delete_cookie(self._cookie, path=f"{self._options.prefix}/")

    def _derived(self, purpose: str) -> str:
        return hmac.new((self._token or "").encode(), purpose.encode(), "sha256").hexdigest()


def token_in(request: Request) -> str:
    """A bearer token, or the password of basic authentication."""
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    try:
        return (base64.b64decode(given).decode().partition(":")[2] if scheme.lower() == "basic" else given).strip()
    except ValueError:
        return ""


def same(one: str, other: str) -> bool:
    return hmac.compare_digest(one.encode(errors="replace"), other.encode())


def wrong_host() -> Response:
    return plain("This server does not answer to that name. Start it with --allow-host NAME.", 421)
