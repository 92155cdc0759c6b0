"""What is running and what has run; one job's progress and outcome."""

from fastapi import APIRouter
from starlette.responses import FileResponse, Response

from harvester.console.call import Asking
from harvester.errors import NotHeldError
from harvester.sites.jobs import DONE
from harvester.sites.outputs import EXPORTS
from harvester.web.pages import PRIVATE

router = APIRouter(prefix="/jobs")


@router.get("")
def jobs(call: Asking) -> Response:
    return call.screen("jobs", jobs=call.sites.jobs(most=100))


@router.get("/{number}")
def job(call: Asking, number: int) -> Response:
    found = call.sites.job(number)
    effects = None
    try:
        if found.kind == "noise" and found.state == DONE and not found.status and call.may_act:
            effects = call.sites.noise_effects(number)
    except NotHeldError as error:
        call.warnings.append(str(error))
    review = call.sites.review(found.site, found.run) if found.run else None
    return call.screen("job", job=found, site=call.sites.site(found.site), effects=effects, review=review)


@router.post("/{number}/stop")
def stop(call: Asking, number: int) -> Response:
    call.sites.stop(number)
    return call.done(call.to.screen(f"jobs/{number}"))


@router.get("/{number}/file")
def download(call: Asking, number: int) -> Response:
    path = call.sites.download(number)
    mime = next(form.mime for form in EXPORTS.values() if path.name.endswith(form.suffix))
    return FileResponse(path, headers=PRIVATE, media_type=mime, filename=path.name)
