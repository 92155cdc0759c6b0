"""Finds and reads a site's sitemaps."""

import hashlib
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto

import sitemaps
from harvester.archive.records import How, Role
from harvester.changes.noise.addresses import quiet_addresses
from harvester.changes.policy import is_build_stamp
from harvester.config.settings import Settings
from harvester.errors import DamageError, Remark
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Ledger
from harvester.harvest.observation import Observation, Problem
from harvester.harvest.progress import Warn
from harvester.harvest.scope import Scope
from harvester.harvest.tally import Tally
from harvester.urls import normalise, origin_of, site_of
from spiders.fetch.redirects import follow
from spiders.fetch.robots import Robots
from spiders.fetch.task import Task
from spiders.inspect.observer import Observer
from spiders.plan.hints.listed import Listed

_USUAL = ("sitemap.xml", "sitemap_index.xml")
_UNUSUAL = ("sitemap-index.xml", "wp-sitemap.xml", "sitemap.xml.gz", "sitemap.txt")


class Lead(Enum):
    """What led to a sitemap."""

    GUESS = auto()
    NAMED = auto()
    """By robots.txt or the user."""
    CHILD = auto()


@dataclass
class Parsed:
    """The entries up to `error`, if there was one."""

    entries: list[sitemaps.Entry] = field(default_factory=list)
    error: sitemaps.SitemapError | None = None

    def fingerprint(self) -> bytes:
        """A date that is stamped on every entry at each build says nothing of the site."""
        dates = [entry.lastmod for entry in self.entries if entry.lastmod]
        stamped = len(dates) == len(self.entries) and is_build_stamp(dates)
        lines = sorted(f"{entry.url} {stamped or entry.lastmod} {entry.kind}" for entry in self.entries)
        lines += sorted(quiet_addresses(url) for entry in self.entries for url in (*entry.media, *entry.translations))
        return hashlib.sha256("\n".join(lines).encode()).digest()


def read_all(body: Iterator[bytes], url: str, max_bytes: int) -> Parsed:
    parsed = Parsed()
    try:
        parsed.entries.extend(sitemaps.read(body, url, max_bytes))
    except sitemaps.SitemapError as error:
        parsed.error = error
    return parsed


