"""What a browser is given for a URL: what the archive holds once this run has asked for it."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from io import BytesIO
from typing import Any, NamedTuple

from harvester.archive.answers import LARGEST_SENT
from harvester.archive.records import How, Notes, Role
from harvester.archive.renderings import unstamped
from harvester.config.settings import Settings
from harvester.content.references import Use, changes_the_site
from harvester.content.rewrite import Rewriter
from harvester.content.text import decode_text
from harvester.errors import DamageError
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Known, Ledger, Shelf
from harvester.harvest.observation import Observation, Problem
from harvester.harvest.scope import Scope
from harvester.harvest.stop import Stop
from harvester.http.exchange import Exchange
from harvester.http.head import Head, MessageError, sendable
from harvester.urls import Patterns, normalise, origin_of
from spiders.fetch.failure import FetchError, RefusedError
from spiders.fetch.fetcher import Fetcher
from spiders.fetch.headers import is_a_file
from spiders.plan.links.discovery import Discovery
from spiders.visitor import Visitor

NO_ANSWER = 0
_DROPPED = {
    "content-encoding",
    "content-length",
    "transfer-encoding",
    "connection",
    "keep-alive",
    "set-cookie",
    "refresh",
}


class Post(NamedTuple):
    """A script's request by any method but GET."""

    method: str
    url: str
    headers: Mapping[str, str]
    mime: str | None
    body: bytes


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    url: str = ""
    """Where it came from, after any redirects."""
    problem: Problem | None = None
    """Why it is not what the site would have given a visitor just now."""
    asked_with: Mapping[str, str] = field(default_factory=dict)
    """The script's headers that the site was sent."""
    exchange: Exchange | None = None
    """For the answer to a POST, which is yet to be stored."""

    @classmethod
    def refusal(cls, url: str, reason: str) -> "Reply":
        return cls(NO_ANSWER, url=url, problem=Problem(reason, How.EXCLUDED))

    @classmethod
    def of(cls, url: str, head: Head, body: bytes) -> "Reply":
        names = (name for name in head.fields if name not in _DROPPED and name.replace("-", "").isalnum())
        return cls(head.status, body, {name: sendable(head.fields[name][-1]) for name in names}, url)


