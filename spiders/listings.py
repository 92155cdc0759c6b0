"""Finds and reads a site's sitemaps."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto

import sitemaps
from harvester.archive.records import How, Role
from harvester.changes.noise.addresses import quiet_addresses
from harvester.changes.policy import is_build_stamp
from harvester.errors import DamageError, Remark
from harvester.harvest.context import Harvest
from harvester.harvest.observation import Observation, Problem
from harvester.urls import normalise, origin_of, site_of
from spiders.documents import body_of, follow, has_body, held_body, is_due_in_full, may_be_noise
from spiders.plan.hints import latest
from spiders.recorder import Recorder
from spiders.robots import Robots

_USUAL = ("sitemap.xml", "sitemap_index.xml")
_UNUSUAL = ("sitemap-index.xml", "wp-sitemap.xml", "sitemap.xml.gz", "sitemap.txt")


class Source(Enum):
    GUESS = auto()
    NAMED = auto()
    """By robots.txt or the user."""
    CHILD = auto()


@dataclass
class Reading:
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


def read_all(body: Iterator[bytes], url: str, max_bytes: int) -> Reading:
    reading = Reading()
    try:
        reading.entries.extend(sitemaps.read(body, url, max_bytes))
    except sitemaps.SitemapError as error:
        reading.error = error
    return reading


class Listings:
    def __init__(self, harvest: Harvest, robots: Robots, recorder: Recorder) -> None:
        self._harvest, self._robots, self._recorder = harvest, robots, recorder
        self._seen: set[str] = set()
        self._found: set[str] = set()
        self._children: list[tuple[str, int]] = []
        self.pages: dict[str, str | None] = {}
        """With their dates as text, which sorts as they do to within a minute."""
        self.media: dict[str, str] = {}
        self.translations: dict[str, str] = {}
        """Those that are not known yet, each with its page."""
        self.whole = True
        """Every sitemap was read to its end, so a URL that none lists is really unlisted."""

    async def discover(self) -> None:
        for url in self._harvest.settings.sitemaps:
            await self._read(url, Source.NAMED)
        for root in self._roots():
            for url in (await self._robots.rules(root)).sitemaps(root):
                self._found.add(site_of(root))
                await self._read(url, Source.NAMED)
            await self.read_children()
            # A budget is not spent on guessing, once the first run has done that.
            guessing = not self._harvest.settings.budget or self._harvest.run.number == 1
            guessing &= (await self._robots.rules(root)).blanket is None
            for names in (_USUAL, _UNUSUAL):
                for url in (folder + name for folder in (root, origin_of(root) + "/") for name in names):
                    if self._is_held(url) or (
                        guessing and (names is _USUAL or (self.whole and site_of(root) not in self._found))
                    ):
                        await self._read(url, Source.GUESS)
                await self.read_children()

    def _roots(self) -> list[str]:
        """An origin whose seed only redirects to another has no sitemaps of its own."""
        scope, seeds = self._harvest.scope, self._harvest.settings.seeds
        return list(dict.fromkeys(scope.roots_of(seed)[-1] for seed in seeds))

    def _is_held(self, url: str) -> bool:
        known = self._harvest.ledger.get(url)
        return known is not None and known.live and known.notes.role == Role.PLUMBING

    async def read_children(self) -> None:
        harvest, budget = self._harvest, self._harvest.settings.budget
        while self._children:
            children, self._children = self._children, []
            for url, depth in sorted(children, key=self._last_asked) if budget else children:
                if budget and harvest.progress.requests > max(3, budget // 2) and url not in self._seen:
                    self._read_held(url, depth)
                else:
                    await self._read(url, Source.CHILD, depth)

    def _last_asked(self, child: tuple[str, int]) -> int:
        known = self._harvest.ledger.get(child[0])
        return known.last_asked if known else 0

    def _read_held(self, url: str, depth: int) -> None:
        """Sitemaps get half of a budget, taking turns. The rest count as they last stood."""
        self.whole = False
        if self._is_held(url):
            self._harvest.ledger[url].planned = True
            with suppress(DamageError):
                self._use(self._held_reading(url), url, depth)

    def _held_reading(self, url: str) -> Reading:
        return read_all(held_body(self._harvest, url), url, self._harvest.settings.limits.sitemap_size)

    async def _read(self, url: str, source: Source, depth: int = 0) -> None:
        if url in self._seen or self._harvest.scope.excludes(url):
            return
        limits = self._harvest.settings.limits
        if depth > limits.sitemap_depth:
            refused = Observation(url, self._harvest.run.clock.now(), None)
            refused.refuse(f"sitemaps nest deeper than {limits.sitemap_depth} (limits.sitemap_depth)")
            await self.take([refused], None, source)
        else:
            chain = await follow(url, self.observe, limits.redirects)
            await self.take(chain, await self.parse(chain), source, depth)

    async def observe(self, url: str) -> Observation:
        """After a 304 the held entries are used, so there must be none where those have older dates than the site's."""
        known = self._harvest.ledger.get(url)
        outdated = known is not None and known.notes.role == Role.PLUMBING and known.notes.equivalent
        return await self._robots.observe(url, conditional=not outdated and not is_due_in_full(self._harvest, url))

    async def parse(self, chain: list[Observation]) -> Reading | None:
        """Reads the chain's last body, if it has one."""
        if not has_body(chain[-1]):
            return None
        limit = self._harvest.settings.limits.sitemap_size
        try:
            return read_all(body_of(self._harvest, chain[-1]), chain[-1].url, limit)
        except DamageError:
            chain[-1] = await self._robots.observe(chain[-1].url, conditional=False)
            return await self.parse(chain)

    async def take(self, chain: list[Observation], reading: Reading | None, source: Source, depth: int = 0) -> None:
        """Uses the entries, and records the chain. A guess that finds no sitemap leaves no trace."""
        first, last = chain[0], chain[-1]
        self._seen.add(first.url)
        is_sitemap = reading is not None and not isinstance(reading.error, sitemaps.NotASitemapError)
        if reading and is_sitemap:
            self._use(reading, last.url, depth)
            self._take_extras(self._mark_if_equivalent(reading, last))
        if (reading and not reading.error) or (
            last.is_gone and (source is not Source.GUESS or self._is_held(first.url))
        ):
            kept = chain
            if last.is_gone and source is not Source.GUESS:
                self._harvest.warn(Remark(f"the sitemap {first.url} does not exist"))
        elif source is Source.GUESS and not is_sitemap and not _is_outage(last):
            kept = self._no_longer_there(chain, reading) if self._is_held(first.url) else []
        else:
            kept = self._as_failure(chain, reading)
        for hop in kept:
            await self._recorder.record_plumbing(hop)
        for hop in chain:
            hop.close()

    def _no_longer_there(self, chain: list[Observation], reading: Reading | None) -> list[Observation]:
        """Many sites send unknown paths to their home page."""
        return chain[:1] if chain[0].location else self._as_failure(chain, reading)

    def _as_failure(self, chain: list[Observation], reading: Reading | None) -> list[Observation]:
        first = chain[0]
        why = reading.error if reading else "it redirects without end"
        problem = chain[-1].problem or Problem(f"the sitemap cannot be read: {why}")
        self.whole = False
        if problem.how is How.EXCLUDED:
            self._harvest.warn(Remark(f"the sitemap {first.url} was not read: {problem.reason}"))
        if self._is_held(first.url):
            first.refuse(problem.reason, problem.how)
            return [first]
        # It may well be an ordinary page, which is then the frontier's business.
        self._harvest.fail_unheld(first.url, first.time, problem)
        return []

    def _use(self, reading: Reading, source: str, depth: int) -> None:
        self._seen.add(source)
        self._found.add(site_of(source))
        for entry in reading.entries:
            url = normalise(entry.url)
            if url and entry.kind == "sitemap":
                self._children.append((url, depth + 1))
            elif url:
                self._list(url, str(entry.lastmod) if entry.lastmod else None)

    def _list(self, url: str, date: str | None) -> None:
        if url in self.pages:
            date = latest(self.pages[url], date)
        elif known := self._harvest.ledger.get(url):  # Equal strings are held once.
            url, date = known.url, known.notes.lastmod if date == known.notes.lastmod else date
        self.pages[url] = date

    def _take_extras(self, reading: Reading) -> None:
        for entry in reading.entries:
            if (entry.media or entry.translations) and (page := normalise(entry.url)):
                for new, urls in ((self.media, entry.media), (self.translations, entry.translations)):
                    new.update((url, page) for url in map(normalise, urls) if url and not self._harvest.ledger.get(url))

    def _mark_if_equivalent(self, reading: Reading, last: Observation) -> Reading:
        """Returns the reading of the version that will stand, so that an image signed anew is not a new one."""
        # A feed has content besides its entries.
        if may_be_noise(self._harvest, last) and not reading.error and not any(e.from_feed for e in reading.entries):
            with suppress(DamageError):
                held = self._held_reading(last.url)
                last.equivalent = not held.error and held.fingerprint() == reading.fingerprint()
                return held if last.equivalent else reading
        return reading


def _is_outage(observation: Observation) -> bool:
    """Whether something may be there after all. Some sites answer 403 or 500 for whatever they do not have."""
    problem = observation.problem
    return problem is not None and problem.how is How.FAILED and problem.status in (None, 429, 502, 503, 504)
