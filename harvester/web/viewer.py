"""One archive as an ASGI application: lets a request in, and hands it to the routes."""

import secrets

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from harvester.urls import origin_of
from harvester.web.addresses import Addresses
from harvester.web.gate import Gate, same, wrong_host
from harvester.web.options import Options
from harvester.web.readers import Readers
from harvester.web.requests import path_of, with_query
from harvester.web.routes import Asked, Routes, at_the_door
from harvester.web.token_form import ask_for_token, log_in, log_out


class Viewer:
    def __init__(self, readers: Readers, options: Options) -> None:
        self._options, self._gate, self._routes = options, Gate(options), Routes(readers, options)
        self.key = secrets.token_hex(16)

    async def close(self) -> None:
        self._routes.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self._respond(Request(scope, receive))
        await response(scope, receive, send)

    async def _respond(self, request: Request) -> Response:
        host, options, gate = request.headers.get("host", ""), self._options, self._gate
        if not gate.knows(host):
            return wrong_host()
        to = Addresses(origin_of(options.public_url or f"http://{host}/"), options.prefix, self.key)
        asked = Asked.of(path := path_of(request, to.prefix))
        if request.method == "POST" and asked.key is None and asked.name in ("login", "logout"):
            return (
                await log_in(gate, request, to, self._routes) if asked.name == "login" else log_out(gate, request, to)
            )
        if answer := at_the_door(request, to, asked, key_fits=same(asked.key or "", self.key)):
            return answer
        if asked.key is None and not gate.admits(request):
            return ask_for_token(to, with_query(request, path))
        return await self._routes.respond(request, to, asked)
