"""A resource is its exact URL after WHATWG parsing, without fragment or credentials."""

import ipaddress
import re
from collections.abc import Iterable
from functools import lru_cache

from ada_url import join_url

from harvester.errors import UsageError

_PARTS = re.compile(r"(https?)://(\[[^\]]*\]|[^/:]*)(?::(\d+))?")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_HOSTNAME = re.compile(r"\[[0-9a-f:.]+\]|(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?")

PLAIN_PATH = r"(?:/(?!\.|%2[eE])[a-zA-Z0-9_.~%!$()*+,;=:@-]*+)++"
"""A pattern for paths that parsing leaves as they are."""
_PLAIN_URL = re.compile(rf"(https?://[a-z0-9.:-]{{1,260}}+){PLAIN_PATH}(?:\?[a-zA-Z0-9_.~%!$()*+,;=:@&/?-]*+)?")


def join(base: str, reference: str) -> str | None:
    """The http or https URL that a reference names, with its fragment, or None."""
    try:
        url: str = join_url(base, reference)
    except ValueError:
        return None
    if not url.startswith(("http://", "https://")):
        return None
    if "@" in url and "@" in (origin := origin_of(url)):
        url = f"{url[: url.index('//')]}//{origin.rpartition('@')[2]}{url[len(origin) :]}"
    return url


def resolve(base: str, reference: str) -> str | None:
    """The resource that a reference names, or None if it is not on the web."""
    url = join(base, reference)
    return url and url.partition("#")[0]


def normalise(url: str) -> str | None:
    """Most are normal already, which takes a fifth of the time to see."""
    plain = _PLAIN_URL.fullmatch(url)
    return url if plain and is_normal_origin(plain[1]) else resolve("about:blank", url)


@lru_cache(maxsize=4096)
def is_normal_origin(origin: str) -> bool:
    return join("about:blank", origin) == f"{origin}/"


def has_scheme(text: str) -> bool:
    return bool(_SCHEME.match(text))


def parse_url(text: str) -> str:
    """A URL as a person types it. A bare host name means https, and a bare address or localhost means http."""
    text = text.strip()
    url = normalise(text if has_scheme(text) else f"https://{text}")
    if url is None or text.startswith(("/", ".")) or not _HOSTNAME.fullmatch(host_of(url)):
        raise UsageError(f'"{_without_password(text)}" is not an http or https URL')
    if re.match(r"(?:\w+://)?[^/?#]*@", text):
        raise UsageError(f'"{_without_password(text)}" holds credentials, which would be stored with every capture')
    if not has_scheme(text) and (host_of(url) == "localhost" or _is_address(host_of(url))):
        return normalise(f"http://{text}") or url
    return url


def _without_password(text: str) -> str:
    return re.sub(r"(?<=:)[^/:]*@", "...@", text)


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return False
    return True


def origin_of(url: str) -> str:
    return url[: url.index("/", 8)]


def target_of(url: str) -> str:
    """The path and the query."""
    return url[url.index("/", 8) :]


def folder_of(url: str) -> str:
    path = url.partition("?")[0]
    return path[: path.rindex("/") + 1]


@lru_cache(maxsize=4096)
def split_origin(origin: str) -> tuple[str, str, int]:
    """Scheme, host and port."""
    match = _PARTS.match(origin)
    if not match:
        raise ValueError(f"not an origin: {origin}")
    scheme, host, port = match.groups()
    return scheme, host, int(port) if port else 443 if scheme == "https" else 80


def host_of(url: str) -> str:
    return split_origin(origin_of(url))[1]


def site_of(url: str) -> str:
    """The host and any unusual port. The http, https and www forms of an address are one site."""
    return origin_of(url).partition("//")[2].removeprefix("www.")


def same_host(one: str, other: str) -> bool:
    return host_of(one).removeprefix("www.") == host_of(other).removeprefix("www.")


class Patterns:
    """URL patterns. `*` stands for anything; `/…` is matched against path and query; `re:…` is a regular expression."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._expressions = [re.compile(_expression(pattern)) for pattern in patterns]

    def __bool__(self) -> bool:
        return bool(self._expressions)

    def match(self, url: str) -> bool:
        return bool(self._expressions) and any(expression.search(url) for expression in self._expressions)


def as_held(typed: str) -> str:
    """Part of a URL. URLs are held percent-encoded; people type them either way."""
    return re.sub(r"[^!-~]", lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode(errors="replace")), typed)


def _expression(pattern: str) -> str:
    if pattern.startswith("re:"):
        return pattern[3:]
    if not pattern.startswith(("/", "*", "http://", "https://")):
        raise re.error("a pattern starts with /, *, http://, https:// or re:")
    pattern = as_held(pattern)
    first, *rest = map(re.escape, (pattern + "*" if pattern.endswith("/") else pattern).split("*"))
    # Atomic groups keep matching linear however many stars there are.
    middle = "".join(f"(?>.*?{part})" for part in rest[:-1])
    return (
        ("^https?://[^/]*" if pattern.startswith("/") else "^") + first + middle + (f".*{rest[-1]}$" if rest else "$")
    )