@dataclass(eq=False)
class Resources:
    settings: Settings
    stop: Stop
    ledger: Ledger
    captures: Captures
    scope: Scope
    discovery: Discovery
    visitor: Visitor
    fetcher: Fetcher

    def __post_init__(self) -> None:
        self._allowed = Patterns(self.settings.render_allow)
        self._problems: dict[str, Problem | None] = {}
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._twins = {plain: each.url for each in self.ledger if (plain := unstamped(each.url)) != each.url}

    async def send(self, post: Post) -> Reply:
        """Its answer goes to the page and into the rendering. It is no version of any URL."""
        url, method = post.url, post.method
        if not self._allowed.match(url) or not self.scope.tracks(url, Notes(Role.EMBED)):
            return Reply.refusal(url, f"a script's {method} is not sent; see --render-allow")
        if len(post.body) > LARGEST_SENT:
            return Reply.refusal(url, f"a script's {method} of more than {LARGEST_SENT:,} bytes is not sent")
        try:
            exchange = await self.fetcher.send(url, method, post.mime, post.body, post.headers)
        except RefusedError as refused:
            return Reply(NO_ANSWER, url=url, problem=refused.problem)
        except FetchError:
            return Reply(NO_ANSWER, url=url, problem=Problem(f"a {method} got no answer"))
        with closing(exchange):
            body, largest = bytearray(), self.settings.limits.page_size
            try:
                for chunk in exchange.decoded():
                    body += chunk
                    if max(len(body), exchange.length) > largest:
                        return Reply.refusal(url, "it is too large (limits.page_size)")
            except MessageError as error:
                return Reply(NO_ANSWER, url=url, problem=Problem(str(error)))
            if exchange.head.location:
                return Reply.refusal(url, f"the redirect of a {method} is not followed")
            reply = Reply.of(url, exchange.head, bytes(body))
            reply.asked_with, reply.exchange = post.headers, replace(exchange, spool=BytesIO(b"".join(exchange.raw())))
            if reply.status >= 400:
                reply.problem = Problem(f"HTTP {reply.status}", status=reply.status)
            return reply

    def saw(self, known: Known, before: Notes, observation: Observation) -> None:
        if observation.problem or known.url in self._problems:
            self._problems[known.url] = observation.problem

    async def reply(self, page: Known, url: str, headers: Mapping[str, str], loaded: set[str]) -> Reply:
        """Follows redirects, since a browser would not ask us for the next hop."""
        if url != page.url and (plain := unstamped(url)) != url:
            # Or every rendering would add a URL, to be checked for ever.
            url = self._twins.setdefault(plain, url)
        first, limits, problem = url, self.settings.limits, None
        for hops in range(limits.redirects + 1):
            known = await self._settled(page, url, headers if origin_of(url) == origin_of(first) else {}, hops)
            if known is None:
                return Reply.refusal(url, "it is out of scope, or may change the site")
            loaded.add(url)
            stored, problem = self.captures.stored(known.url), problem or self._problems.get(url)
            if stored is None or not known.live:
                if known.notes.dead_since:
                    return Reply(404, url=url, problem=problem)
                return Reply(NO_ANSWER, url=url, problem=problem or Problem("it was not asked for", How.EXCLUDED))
            if target := normalise(stored.entry.location or ""):
                url = target
                continue
            if stored.entry.location:
                return Reply(NO_ANSWER)
            if stored.entry.size > limits.page_size:
                return Reply.refusal(url, "it is too large (limits.page_size)")
            try:
                head, body = self.captures.bodies.response(stored)
            except DamageError:
                return Reply(NO_ANSWER, url=url, problem=Problem("its capture is damaged"))
            reply = Reply.of(url, head, body)
            reply.problem, reply.asked_with = problem, known.notes.headers or {}
            if url != first and head.mime == "text/css":  # The browser would resolve its URLs against the first hop.
                reply.body = Rewriter(url, decode_text(body, head.charset), lambda url, use: url).rewritten("css")
                reply.headers["content-type"] = "text/css; charset=utf-8"
            return reply
        return Reply.refusal(first, "it has too many redirects (limits.redirects)")

    async def _settled(self, page: Known, url: str, headers: Mapping[str, str], hops: int) -> Known | None:
        if url == page.url:
            return page
        if changes_the_site(url) and not self.settings.follow_actions:
            return None
        is_first, turn = url not in self._turns, self._turns[url]
        async with turn:
            is_new = self.ledger.get(url) is None
            if known := self.discovery.take_loaded(url, Notes(Role.EMBED, page.notes.depth, hops)):
                if not is_new and known.shelf != Shelf.SKIPPED:
                    await self._visit(known)
                is_other = is_first and self._takes(known, page, headers)
                if is_other:
                    own: dict[str, Any] = {"headers": dict(headers), "of": page.url}
                    self.ledger.note(known, role=Role.EMBED, etag=None, last_modified=None, **own)
                    self.ledger.mark(known, settled=False)  # What it said without them is not what the script gets.
                if is_new or is_other:
                    await self._visit(known)
                self.stop.check()
        return known

    async def _visit(self, known: Known) -> None:
        await self.visitor.visit(known)
        await self.visitor.await_verdict(known)

    def _takes(self, known: Known, page: Known, headers: Mapping[str, str]) -> bool:
        """A URL has one capture. A page stays a page, and others keep the first page's headers while those work."""
        notes, problem = known.notes, self._problems.get(known.url)
        is_asked = not known.settled or known.standing or notes.dead_since or (problem and problem.how is How.FAILED)
        is_data = notes.role == Role.EMBED or (notes.role == Role.PAGE and is_a_file(known.url))
        is_open = not notes.headers or notes.of == page.url or not known.live or problem
        return bool(headers and headers != notes.headers and is_asked and is_data and is_open)

    async def release(self, links: Mapping[str, Use]) -> None:
        """A URL that a script loaded ahead, and a link leads to, is to be held as a visitor gets it."""
        for url in (url for url, use in links.items() if use is Use.LINK and url in self._turns):
            known = self.ledger.get(url)
            if known and known.notes.headers and self.scope.contains(url) and not is_a_file(url):
                self.ledger.note(known, role=Role.PAGE, headers=None, etag=None, last_modified=None)
                self.ledger.mark(known, settled=False)
                await self._visit(known)
