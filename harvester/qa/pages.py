"""Replays pages side by side, and tells their own faults from those of the archive."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from harvester.archive.quality import ANALYTICS, BROKEN, PATCHABLE, CheckedPage, Lack
from harvester.archive.reader import Reader
from harvester.archive.records import Role
from harvester.browser.launch import Browsers
from harvester.config.settings import Settings
from harvester.families import family_of
from harvester.harvest.patch import Wanted
from harvester.pages.titles import Titles
from harvester.qa.causes import Causes
from harvester.qa.loading import Load, Loader
from harvester.qa.server import replay_server
from harvester.web.addresses import Addresses

_MOST_TABS = 4
_FOR_SCRIPTS = ("script", "data")


class Replays:
    def __init__(self, reader: Reader, settings: Settings, at: datetime) -> None:
        self._reader, self._settings, self._at = reader, settings, at
        self._causes, self._titles = Causes(reader, at), Titles(reader)
        self.wanted: dict[str, Wanted] = {}
        """What a patch could fetch."""

    def check(self, urls: list[str], advance: Callable[[], None]) -> dict[str, CheckedPage]:
        if not urls:
            return {}
        with replay_server(self._reader.layout) as to:
            found = asyncio.run(self._check(to, urls, advance))
        return {url: found[url] for url in urls}

    async def _check(self, to: Addresses, urls: list[str], advance: Callable[[], None]) -> dict[str, CheckedPage]:
        browsers = Browsers(self._settings, reaches=to.origin.removeprefix("http://"))
        loader, waiting = Loader(browsers, self._reader, to, self._at, self._settings.limits), iter(urls)
        found: dict[str, CheckedPage] = {}

        async def tab() -> None:
            for url in waiting:
                found[url] = await self._page(loader, url)
                advance()

        tabs = [asyncio.create_task(tab()) for _ in range(min(_MOST_TABS, (os.cpu_count() or 1) + 1))]
        try:
            await asyncio.gather(*tabs)
        finally:
            for each in tabs:
                each.cancel()
            await asyncio.gather(*tabs, return_exceptions=True)
            await browsers.close()
        return found

    async def _page(self, loader: Loader, url: str) -> CheckedPage:
        load = await loader.replayed(url)
        lacks = self._lacks(url, load)
        is_new = any(each.cause == "unseen" and each.url not in self.wanted for each in lacks.values())
        if is_new or load.errors or load.is_blank or load.failure:
            earlier, load = load, await loader.replayed(url)
            # What does not happen twice was the machine's doing.
            load.errors = [each for each in load.errors if each in earlier.errors]
            lacks = _of_two_loads(lacks, self._lacks(url, load))
        left_out = [each for each in lacks.values() if each.cause in (ANALYTICS, BROKEN)]
        missing = [each for each in lacks.values() if each not in left_out]
        if sum(each.kind == "page" for each in load.asked.values()) == 1:  # Otherwise they are another page's links.
            missing += [each for each in self._causes.unfollowed(url, load.links) if each.url not in lacks]
        errors, is_blank = load.errors, load.is_blank
        may_be_its_own = errors or (is_blank and any(e.cause == BROKEN and e.kind in _FOR_SCRIPTS for e in left_out))
        if may_be_its_own and not any(each.kind in _FOR_SCRIPTS for each in missing):
            original = await loader.as_it_was(url)
            errors = [each for each in errors if each not in original.errors]
            is_blank &= not (original.is_blank and any(each.cause == BROKEN for each in left_out))
        for each in missing:
            if each.cause in PATCHABLE:
                asked = load.asked.get(("GET", each.url))
                role = Role.PAGE if each.kind == "page" else Role.EMBED
                self.wanted.setdefault(each.url, Wanted(url, asked.headers if asked else {}, role))
        title = self._titles.shown(self._reader.index.at(url, self._at))
        own_errors = [each for each in load.errors if each not in errors]
        urls = [each.url for each in missing]
        return CheckedPage(url, title, urls, is_blank, errors, load.failure, missing, left_out, own_errors)

    def _lacks(self, url: str, load: Load) -> dict[str, Lack]:
        return {lack.url: lack for each in load.asked.values() if (lack := self._causes.lack(url, each))}


def _of_two_loads(first: dict[str, Lack], second: dict[str, Lack]) -> dict[str, Lack]:
    """A URL that gave way to another of its shape is made up at each load, so fetching it would not help."""
    gone = {family_of(url) for url in first.keys() - second.keys()}
    made_up = {url for url in second.keys() - first.keys() if family_of(url) in gone}
    shapes = set(map(family_of, made_up))
    return {url: lack for url, lack in first.items() if lack.cause != "replay" and family_of(url) not in shapes} | {
        url: replace(lack, cause="made up") if url in made_up and lack.cause == "unseen" else lack
        for url, lack in second.items()
    }
