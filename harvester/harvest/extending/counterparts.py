"""What becomes of each of Scrapy's own settings: it sets a key of ours, Scrapy obeys it, or it is refused."""

from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from scrapy.http import Headers
from scrapy.settings import BaseSettings
from scrapy.utils.python import to_unicode

from harvester.config import values
from harvester.config.secrets import is_secret_header
from harvester.config.settings import SettingError, Settings, overridden
from harvester.errors import UsageError
from harvester.harvest.extending.defaults import chosen, default_values, plain
from harvester.urls import host_of

_NO_LIMIT = 10**15
_Read = Callable[[BaseSettings, str], object]


def _number(zero: object) -> _Read:
    return lambda scrapy, name: scrapy[name] if scrapy.getfloat(name) else zero


def _switch(on: object, off: object) -> _Read:
    return lambda scrapy, name: on if scrapy.getbool(name) else off


_STANDS = object()
# In order: a switch overrules the number before it. None unsets a key.
_COUNTERPARTS: list[tuple[str, str, _Read]] = [
    ("CLOSESPIDER_PAGECOUNT", "max_pages", _number(None)),
    ("CLOSESPIDER_TIMEOUT", "max_time", _number(None)),
    ("CONCURRENT_REQUESTS_PER_DOMAIN", "concurrency", _number(0)),
    ("COOKIES_ENABLED", "cookies", _switch(True, False)),
    ("DEPTH_LIMIT", "depth", _number(None)),
    ("DOWNLOAD_DELAY", "delay", _number(0)),
    ("AUTOTHROTTLE_ENABLED", "delay", _switch(None, _STANDS)),
    ("DOWNLOAD_MAXSIZE", "limits.body_size", _number(_NO_LIMIT)),
    ("DOWNLOAD_TIMEOUT", "limits.response_time", _number(0)),
    ("DOWNLOAD_TIMEOUT", "limits.silence", _number(0)),
    ("REDIRECT_MAX_TIMES", "limits.redirects", _number(0)),
    ("REDIRECT_ENABLED", "limits.redirects", _switch(_STANDS, 0)),
    ("RETRY_TIMES", "retries", _number(0)),
    ("RETRY_ENABLED", "retries", _switch(_STANDS, 0)),
    ("URLLENGTH_LIMIT", "limits.url_length", _number(_NO_LIMIT)),
]
_TRANSLATED = frozenset(name for name, _, _ in _COUNTERPARTS) | {"HTTPAUTH_USER", "HTTPAUTH_PASS", "HTTPAUTH_DOMAIN"}
# The starts of the names that Scrapy or the spider obeys, or that concern only other commands and components.
_LEFT_TO_SCRAPY = (
    *("ADDONS", "AWS_", "BOT_NAME", "CLOSESPIDER_", "COMMANDS_MODULE", "CRAWLSPIDER_", "DEFAULT_", "DOWNLOADER_STATS"),
    *("EDITOR", "FEED", "FILES_", "FTP_", "GCS_", "HTTPCACHE_", "IMAGES_", "LOG", "MAIL_", "MEM", "NEWSPIDER_"),
    *("PERIODIC_LOG_", "REMOTE_CONTROL_", "REQUEST_FINGERPRINTER_", "SPIDER_CONTRACTS", "SPIDER_LOADER_"),
    *("SPIDER_MODULES", "STATS", "TELNETCONSOLE_", "TEMPLATES_DIR", "USER_AGENT", "WARN_ON_"),
)
COMPONENTS = ("DOWNLOADER_MIDDLEWARES", "EXTENSIONS", "ITEM_PIPELINES")
# Any other setting is refused unless it says what holds anyway. The first start that fits gives the reason.
_REASONS = {
    "HTTPCACHE_ENABLED": "an answer from a cache would be dated as the site's",
    "REMOTE_CONTROL_ENABLED": "a harvest listens on no port",
    "TELNETCONSOLE_ENABLED": "a harvest listens on no port",
    "AUTOTHROTTLE_": "the pace adapts by rules of its own",
    "CONCURRENT_REQUESTS_PER_IP": "connections are counted for each host; set CONCURRENT_REQUESTS_PER_DOMAIN",
    "DOWNLOAD_HANDLERS": "only Harvester's handler keeps the bytes of the wire",
    "DOWNLOAD_VERIFY_": "certificates are always checked; give a private authority with ca_file",
    "HTTPPROXY_": "set the key proxy, or $no_proxy",
    "JOBDIR": "the archive keeps the state, and the next run takes up what is left",
    "ROBOTSTXT_": "robots.txt is always obeyed, under the name harvester",
    "SPIDER_MIDDLEWARES": "the spider schedules for itself; override wants() or parse() in a subclass",
    "TWISTED_": "a harvest runs on asyncio, without a reactor",
}
_SWITCHES = tuple(name for name in _REASONS if name.endswith("_ENABLED"))


