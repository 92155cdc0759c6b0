"""The requests of one page: which are answered, and what the page did not get."""

import asyncio
import html
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Literal
from urllib.parse import unquote_plus

from playwright.async_api import Error, Request, Route

from harvester.archive.answers import request_key
from harvester.archive.renderings import unstamped
from harvester.browser.script_headers import harmless
from harvester.config.settings import Limits
from harvester.content.references import Use, changes_the_site
from harvester.harvest.scope import Scope
from harvester.harvest.stop import Stop, StoppedError
from harvester.urls import normalise, origin_of
from spiders.rendering.resources import NO_ANSWER, Post, Reply
from spiders.rendering.shortfall import Shortfall, shortfall_of

Get = Callable[[str, Mapping[str, str], set[str]], Awaitable[Reply]]
Send = Callable[[Post], Awaitable[Reply]]
Stage = Literal["arriving", "loading", "consenting", "pressing", "touring", "touching", "closed"]

_BY_SCRIPTS = ("xhr", "fetch")
_BRING_TEXT = ("script", *_BY_SCRIPTS)
_QUERY = re.compile(rb'"query"\s*:\s*"(?:\s|\\n)*(?:query\b|\{)')
# A GraphQL mutation, or another method in the guise of a POST.
_WRITES = re.compile(
    r"(?:\b|\\[nrt])mutation\b(?:[\s\w]|\\[nrt])*[({@]|(?:\b_method|method-override|http-method)\W+(?i:put|patch|delete)\b"
)
_QUERY_IN_URL = re.compile(r"[?&]((?:query|_method|[\w-]*method-override|[\w-]*http-method)=[^&]*)")
OF_CONSENT = re.compile(r"consent|cookie|privacy|gdpr|cmp", re.IGNORECASE)


class Traffic:
    def __init__(
        self, limits: Limits, stop: Stop, scope: Scope, has_login: bool, url: str, get: Get, send: Send
    ) -> None:
        self._limits, self._stop, self._scope, self._has_login = limits, stop, scope, has_login
        self._url, self._get, self._send = url, get, send
        self._asked: dict[str, asyncio.Task[Reply | None]] = {}
        self.stage: Stage = "arriving"
        self.waiting: set[asyncio.Task[Reply | None]] = set()
        self.cut: str | None = None
        """The limit that the page has reached."""
        self.loaded: set[str] = set()
        self.links: dict[str, Use] = {}
        """Where scripts tried to take the visitor."""
        self.linked: set[str] = set()
        """What the page links to. That is for the crawl to take or leave."""
        self.shortfalls: set[Shortfall] = set()
        self.answered: dict[str, tuple[Post, Reply]] = {}
        """The POSTs and the like that were sent, by their keys."""

    async def route(self, route: Route, request: Request) -> None:
        with suppress(Error):  # The page may have gone meanwhile.
            reply = await self._reply(request)
            if reply is None or reply.status == NO_ANSWER:
                await route.abort()
                return
            asker, headers = request.headers.get("origin"), reply.headers
            if asker and self._has_login and asker != origin_of(self._url):
                # Playwright would open every answer to every origin, those for members too.
                headers = {"access-control-allow-origin": origin_of(self._url)} | headers
            await route.fulfill(status=reply.status, headers=headers, body=reply.body)

    async def _reply(self, request: Request) -> Reply | None:
        url, is_get = normalise(request.url), request.method in ("GET", "HEAD")
        if url is None or self.stage == "closed" or request.resource_type in ("eventsource", "ping"):
            return None
        if self.stage == "touching":
            return await self._fetched_ahead(url, request)
        if self.stage == "arriving":
            self.stage = "loading"
        elif request.is_navigation_request() and (_is_a_window(request) or not is_get):
            if is_get:
                self.links.setdefault(url, Use.ACTION if changes_the_site(url) else Use.LINK)
            return Reply(204)  # The one answer that leaves the page as it is.
        headers = harmless(request.headers) if request.resource_type in _BY_SCRIPTS else {}
        mime, sent = request.headers.get("content-type"), request.post_data_buffer or b""
        post = None if is_get else Post(request.method, url, headers, mime, sent)
        if self._may_act(request):
            return None
        reply = await self._once(url, headers, post)
        is_note = post and self.stage == "consenting" and OF_CONSENT.search(url + sent.decode("latin-1"))
        brings_text = url == self._url or request.resource_type in _BRING_TEXT
        if reply and brings_text and self.stage != "touring" and not is_note:
            self.shortfalls.update(filter(None, [shortfall_of(request, headers, reply, self._scope)]))
        if reply and reply.status != NO_ANSWER and reply.url not in ("", url) and request.is_navigation_request():
            forward = f'<meta http-equiv="refresh" content="0; url={html.escape(reply.url)}">'
            return Reply(200, forward.encode(), {"content-type": "text/html"})
        return reply

    async def _fetched_ahead(self, url: str, request: Request) -> Reply | None:
        if request.is_navigation_request():
            return Reply(204)
        is_wanted = request.method == "GET" and request.resource_type in (*_BRING_TEXT, "stylesheet")
        if not is_wanted or url in self.linked or origin_of(url) != origin_of(self._url):
            return None
        return await self._once(url, harmless(request.headers) if request.resource_type in _BY_SCRIPTS else {}, None)

    def _may_act(self, request: Request) -> bool:
        """Whether we may have set off something that does more than read. A route can be a button too."""
        if self.stage == "loading":
            return False
        body = request.post_data_buffer or b""
        # The rest of a URL, and so of a Referer, may well speak of a mutation: mutation@2x.png.
        overrides = (f"{name}: {value}" for name, value in request.headers.items() if "method" in name)
        parts = (*_QUERY_IN_URL.findall(request.url), *overrides, body.decode("latin-1"))
        if any(_WRITES.search(unquote_plus(each)) for each in parts):
            return True
        if request.method == "POST":
            return self.stage == "touring" and not _QUERY.search(body)
        return request.method not in ("GET", "HEAD")

    async def _once(self, url: str, headers: Mapping[str, str], post: Post | None) -> Reply | None:
        """A page that polls gets the same answer each time."""
        key = request_key(post.method, url, post.body, post.mime) if post else unstamped(url)
        if key not in self._asked:
            if self.cut or len(self._asked) >= self._limits.render_requests:
                self.cut = self.cut or "limits.render_requests"
                return None
            self._asked[key] = task = asyncio.create_task(self._fetched(key, url, headers, post))
            self.waiting.add(task)
            task.add_done_callback(self.waiting.discard)
        return await asyncio.shield(self._asked[key])

    async def _fetched(self, key: str, url: str, headers: Mapping[str, str], post: Post | None) -> Reply | None:
        try:
            if post is None:
                # What is fetched for another page is no part of this one's rendering.
                return await self._get(url, headers, set() if self.stage == "touching" else self.loaded)
            if (reply := await self._send(post)).exchange:
                self.answered[key] = post, reply
            return reply
        except StoppedError:
            return None
        except Exception as error:  # Playwright would only log it, and a full disk has to end the run.
            self._stop.abort(error)
            return None


def _is_a_window(request: Request) -> bool:
    try:
        return request.frame.parent_frame is None
    except Error:  # A pop-up's first request comes before its frame.
        return True
