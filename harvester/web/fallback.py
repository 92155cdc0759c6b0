"""Stands in front of a site, and answers from the archive while the site cannot."""

import asyncio
import sqlite3
from contextlib import suppress
from dataclasses import replace
from email.utils import formatdate

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from harvester.archive.browsing import home_of
from harvester.archive.reader import Reader
from harvester.errors import HarvesterError, UsageError
from harvester.urls import normalise, origin_of
from harvester.web import notice
from harvester.web.bodies import Spool
from harvester.web.gate import Gate, wrong_host
from harvester.web.options import Options
from harvester.web.origin import Answer, Origin
from harvester.web.readers import Readers
from harvester.web.responses import plain
from harvester.web.stand_in import stand_in

_PROBE_PAUSE = 1.0


class Fallback:
    def __init__(self, readers: Readers, options: Options) -> None:
        assert options.fallback_for
        self._readers, self._options, self._spool = readers, options, Spool()
        self._site = options.fallback_site or options.fallback_for
        with readers.borrowed() as (reader, _):
            _require_site(reader, self._site)
        self._gate = Gate(replace(options, fallback_site=self._site))
        self._origin = Origin(options.fallback_for, self._site, options.fallback_timeout)
        self._probing: asyncio.Task[None] | None = None

    async def close(self) -> None:
        if self._probing:
            self._probing.cancel()
        await self._origin.close()
        self._spool.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self._respond(Request(scope, receive))
        response.headers.setdefault("Date", formatdate(usegmt=True))
        await response(scope, receive, send)

    async def _respond(self, request: Request) -> Response:
        if not self._gate.knows(request.headers.get("host", "")):
            return wrong_host()
        path, query = (request.scope[name].decode("latin-1") for name in ("raw_path", "query_string"))
        if not path.startswith("/"):
            return plain("Only a path can be asked for.", 400)
        if path == notice.SCRIPT:
            return notice.script()
        target, reads = f"{path}?{query}" if query else path, request.method in ("GET", "HEAD")
        if self._options.standby or (reads and self._probing):
            return (reads and await self._archived(request, target)) or _unavailable()
        if not reads:
            return await self._origin.ask(request, target) or _unavailable()
        asking = asyncio.create_task(self._origin.ask(request, target))
        try:
            return await self._first_good(request, target, asking)
        finally:
            asking.cancel()

    async def _first_good(self, request: Request, target: str, asking: "asyncio.Task[Answer | None]") -> Response:
        patience, clock = self._options.fallback_timeout, asyncio.get_running_loop().time
        started = clock()
        await asyncio.wait([asking], timeout=patience)
        answer = asking.result() if asking.done() else None
        if answer and answer.status_code < 500:
            return answer
        # A quick failure costs visitors nothing, and asking each time notices the recovery at once.
        if clock() - started > patience / 5 and not self._probing:
            self._probing = asyncio.create_task(self._probe())
        if archived := await self._archived(request, target):
            if asking.done() and (unused := asking.result()):
                unused.discard()
            return archived
        return await asking or _unavailable()  # With nothing to put in its place, a slow page is waited for.

    async def _probe(self) -> None:
        """Visitors are kept from the origin until its home page answers in time."""
        try:
            while not await self._origin.is_well():  # noqa: ASYNC110 - there is no event to wait for
                await asyncio.sleep(_PROBE_PAUSE)
        finally:
            self._probing = None

    async def _archived(self, request: Request, target: str) -> Response | None:
        def look_up() -> Response | None:
            with suppress(HarvesterError, OSError, sqlite3.DatabaseError), self._readers.borrowed() as (reader, _):
                url = normalise(self._site + target)
                return stand_in(request, reader, url, self._spool) if url else None
            return None

        return await run_in_threadpool(look_up)


def _unavailable() -> Response:
    return notice.error("This site is not answering at the moment. Please try again later.", 503, {"Retry-After": "60"})


def _require_site(reader: Reader, site: str) -> None:
    held = reader.index.ask("SELECT 1 FROM entries WHERE url >= ? AND url < ? LIMIT 1", f"{site}/", f"{site}0")
    if not held and (home := home_of(reader)):
        raise UsageError(
            f"the archive holds nothing of {site}; if that serves the site, add --fallback-site {origin_of(home)}"
        )
