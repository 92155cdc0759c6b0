"""Adding a site: its address, its preview, and its start. Or many, from a file."""

from functools import partial

from fastapi import APIRouter
from starlette.datastructures import UploadFile
from starlette.responses import Response

from harvester.console.call import Asking, Call
from harvester.console.screens.forms import or_again
from harvester.errors import UsageError
from harvester.files import users_text
from harvester.reports.wording import counted
from harvester.sites.roles import CURATOR

router = APIRouter()


def _form(call: Call, status: int = 200, error: str | None = None) -> Response:
    call.sites.require(CURATOR, "add")
    return call.screen("add", status, error=error)


@router.get("/add")
def add_form(call: Asking) -> Response:
    return _form(call)


@router.post("/add")
def add(call: Asking) -> Response:
    def act() -> Response:
        given = {name: call.given(name) or None for name in ("title", "owner", "rights", "tags", "every")}
        [added] = call.sites.add(call.given("url"), name=call.given("name") or None, paused=True, **given)
        if not added.is_new:
            return call.done(
                call.manage(added.name), "That address is already one of the sites. This is it, unchanged."
            )
        return call.done(call.to.screen(f"jobs/{call.sites.start_preview(added.name).id}"))

    call.sites.require(CURATOR, "add")
    return or_again(call, act, partial(_form, call))


@router.post("/add/list")
def add_list(call: Asking) -> Response:
    def act() -> Response:
        if not isinstance(file := call.form.get("file"), UploadFile) or not file.filename:
            raise UsageError("choose a file")
        added = call.sites.add_list(users_text(file.file.read(), file.filename), file.filename)
        new = sum(each.is_new for each in added)
        rest = f" {len(added) - new:,} of the list were here already, and keep their settings." * (new < len(added))
        return call.done(call.to.screen(), f"Added {counted(new, 'site')}, to be harvested as scheduled.{rest}")

    call.sites.require(CURATOR, "add")
    return or_again(call, act, partial(_form, call))


@router.post("/manage/{name}/start")
def start(call: Asking, name: str) -> Response:
    """The form names an example of each family that it showed, and of each that is still ticked."""
    call.sites.exclude_families(name, [each for each in call.each("family") if each not in call.each("keep")])
    call.sites.resume(name)
    return call.done(call.to.screen(f"jobs/{call.sites.start_harvest(name).id}"))
