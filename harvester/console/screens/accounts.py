"""One's own account; and for an admin all accounts, the private addresses and the log."""

from functools import partial

from fastapi import APIRouter
from starlette.responses import RedirectResponse, Response

from harvester.console.call import Asking, Call
from harvester.console.screens.forms import or_again
from harvester.errors import UsageError
from harvester.sites.accounts import SHORTEST_PASSWORD
from harvester.sites.roles import ROLES

router = APIRouter()


def _own(call: Call, status: int = 200, error: str | None = None, token: str | None = None) -> Response:
    return call.screen(
        "account", status, tokens=call.sites.tokens(), token=token, shortest=SHORTEST_PASSWORD, error=error
    )


def _all(call: Call, status: int = 200, error: str | None = None) -> Response:
    users, hosts = call.sites.users(), call.sites.private_hosts()
    return call.screen("users", status, users=users, hosts=hosts, roles=ROLES, shortest=SHORTEST_PASSWORD, error=error)


@router.get("/account")
def account(call: Asking) -> Response:
    return _own(call)


@router.post("/account/password")
def change_password(call: Asking) -> Response:
    def act() -> Response:
        if call.exact("new") != call.exact("again"):
            raise UsageError("the two new passwords differ")
        call.sites.change_password(call.exact("old"), call.exact("new"), call.address)
        return RedirectResponse(call.to.screen("login", changed=1), 303)

    return or_again(call, act, partial(_own, call))


@router.post("/account/tokens")
def add_token(call: Asking) -> Response:
    return or_again(call, lambda: _own(call, token=call.sites.add_token(call.given("label"))), partial(_own, call))


@router.post("/account/tokens/revoke")
def revoke_token(call: Asking) -> Response:
    call.sites.revoke_token(call.count("token"))
    return call.done(call.to.screen("account"), "That token no longer works.")


@router.get("/users")
def users(call: Asking) -> Response:
    return _all(call)


@router.post("/users")
def set_user(call: Asking) -> Response:
    def act() -> Response:
        name = call.given("name")
        # A form that was loaded before a removal must not bring the account back.
        if (exists := call.sites.has_user(name)) == bool(call.given("new")):
            raise UsageError(f'there is {"already an" if exists else "no longer an"} account "{name}"')
        user = call.sites.add_user(name, call.given("role"), call.lines("tags"), call.exact("password") or None)
        return call.done(call.to.screen("users"), f"The account {user.name} is saved.")

    return or_again(call, act, partial(_all, call))


@router.post("/users/remove")
def remove_user(call: Asking) -> Response:
    call.sites.remove_user(call.given("name"))
    return call.done(call.to.screen("users"), "That account is removed.")


@router.post("/users/private")
def allow_private(call: Asking) -> Response:
    def act() -> Response:
        call.sites.allow_private(call.lines("hosts"))
        return call.done(call.to.screen("users"), "The private addresses are saved.")

    return or_again(call, act, partial(_all, call))


@router.get("/log")
def log(call: Asking) -> Response:
    return call.screen("log", actions=call.sites.actions(before=call.count("before")))
