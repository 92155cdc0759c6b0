"""Where a seed leads, and what that makes the scope."""

import sitemaps
from harvester.archive.records import Role
from harvester.content.text import syntax_of
from harvester.harvest.context import Harvest
from harvester.harvest.observation import Observation
from harvester.urls import folder_of, normalise, origin_of, same_host, site_of, target_of
from spiders.documents import follow, has_body, version_of
from spiders.listings import Listings, Source
from spiders.scrutiny import refuse_if_gate


async def visit_seed(seed: str, harvest: Harvest, listings: Listings) -> list[Observation]:
    """Returns the hops that lead to a page, to be recorded once the sitemaps have been read."""
    known, scope = harvest.ledger.get(seed), harvest.scope
    was_reached = seed in scope.learned
    was_sitemap = known is not None and known.live and known.notes.role == Role.PLUMBING

    async def observe(url: str) -> Observation:
        # A domain that lapses and is sold must not turn the harvest onto its buyer's site.
        if was_reached and not scope.is_ours(url) and not same_host(url, seed):
            refused = Observation(url, harvest.run.clock.now(), None)
            refused.refuse(f"the seed {seed} now redirects to this other site; to follow it, add it to the seeds")
            return refused
        if not was_sitemap:
            scope.admit(url)  # So that it is asked for as a page.
        observation = await listings.observe(url)
        refuse_if_gate(harvest, observation)
        return observation

    chain = await follow(seed, observe, harvest.settings.limits.redirects)
    last = chain[-1]
    is_new = last.received is not None and last.held is None
    reading = await listings.parse(chain) if was_sitemap or is_new else None
    if was_sitemap or (reading and not isinstance(reading.error, sitemaps.NotASitemapError)):
        await listings.take(chain, reading, Source.NAMED)
        await listings.read_children()
        if reading and listings.pages:
            _learn_from_sitemap(seed, last.url, harvest, listings)
        return []
    if not last.problem and not last.is_gone:
        folder = folder_for(seed, last.url)
        # A night's detour to a maintenance page must not widen the scope.
        lasting = all(hop.status in (301, 308) for hop in chain[:-1]) or target_of(folder).startswith(
            target_of(folder_of(seed))
        )
        if lasting or not was_reached:
            scope.learn(seed, folder, alone=len(chain) == 1)
    elif len(chain) > 1:
        harvest.progress.fail(
            seed, f"it redirects to {last.url}: {last.problem.reason if last.problem else 'not found'}"
        )
    for hop in chain:
        scope.admit(hop.url)
    return chain


def learn_platform(harvest: Harvest, hops: list[Observation]) -> None:
    """From the first page that a seed has led to."""
    harvest.platform.home = hops[-1].url if hops else None
    for hop in filter(has_body, hops):
        stored = harvest.ledger.stored(harvest.ledger[hop.url]) if hop.status == 304 else None
        page = harvest.version(stored) if stored else version_of(harvest, hop)
        if page and syntax_of(page.head.mime, page.body) == "html":
            harvest.learn_platform(hop.url, page.head, page.body)
            return


def folder_for(seed: str, landing: str) -> str:
    """The seed's folder on the origin that it led to, unless it led out of it or named a folder without a slash."""
    folder, path = target_of(folder_of(seed)), target_of(landing)
    section = target_of(seed).partition("?")[0].removesuffix("/") + "/"
    if path.startswith(section):
        return origin_of(landing) + section
    return origin_of(landing) + folder if path.startswith(folder) else folder_of(landing)


def _learn_from_sitemap(seed: str, url: str, harvest: Harvest, listings: Listings) -> None:
    """A sitemap's folder is the scope if it holds the entries. They are often on the whole host, or on another."""
    pages = [page for page in listings.pages if site_of(page) == site_of(url)]
    if pages:
        folder = folder_of(url)
        inside = all(target_of(page).startswith(target_of(folder)) for page in pages)
        harvest.scope.learn(seed, folder if inside else origin_of(url) + "/")
    elif seed not in harvest.scope.learned and (first := normalise(next(iter(listings.pages)))):
        harvest.scope.learn(seed, origin_of(first) + "/")
