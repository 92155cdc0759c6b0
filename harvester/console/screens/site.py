"""One site's state and jobs, and what can be started for it."""

from functools import partial

from fastapi import APIRouter
from starlette.responses import Response

from harvester.console.call import Asking, Call
from harvester.console.screens.forms import or_again
from harvester.sites.jobs import Job
from harvester.sites.outputs import EXPORTS

router = APIRouter(prefix="/manage/{name}")


def _screen(call: Call, name: str, status: int = 200, error: str | None = None) -> Response:
    site, jobs = call.sites.site(name), call.sites.jobs(name, most=15)
    return call.screen("manage", status, site=site, jobs=jobs, exports=EXPORTS, error=error)


def to_job(call: Call, job: Job) -> Response:
    return call.done(call.to.screen(f"jobs/{job.id}"))


@router.get("")
def manage(call: Asking, name: str) -> Response:
    return _screen(call, name)


@router.post("/harvest")
def harvest(call: Asking, name: str) -> Response:
    return to_job(call, call.sites.start_harvest(name))


@router.post("/preview")
def preview(call: Asking, name: str) -> Response:
    return to_job(call, call.sites.start_preview(name))


@router.post("/save")
def save(call: Asking, name: str) -> Response:
    return or_again(
        call, lambda: to_job(call, call.sites.start_save(name, call.given("url"))), partial(_screen, call, name)
    )


@router.post("/qa")
def qa(call: Asking, name: str) -> Response:
    return to_job(call, call.sites.start_qa(name, call.given("run"), patch=bool(call.given("patch"))))


@router.post("/export")
def export(call: Asking, name: str) -> Response:
    def act() -> Response:
        period = {"at": call.given("to"), "start": call.given("from")}
        return to_job(call, call.sites.start_export(name, call.given("format"), urls=call.lines("urls"), **period))

    return or_again(call, act, partial(_screen, call, name))


@router.post("/pause")
def pause(call: Asking, name: str) -> Response:
    call.sites.pause(name)
    return call.done(call.manage(name), "Paused. It is harvested only when somebody asks.")


@router.post("/resume")
def resume(call: Asking, name: str) -> Response:
    call.sites.resume(name)
    return call.done(call.manage(name), "It is back on the schedule.")


@router.post("/remove")
def remove(call: Asking, name: str) -> Response:
    call.sites.remove(name)
    return call.done(call.to.screen(), f"Removed {name}. No capture was deleted; adding it again brings it back.")


@router.get("/log")
def log(call: Asking, name: str) -> Response:
    actions = call.sites.actions(name, before=call.count("before"))
    return call.screen("site_log", site=call.sites.site(name), actions=actions)
