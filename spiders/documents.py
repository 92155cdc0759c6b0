"""Bodies that the spider itself has to read, received or held, and the redirects that lead to them."""

from collections.abc import Awaitable, Callable, Iterator

from harvester.archive.bodies import Stored
from harvester.changes.impostors import Gist, gist_of, redirect_gist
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


def received_gist(harvest: Harvest, observation: Observation) -> Gist | None:
    if observation.location:
        return redirect_gist(observation.url, observation.location)
    version = version_of(harvest, observation)
    return gist_of(version) if version else None


def stored_gist(harvest: Harvest, stored: Stored) -> Gist | None:
    if stored.entry.location:
        return redirect_gist(stored.entry.url, stored.entry.location)
    version = harvest.version(stored)
    return gist_of(version) if version else Gist(stored.entry.url, key=stored.entry.sha256)


def is_due_in_full(harvest: Harvest, url: str) -> bool:
    """Seeds, robots.txt and sitemaps lead to everything else, so their 304s are believed only so long."""
    row = harvest.index.at(url, harvest.run.started)
    age = (harvest.run.started - harvest.index.last_fetch(row)).total_seconds() if row else 0
    return age > harvest.settings.max_age / 4
