"""Asks for URLs that cannot exist, to learn what the site's not-found page looks like. Probes are never stored."""

import asyncio
import secrets
from collections import Counter
from dataclasses import dataclass

from harvester.changes import impostors
from harvester.changes.similarity import resemblance, shingles, sketch
from harvester.content.page import Page
from harvester.harvest.context import Harvest
from harvester.urls import origin_of
from spiders.documents import version_of
from spiders.robots import Robots

# A site that has answered this many probes with a proper error is not probed for each further section that it adds.
_ENOUGH_HONEST = 10


@dataclass(frozen=True)
class Probe:
    url: str
    key: str
    page: Page | None
    """What came with status 200, unless that was the shell of an app."""
    is_new: bool
    """The last probe here got an error, or another text."""


class Probes:
    def __init__(self, harvest: Harvest, robots: Robots) -> None:
        self._harvest, self._robots = harvest, robots
        self._probes: dict[str, Probe] = {}
        self._honest: Counter[str] = Counter()
        self._turn = asyncio.Lock()

    async def beside(self, url: str, *, thorough: bool) -> Probe | None:
        probe_url, key = impostors.probe_for(url, "harvester-probe-")
        if key not in self._probes and (thorough or self._honest[origin_of(url)] < _ENOUGH_HONEST):
            async with self._turn:
                if key not in self._probes:
                    probe_url = impostors.probe_for(url, f"harvester-probe-{secrets.token_hex(6)}")[0]
                    self._probes[key] = await self._probe(probe_url, key)
        return self._probes.get(key)

    async def _probe(self, url: str, key: str) -> Probe:
        # With no request to spare, a site is taken at its last word that it has proper errors.
        spare = not self._harvest.settings.budget or self._harvest.ledger.site("not_found", {}).get(key) != []
        if self._harvest.scope.excludes(url) or not spare:
            return Probe(url, key, None, False)
        observation = await self._robots.observe(url)
        version = version_of(self._harvest, observation)
        observation.close()
        if version is None or version.page is None or impostors.is_shell(version.page):
            self._honest[origin_of(url)] += 1
            if observation.is_gone:
                self._note(key, [])
            return Probe(url, key, None, False)
        before = self._harvest.ledger.site("not_found", {}).get(key)
        is_new = before is not None and resemblance(set(before), _signature(version.page, url)) < 0.5
        probe = Probe(url, key, version.page, is_new)
        if not is_new:
            self.believe(probe)
        return probe

    def believe(self, probe: Probe) -> None:
        """Takes the probe's text for the not-found page from now on."""
        if probe.page:
            self._note(probe.key, sorted(_signature(probe.page, probe.url)))

    def _note(self, key: str, signature: list[int]) -> None:
        known = self._harvest.ledger.site("not_found", {})
        if known.get(key) != signature:
            self._harvest.ledger.note_site("not_found", known | {key: signature})


def _signature(page: Page, url: str) -> frozenset[int]:
    return sketch(shingles(impostors.telling_words(page, url)))
