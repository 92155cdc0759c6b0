"""One archive's routes: finds the one that a request asks for, and turns errors into answers."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from harvester.archive.answers import LARGEST_SENT
from harvester.errors import BusyError, HarvesterError, NotHeldError, UsageError, one_line
from harvester.web import memento
from harvester.web.addresses import Addresses
from harvester.web.bodies import Spool
from harvester.web.cdx import CdxServer
from harvester.web.options import Options
from harvester.web.pages import page, static
from harvester.web.readers import Readers, TakesLongError
from harvester.web.replay.answers import OPEN_TO_FRAMES, replay
from harvester.web.replay.banner import banner
from harvester.web.replay.shim import shim
from harvester.web.requests import body_of, with_query
from harvester.web.responses import plain, read_only
from harvester.web.screens import changes, diff, download, exhibit, link, overview, qa, site, timeline
from harvester.web.screens.search import SearchScreen
from harvester.web.visit import Visit

Route = Callable[[Visit], Response]

_SCREENS: dict[str, Route] = {
    "": overview.overview,
    "run": overview.run,
    "site": site.site,
    "download": download.download,
    "exhibit": exhibit.exhibit,
    "changes": changes.changes,
    "timeline": timeline.timeline,
    "diff": diff.diff,
    "link": link.link,
    "qa": qa.qa,
    "banner": banner,
}
_STATUSES = ((UsageError, 400), (NotHeldError, 404), (BusyError, 503))
_ANY_REQUEST = OPEN_TO_FRAMES | {
    "Access-Control-Allow-Headers": "*, Authorization",
    "Access-Control-Allow-Methods": "*",
}


class Asked(NamedTuple):
    name: str
    rest: str
    key: str | None

    @classmethod
    def of(cls, path: str) -> "Asked":
        name, _, rest = path[1:].partition("/")
        if name != "key":
            return cls(name, rest, None)
        key, name, rest = [*rest.split("/", 2), "", ""][:3]
        return cls(name, rest, key)


def at_the_door(request: Request, to: Addresses, asked: Asked, *, key_fits: bool) -> Response | None:
    """What is answered before anybody is asked who they are. After it, a request with a key has a good one."""
    is_keyed = asked.key is not None
    if is_keyed and not (key_fits and asked.name == "web"):
        return _without_key(request, to, asked.name, asked.rest)
    if is_keyed and "access-control-request-method" in request.headers:
        return Response(None, 204, _ANY_REQUEST)
    if request.method not in ("GET", "HEAD") and not is_keyed and (asked.name, request.method) != ("banner", "POST"):
        return read_only()
    if asked.name == "static":
        return shim() if asked.rest == "replay.js" else static(asked.rest)
    return None


class Routes:
    def __init__(self, readers: Readers, options: Options) -> None:
        self._readers, self._options = readers, options
        self._spool, self._cdx, self._search = Spool(), CdxServer(), SearchScreen()
        self._routes: dict[str, Route] = {"web": replay, "timemap": memento.timemap, "cdx": self._cdx.answer}
        self._routes |= (
            _SCREENS
            | {"search": self._search.answer}
            | ({} if options.memento == "4" else {"timegate": memento.timegate})
        )

    def close(self) -> None:
        self._spool.close()
        self._cdx.close()
        self._search.close()

    def __contains__(self, name: object) -> bool:
        return name in self._routes

    async def respond(self, request: Request, to: Addresses, asked: Asked) -> Response:
        """For a request that has been let in."""
        name, rest, is_keyed = asked.name, asked.rest, asked.key is not None
        if is_sending := request.method not in ("GET", "HEAD"):
            request.state.sent = await body_of(request, LARGEST_SENT)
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


def _without_key(request: Request, to: Addresses, name: str, rest: str) -> Response:
    """A key lasts until the server stops. A bookmark that holds one goes on working."""
    if name == "web" and "upgrade-insecure-requests" in request.headers:
        return Response(None, 302, {"Location": with_query(request, f"{to.prefix}/web/{rest}")})
    return plain("That key opens nothing here. Load the page again.", 403)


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
