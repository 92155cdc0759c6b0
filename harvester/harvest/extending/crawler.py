"""Makes Scrapy's crawler for a harvest. What cannot be done is refused here, before anything is written."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.settings import Settings as ScrapySettings

from harvester.config.settings import Settings
from harvester.errors import UsageError
from harvester.files import users_path
from harvester.harvest.extending.components import join_components, load, loaded
from harvester.harvest.extending.counterparts import refusal, refuse_the_rest, with_counterparts
from harvester.harvest.extending.defaults import OURS, default_values, defaults, plain, without_ours
from harvester.harvest.extending.failures import StrictPipelines, StrictSignals
from harvester.harvest.extending.logs import scrapy_log

SPIDER = "spiders.site.SiteSpider"
SPIDER_ARGUMENTS = "HARVESTER_SPIDER_ARGUMENTS"
# An archive's table outranks a spider's custom_settings, and yields to -s.
_TABLE_PRIORITY = 35
_NOT_OF_A_HARVEST = {
    "allowed_domains": "include, external or wants()",
    "start_urls": "seeds, or -a url=URL",
    "rules": "wants() and parse()",
}


@contextmanager
def crawler_for(
    root: Path, settings: Settings, given: Mapping[str, object], overrides: Mapping[str, object]
) -> Iterator[tuple[Crawler, Settings]]:
    """Also gives the run's settings, as Scrapy's have changed them. Only here is a user's code loaded."""
    with _importing_from(settings.python_path):
        spider = _spider(settings.spider or SPIDER)
        crawler = Crawler(spider, _merged(_placed(settings.scrapy or {}, root), overrides))
        crawler.signals = StrictSignals(crawler)
        scrapy = crawler.settings
        # Scrapy would load add-ons only once the run is open.
        loaded(scrapy, "ADDONS")
        crawler.addons.load_settings(scrapy)
        refuse_the_rest(scrapy)
        settings = with_counterparts(settings, scrapy, given)
        join_components(scrapy, is_subclassed=bool(settings.spider))
        handlers = OURS["DOWNLOAD_HANDLERS"]
        scrapy.setdict({"ADDONS": {}, "DOWNLOAD_HANDLERS": handlers, "ITEM_PROCESSOR": StrictPipelines}, "cmdline")
        scrapy["EXTENSIONS_BASE"].set(_late_check(scrapy), -1)
        with scrapy_log(scrapy):
            yield crawler, settings


def _spider(named: str | type) -> type[Spider]:
    spider = load(named, "spider")
    if not (isinstance(spider, type) and issubclass(spider, load(SPIDER, "spider"))):
        raise UsageError(f"spider must name a subclass of {SPIDER}; for any other, use harvester.addon.Archiving")
    for name, instead in _NOT_OF_A_HARVEST.items():
        if getattr(spider, name, None):
            raise UsageError(f"{spider.__name__}.{name} has no place in a harvest; use {instead}")
    return spider


def _merged(table: Mapping[str, object], overrides: Mapping[str, object]) -> ScrapySettings:
    scrapy = defaults()
    if isinstance(overrides, BaseSettings):
        project = without_ours(overrides)
        entries = [
            (name, value, priority) for name, value in project.items() if (priority := project.getpriority(name))
        ]
    else:
        entries = [(name, value, 40) for name, value in overrides.items()]
    for name, value, priority in (*((*each, _TABLE_PRIORITY) for each in table.items()), *entries):
        try:
            scrapy.set(name, value, priority)
        except (TypeError, ValueError):
            raise UsageError(f"the Scrapy setting {name} must be a table") from None
    return scrapy


def _placed(table: Mapping[str, Any], root: Path) -> dict[str, object]:
    """In harvester.toml, a relative path starts at the archive."""
    placed = dict(table)
    if isinstance(log := table.get("LOG_FILE"), str):
        placed["LOG_FILE"] = str(root / users_path(log))
    if isinstance(feeds := table.get("FEEDS"), Mapping):
        folder = root.absolute()
        placed["FEEDS"] = {
            uri if urlsplit(str(uri)).scheme else str(folder / users_path(uri)): options
            for uri, options in feeds.items()
        }
    return placed


def _late_check(scrapy: BaseSettings) -> type:
    """An extension, since those are made when the spider's from_crawler has had its turn at the settings."""
    before = {name: plain(scrapy[name]) for name in default_values() if not name.endswith("_BASE")}

    class SettingsCheck:
        def __init__(self) -> None:
            for name, value in before.items():
                if plain(scrapy[name]) != value and not name.startswith(("DEFAULT_REQUEST_HEADERS", "USER_AGENT")):
                    raise refusal(name, "the spider sets it too late; put it in custom_settings")

    return SettingsCheck


@contextmanager
def _importing_from(folder: str | None) -> Iterator[None]:
    """Its modules are forgotten afterwards, since the next archive may have others of the same names."""
    if folder is None:
        yield
        return
    if not (path := Path(folder).resolve()).is_dir():
        raise UsageError(f"python_path names {folder}, which is not a folder")
    before = set(sys.modules)
    sys.path.append(str(path))
    try:
        yield
    finally:
        sys.path.remove(str(path))
        sys.path_importer_cache.pop(str(path), None)
        for name in set(sys.modules) - before:
            top, file = name.partition(".")[0], getattr(sys.modules[name], "__file__", None) or ""
            if file.startswith((f"{path / top}.", f"{path / top}/")) and top not in before:
                del sys.modules[name]
