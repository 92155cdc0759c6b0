"""harvester-sites.toml: the settings of a folder of sites, and the defaults that it gives each of them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from harvester.config import schedule, values
from harvester.config.file import read_section
from harvester.config.settings import SettingError, Settings, key, overridden
from harvester.files import users_path

FILE = "harvester-sites.toml"
OWN_FOLDER = "_harvester"
_OF_ONE_SITE = (
    *("seeds", "sitemaps", "auth_file", "token_file", "headers", "headers_file", "cookies_file", "auth_origin"),
    *("database", "database_password_file", "feed", "metrics", "report", "notify", "notify_file"),
)


def _defaults(value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError("a table, [defaults]")
    for name in value:
        if name.replace("-", "_") in _OF_ONE_SITE:
            raise SettingError(name, f"{name} would hold for every site; set it in one site's harvester.toml")
    overridden(Settings(), value)
    return {name.replace("-", "_"): each for name, each in value.items()}


@dataclass(frozen=True)
class FolderSettings:
    every: str | None = key("1d", schedule.interval, "How often a site is harvested, unless it has a schedule.")
    cron: str | None = key(None, schedule.cron, "Or when, as in a crontab.", "30 2 * * *")
    timezone: str | None = key(None, schedule.timezone, "Of schedules. Unset, the machine's.", "Europe/Berlin")
    jobs: int | None = key(None, values.integer(1, 256), "How many harvests run at once.", 4)
    distributed: bool = key(False, values.boolean, "Hand the harvests to a fleet.")
    redis: str | None = key(None, values.redis_url, "A Redis server, for hashes and a fleet.", "redis://broker")
    notify_file: str | None = key(None, values.text, "Apprise URLs, for the digest.", "/etc/harvester/notify")
    notify_on: str = key("change", values.choice("trouble", "change", "always"), "trouble, change or always.")
    digest: str | None = key(None, schedule.cron, "When to send it. Unset, after each batch.", "0 8 * * *")
    metrics: str | None = key(None, values.text, "Keep all sites' metrics for Prometheus here.", "harvester.prom")
    allow_private: tuple[str, ...] = key(
        (), values.checked_hosts, "Private addresses that the console may reach.", ["wiki.internal", "10.1.0.0/16"]
    )
    defaults: Mapping[str, Any] | None = key(
        None, _defaults, "Keys of harvester.toml, for every site that lacks them.", {"contact": "archive@example.org"}
    )

    def copies(self, root: Path) -> list[str]:
        """Where the whole folder is copied to, each site under its name."""
        targets = values.copy_targets((self.defaults or {}).get("copies", ()))
        return [each if "://" in each else str(root / users_path(each)) for each in targets]

    def for_a_site(self, root: Path) -> Settings:
        """What a site's own file then overrides. Relative paths start at the folder."""
        settings = overridden(Settings(shared_pace=f"{OWN_FOLDER}/pace"), self.defaults or {})
        names = (each.name for each in fields(settings) if each.metadata.get("path"))
        paths: dict[str, Any] = {
            name: str(root / users_path(path)) for name in names if (path := getattr(settings, name))
        }
        return replace(settings, **paths)


def read_folder(root: Path) -> FolderSettings:
    return read_section(root / FILE, FolderSettings()) if (root / FILE).is_file() else FolderSettings()


def folder_around(archive: Path) -> tuple[Path, FolderSettings] | None:
    root = Path(os.path.abspath(archive)).parent  # noqa: PTH100 - a site may be a link, which must not be followed
    return (root, read_folder(root)) if (root / FILE).is_file() else None
