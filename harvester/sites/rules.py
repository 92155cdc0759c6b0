"""What an account may set. Anything that names a file, a program, a proxy or a database needs a shell."""

from collections.abc import Mapping
from dataclasses import fields

from harvester.config.settings import Settings
from harvester.config.site import SiteRecord
from harvester.config.values import without_password
from harvester.errors import ForbiddenError, UsageError
from harvester.networks import refuse_private
from harvester.sites.roles import User
from harvester.urls import origin_of, split_origin

OF_THE_RECORD = tuple(each.name for each in fields(SiteRecord) if each.name != "removed")
EDITABLE = (
    *("seeds", "sitemaps", "include", "exclude", "depth", "external", "categories", "all_tools", "lastmod"),
    *("max_age", "budget", "max_time", "max_pages", "max_bytes", "noise", "contact", "concurrency", "delay"),
    *("retries", "cookies", "logged_in_text", "alarm_deleted", "watch_urls", "watch_phrases", "render"),
    *("screenshots", "qa"),
)
SECRETS = {"login": "auth_file", "token": "token_file", "headers": "headers_file", "cookies": "cookies_file"}
_NEVER_SAVED = {
    "headers": "use --headers-file",
    "notify": "use --notify-file",
    "full": "give it to `harvester crawl`",
}
_MOST_ADDRESSES = 100


def refuse_keys(given: Mapping[str, object], user: User | None) -> None:
    for name, value in given.items():
        if user and name not in (*EDITABLE, *OF_THE_RECORD):
            raise ForbiddenError(f'"{name}" cannot be set from the console')
        if value and name in _NEVER_SAVED:
            raise UsageError(f"{name} is never saved; {_NEVER_SAVED[name]}")
        if isinstance(value, str) and name in ("proxy", "database", "redis") and without_password(value) != value:
            raise UsageError(f"the password in {name} would be saved; put it in a file or in the environment")


def checked_tags(new: tuple[str, ...], old: tuple[str, ...], user: User | None) -> None:
    """A user who is limited to tags can neither give a site away nor take it from others."""
    if user and user.tags:
        if foreign := sorted(set(new).symmetric_difference(old) - set(user.tags)):
            raise ForbiddenError(f'you cannot add or take off the tag "{foreign[0]}"; yours are {", ".join(user.tags)}')
        if not user.sees(new):
            raise ForbiddenError(f"the site needs one of your tags: {', '.join(user.tags)}")


def confined(old: Settings, new: Settings, allowed: tuple[str, ...]) -> dict[str, object]:
    """The further settings that keep an account's new addresses from private hosts, and from the site's secrets."""
    if not (added := set(_addresses(new)) - set(_addresses(old))):
        return {}
    if len(_addresses(new)) > _MOST_ADDRESSES:
        raise UsageError(f"a site can have at most {_MOST_ADDRESSES} addresses here")
    hosts = private_hosts(old)
    more: dict[str, object] = {"private_hosts": hosts} if old.private_hosts is None else {}
    for url in added & {*new.seeds, *new.sitemaps}:
        refuse_private(url, (*hosts, *allowed))
    if old.seeds and not old.auth_origin and has_secrets(old):
        more["auth_origin"] = origin_of(old.seeds[0]) + "/"
    return more


def private_hosts(settings: Settings) -> tuple[str, ...]:
    """Where only a shell has named a site's addresses, the private ones. A public name's owner could move it inside."""
    if settings.private_hosts is not None:
        return settings.private_hosts
    return tuple(dict.fromkeys(map(_host_and_port, filter(_is_private, (*settings.seeds, *settings.sitemaps)))))


def _is_private(url: str) -> bool:
    try:
        refuse_private(url, ())
    except UsageError:
        return True
    return False


def has_secrets(settings: Settings) -> bool:
    return any(getattr(settings, key) for key in (*SECRETS.values(), "headers"))


def _addresses(settings: Settings) -> list[str]:
    """With their order, since credentials go to the first seed."""
    elsewhere = (each for each in settings.include if each.startswith(("http://", "https://")))
    return [*(f"first {each}" for each in settings.seeds[:1]), *settings.seeds, *settings.sitemaps, *elsewhere]


def _host_and_port(url: str) -> str:
    _, host, port = split_origin(origin_of(url))
    return f"{host}:{port}"
