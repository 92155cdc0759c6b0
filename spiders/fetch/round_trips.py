"""Follows a redirect that only sets a cookie and leads back, so that the page is stored and not the detour."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from harvester.archive.bodies import Stored
from harvester.changes.compare import TEMPORARY, compare
from harvester.changes.impostors import refreshes_to
from harvester.errors import DamageError
from harvester.families import parameters
from harvester.harvest.context import Harvest
from harvester.harvest.observation import Observation, Received
from harvester.urls import normalise
from spiders.door import Door
from spiders.fetch.cookies import Offer
from spiders.fetch.headers import is_a_file

MOST_HOPS = 6
_MOST_ROUNDS = 3
_LARGEST_REFRESH = 4096


class Errand(Protocol):
    """The requests that can be made on behalf of one URL."""

    url: str
    offers: list[Offer]
    """The cookies that its answers have set, which its further requests carry."""

    async def ask(self) -> Observation: ...

    async def look_at(self, url: str) -> Observation | None:
        """None if the URL may not be asked for."""


def leads_to(received: Received | None) -> str | None:
    """By a redirect, or by a refresh on a small page."""
    if received is None:
        return None
    if received.location:
        return normalise(received.location)
    exchange = received.exchange
    if received.status != 200 or exchange.head.mime != "text/html" or received.digests.size > _LARGEST_REFRESH:
        return None
    return refreshes_to(exchange.url, exchange.head, b"".join(exchange.decoded()))


def is_same_page(url: str, target: str) -> bool:
    """But for added parameters."""
    return target.startswith(url) and bool(re.match(r"[?&;]|$", target[len(url) :]))


def _shape(url: str) -> tuple[str, ...]:
    return url.partition("?")[0], *(name for name, _ in parameters(url))


class RoundTrips:
    def __init__(self, harvest: Harvest, door: Door, is_harvested: Callable[[str], bool]) -> None:
        self._harvest, self._door, self._is_harvested = harvest, door, is_harvested
        self._dead_ends: set[tuple[str, ...]] = set()

    async def answer(self, errand: Errand) -> Observation:
        passes = self._door.passes
        first = await errand.ask()
        target = leads_to(first.received) if first.location or errand.offers else None
        if not (target and self._is_worth_trying(first, target, has_cookie=bool(errand.offers))):
            return first
        answer = None
        try:
            answer = await self._try(errand, first, target, lambda: self._door.passes != passes)
        finally:
            if answer is not first:
                first.close()
        return answer

    def _is_worth_trying(self, first: Observation, target: str, *, has_cookie: bool) -> bool:
        """Not for what earlier runs have met, so that a quiet night gains no requests."""
        url, held, known = first.url, first.held, self._harvest.ledger.get(first.url)
        assert first.received
        if held and (
            _shape(held.location) == _shape(target)
            if held.location
            else not compare(held, first.received.answer).is_change
        ):
            return self._is_held_as_a_loop(url)
        if target == url and (has_cookie or held):
            return True
        if not held and (not self._is_harvested(url) or (known and (known.standing or known.notes.dead_since))):
            return False
        matters = held is not None or url in self._harvest.scope.entrances or is_same_page(url, target)
        return first.status in TEMPORARY or (has_cookie and (matters or not first.location))

    def _is_held_as_a_loop(self, url: str) -> bool:
        """As versions that did not follow round trips have left it."""
        harvest, at = self._harvest, url
        hops: list[Stored] = []
        while len(hops) < MOST_HOPS and (known := harvest.ledger.get(at)) and known.live:
            stored = harvest.ledger.stored(known)
            if not (stored and stored.entry.location):
                break
            hops.append(stored)
            if (at := stored.entry.location) == url:
                with suppress(DamageError):
                    return bool(harvest.credentials) or any(harvest.bodies.head(hop).get("set-cookie") for hop in hops)
                break
        return False

    async def _try(self, errand: Errand, first: Observation, target: str, has_news: Callable[[], bool]) -> Observation:
        """`has_news` tells whether another URL's round trip has got a cookie in the meantime."""
        url = errand.url
        for round_ in range(_MOST_ROUNDS):
            comes_back = await self._comes_back(errand, target)
            names = {offer.name for offer in errand.offers}
            if not (comes_back or names or has_news() or round_):
                return first
            answer = await errand.ask()
            after = leads_to(answer.received)
            # A cookie that a link such as ?lang=fr has set must not colour the rest of the harvest.
            is_a_pass = comes_back or (not after and ("?" not in url or is_same_page(url, target)))
            if is_a_pass and after != target and answer.received:
                self._door.keep(errand.offers)
            if not after or (round_ and not comes_back):
                return answer
            answer.close()
            if not (comes_back and answer.location):
                return first
            if after == target and names == {offer.name for offer in errand.offers}:
                break
            target = after
        is_news = not first.held.location if first.held else bool(errand.offers)
        if is_news and not url.endswith("/robots.txt"):
            first.refuse("it redirects in a loop" + ", even with the cookie that it sets" * bool(errand.offers))
        return first

    async def _comes_back(self, errand: Errand, target: str) -> bool:
        for _ in range(MOST_HOPS):
            if target == errand.url:
                return True
            held = await self._harvest.ledger.held(target)
            if is_a_file(target) or _shape(target) in self._dead_ends or (held and not held.location):
                break
            if (hop := await errand.look_at(target)) is None or hop.problem:
                break
            further = leads_to(hop.received)
            hop.close()
            if further is None:
                self._dead_ends.add(_shape(target))
                break
            target = further
        return False
