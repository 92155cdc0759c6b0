"""How a server is set up."""

import ipaddress
import re
import secrets
from dataclasses import dataclass, field, replace
from functools import cached_property

from harvester.errors import UsageError
from harvester.urls import origin_of, parse_url, target_of

_SHORTEST_TOKEN = 12


@dataclass(frozen=True)
class Options:
    host: str = "127.0.0.1"
    port: int = 8080
    public_url: str | None = None
    """Where visitors reach it through a proxy."""
    allowed_hosts: tuple[str, ...] = ()
    token: str | None = field(default=None, repr=False)
    no_token: bool = False
    memento: str | None = None
    """The TimeGate's pattern. None takes that of harvester.toml."""
    fallback_for: str | None = None
    fallback_site: str | None = None
    """The origin under which the site was harvested, if `fallback_for` is a server behind it."""
    fallback_timeout: float = 5.0
    standby: bool = False
    """Never ask the origin: a proxy in front does that."""

    @cached_property
    def prefix(self) -> str:
        return target_of(self.public_url).rstrip("/") if self.public_url else ""

    @property
    def is_exposed(self) -> bool:
        try:
            return bool(self.public_url) or not ipaddress.ip_address(self.host.strip("[]")).is_loopback
        except ValueError:
            return self.host != "localhost"

    def checked(self) -> "Options":
        """With its URLs in their usual form, and with a new token if it needs one."""
        public = self.public_url and parse_url(self.public_url)
        if public and not re.fullmatch(r"[\w./~-]*", target_of(public), re.ASCII):
            raise UsageError("the path of --public-url may hold only letters, digits and . / _ ~ -")
        if self.fallback_for and (public or self.token):
            raise UsageError("a fallback serves the site's own paths to everybody: it takes no --public-url or token")
        if not self.fallback_for and (self.fallback_site or self.standby):
            raise UsageError("--fallback-site and --standby need --fallback-for")
        if self.token and self.no_token:
            raise UsageError("give either a token or --no-token")
        if self.token and not re.fullmatch(rf"[!-~]{{{_SHORTEST_TOKEN},}}", self.token):
            raise UsageError(f"a token has at least {_SHORTEST_TOKEN} characters of ASCII, and no space")
        needs_token = self.is_exposed and not (self.token or self.no_token or self.fallback_for)
        return replace(
            self,
            public_url=public,
            token=secrets.token_urlsafe(24) if needs_token else self.token,
            fallback_for=_origin(self.fallback_for),
            fallback_site=_origin(self.fallback_site),
        )


def _origin(text: str | None) -> str | None:
    url = text and parse_url(text)
    if url and target_of(url) != "/":
        raise UsageError(f'"{text}" is more than an origin; give {origin_of(url)}')
    return url and origin_of(url)
