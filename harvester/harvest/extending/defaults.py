"""Scrapy's settings as they stand for a harvest, and how to tell a user's own from them."""

import runpy
from collections.abc import Mapping
from functools import cache
from types import MappingProxyType
from typing import Any

from scrapy.settings import BaseSettings, Settings

from harvester.harvest import scrapy_settings

# Read afresh, since a project that imports the module may change its dictionaries.
OURS = {name: value for name, value in runpy.run_path(scrapy_settings.__file__).items() if name.isupper()}
PIPELINES: dict[str, int] = OURS["ITEM_PIPELINES"]
# What a harvest does by its own means, where Scrapy's default says otherwise.
_TRUE_HERE = {
    "DOWNLOAD_DELAY_JITTER": 0.0,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    "RANDOMIZE_DOWNLOAD_DELAY": False,
    "ROBOTSTXT_OBEY": True,
    "ROBOTSTXT_USER_AGENT": "harvester",
}


def defaults() -> Settings:
    """Our pipelines are the base, so that a user's ITEM_PIPELINES adds to them."""
    return Settings(OURS | _TRUE_HERE | {"ITEM_PIPELINES": {}, "ITEM_PIPELINES_BASE": PIPELINES}, "default")


@cache
def default_values() -> Mapping[str, Any]:
    """The defaults as plain values, only to compare with. Making Scrapy's settings anew takes milliseconds."""
    return MappingProxyType({name: plain(value) for name, value in defaults().items()})


def without_ours(project: BaseSettings) -> Settings:
    """A project's settings, less what it took from our settings module."""
    theirs = Settings()
    for name, value in project.items():
        if name == "SPIDER_MODULES":
            value = [each for each in project.getlist(name) if each not in OURS[name]]
        elif name == "ITEM_PIPELINES":
            value = {key: each for key, each in value.items() if key not in PIPELINES or PIPELINES[key] != each}
        priority = project.getpriority(name)
        is_ours = name in OURS and (plain(value) == OURS[name] or (name == "ITEM_PIPELINES" and not value))
        if priority and not is_ours:
            theirs.set(name, value, priority)
    return theirs


def chosen(settings: BaseSettings) -> set[str]:
    """The names of Scrapy's own settings that the user has set. An add-on may change a dictionary in place."""
    return {
        name for name, value in default_values().items() if settings.getpriority(name) or plain(settings[name]) != value
    }


def plain(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else value