def refuse_the_rest(scrapy: BaseSettings) -> None:
    names = chosen(scrapy) | ({"CONCURRENT_REQUESTS_PER_IP"} if scrapy["CONCURRENT_REQUESTS_PER_IP"] else set())
    if not str(scrapy["CONCURRENT_REQUESTS"]).isdecimal():
        raise UsageError("the Scrapy setting CONCURRENT_REQUESTS must be a whole number")
    for name in sorted(names - _TRANSLATED - {*COMPONENTS, "CONCURRENT_REQUESTS"}):
        if (name in _SWITCHES or not name.startswith(_LEFT_TO_SCRAPY)) and not _holds(
            scrapy, name, default_values().get(name)
        ):
            reasons = (reason for start, reason in _REASONS.items() if name.startswith(start))
            raise refusal(name, next(reasons, "Harvester does not use that part of Scrapy"))


def refusal(name: str, reason: str) -> UsageError:
    return UsageError(f"the Scrapy setting {name} cannot take effect in a harvest: {reason}")


def _holds(scrapy: BaseSettings, name: str, usual: Any) -> bool:
    """`-s` gives text, so a value is read as the kind that the usual one is."""
    try:
        if isinstance(usual, bool):
            return scrapy.getbool(name) == usual
        if isinstance(usual, int | float):
            return scrapy.getfloat(name) == usual
        if isinstance(usual, list):
            return set(map(str, scrapy.getlist(name))) == set(map(str, usual))
    except (TypeError, ValueError):
        return False
    return bool((plain(scrapy[name]) or None) == (plain(usual) or None))


def with_counterparts(settings: Settings, scrapy: BaseSettings, given: Mapping[str, Any]) -> Settings:
    """Scrapy's settings overrule harvester.toml, and `given` overrules them."""
    names = chosen(scrapy)
    taken = {name.replace("-", "_") for name in (*given, *(f"limits.{each}" for each in given.get("limits", ())))}
    for name, key, read in _COUNTERPARTS:
        if name in names:
            try:
                changed = _with(settings, key, read(scrapy, name))
            except (SettingError, TypeError, ValueError) as error:
                raise UsageError(f"the Scrapy setting {name} cannot be {scrapy[name]!r}: {error}") from None
            settings = settings if key in taken else changed
    if settings.delay is None and scrapy.getfloat("DOWNLOAD_DELAY"):
        raise refusal("AUTOTHROTTLE_ENABLED", "the pace either adapts or is fixed, and DOWNLOAD_DELAY fixes it")
    settings = _with_secret_headers(settings, scrapy["DEFAULT_REQUEST_HEADERS"])
    return _with_login(settings, scrapy) if scrapy["HTTPAUTH_USER"] or scrapy["HTTPAUTH_PASS"] else settings


def _with(settings: Settings, key: str, value: Any) -> Settings:
    if value is _STANDS:
        return settings
    if value is None:
        unset: dict[str, Any] = {key: None}
        return replace(settings, **unset)
    table, _, name = key.rpartition(".")
    return overridden(settings, {table: {name: value}} if table else {name: value})


def _with_login(settings: Settings, scrapy: BaseSettings) -> Settings:
    host, domain = host_of(settings.auth_origin or settings.seeds[0]), scrapy["HTTPAUTH_DOMAIN"]
    if domain and not f".{host}".endswith(f".{str(domain).lower()}"):
        raise refusal("HTTPAUTH_DOMAIN", f"credentials go only to {host}; name another origin with auth_origin")
    login = b64encode(f"{scrapy['HTTPAUTH_USER'] or ''}:{scrapy['HTTPAUTH_PASS'] or ''}".encode()).decode()
    return replace(settings, headers=values.texts([*settings.headers, f"Authorization: Basic {login}"]))


def _with_secret_headers(settings: Settings, usual: BaseSettings) -> Settings:
    """They become credentials, and so go to no other origin."""
    lines = []
    for name, value in list(usual.items()):
        try:
            sent = b", ".join(Headers({name: value}).getlist(name))
        except TypeError:
            raise refusal("DEFAULT_REQUEST_HEADERS", f"{name} has to be text or a whole number") from None
        if sent and is_secret_header(to_unicode(name)):
            lines.append(f"{to_unicode(name)}: {sent.decode(errors='surrogateescape')}")
            del usual[name]
    return replace(settings, headers=values.texts([*settings.headers, *lines])) if lines else settings