@dataclass(eq=False)
class Sitemaps:
    settings: Settings
    ledger: Ledger
    captures: Captures
    scope: Scope
    tally: Tally
    warn: Warn
    observer: Observer
    robots: Robots
    record: Callable[[Observation], Awaitable[None]]
    pages: Listed
    is_first_run: bool

    def __post_init__(self) -> None:
        self._seen: set[str] = set()
        self._found: set[str] = set()
        self._children: list[tuple[str, int]] = []
        self.media: dict[str, str] = {}
        self.translations: dict[str, str] = {}
        """Those that are not known yet, each with its page."""
        self.whole = True
        """Every sitemap was read to its end, so a URL that none lists is really unlisted."""

    async def discover(self) -> None:
        for url in self.settings.sitemaps:
            await self._read(url, Lead.NAMED)
        for root in self._roots():
            for url in (await self.robots.rules(root)).sitemaps(root):
                self._found.add(site_of(root))
                await self._read(url, Lead.NAMED)
            await self.read_children()
            # A budget is not spent on guessing, once the first run has done that.
            guessing = not self.settings.budget or self.is_first_run
            guessing &= (await self.robots.rules(root)).blanket is None
            for names in (_USUAL, _UNUSUAL):
                for url in (folder + name for folder in (root, origin_of(root) + "/") for name in names):
                    if self._is_held(url) or (
                        guessing and (names is _USUAL or (self.whole and site_of(root) not in self._found))
                    ):
                        await self._read(url, Lead.GUESS)
                await self.read_children()

    def _roots(self) -> list[str]:
        """An origin whose seed only redirects to another has no sitemaps of its own."""
        scope, seeds = self.scope, self.settings.seeds
        return list(dict.fromkeys(scope.roots_of(seed)[-1] for seed in seeds))

    def _is_held(self, url: str) -> bool:
        known = self.ledger.get(url)
        return known is not None and known.live and known.notes.role == Role.PLUMBING

    async def read_children(self) -> None:
        budget = self.settings.budget
        while self._children:
            children, self._children = self._children, []
            for url, depth in sorted(children, key=self._last_asked) if budget else children:
                if budget and self.tally.progress.requests > max(3, budget // 2) and url not in self._seen:
                    self._read_held(url, depth)
                else:
                    await self._read(url, Lead.CHILD, depth)

    def _last_asked(self, child: tuple[str, int]) -> int:
        known = self.ledger.get(child[0])
        return known.last_asked if known else 0

    def _read_held(self, url: str, depth: int) -> None:
        """Sitemaps get half of a budget, taking turns. The rest count as they last stood."""
        self.whole = False
        if self._is_held(url):
            self.ledger.mark(self.ledger[url], planned=True)
            with suppress(DamageError):
                self._use(self._held(url), url, depth)

    def _held(self, url: str) -> Parsed:
        return read_all(self.captures.held_body(url), url, self.settings.limits.sitemap_size)

    async def _read(self, url: str, lead: Lead, depth: int = 0) -> None:
        if url in self._seen or self.scope.excludes(url):
            return
        limits = self.settings.limits
        if depth > limits.sitemap_depth:
            reason = f"sitemaps nest deeper than {limits.sitemap_depth} (limits.sitemap_depth)"
            await self.take([self.observer.refusal(url, reason)], None, lead)
        else:
            chain = await follow(url, self.observe, limits.redirects)
            await self.take(chain, await self.parse(chain), lead, depth)

    async def observe(self, url: str) -> Observation:
        """After a 304 the held entries are used, so there must be none where those have older dates than the site's."""
        known = self.ledger.get(url)
        outdated = known is not None and known.notes.role == Role.PLUMBING and known.notes.equivalent
        return await self.observer.observe(Task(url, not outdated and not self.captures.is_due_in_full(url)))

    async def parse(self, chain: list[Observation]) -> Parsed | None:
        """Reads the chain's last body, if it has one."""
        if not chain[-1].has_body:
            return None
        limit = self.settings.limits.sitemap_size
        try:
            return read_all(self.captures.body_of(chain[-1]), chain[-1].url, limit)
        except DamageError:
            chain[-1] = await self.observer.observe(Task(chain[-1].url, conditional=False))
            return await self.parse(chain)

    async def take(self, chain: list[Observation], parsed: Parsed | None, lead: Lead, depth: int = 0) -> None:
        """Uses the entries, and records the chain. A guess that finds no sitemap leaves no trace."""
        first, last = chain[0], chain[-1]
        self._seen.add(first.url)
        is_sitemap = parsed is not None and not isinstance(parsed.error, sitemaps.NotASitemapError)
        if parsed and is_sitemap:
            self._use(parsed, last.url, depth)
            held = self._held_if_equivalent(parsed, last)
            chain = [*chain[:-1], replace(last, equivalent=held is not None)]
            self._take_extras(held or parsed)  # Of the version that will stand, or an image signed anew would be new.
        if (parsed and not parsed.error) or (last.is_gone and (lead is not Lead.GUESS or self._is_held(first.url))):
            kept = chain
            if last.is_gone and lead is not Lead.GUESS:
                self.warn(Remark(f"the sitemap {first.url} does not exist"))
        elif lead is Lead.GUESS and not is_sitemap and not _is_outage(last):
            kept = self._no_longer_there(chain, parsed) if self._is_held(first.url) else []
        else:
            kept = self._as_failure(chain, parsed)
        for hop in kept:
            await self.record(hop)
        for hop in chain:
            hop.close()

    def _no_longer_there(self, chain: list[Observation], parsed: Parsed | None) -> list[Observation]:
        """Many sites send unknown paths to their home page."""
        return chain[:1] if chain[0].location else self._as_failure(chain, parsed)

    def _as_failure(self, chain: list[Observation], parsed: Parsed | None) -> list[Observation]:
        first = chain[0]
        why = parsed.error if parsed else "it redirects without end"
        problem = chain[-1].problem or Problem(f"the sitemap cannot be read: {why}")
        self.whole = False
        if problem.how is How.EXCLUDED:
            self.warn(Remark(f"the sitemap {first.url} was not read: {problem.reason}"))
        if self._is_held(first.url):
            return [first.refused(problem.reason, problem.how)]
        # It may well be an ordinary page, which is then the frontier's business.
        self.tally.fail_unheld(first.url, first.time, problem)
        return []

    def _use(self, parsed: Parsed, source: str, depth: int) -> None:
        self._seen.add(source)
        self._found.add(site_of(source))
        entries = [(url, entry) for entry in parsed.entries if (url := normalise(entry.url))]
        self._children += [(url, depth + 1) for url, entry in entries if entry.kind == "sitemap"]
        self.pages.add(
            (url, str(each.lastmod) if each.lastmod else None) for url, each in entries if each.kind != "sitemap"
        )

    def _held_if_equivalent(self, parsed: Parsed, last: Observation) -> Parsed | None:
        # A feed has content besides its entries.
        if self.captures.may_be_noise(last) and not parsed.error and not any(e.from_feed for e in parsed.entries):
            with suppress(DamageError):
                held = self._held(last.url)
                return held if not held.error and held.fingerprint() == parsed.fingerprint() else None
        return None

    def _take_extras(self, parsed: Parsed) -> None:
        for entry in parsed.entries:
            if (entry.media or entry.translations) and (page := normalise(entry.url)):
                for new, urls in ((self.media, entry.media), (self.translations, entry.translations)):
                    new.update((url, page) for url in map(normalise, urls) if url and not self.ledger.get(url))


def _is_outage(observation: Observation) -> bool:
    """Whether something may be there after all. Some sites answer 403 or 500 for whatever they do not have."""
    problem = observation.problem
    return problem is not None and problem.how is How.FAILED and problem.status in (None, 429, 502, 503, 504)
