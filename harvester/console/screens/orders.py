"""Restrictions and holds."""

from functools import partial

from fastapi import APIRouter
from starlette.responses import Response

from harvester.console.call import Asking, Call
from harvester.console.screens.forms import or_again
from harvester.reports.wording import counted

router = APIRouter(prefix="/manage/{name}")


def _screen(call: Call, name: str, status: int = 200, error: str | None = None) -> Response:
    return call.screen("orders", status, orders=call.sites.orders(name), site=call.sites.site(name), error=error)


@router.get("/orders")
def orders(call: Asking, name: str) -> Response:
    return _screen(call, name)


@router.post("/restrict")
def restrict(call: Asking, name: str) -> Response:
    def act() -> Response:
        is_wide = bool(call.given("all_addresses"))
        _, reach = call.sites.restrict(name, call.given("url"), call.given("reason"), all_addresses=is_wide)
        told = f"Hid {counted(sum(reach.captures.values()), 'capture')} of {counted(len(reach.captures), 'URL')}."
        others = [f"The same page is still shown at {', '.join(reach.others[:20])}"] * bool(
            reach.others and not is_wide
        )
        return call.done(call.manage(name, "orders"), told, *others)

    return or_again(call, act, partial(_screen, call, name))


@router.post("/hold")
def hold(call: Asking, name: str) -> Response:
    def act() -> Response:
        call.sites.hold(name, call.given("hold_reason"), call.given("hold_url"))
        return call.done(call.manage(name, "orders"), "The hold is in force.")

    return or_again(call, act, partial(_screen, call, name))


@router.post("/lift")
def lift(call: Asking, name: str) -> Response:
    order = call.sites.lift(name, call.given("order"))
    return call.done(call.manage(name, "orders"), f"The {order.kind} has been lifted.")
