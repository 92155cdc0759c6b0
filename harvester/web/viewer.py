"""The viewer as an ASGI application: lets a request in, finds its route, and turns errors into answers."""

import secrets
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from urllib.parse import parse_qs

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import Receive, Scope, Send

from harvester.archive.answers import LARGEST_SENT
from harvester.errors import BusyError, HarvesterError, NotHeldError, UsageError, one_line
from harvester.urls import origin_of
from harvester.web import memento
from harvester.web.addresses import Addresses
from harvester.web.bodies import Spool
from harvester.web.cdx import CdxServer
from harvester.web.gate import Gate, same, wrong_host
from harvester.web.options import Options
from harvester.web.pages import bare_page, page, static
from harvester.web.readers import Readers, TakesLongError
from harvester.web.replay.answers import OPEN_TO_FRAMES, replay
from harvester.web.replay.banner import banner
from harvester.web.replay.shim import shim
from harvester.web.responses import plain, read_only
from harvester.web.screens import changes, diff, download, link, overview, qa, site, timeline
from harvester.web.screens.search import SearchScreen
from harvester.web.visit import Visit

Route = Callable[[Visit], Response]

_SCREENS: dict[str, Route] = {
    "": overview.overview,
    "run": overview.run,
    "site": site.site,
    "download": download.download,
    "changes": changes.changes,
    "timeline": timeline.timeline,
    "diff": diff.diff,
    "link": link.link,
    "qa": qa.qa,
    "banner": banner,
}
_STATUSES = ((UsageError, 400), (NotHeldError, 404), (BusyError, 503))
_LONGEST_FORM = 20_000
_ANY_REQUEST = OPEN_TO_FRAMES | {
    "Access-Control-Allow-Headers": "*, Authorization",
    "Access-Control-Allow-Methods": "*",
}


