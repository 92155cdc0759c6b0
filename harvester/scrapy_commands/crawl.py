"""`scrapy crawl site -a url=… -a archive=…` is `harvester crawl`, with its lock, commit and exit statuses.

So it is for a subclass of that spider. Any other spider is left to Scrapy's own command.
"""

import argparse
import inspect
import os
import sys
from contextlib import redirect_stdout
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from scrapy.addons import AddonManager
from scrapy.commands import crawl
from scrapy.extensions.feedexport import StdoutFeedStorage
from scrapy.settings import Settings as ScrapySettings
from scrapy.spiderloader import get_spider_loader

from harvester.cli.crawl import harvest
from harvester.cli.output import guarded
from harvester.config.settings import Settings
from harvester.errors import UsageError
from harvester.harvest.extending.crawler import SPIDER, SPIDER_ARGUMENTS
from harvester.harvest.extending.defaults import OURS, without_ours
from harvester.packages import own_packages

_KEYS = {key.name for key in fields(Settings)}
_LISTS = {key.name for key in fields(Settings) if key.default == ()}


class Command(crawl.Command):
    def short_desc(self) -> str:
        return "Run a spider. `site -a url=URL [-a archive=DIR] [-a KEY=VALUE ...]` is `harvester crawl`"

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        # Scrapy keeps only the last value of a repeated name.
        self._pairs: list[str] = opts.spargs
        super().process_options(args, opts)
        assert self.settings is not None
        theirs = without_ours(self.settings)
        self._spider = _find(args[0], theirs.copy()) if len(args) == 1 else None
        bases = (f"{each.__module__}.{each.__name__}" for each in getattr(self._spider, "__mro__", ()))
        self._is_ours = SPIDER in bases if self._spider else args == ["site"]
        self.requires_crawler_process = not self._is_ours
        if not self._is_ours and dict(self.settings["DOWNLOAD_HANDLERS"]) == OURS["DOWNLOAD_HANDLERS"]:
            # The project has imported our settings module, which suits no other spider.
            self.settings.attributes = theirs.attributes

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if self._is_ours:
            assert self.settings is not None
            self.exitcode = guarded(partial(_harvest, self._spider, self._pairs, self.settings))
        else:
            super().run(args, opts)


def _find(name: str, settings: ScrapySettings) -> type | None:
    AddonManager.load_pre_crawler_settings(settings)
    loader = get_spider_loader(settings)
    return loader.load(name) if name in loader.list() else None


@own_packages()
def _harvest(spider: type | None, pairs: list[str], scrapy: ScrapySettings) -> int:
    given: dict[str, Any] = {"redis": os.environ.get("HARVESTER_REDIS_URL") or None, "spider": spider}
    arguments = {}
    for key, value in (pair.split("=", 1) for pair in pairs):
        key = "seeds" if key == "url" else key.replace("-", "_")
        if key in _KEYS or key == "archive":
            given[key] = [*given.get(key, []), value] if key in _LISTS else value
        elif spider and (hasattr(spider, key) or key in inspect.signature(spider).parameters):
            arguments[key] = value
        elif spider:
            raise UsageError(f"-a {key} is neither a key of harvester.toml nor an attribute of {spider.__name__}")
        else:
            given[key] = value
    scrapy.set(SPIDER_ARGUMENTS, arguments, "cmdline")
    archive = given.pop("archive", None) or scrapy["HARVESTER_ARCHIVE"]
    run = partial(harvest, Path(archive) if archive else None, given | {"scrapy_settings": scrapy})
    if "stdout:" not in scrapy["FEEDS"]:
        return run()
    # The feed has the standard output to itself.
    scrapy.set("FEED_STORAGES", {"stdout": _Stdout, **scrapy["FEED_STORAGES"]}, "cmdline")
    with redirect_stdout(sys.stderr):
        return run()


class _Stdout(StdoutFeedStorage):
    def open(self, spider: Any) -> Any:
        return sys.__stdout__ and sys.__stdout__.buffer
