"""Turns errors into answers: a screen for people, and JSON for the API."""

import sqlite3
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from harvester.console.call import Call
from harvester.errors import BusyError, ForbiddenError, HarvesterError, NotHeldError, UnknownError, UsageError, one_line
from harvester.sites.acting import without_folder
from harvester.web.pages import PRIVATE

EXPECTED = (HarvesterError, OSError, sqlite3.DatabaseError, ClientDisconnect)
_STATUSES = ((UnknownError, 404), (NotHeldError, 404), (UsageError, 400), (ForbiddenError, 403), (BusyError, 409))


def status_of(error: Exception) -> int:
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)


def message_of(call: Call, error: Exception) -> str:
    return without_folder(one_line(error), call.shared.folder.root)


def refusal(call: Call, error: Exception) -> Response:
    if (status := status_of(error)) == 500 and not isinstance(error, ClientDisconnect):
        # Whoever can mend it does not see this screen. Further on, a site's path may hold a key.
        where = "/".join(call.path.split("/")[: 3 if call.path.startswith("/sites/") else None])
        call.shared.warn(f"{call.request.method} {where} failed: {one_line(error)}")
    return _answer(call, status, message_of(call, error))


def needs_token() -> Response:
    headers = PRIVATE | {"WWW-Authenticate": 'Bearer realm="Harvester"'}
    return JSONResponse({"error": "send a valid token in the header Authorization: Bearer TOKEN"}, 401, headers)


def _answer(call: Call, status: int, message: str) -> Response:
    if call.is_api:
        return JSONResponse({"error": message.encode(errors="replace").decode()}, status, PRIVATE)
    return call.screen("refusal", status, message=message, code=status)


def _of_ours(request: Request, error: Exception) -> Response:
    return refusal(request.state.call, error)


def _of_http(request: Request, error: HTTPException) -> Response:
    message = "this server has no such page" if error.status_code == 404 else error.detail
    response = _answer(request.state.call, error.status_code, message)
    response.headers.update(error.headers or {})
    return response


def _of_validation(request: Request, error: RequestValidationError) -> Response:
    """It never repeats what it was sent, which may be a secret."""
    told = (f"{'.'.join(map(str, each['loc'][1:] or each['loc']))}: {each['msg']}" for each in error.errors())
    return _answer(request.state.call, 400, "; ".join(told))


HANDLERS: dict[int | type[Exception], Any] = {
    **dict.fromkeys(EXPECTED, _of_ours),
    HTTPException: _of_http,
    RequestValidationError: _of_validation,
}
