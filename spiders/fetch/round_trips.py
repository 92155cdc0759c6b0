"""Follows a redirect that only sets a cookie and leads back, so that the page is stored and not the detour."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from harvester.archive.bodies import Stored
from harvester.archive.records import Role
from harvester.changes.compare import TEMPORARY
from harvester.changes.impostors import refreshes_to
from harvester.errors import DamageError
from harvester.families import parameters
from harvester.harvest.captures import Captures
from harvester.harvest.held import HeldHashes
from harvester.harvest.ledger import Ledger
from harvester.harvest.observation import Observation, Received
from harvester.harvest.scope import Scope
from harvester.urls import normalise
from spiders.fetch.credentials import Authentication
from spiders.fetch.errand import Errand
from spiders.fetch.headers import is_a_file

MOST_HOPS = 6
_MOST_ROUNDS = 3
_LARGEST_REFRESH = 4096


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


@dataclass(eq=False)
class RoundTrips:
    ledger: Ledger
    captures: Captures
    hashes: HeldHashes
    scope: Scope
    authentication: Authentication

    def __post_init__(self) -> None:
        self._dead_ends: set[tuple[str, ...]] = set()

    async def answer(self, errand: Errand) -> Observation:
        passes = self.authentication.passes
        first = await errand.ask()
        if self._is_a_door(errand, first) and (first := await errand.ask()).has_body:
            self.authentication.keep(errand.offers)
        target = leads_to(first.received) if first.location or errand.offers else None
        if not (target and self._is_worth_trying(errand, first, target)):
            return first
        answer = None
        try:
            answer = await self._try(errand, first, target, lambda: self.authentication.passes != passes)
        finally:
            if answer is not first:
                first.close()
        return answer

    def _is_a_door(self, errand: Errand, first: Observation) -> bool:
        """A new 403 that sets a cookie may open to it. A 503 is tried again with its cookie in any case."""
        if not (first.problem and first.problem.status == 403 and errand.offers) or errand.is_blocked:
            return False
        known = self.ledger.get(first.url)
        return known is not None and known.notes.role != Role.PLUMBING and not known.notes.refused

    def _is_worth_trying(self, errand: Errand, first: Observation, target: str) -> bool:
        """Not for what earlier runs have met, so that a quiet night gains no requests."""
        url, held, known, has_cookie = first.url, first.held, self.ledger.get(first.url), bool(errand.offers)
        if held and (_shape(held.location) == _shape(target) if held.location else not first.differs):
            return self._is_held_as_a_loop(url)
        if target == url and (has_cookie or held):
            return True
        if not held and (not errand.is_harvested or (known and (known.standing or known.notes.dead_since))):
            return False
        matters = held is not None or url in self.scope.entrances or is_same_page(url, target)
        return first.status in TEMPORARY or (has_cookie and (matters or not first.location))

    def _is_held_as_a_loop(self, url: str) -> bool:
        """As versions that did not follow round trips have left it."""
        at, hops = url, list[Stored]()
        while len(hops) < MOST_HOPS and (stored := self.captures.live(at)) and stored.entry.location:
            hops.append(stored)
            if (at := stored.entry.location) == url:
                with suppress(DamageError):
                    heads = map(self.captures.bodies.head, hops)
                    return self.authentication.has_login() or any(head.get("set-cookie") for head in heads)
                break
        return False

    async def _try(self, errand: Errand, first: Observation, target: str, has_news: Callable[[], bool]) -> Observation:
        """`has_news` tells whether another URL's round trip has got a cookie in the meantime."""
        url = errand.task.url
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
                self.authentication.keep(errand.offers)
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
            return first.refused("it redirects in a loop" + ", even with the cookie that it sets" * bool(errand.offers))
        return first

    async def _comes_back(self, errand: Errand, target: str) -> bool:
        for _ in range(MOST_HOPS):
            if target == errand.task.url:
                return True
            held = await self.hashes.get(target)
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
