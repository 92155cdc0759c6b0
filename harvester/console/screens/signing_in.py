"""Signing in and out."""

import secrets

from fastapi import APIRouter
from starlette.responses import RedirectResponse, Response

from harvester.console.call import ONWARD, Asking, Call
from harvester.errors import BusyError, ForbiddenError
from harvester.sites import Sites
from harvester.web.token_form import onward_to

router = APIRouter()


def form(call: Call, onward: str, status: int, error: str | None = None) -> Response:
    if is_new := not call.guard.cookie_of(call.request):
        call.request.state.new_cookie = secrets.token_urlsafe(24)
    response = call.screen("sign_in", status, onward=onward, error=error)
    if status == 401:
        response.headers["WWW-Authenticate"] = 'Bearer realm="Harvester"'
    if is_new:
        call.guard.set_cookie(response, call.request.state.new_cookie)
    return response


@router.get("/login")
def sign_in_form(call: Asking) -> Response:
    return RedirectResponse(call.to.screen(), 303) if call.identity else form(call, "/", 200)


@router.post("/login")
def sign_in(call: Asking) -> Response:
    onward = call.given("next")
    try:
        session = Sites(call.shared.folder.root).sign_in(call.given("name"), call.exact("password"), call.address)
    except (ForbiddenError, BusyError) as error:
        return form(call, onward, 429 if isinstance(error, BusyError) else 401, str(error))
    response = RedirectResponse(onward_to(call.to, onward, ONWARD), 303)
    call.guard.set_cookie(response, session)
    return response


@router.post("/logout")
def sign_out(call: Asking) -> Response:
    if call.identity and call.identity.session:
        call.sites.sign_out(call.identity.session)
    return RedirectResponse(call.to.screen("login"), 303)
