"""Checks what lies behind an address that expires, by the address that its page gives for it now."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from harvester.archive.categories import OCCASIONAL
from harvester.archive.records import How
from harvester.changes.compare import compare
from harvester.changes.noise.addresses import ORPHANED, SUPERSEDED, is_signed, unsigned
from harvester.changes.versions import CONTENT, NOISE, extent
from harvester.content.links import links_of
from harvester.families import parameters
from harvester.harvest.context import Harvest
from harvester.harvest.ledger import Known
from harvester.harvest.observation import Observation
from harvester.urls import normalise
from spiders.documents import version_of
from spiders.robots import Robots

_LAPSED = (400, 401, 403, 404, 410)
_FRESH_SECONDS = 15
_REMEMBERED = 64


class Renewal:
    def __init__(self, harvest: Harvest, robots: Robots, ask: Callable[[Known], Awaitable[Observation]]) -> None:
        self._harvest, self._robots, self._ask = harvest, robots, ask
        self._held: dict[str, list[str]] = {}
        self._fresh: dict[str, tuple[float, list[str]]] = {}
        self._forerunners: dict[str, str] | None = None
        self._again: list[Known] = []
        self.outdated: set[str] = set()
        """Pages that have to be stored again, though they differ only in signatures, to name what is new."""

    async def observe(self, known: Known) -> Observation:
        page = self._harvest.ledger.get(known.notes.of or "") if known.standing and "?" in known.url else None
        if known.standing is None and is_signed(known.url):
            return self._beside_its_forerunner(await self._ask(known))
        if page is None or known.notes.listed or known.notes.category in OCCASIONAL:
            return await self._ask(known)
        if is_signed(known.url):
            if known.url not in self._held_links(page):
                return await self._passed_over(known, ORPHANED)
            return await self._by_new_address(known, page) or await self._ask(known)
        # A way of signing that we do not know shows only by its lapse.
        answer = await self._ask(known)
        status = answer.problem.status if answer.problem else answer.status
        is_file = answer.held is not None and answer.held.mime != "text/html" if known.live else bool(answer.problem)
        if status not in _LAPSED or not is_file:
            return answer
        if known.url not in self._held_links(page):
            return answer if answer.is_gone else await self._passed_over(known, ORPHANED)
        renewed = await self._by_new_address(known, page)
        if renewed and (renewed.received or not answer.is_gone):
            answer.close()
            return renewed
        return answer

    def _beside_its_forerunner(self, answer: Observation) -> Observation:
        """A new signature on a held file is no new file, so it gets an extent, as a modification has."""
        ledger = self._harvest.ledger
        if self._forerunners is None:
            signed = sorted((each.standing.n, each.url) for each in ledger if each.standing and is_signed(each.url))
            self._forerunners = {unsigned(url): url for _, url in signed}
        last = ledger.get(self._forerunners.get(unsigned(answer.url), ""))
        if answer.received and last and last.live and (stored := ledger.stored(last)):
            answer.extent = NOISE if stored.entry.sha256 == answer.received.digests.sha256 else CONTENT
        return answer

    async def _by_new_address(self, known: Known, page: Known) -> Observation | None:
        """None if the page gives no other."""
        address = twin_of(known.url, self._held_links(page), await self._fresh_links(page))
        if address is None or not self._harvest.scope.tracks(address, known.notes):
            return None
        answer, held = (
            await self._robots.observe(address, conditional=False, like=known.url),
            await self._harvest.ledger.held(known.url),
        )
        if answer.is_gone:  # A deletion needs the held address's own answer, which by now is mostly a refusal.
            answer.close()
            return await self._robots.observe(known.url, conditional=False, withdrawn=True)
        answer = replace(answer, url=known.url, held=held)
        if answer.received is None or not compare(held, answer.received.answer).is_change or self._is_noise(answer):
            return answer
        answer.close()
        if page.url not in self.outdated and not self._harvest.ledger.is_fresh(page):
            self.outdated.add(page.url)
            self._again.append(page)
        return await self._passed_over(known, SUPERSEDED)

    def _is_noise(self, answer: Observation) -> bool:
        harvest = self._harvest
        stored = harvest.ledger.stored(harvest.ledger[answer.url])
        old, new = stored and harvest.version(stored), version_of(harvest, answer)
        return bool(old and new and extent(old, new) == NOISE and not harvest.settings.keep_noise)

    async def _passed_over(self, known: Known, reason: str) -> Observation:
        observation = Observation(known.url, self._harvest.run.clock.now(), await self._harvest.ledger.held(known.url))
        observation.refuse(reason, How.EXCLUDED)
        return observation

    def _held_links(self, page: Known) -> list[str]:
        if page.url not in self._held:
            stored = self._harvest.ledger.stored(page) if page.live else None
            version = stored and self._harvest.version(stored)
            links = list(links_of(page.url, version.head, version.body)) if version else []
            target = normalise(stored.entry.location or "") if stored else None
            self._held = dict(list(self._held.items())[-_REMEMBERED:]) | {page.url: [target] if target else links}
        return self._held[page.url]

    async def _fresh_links(self, page: Known) -> list[str]:
        now = time.monotonic()
        self._fresh = {url: each for url, each in self._fresh.items() if now - each[0] < _FRESH_SECONDS}
        if page.url in self._fresh:
            return self._fresh[page.url][1]
        answer = await self._robots.observe(page.url, conditional=False)
        version, target = version_of(self._harvest, answer), normalise(answer.location or "")
        answer.close()
        links = [target] if target else list(links_of(page.url, version.head, version.body)) if version else []
        self._fresh[page.url] = time.monotonic(), links
        return links

    def take_back(self, again: Callable[[Known], None]) -> bool:
        """Hands over the pages that have to be stored again. Returns whether there were any."""
        pages, self._again = [page for page in self._again if not self._harvest.ledger.is_fresh(page)], []
        for page in pages:
            self._harvest.ledger.note(page, etag=None, last_modified=None, due=True)
            again(page)
        return bool(pages)


def twin_of(url: str, held: list[str], fresh: list[str]) -> str | None:
    """The address that stands in a fresh copy of a page where `url` stood in the held one."""

    def shape(each: str) -> object:
        return unsigned(each) if is_signed(each) else (each.partition("?")[0], [name for name, _ in parameters(each)])

    wanted, path = shape(url), url.partition("?")[0]
    old, new = ([each for each in links if each.startswith(path) and shape(each) == wanted] for links in (held, fresh))
    if url in new or url not in old or not new or (len(old) != len(new) and not is_signed(url)):
        return None
    return new[min(old.index(url), len(new) - 1)]
