"""Asking a browser for the server's token."""

from collections.abc import Container
from urllib.parse import parse_qs

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from harvester.web.addresses import Addresses
from harvester.web.gate import Gate
from harvester.web.pages import bare_page
from harvester.web.requests import body_of
from harvester.web.responses import plain

_LONGEST_FORM = 20_000


def ask_for_token(to: Addresses, onward: str, *, refused: bool = False) -> Response:
    response = bare_page(to, "login", 401, onward=onward, refused=refused)
    response.headers["WWW-Authenticate"] = 'Bearer realm="Harvester"'
    return response


async def log_in(gate: Gate, request: Request, to: Addresses, routes: Container[str]) -> Response:
    if (body := await body_of(request, _LONGEST_FORM)) is None:
        return plain("That is too long for a token.", 413)
    form = parse_qs(body.decode("latin-1"))
    token, onward = (form.get(name, [""])[0].strip() for name in ("token", "next"))
    if not gate.is_token(token):
        return ask_for_token(to, onward, refused=True)
    response = RedirectResponse(onward_to(to, onward, routes), 303)
    gate.remember(response)
    return response


def log_out(gate: Gate, request: Request, to: Addresses) -> Response:
    if request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        return plain("Sign out from this server's own pages.", 403)
    response = RedirectResponse(to.screen(), 303)
    gate.forget(response)
    return response


def onward_to(to: Addresses, path: str, routes: Container[str]) -> str:
    """Only ever one of our own routes, since anybody can put a path into a link."""
    route = path[1:].partition("/")[0].partition("?")[0]
    return to.prefix + (path if path.startswith("/") and route != "" and route in routes else "/")
