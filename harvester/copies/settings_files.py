"""The settings that go with a copy. They may hold secrets, which do not."""

import io
import tomllib
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from copy import deepcopy
from typing import Any

import tomlkit

from harvester.config.secrets import is_harmless_header, is_secret_header
from harvester.config.values import without_password
from harvester.copies.store import Store, content
from harvester.errors import UsageError
from harvester.files import users_text

OF_AN_ARCHIVE = "site.toml", "harvester.toml"
_LEFT_OUT = "# What might be secret was left out of: "


def without_secrets(data: bytes, name: str) -> bytes:
    """Raises UsageError if it cannot be read. Comments go too, since an old password may stand in one."""
    try:
        table = tomllib.loads(users_text(data, name))
    except tomllib.TOMLDecodeError:
        raise UsageError(f"{name} is not valid TOML") from None
    cleared = _cleared(deepcopy(table))
    altered = ", ".join(key for key in table if table[key] != cleared.get(key))
    return (f"{_LEFT_OUT}{altered}\n" * bool(altered) + tomlkit.dumps(cleared)).encode()


def has_secrets(data: bytes) -> bool:
    with suppress(UsageError):
        return without_secrets(data, "").startswith(_LEFT_OUT.encode())
    return False


def _cleared(table: MutableMapping[str, Any]) -> MutableMapping[str, Any]:
    table.pop("notify", None)
    if headers := table.pop("headers", None):
        lines = headers if isinstance(headers, list) else [headers]
        table["headers"] = [line for line in lines if is_harmless_header(str(line).partition(":")[0].strip())]
    for name in table.keys() & {"proxy", "redis", "database"}:
        table[name] = _without_login(name, str(table[name]))
    if isinstance(table.get("scrapy"), dict):
        table["scrapy"] = _plain(table["scrapy"])
    if isinstance(table.get("defaults"), dict):
        _cleared(table["defaults"])
    return table


def _without_login(name: str, url: str) -> str:
    """A proxy's address may lack a scheme, and its user's name may be a token."""
    scheme, separator, rest = url.rpartition("://")
    return scheme + separator + rest.rpartition("@")[2] if name == "proxy" else without_password(url)


def _plain(value: Any) -> Any:
    """Any text among Scrapy's settings may be a secret of somebody's component. Numbers and switches are not."""
    kept = ((name, each) for name, each in value.items() if not isinstance(each, str | list))
    return {
        name: _plain(each) if isinstance(each, dict) else each
        for name, each in kept
        if "." in name or not is_secret_header(name)
    }


def send_settings(source: Store, target: Store, name: str, warn: Callable[[str], None]) -> None:
    if (data := content(source, name)) is None:
        return
    try:
        cleared = without_secrets(data, f"{source.address}/{name}")
    except UsageError as error:
        warn(f"{error}, so it was not copied")
        return
    if cleared == (there := content(target, name)):
        return
    if there and has_secrets(there):
        warn(f"{target.address}/{name} holds secrets, so it is no copy and was kept; remove it to have it replaced")
    elif there and name == "harvester.toml" and not cleared:
        warn(f"{source.address}/{name} is empty, so it was not copied")
    else:
        target.write(name, io.BytesIO(cleared))


def fetch_settings(source: Store, target: Store, name: str) -> bool:
    """Only if the target has none."""
    if content(target, name) is not None or (data := content(source, name)) is None:
        return False
    target.write(name, io.BytesIO(data))
    return True
