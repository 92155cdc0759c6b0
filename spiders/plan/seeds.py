"""Where the seeds lead, and what that makes the scope."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import sitemaps
from harvester.archive.records import How, Notes, Role
from harvester.config.settings import Settings
from harvester.content.text import syntax_of
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Ledger
from harvester.harvest.observation import Observation
from harvester.harvest.platform import Platform
from harvester.harvest.progress import Progress
from harvester.harvest.scope import Scope
from harvester.urls import folder_of, origin_of, same_host, site_of, target_of
from spiders.fetch.redirects import follow
from spiders.inspect.classify import refused_if_gate
from spiders.plan.hints.sitemaps import Lead, Sitemaps

UNWANTED = "the spider does not want it"


@dataclass(frozen=True)
class Seeds:
    settings: Settings
    ledger: Ledger
    captures: Captures
    scope: Scope
    platform: Platform
    progress: Progress
    sitemaps: Sitemaps
    wants: Callable[[str], bool]
    has_login: Callable[[], bool]

    async def visit(self) -> list[Observation]:
        """Returns the hops that lead to a page, to be recorded once the sitemaps have been read."""
        ledger, seeds = self.ledger, self.settings.seeds
        hops = [hop for seed in seeds for hop in await self._visit(seed)]
        ledger.note_site("roots", dict(self.scope.learned))
        ledger.note_site("seeds", list(dict.fromkeys([*ledger.site("seeds", []), *seeds])))
        for hop in hops:
            ledger.mark(known := ledger.get(hop.url) or ledger.add(hop.url, Notes()), planned=True)
            ledger.note(known, depth=0)
        self._learn_platform(hops)
        return hops

    async def _visit(self, seed: str) -> list[Observation]:
        known, scope = self.ledger.get(seed), self.scope
        was_reached = seed in scope.learned
        was_sitemap = known is not None and known.live and known.notes.role == Role.PLUMBING
        observe = partial(self._observe, seed=seed, was_sitemap=was_sitemap)
        chain = await follow(seed, observe, self.settings.limits.redirects)
        last = chain[-1]
        parsed = await self.sitemaps.parse(chain) if was_sitemap or (last.received and last.held is None) else None
        if was_sitemap or (parsed and not isinstance(parsed.error, sitemaps.NotASitemapError)):
            await self.sitemaps.take(chain, parsed, Lead.NAMED)
            await self.sitemaps.read_children()
            if parsed:
                self._learn_from_sitemap(seed, last.url)
            return []
        if not last.problem and not last.is_gone:
            folder = folder_for(seed, last.url)
            # A night's detour to a maintenance page must not widen the scope.
            is_lasting = all(hop.status in (301, 308) for hop in chain[:-1])
            if is_lasting or target_of(folder).startswith(target_of(folder_of(seed))) or not was_reached:
                scope.learn(seed, folder, alone=len(chain) == 1)
        elif len(chain) > 1:
            reason = last.problem.reason if last.problem else "not found"
            self.progress.fail(seed, f"it redirects to {last.url}: {reason}")
        for hop in chain:
            scope.admit(hop.url)
        return chain

    async def _observe(self, url: str, *, seed: str, was_sitemap: bool) -> Observation:
        # A domain that lapses and is sold must not turn the harvest onto its buyer's site.
        if seed in self.scope.learned and not self.scope.is_ours(url) and not same_host(url, seed):
            reason = f"the seed {seed} now redirects to this other site; to follow it, add it to the seeds"
            return self.sitemaps.observer.refusal(url, reason)
        if url != seed and not self.wants(url):
            return self.sitemaps.observer.refusal(url, UNWANTED, How.EXCLUDED)
        if not was_sitemap:
            self.scope.admit(url)  # So that it is asked for as a page.
        observation = await self.sitemaps.observe(url)
        if not self.settings.detect_impostors:
            return observation
        return refused_if_gate(observation, has_login=self.has_login())

    def _learn_platform(self, hops: list[Observation]) -> None:
        """From the first page that a seed has led to."""
        captures, self.platform.home = self.captures, hops[-1].url if hops else None
        for hop in (each for each in hops if each.has_body):
            page = captures.version(captures.stored(hop.url)) if hop.status == 304 else captures.received(hop)
            if page and syntax_of(page.head.mime, page.body) == "html":
                self.platform.learn(hop.url, page.head, page.body, is_seed=True)
                return

    def _learn_from_sitemap(self, seed: str, url: str) -> None:
        """A sitemap's folder is the scope if it holds the entries. They are often on the whole host, or on another."""
        pages, site, folder = self.sitemaps.pages, site_of(url), folder_of(url)
        inside = {target_of(page).startswith(target_of(folder)) for page in pages.urls() if site_of(page) == site}
        if inside:
            self.scope.learn(seed, folder if all(inside) else origin_of(url) + "/")
        elif seed not in self.scope.learned and (first := pages.first()):
            self.scope.learn(seed, origin_of(first) + "/")


def folder_for(seed: str, landing: str) -> str:
    """The seed's folder on the origin that it led to, unless it led out of it or named a folder without a slash."""
    folder, path = target_of(folder_of(seed)), target_of(landing)
    section = target_of(seed).partition("?")[0].removesuffix("/") + "/"
    if path.startswith(section):
        return origin_of(landing) + section
    return origin_of(landing) + folder if path.startswith(folder) else folder_of(landing)
