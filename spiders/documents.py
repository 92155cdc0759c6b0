"""Following a URL through its redirects to a body that the spider itself has to read."""

from collections.abc import Awaitable, Callable, Iterator

from harvester.changes.versions import Version
from harvester.errors import DamageError
from harvester.harvest.context import Harvest
from harvester.harvest.observation import Observation
from harvester.urls import normalise


async def follow(url: str, observe: Callable[[str], Awaitable[Observation]], most_hops: int) -> list[Observation]:
    """An observation for each hop, none of them recorded yet. The last is a redirect if the chain had to be cut."""
    chain = [await observe(url)]
    while (target := normalise(chain[-1].location or "")) and len(chain) <= most_hops:
        if any(target == hop.url for hop in chain):
            break
        chain.append(await observe(target))
    return chain


def has_body(observation: Observation) -> bool:
    return observation.received is not None and not observation.is_gone and not observation.location


def body_of(harvest: Harvest, observation: Observation) -> Iterator[bytes]:
    """What was received, or after a 304 what is held."""
    received = observation.received
    if received and received.status != 304:
        return received.exchange.decoded()
    return held_body(harvest, observation.url)


def held_body(harvest: Harvest, url: str) -> Iterator[bytes]:
    stored = harvest.ledger.stored(harvest.ledger[url])
    if stored is None:
        raise DamageError(f"the index has lost {url}; run `harvester rebuild`")
    return harvest.bodies.decoded(stored)


def may_be_noise(harvest: Harvest, observation: Observation) -> bool:
    """Whether the bytes differ from the stored ones, and nothing else does."""
    held, received = observation.held, observation.received
    return (
        not harvest.settings.keep_noise
        and held is not None
        and received is not None
        and (received.status, received.exchange.head.mime) == (held.status, held.mime)
        and (received.digests.xxh3, received.exchange.head.reading) != (held.xxh3, held.reading)
        and not received.location
    )


def version_of(harvest: Harvest, observation: Observation) -> Version | None:
    """The body that was received, if there is one and it is small enough to compare."""
    received = observation.received
    if received is None or not has_body(observation) or received.status == 304:
        return None
    if received.digests.size > harvest.settings.limits.page_size:
        return None
    return Version(observation.url, received.exchange.head, b"".join(received.exchange.decoded()), harvest.noise)
