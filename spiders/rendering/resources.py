"""What a browser is given for a URL: what the archive holds once this run has asked for it."""

from contextlib import closing
from dataclasses import dataclass, field

from harvester.archive.records import How, Notes, Role
from harvester.archive.renderings import unstamped
from harvester.config.settings import Settings
from harvester.content.references import changes_the_site
from harvester.content.rewrite import Rewriter
from harvester.content.text import decode_text
from harvester.errors import DamageError
from harvester.harvest.captures import Captures
from harvester.harvest.ledger import Known, Ledger, Shelf
from harvester.harvest.observation import Observation, Problem
from harvester.harvest.scope import Scope
from harvester.harvest.stop import Stop
from harvester.http.head import Head, MessageError, sendable
from harvester.urls import Patterns, normalise
from spiders.fetch.failure import FetchError, RefusedError
from spiders.fetch.fetcher import Fetcher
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
        self._twins = {plain: each.url for each in self.ledger if (plain := unstamped(each.url)) != each.url}

    async def send(self, url: str, method: str, mime: str | None, sent: bytes) -> Reply:
        """Its answer goes to the page, and is not stored: it is no version of any URL."""
        if not self._allowed.match(url) or not self.scope.tracks(url, Notes(Role.EMBED)):
            return Reply.refusal(url, f"a script's {method} is not sent; see --render-allow")
        try:
            exchange = await self.fetcher.send(url, method, mime, sent)
        except RefusedError as refused:
            return Reply(NO_ANSWER, url=url, problem=refused.problem)
        except FetchError:
            return Reply(NO_ANSWER, url=url, problem=Problem(f"a {method} got no answer"))
        with closing(exchange):
            body = b""
            try:
                for chunk in exchange.decoded():
                    if len(body := body + chunk) > self.settings.limits.page_size:
                        return Reply.refusal(url, "it is too large (limits.page_size)")
            except MessageError as error:
                return Reply(NO_ANSWER, url=url, problem=Problem(str(error)))
            if exchange.head.location:
                return Reply.refusal(url, f"the redirect of a {method} is not followed")
            reply = Reply.of(url, exchange.head, body)
            if reply.status >= 400:
                reply.problem = Problem(f"HTTP {reply.status}", status=reply.status)
            return reply

    def saw(self, known: Known, before: Notes, observation: Observation) -> None:
        if observation.problem or known.url in self._problems:
            self._problems[known.url] = observation.problem

    async def reply(self, page: Known, url: str, loaded: set[str]) -> Reply:
        """Follows redirects, since a browser would not ask us for the next hop."""
        if url != page.url and (plain := unstamped(url)) != url:
            # Or every rendering would add a URL, to be checked for ever.
            url = self._twins.setdefault(plain, url)
        first, limits, problem = url, self.settings.limits, None
        for hops in range(limits.redirects + 1):
            known = await self._settled(page, url, hops)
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
            reply.problem = problem
            if url != first and head.mime == "text/css":  # The browser would resolve its URLs against the first hop.
                reply.body = Rewriter(url, decode_text(body, head.charset), lambda url, use: url).rewritten("css")
                reply.headers["content-type"] = "text/css; charset=utf-8"
            return reply
        return Reply.refusal(first, "it has too many redirects (limits.redirects)")

    async def _settled(self, page: Known, url: str, hops: int) -> Known | None:
        if url == page.url:
            return page
        if changes_the_site(url) and not self.settings.follow_actions:
            return None
        if known := self.discovery.take_loaded(url, Notes(Role.EMBED, page.notes.depth, hops)):
            if known.shelf != Shelf.SKIPPED:
                await self.visitor.visit(known)
                await self.visitor.await_verdict(known)
            self.stop.check()
        return known
