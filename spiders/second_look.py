"""Loads a changed page again, to tell an edit from what differs on every load."""

import asyncio
import shlex
from collections import Counter

from harvester.changes.noise.learning import learn, suggest
from harvester.changes.versions import NOISE, Version, extent
from harvester.errors import Remark
from harvester.harvest.context import Harvest, StoppedError
from spiders.documents import version_of
from spiders.robots import Robots

# Long enough for a clock in whole seconds to move.
PAUSE_SECONDS = 1.05
# Looks that teach nothing are soon given up for the run: then the site has simply been edited.
_FRUITLESS = {True: 2, False: 4}
_MOST_SUGGESTIONS = 20


class SecondLook:
    def __init__(self, harvest: Harvest, robots: Robots) -> None:
        self._harvest, self._robots = harvest, robots
        self._fruitless: Counter[bool] = Counter()
        # Other pages wait, since the rule that is about to be learned may be theirs too.
        self._turn = asyncio.Lock()

    async def extent(self, old: Version, new: Version) -> str:
        """The extent of the change, once any new noise in it has been learned."""
        harvest, found = self._harvest, extent(old, new)
        if (
            found == NOISE
            or not (old.page and new.page and harvest.settings.learn_noise)
            or harvest.settings.keep_noise
        ):
            return found
        if all(self._fruitless[kind] >= most for kind, most in _FRUITLESS.items()):
            return found
        visible = old.page.all_blocks != new.page.all_blocks
        if self._fruitless[visible] >= _FRUITLESS[visible] or (visible and harvest.settings.budget):
            return found
        async with self._turn:
            old, new = old.under(harvest.noise), new.under(harvest.noise)
            if old.quiet != new.quiet and self._fruitless[visible] < _FRUITLESS[visible]:
                try:
                    self._fruitless[visible] += not await self._study(new)
                except StoppedError:
                    return extent(old, new)
        return extent(old.under(harvest.noise), new.under(harvest.noise))

    async def _study(self, first: Version) -> bool:
        """Returns whether a rule was learned."""
        harvest, loads = self._harvest, [first.quiet.text if first.quiet else ""]
        while len(loads) < 3:
            await harvest.stop.sleep(PAUSE_SECONDS)
            observation = await self._robots.observe(first.url, conditional=False)
            version = version_of(harvest, observation)
            observation.close()
            if version is None or version.quiet is None or version.quiet.text in loads:
                return False
            loads.append(version.quiet.text)
        self._suggest(first.url, suggest(loads))
        rules = [rule for rule in learn(loads) if rule not in harvest.noise.learned]
        if rules:
            harvest.noise = harvest.noise.knowing(rules)
            harvest.ledger.note_site("learned_noise", [list(rule) for rule in harvest.noise.learned])
        return bool(rules)

    def _suggest(self, url: str, found: list[tuple[str, str]]) -> None:
        ledger = self._harvest.ledger
        for rule, example in found:
            known = ledger.site("suggested_noise", {})
            if rule not in known and len(known) < _MOST_SUGGESTIONS:
                ledger.note_site("suggested_noise", known | {rule: url})
                kind, _, text = rule.partition(" ")
                command = f"harvester noise --{kind} {shlex.quote(text)}"
                found_here = f'"{example}" on {url} differs on every load, and is kept since readers see it'
                self._harvest.warn(Remark(f"{found_here}; to ignore it, try: {command}"))
