"""Reads credentials from the environment and from files. No error here repeats what it read."""

import base64
import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from http.cookiejar import Cookie
from pathlib import Path

from harvester.config.settings import Settings
from harvester.errors import UsageError
from harvester.files import read_users_text
from harvester.urls import host_of

_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+)[ \t]*:[ \t]*([^\0-\x08\n-\x1f\x7f]*)", re.ASCII)
_OURS = ("host", "content-length", "transfer-encoding", "connection", "if-none-match", "if-modified-since", "range")
# These say nothing about who is asking, so they are stored as sent.
_HARMLESS = re.compile(r"accept(?:-\w+)?|user-agent|from|authority|referer|cache-control|dnt", re.IGNORECASE)
# An author, keywords or an assessment are none, and to withhold their echoes would alter pages.
_SECRET_NAME = re.compile(
    r"auth(?!ors?\b|ority)|token|key(?!word|board)|secret|(?<!\bas)(?<!\bpos)sess|(?<!\bcom)pass|login|jwt|sid\b"
    r"|credential|bearer|pwd",
    re.IGNORECASE,
)
_SHORTEST_PASSWORD = 8
_SHORTEST_TOKEN = 12
_MOST_RECENT = 256


@dataclass(repr=False)
class Credentials:
    public_headers: dict[str, str] = field(default_factory=dict)
    secret_headers: dict[str, str] = field(default_factory=dict)
    cookies: list[Cookie] = field(default_factory=list)
    values: set[str] = field(default_factory=set)
    """What must not be stored if a site echoes it. Shorter strings would turn up by chance."""
    _recent: dict[tuple[str, str], set[str]] = field(default_factory=dict)

    def all_values(self) -> set[str]:
        return self.values.union(*self._recent.values())

    def add_header(self, name: str, value: str) -> None:
        """For one that a program of the user's has set. That may be new for each request, so old ones are forgotten."""
        own = Credentials()
        if is_secret_header(name):
            own.add_token(name, value)
        if basic := re.fullmatch(r"Basic (\S+)", value):
            with suppress(ValueError):
                own.add_password(base64.b64decode(basic[1]).decode("latin-1").partition(":")[2])
        if own.values:
            self._recent.pop((name, value), None)
            self._recent[name, value] = own.values
        if len(self._recent) > _MOST_RECENT:
            del self._recent[next(iter(self._recent))]

    def __bool__(self) -> bool:
        return bool(self.secret_headers or self.cookies)

    def add_password(self, password: str) -> None:
        if len(password) >= _SHORTEST_PASSWORD:
            self.values.add(password)

    def add_token(self, name: str, value: str) -> None:
        """Takes a header's or a cookie's value, unless it is a plain word that pages may well use."""
        if name.lower() == "cookie":
            for pair in value.split(";"):
                self.add_token(*pair.strip().partition("=")[::2])
        elif _SECRET_NAME.search(name) or (
            re.search(r"\d", value) and re.search(r"[a-zA-Z]", value) and "://" not in value
        ):
            self.values.update(each for each in (value, *value.split()[1:]) if len(each) >= _SHORTEST_TOKEN)


def read_credentials(settings: Settings) -> Credentials:
    found = Credentials()
    lines = [*read_secret(settings.headers_file, "HARVESTER_HEADERS").splitlines(), *settings.headers]
    if login := read_secret(settings.auth_file, "HARVESTER_BASIC_AUTH"):
        if ":" not in login or "\n" in login:
            raise UsageError(f"{settings.auth_file or 'HARVESTER_BASIC_AUTH'} must hold one line, user:password")
        lines.append(f"Authorization: Basic {base64.b64encode(login.encode(errors='surrogateescape')).decode()}")
        found.add_password(login.partition(":")[2])
    if token := read_secret(settings.token_file, "HARVESTER_BEARER_TOKEN").removeprefix("Bearer "):
        if login or len(token.split()) > 1:
            raise UsageError(
                f"{settings.token_file or 'HARVESTER_BEARER_TOKEN'} must hold one token, and excludes a password"
            )
        lines.append(f"Authorization: Bearer {token}")
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith("#"):
            _add_header(found, line, number)
    if settings.cookies_file:
        host = host_of(settings.auth_origin or settings.seeds[0])
        found.cookies = read_cookies(read_secret(settings.cookies_file, "", strip=False), settings.cookies_file, host)
    return found


def read_secret(file: str | None, variable: str, *, strip: bool = True) -> str:
    try:
        text = read_users_text(Path(file)) if file else os.environ.get(variable, "")
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    if file and not text.strip():
        raise UsageError(f"{file} is empty")
    return text.strip() if strip else text


def _add_header(found: Credentials, line: str, number: int) -> None:
    match = _HEADER.fullmatch(line)
    if not match:
        raise UsageError(f'extra header number {number} is not of the form "Name: value"')
    name, value = match[1].title(), match[2].encode(errors="surrogateescape").decode("latin-1")
    if name.lower() in _OURS:
        raise UsageError(f"the header {name} is set by Harvester, and cannot be given")
    if is_harmless_header(name):
        found.public_headers[name] = value
    else:
        found.secret_headers[name] = value
        found.add_token(name, match[2])


def read_cookies(text: str, name: str, host: str) -> list[Cookie]:
    """The host's cookies in the Netscape format, which browsers' exporters, curl and wget write."""
    cookies, expired = [], 0
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip(" \t").removeprefix("#HttpOnly_")
        if not line.strip() or line.startswith("#"):
            continue
        fields = [each.strip() for each in (line.split("\t") if "\t" in line else line.split(None, 6))]
        if not 6 <= len(fields) <= 7:
            raise UsageError(f"{name} line {number} is not a cookie: it needs seven fields, separated by tabs")
        domain, subdomains, path, secure, expiry, key, value = [*fields, ""][:7]
        domain = "." * (subdomains.upper() == "TRUE") + re.sub(r":\d+$", "", domain).lstrip(".").lower()
        if domain.lstrip(".") != host and not (domain.startswith(".") and host.endswith(domain)):
            continue
        if not (seconds := re.fullmatch(r"(?:(\d{1,20})|-\d+)?(?:\.\d+)?", expiry, re.ASCII)):
            raise UsageError(f"{name} line {number}: the expiry is not a number of seconds")
        if re.search(r"[\0-\x1f\x7f]", key + value):
            raise UsageError(f"{name} line {number}: the cookie holds a control character")
        expires = int(seconds[1] or 0) or None
        if expires and expires < time.time():
            expired += 1
        else:
            key, value = (each.encode().decode("latin-1") for each in (key, value))
            cookies.append(_cookie(domain, path, key, value, expires, secure=secure.upper() == "TRUE"))
    if not cookies:
        raise UsageError(
            f"{name} holds {'only expired cookies' if expired else 'no cookie'} for {host}; log in and export it"
        )
    return cookies


def _cookie(domain: str, path: str, name: str, value: str, expires: int | None, *, secure: bool) -> Cookie:
    wide = domain.startswith(".")
    # http.cookiejar files a host without a dot under this name.
    domain = domain if "." in domain.lstrip(".") else f"{domain.lstrip('.')}.local"
    return Cookie(0, name, value, None, False, domain, wide, wide, path, True, secure, expires, False, None, None, {})


def is_harmless_header(name: str) -> bool:
    return bool(_HARMLESS.fullmatch(name))


@lru_cache(maxsize=256)
def is_secret_header(name: str) -> bool:
    """For one that a program of the user's has set."""
    return bool(_SECRET_NAME.search(name)) or name.lower() == "cookie"