class Viewer:
    def __init__(self, readers: Readers, options: Options) -> None:
        self._readers, self._options = readers, options
        self._gate, self._spool, self._cdx = Gate(options), Spool(), CdxServer()
        self._search = SearchScreen()
        self.key = secrets.token_hex(16)
        self._routes: dict[str, Route] = {"web": replay, "timemap": memento.timemap, "cdx": self._cdx.answer}
        self._routes |= (
            _SCREENS
            | {"search": self._search.answer}
            | ({} if options.memento == "4" else {"timegate": memento.timegate})
        )

    async def close(self) -> None:
        self._spool.close()
        self._cdx.close()
        self._search.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self._respond(Request(scope, receive))
        await response(scope, receive, send)

    async def _respond(self, request: Request) -> Response:
        host, options = request.headers.get("host", ""), self._options
        if not self._gate.knows(host):
            return wrong_host()
        to = Addresses(origin_of(options.public_url or f"http://{host}/"), options.prefix, self.key)
        path: str = request.scope["raw_path"].decode("latin-1")
        # A proxy may or may not have taken the prefix off.
        path = path.removeprefix(to.prefix) if f"{path}/".startswith(f"{to.prefix}/") else path
        name, _, rest = path[1:].partition("/")
        is_keyed = False
        if name == "key":
            key, name, rest = [*rest.split("/", 2), "", ""][:3]
            is_keyed = same(key, self.key) and name == "web"
            if not is_keyed:
                return _without_key(request, to, name, rest)
        if request.method == "POST" and name in ("login", "logout"):
            return await self._log_in(request, to) if name == "login" else self._log_out(request, to)
        if is_keyed and "access-control-request-method" in request.headers:
            return Response(None, 204, _ANY_REQUEST)
        is_sending = request.method not in ("GET", "HEAD")
        if is_sending and not is_keyed and (name, request.method) != ("banner", "POST"):
            return read_only()
        if name == "static":
            return shim() if rest == "replay.js" else static(rest)
        if not is_keyed and not self._gate.admits(request):
            return _ask_for_token(to, _with_query(request, path), refused=False)
        if is_sending:
            request.state.sent = await _body_of(request, LARGEST_SENT)
            if request.state.sent is None:
                return plain("That is more than can be sent here.", 413, OPEN_TO_FRAMES if is_keyed else {})
        answer = partial(self._answer, request, to, name, rest, is_keyed)
        if name == "web" and not is_sending:  # For a small capture, changing threads costs more than the work.
            with suppress(TakesLongError):
                return answer(in_a_hurry=True)
        return await run_in_threadpool(answer, in_a_hurry=False)

    def _answer(
        self, request: Request, to: Addresses, name: str, rest: str, is_keyed: bool, in_a_hurry: bool
    ) -> Response:
        try:
            with self._readers.borrowed(in_a_hurry=in_a_hurry) as (reader, edition):
                visit = Visit(request, reader, edition, self._options, to, self._spool, rest, is_keyed, in_a_hurry)
                try:
                    response = self._routes.get(name, _no_route)(visit)
                except HarvesterError as error:
                    response = _refusal(visit, name, error)
                if reader.index.damage():
                    response.headers["Harvester-Warning"] = "the archive's log is damaged; this may be incomplete"
        except (HarvesterError, OSError, sqlite3.DatabaseError) as error:
            response = plain(f"The archive cannot be read: {one_line(error)}", 500)
        if is_keyed:
            response.headers.update(OPEN_TO_FRAMES)
        return response

    async def _log_in(self, request: Request, to: Addresses) -> Response:
        if (body := await _body_of(request, _LONGEST_FORM)) is None:
            return plain("That is too long for a token.", 413)
        form = parse_qs(body.decode("latin-1"))
        token, onward = (form.get(name, [""])[0].strip() for name in ("token", "next"))
        if not self._gate.is_token(token):
            return _ask_for_token(to, onward, refused=True)
        route = onward[1:].partition("/")[0].partition("?")[0]
        is_ours = onward.startswith("/") and route != "" and route in self._routes
        response = RedirectResponse(to.prefix + (onward if is_ours else "/"), 303)
        self._gate.remember(response)
        return response

    def _log_out(self, request: Request, to: Addresses) -> Response:
        if request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            return plain("Sign out from this server's own pages.", 403)
        response = RedirectResponse(to.screen(), 303)
        self._gate.forget(response)
        return response


async def _body_of(request: Request, most: int) -> bytes | None:
    body = b""
    with suppress(ClientDisconnect):
        async for piece in request.stream():
            if len(body := body + piece) > most:
                return None
        return body
    return None


def _with_query(request: Request, path: str) -> str:
    query: str = request.scope["query_string"].decode("latin-1")
    return f"{path}?{query}" if query else path


def _without_key(request: Request, to: Addresses, name: str, rest: str) -> Response:
    """A key lasts until the server stops. A bookmark that holds one goes on working."""
    if name == "web" and "upgrade-insecure-requests" in request.headers:
        return Response(None, 302, {"Location": _with_query(request, f"{to.prefix}/web/{rest}")})
    return plain("That key opens nothing here. Load the page again.", 403)


def _ask_for_token(to: Addresses, onward: str, *, refused: bool) -> Response:
    response = bare_page(to, "login", 401, onward=onward, refused=refused)
    response.headers["WWW-Authenticate"] = 'Bearer realm="Harvester"'
    return response


def _no_route(visit: Visit) -> Response:
    raise NotHeldError("this server has no such page")


def _refusal(visit: Visit, name: str, error: HarvesterError) -> Response:
    status = next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)
    # Visitors need not know where the archive lies.
    message = (
        str(error).replace(f"{visit.reader.layout.root}/", "", 1).replace(f"{visit.reader.layout.root} ", "it ", 1)
    )
    if name in (*_SCREENS, "search") or visit.is_navigation:
        return page(visit, "error", status, message=message, code=status, screen=name)
    return plain(message, status)
