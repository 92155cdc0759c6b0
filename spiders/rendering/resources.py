"""What a browser is given for a URL: what the archive holds once this run has asked for it."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field

from harvester.archive.records import How, Notes, Role
from harvester.archive.renderings import unstamped
from harvester.content.references import changes_the_site
from harvester.content.rewrite import Rewriter
from harvester.content.text import decode_text
from harvester.errors import DamageError
from harvester.harvest.context import Harvest
from harvester.harvest.ledger import Known
from harvester.harvest.observation import Observation, Problem
from harvester.http.head import Head, sendable
from harvester.urls import normalise
from spiders.discovery import Discovery
from spiders.planner import Planner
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


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    url: str = ""
    """Where it came from, after any redirects."""
    problem: Problem | None = None
    """Why it is not what the site would have given a visitor just now."""

    @classmethod
    def refusal(cls, url: str, reason: str) -> "Reply":
        return cls(NO_ANSWER, url=url, problem=Problem(reason, How.EXCLUDED))

    @classmethod
    def of(cls, url: str, head: Head, body: bytes) -> "Reply":
        names = (name for name in head.fields if name not in _DROPPED and name.replace("-", "").isalnum())
        return cls(head.status, body, {name: sendable(head.fields[name][-1]) for name in names}, url)


class Resources:
    def __init__(self, harvest: Harvest, planner: Planner, discovery: Discovery, visitor: Visitor) -> None:
        self._harvest, self._planner, self._visitor = harvest, planner, visitor
        self._discovery = discovery
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._problems: dict[str, Problem | None] = {}
        self._twins = {plain: each.url for each in harvest.ledger if (plain := unstamped(each.url)) != each.url}
        visitor.listeners.append(self._saw)

    def _saw(self, known: Known, before: Notes, observation: Observation) -> None:
        if observation.problem or known.url in self._problems:
            self._problems[known.url] = observation.problem

    async def visit(self, known: Known) -> None:
        """The frontier's visits come through here too, so that no URL is asked for twice at once."""
        async with self._turns[known.url]:
            if not self._visitor.is_suspect(known):
                await self._visitor.visit(known)

    async def reply(self, page: Known, url: str, loaded: set[str]) -> Reply:
        """Follows redirects, since a browser would not ask us for the next hop."""
        if url != page.url and (plain := unstamped(url)) != url:
            # Or every rendering would add a URL, to be checked for ever.
            url = self._twins.setdefault(plain, url)
        first, limits, problem = url, self._harvest.settings.limits, None
        for hops in range(limits.redirects + 1):
            known = await self._settled(page, url, hops)
            if known is None:
                return Reply.refusal(url, "it is out of scope, or may change the site")
            loaded.add(url)
            stored, problem = self._harvest.ledger.stored(known), problem or self._problems.get(url)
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
                head, body = self._harvest.bodies.response(stored)
            except DamageError:
                return Reply(NO_ANSWER, url=url, problem=Problem("its capture is damaged"))
            reply = Reply.of(url, head, body)
            reply.problem = problem
            if url != first and head.mime == "text/css":  # The browser would resolve its URLs against the first hop.
                reply.body = Rewriter(url, decode_text(body, head.charset), lambda url, use: url).rewritten("css")
                reply.headers["content-type"] = "text/css; charset=utf-8"
            return reply
        return Reply.refusal(first, "it has too many redirects (limits.redirects)")

    async def _settled(self, page: Known, url: str, hops: int) -> Known | None:
        if url == page.url:
            return page
        if changes_the_site(url) and not self._harvest.settings.follow_actions:
            return None
        if known := self._discovery.take_loaded(url, Notes(Role.EMBED, page.notes.depth, hops)):
            if url not in self._planner.skipped:
                await self.visit(known)
                await self._visitor.await_verdict(known)
            self._harvest.stop.check()
        return known
