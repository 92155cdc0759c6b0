"""The inbox, and one run's review."""

from fastapi import APIRouter
from starlette.responses import Response

from harvester.console.call import Asking, Call
from harvester.sites.reviewing import VIEWS

router = APIRouter()

_RUNS = 10


@router.get("/inbox")
def inbox(call: Asking) -> Response:
    view, chosen, skip = (
        call.given("view") or "new",
        {name: call.given(name) for name in ("site", "tag")},
        call.count("skip"),
    )
    found = call.sites.inbox(view, skip=skip, most=_RUNS, **chosen)
    return call.screen(
        "inbox",
        inbox=found,
        views=VIEWS,
        view=view,
        chosen=chosen,
        tags=call.sites.tags(),
        older=skip + _RUNS if skip + _RUNS < found.total else None,
        back={"view": view, "skip": skip, **chosen},
    )


@router.get("/manage/{name}/runs/{run}")
def review(call: Asking, name: str, run: str) -> Response:
    return call.screen("review", review=call.sites.review(name, run), site=call.sites.site(name), back=None)


@router.post("/manage/{name}/runs/{run}/mark")
def mark(call: Asking, name: str, run: str) -> Response:
    line, note = call.given("line"), call.given("note") if "note" in call.form else None
    done = call.sites.mark(name, run, call.given("mark"), [line] if line else (), note)
    return call.done(_back(call, name, done.run) + (f"#{name}-{done.run}-{line}" if line else ""))


@router.post("/manage/{name}/runs/{run}/sign-off")
def sign_off(call: Asking, name: str, run: str) -> Response:
    done = call.sites.sign_off(name, run, call.given("note"))
    return call.done(_back(call, name, done.run), f"Run {done.run} of {done.title or name} is signed off.")


def _back(call: Call, name: str, run: str) -> str:
    if view := call.given("view"):
        return call.to.screen(
            "inbox", view=view, skip=call.count("skip"), site=call.given("site"), tag=call.given("tag")
        )
    return call.manage(name, f"runs/{run}")
