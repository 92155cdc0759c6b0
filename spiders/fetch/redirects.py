"""Follows the redirects to something that the spider itself has to read."""

from collections.abc import Awaitable, Callable

from harvester.harvest.observation import Observation
from harvester.urls import normalise


async def follow(url: str, observe: Callable[[str], Awaitable[Observation]], most_hops: int) -> list[Observation]:
    """An observation for each hop, none of them recorded yet. The last is a redirect if the chain had to be cut."""
    chain = [await observe(url)]
    while (target := _next(chain[-1])) and len(chain) <= most_hops and all(target != hop.url for hop in chain):
        chain.append(await observe(target))
    return chain


def _next(hop: Observation) -> str | None:
    return hop.problem.instead if hop.problem else normalise(hop.location or "")
