"""Checks what lies behind an address that expires, by the address that its page gives for it now."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from harvester.archive.categories import OCCASIONAL
from harvester.archive.records import How
from harvester.changes.noise.addresses import ORPHANED, SUPERSEDED, is_signed, unsigned
from harvester.changes.versions import CONTENT, NOISE, extent
from harvester.config.settings import Settings
from harvester.content.links import links_of
from harvester.families import parameters
from harvester.harvest.captures import Captures
from harvester.harvest.held import HeldHashes
from harvester.harvest.ledger import Known, Ledger
from harvester.harvest.observation import Observation
from harvester.harvest.scope import Scope
from harvester.urls import normalise
from spiders.fetch.task import Task
from spiders.inspect.observer import Observer

_LAPSED = (400, 401, 403, 404, 410)
_FRESH_SECONDS = 15
_REMEMBERED = 64


@dataclass(eq=False)
class Renewal:
    settings: Settings
    ledger: Ledger
    captures: Captures
    hashes: HeldHashes
    scope: Scope
    observer: Observer
    ask: Callable[[Known], Awaitable[Observation]]

    def __post_init__(self) -> None:
        self._held: dict[str, list[str]] = {}
        self._fresh: dict[str, tuple[float, list[str]]] = {}
        self._forerunners: dict[str, str] | None = None
        self._again: list[Known] = []
        self._outdated: set[str] = set()

    def kept_if_outdated(self, observation: Observation) -> Observation:
        """A page is stored again, though it differs only in signatures, if one of them leads to something new."""
        is_outdated = observation.equivalent and observation.url in self._outdated
        return replace(observation, equivalent=False, extent=CONTENT) if is_outdated else observation

    async def observe(self, known: Known) -> Observation:
        page = self.ledger.get(known.notes.of or "") if known.standing and "?" in known.url else None
        if known.standing is None and is_signed(known.url):
            return self._beside_its_forerunner(await self.ask(known))
        if page is None or known.notes.listed or known.notes.category in OCCASIONAL:
            return await self.ask(known)
        if is_signed(known.url):
            if known.url not in self._held_links(page):
                return await self._passed_over(known, ORPHANED)
            return await self._by_new_address(known, page) or await self.ask(known)
        # A way of signing that we do not know shows only by its lapse.
        answer = await self.ask(known)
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
        if self._forerunners is None:
            signed = sorted(
                (each.entry, each.url) for each in self.ledger.all().briefs() if each.entry and is_signed(each.url)
            )
            self._forerunners = {unsigned(url): url for _, url in signed}
        if answer.received and (last := self.captures.live(self._forerunners.get(unsigned(answer.url)))):
            return replace(answer, extent=NOISE if last.entry.sha256 == answer.received.digests.sha256 else CONTENT)
        return answer

    async def _by_new_address(self, known: Known, page: Known) -> Observation | None:
        """None if the page gives no other."""
        address = twin_of(known.url, self._held_links(page), await self._fresh_links(page))
        if address is None or not self.scope.tracks(address, known.notes):
            return None
        answer, held = (
            await self.observer.observe(Task(address, conditional=False, like=known.url)),
            await self.hashes.get(known.url),
        )
        if answer.is_gone:  # A deletion needs the held address's own answer, which by now is mostly a refusal.
            answer.close()
            return await self.observer.observe(Task(known.url, conditional=False, withdrawn=True))
        answer = replace(answer, url=known.url, held=held)
        if not answer.differs or self._is_noise(answer):
            return answer
        answer.close()
        if page.url not in self._outdated and not self.captures.is_fresh(page):
            self._outdated.add(page.url)
            self._again.append(page)
        return await self._passed_over(known, SUPERSEDED)

    def _is_noise(self, answer: Observation) -> bool:
        old, new = self.captures.version(self.captures.stored(answer.url)), self.captures.received(answer)
        return bool(old and new and extent(old, new) == NOISE and not self.settings.keep_noise)

    async def _passed_over(self, known: Known, reason: str) -> Observation:
        return replace(self.observer.refusal(known.url, reason, How.EXCLUDED), held=await self.hashes.get(known.url))

    def _held_links(self, page: Known) -> list[str]:
        if page.url not in self._held:
            stored = self.captures.live(page.url)
            version = self.captures.version(stored)
            links = list(links_of(page.url, version.head, version.body)) if version else []
            target = normalise(stored.entry.location or "") if stored else None
            self._held = dict(list(self._held.items())[-_REMEMBERED:]) | {page.url: [target] if target else links}
        return self._held[page.url]

    async def _fresh_links(self, page: Known) -> list[str]:
        now = time.monotonic()
        self._fresh = {url: each for url, each in self._fresh.items() if now - each[0] < _FRESH_SECONDS}
        if page.url in self._fresh:
            return self._fresh[page.url][1]
        answer = await self.observer.observe(Task(page.url, conditional=False))
        version, target = self.captures.received(answer), normalise(answer.location or "")
        answer.close()
        links = [target] if target else list(links_of(page.url, version.head, version.body)) if version else []
        self._fresh[page.url] = time.monotonic(), links
        return links

    def take_back(self) -> list[int]:
        """The ids of the pages that have to be stored again."""
        pages, self._again = [page for page in self._again if not self.captures.is_fresh(page)], []
        for page in pages:
            self.ledger.note(page, etag=None, last_modified=None, due=True)
        return [page.id for page in pages]


def twin_of(url: str, held: list[str], fresh: list[str]) -> str | None:
    """The address that stands in a fresh copy of a page where `url` stood in the held one."""

    def shape(each: str) -> object:
        return unsigned(each) if is_signed(each) else (each.partition("?")[0], [name for name, _ in parameters(each)])

    wanted, path = shape(url), url.partition("?")[0]
    old, new = ([each for each in links if each.startswith(path) and shape(each) == wanted] for links in (held, fresh))
    if url in new or url not in old or not new or (len(old) != len(new) and not is_signed(url)):
        return None
    return new[min(old.index(url), len(new) - 1)]
