"""The console as an ASGI application: lets a request in, and hands it to a site's routes or to the console's own."""

from collections.abc import Callable
from contextlib import suppress
from urllib.parse import unquote

from fastapi import FastAPI
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from harvester.console import refusals
from harvester.console.access import Access, Guard, Identity
from harvester.console.api import routes as api
from harvester.console.call import ONWARD, Call, Shared
from harvester.console.mounts import Mounts
from harvester.console.screens import (
    accounts,
    adding,
    inbox,
    jobs,
    noise,
    orders,
    search,
    settings,
    signing_in,
    site,
    sites,
)
from harvester.errors import UnknownError
from harvester.sites import Sites
from harvester.sites.accounts import Accounts
from harvester.sites.layout import SitesLayout
from harvester.sites.roles import VIEWER, User
from harvester.sites.scheduler import Scheduler
from harvester.urls import origin_of
from harvester.version import VERSION
from harvester.web.addresses import Addresses
from harvester.web.gate import Gate, wrong_host
from harvester.web.options import Options
from harvester.web.pages import static
from harvester.web.requests import path_of, with_query
from harvester.web.responses import read_only
from harvester.web.routes import Asked, at_the_door
from harvester.web.token_form import ask_for_token, log_in, log_out

_LARGEST_BODY = 12_000_000
_VISITOR = Identity(User("visitor", VIEWER))
_OPEN = ("/login", "/api/openapi.json")


class Console:
    def __init__(
        self,
        folder: SitesLayout,
        options: Options,
        access: Access,
        scheduler: Scheduler | None,
        warn: Callable[[str], None],
    ) -> None:
        self._options, self._gate = options, Gate(options)
        self._guard = Guard(Accounts(folder), access, options) if access.manage else None
        self._shared = Shared(folder, options, access, self._guard, scheduler, warn)
        self._mounts, self._app = Mounts(folder, options), _application(options, manage=access.manage)

    async def close(self) -> None:
        self._mounts.close()
        self._shared.searches.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if not self._gate.knows(host := request.headers.get("host", "")):
            await wrong_host()(scope, receive, send)
            return
        to = Addresses(origin_of(self._options.public_url or f"http://{host}/"), self._options.prefix, "")
        path = path_of(request, to.prefix) or "/"
        request.state.call = call = Call(request, to, path, self._shared)
        try:
            answer = await (self._for_a_site(call) if path.startswith("/sites/") else self._for_the_console(call))
        except refusals.EXPECTED as error:
            answer = refusals.refusal(call, error)
        await answer({**scope, "path": unquote(path)}, receive, send)

    async def _for_the_console(self, call: Call) -> ASGIApp:
        request, (first, _, rest) = call.request, call.path[1:].partition("/")
        is_sending = request.method not in ("GET", "HEAD")
        if "%2f" in call.path.lower():  # The router would take it for a slash, and a name for another route.
            raise UnknownError("this server has no such page")
        if first == "static" and not is_sending:
            return static(rest, "harvester.console" if rest.startswith("console.") else "harvester.web")
        if not self._guard and is_sending:
            if (request.method, call.path) == ("POST", "/login"):
                return await log_in(self._gate, request, call.to, ONWARD)
            return log_out(self._gate, request, call.to) if call.path == "/logout" else read_only()
        if not await self._admits(call) and not (self._guard and call.path in _OPEN):
            return self._ask_who(call)
        return self._app

    async def _for_a_site(self, call: Call) -> Response:
        request, (spelled, slash, rest) = call.request, call.path.removeprefix("/sites/").partition("/")
        name, asked = unquote(spelled), Asked.of(f"/{rest}")
        if not slash:
            return RedirectResponse(call.site(name) if name else call.to.screen(), 308)
        holder = await run_in_threadpool(self._holder, name, asked.key) if asked.key is not None else None
        if answer := at_the_door(request, call.addresses_of(name, asked.key or ""), asked, key_fits=bool(holder)):
            return answer
        if holder:
            call.identity = holder
        elif not await self._admits(call):
            return self._ask_who(call)
        request.state.console = await run_in_threadpool(call.strip, name)
        with self._mounts.opened(name) as routes:
            return await routes.respond(request, call.addresses_of(name, self._mounts.key(name, call.user)), asked)

    def _holder(self, name: str, key: str) -> Identity | None:
        """Nobody once the account has lost the site: a refusal's screen would give its forms' proof for a key."""
        if (number := self._mounts.holder_of(name, key)) is None:
            return None
        if user := Accounts(self._shared.folder).numbered(number) if self._guard else _VISITOR.user:
            with suppress(UnknownError):
                Sites(self._shared.folder.root, user=user).record(name)
                return Identity(user)
        return None

    async def _admits(self, call: Call) -> bool:
        if self._guard:
            call.identity = await run_in_threadpool(self._guard.identify, call.request, tokens_only=call.is_api)
        elif self._gate.admits(call.request):
            call.identity = _VISITOR
        return call.identity is not None

    def _ask_who(self, call: Call) -> Response:
        onward = with_query(call.request, call.path) if call.request.method == "GET" else "/"
        if call.is_api:
            return refusals.needs_token()
        return signing_in.form(call, onward, 401) if self._guard else ask_for_token(call.to, onward)


def _application(options: Options, *, manage: bool) -> FastAPI:
    app = FastAPI(
        title="Harvester",
        version=VERSION,
        description="Looks after a folder of sites. Send a token from your account's screen as a bearer token.",
        openapi_url="/api/openapi.json",
        servers=[{"url": options.public_url.rstrip("/") if options.public_url else "/"}],
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        max_body_size=_LARGEST_BODY,
        form_limits={"max_part_size": _LARGEST_BODY, "max_files": 1, "max_fields": 5000},
        exception_handlers=refusals.HANDLERS,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.include_router(api.reading)
    screens = [sites, search]
    if manage:
        app.include_router(api.managing)
        screens += [signing_in, adding, site, settings, noise, orders, inbox, jobs, accounts]
    for each in screens:
        app.include_router(each.router, include_in_schema=False)
    return app
