"""`scrapy crawl site -a url=… -a archive=…` is `harvester crawl`, with its lock, commit and exit statuses."""

import argparse
import os
from dataclasses import fields
from pathlib import Path
from typing import Any

from scrapy.commands import ScrapyCommand

from harvester.cli.crawl import harvest
from harvester.cli.output import guarded
from harvester.config.settings import Settings
from harvester.errors import UsageError

_LISTS = {key.name for key in fields(Settings) if key.default == ()}


class Command(ScrapyCommand):
    requires_project = True
    requires_crawler_process = False

    def syntax(self) -> str:
        return "site -a url=URL [-a archive=DIR] [-a KEY=VALUE ...]"

    def short_desc(self) -> str:
        return "Harvest a site, as `harvester crawl` does"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "-a",
            dest="pairs",
            action="append",
            default=[],
            metavar="KEY=VALUE",
            help="url, archive, or a key of harvester.toml",
        )

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        self.exitcode = guarded(lambda: _run(args, opts))


def _run(args: list[str], opts: argparse.Namespace) -> int:
    if args != ["site"]:
        raise UsageError("usage: scrapy crawl site -a url=URL [-a archive=DIR] [-a KEY=VALUE ...]")
    given: dict[str, Any] = {"redis": os.environ.get("HARVESTER_REDIS_URL") or None}
    for pair in opts.pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(f'-a takes KEY=VALUE, not "{pair}"')
        key = "seeds" if key == "url" else key.replace("-", "_")
        given[key] = [*given.get(key, []), value] if key in _LISTS else value
    archive = given.pop("archive", None)
    overrides = dict(pair.split("=", 1) for pair in opts.set)
    return harvest(Path(archive) if archive else None, given | {"scrapy_settings": overrides})
