"""Each route calls the method of `Sites` that its screen calls."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, Query
from fastapi.security import HTTPBearer
from starlette.responses import FileResponse, Response

from harvester.console.api import models
from harvester.console.call import Asking
from harvester.console.screens import jobs as job_screens
from harvester.errors import UsageError
from harvester.reports.noise_candidates import Candidate
from harvester.sites.accounts import Token
from harvester.sites.adding import Added
from harvester.sites.administering import Action
from harvester.sites.jobs import Job
from harvester.sites.listing import Site
from harvester.sites.roles import User
from harvester.web.pages import PRIVATE

SecretKind = Literal["login", "token", "headers", "cookies"]
Count = Annotated[int, Query(ge=0, le=10**9)]
Most = Annotated[int, Query(ge=1, le=1000)]


def _private(response: Response) -> None:
    response.headers.update(PRIVATE)


def _router() -> APIRouter:
    # The last keeps FastAPI from describing a 422, which we never send.
    meanings = {
        "400": "Bad input",
        "401": "No token",
        "403": "Not allowed",
        "404": "Unknown",
        "409": "Busy",
        "4XX": "Other",
    }
    refusals: dict[int | str, dict[str, Any]] = {
        status: {"model": models.Problem, "description": text} for status, text in meanings.items()
    }
    # The token has been checked by then. This only describes it.
    dependencies = [Depends(HTTPBearer(auto_error=False)), Depends(_private)]
    return APIRouter(prefix="/api", responses=refusals, dependencies=dependencies)


reading, managing = _router(), _router()


@reading.get("/sites", tags=["Sites"])
def list_sites(call: Asking, tag: str | None = None) -> list[Site]:
    return call.sites.sites(tag)


@reading.get("/sites/{name}", tags=["Sites"])
def get_site(call: Asking, name: str) -> Site:
    return call.sites.site(name)


@reading.get("/search", tags=["Sites"])
def search_sites(call: Asking, q: str, tag: str | None = None) -> models.Findings:
    return models.Findings.of(call.shared.searches.answer(call.sites, q, tag))


@managing.post("/sites", tags=["Sites"], status_code=201)
def add_sites(call: Asking, body: models.NewSites) -> list[Added]:
    call.sites.require_keys(body.settings, "add")  # Or one could pass for an argument.
    if body.csv is None:
        return call.sites.add(*body.urls, name=body.name, **body.settings)
    if body.urls or body.name:
        raise UsageError("give either urls or csv")
    return call.sites.add_list(body.csv, **body.settings)


@managing.delete("/sites/{name}", tags=["Sites"], status_code=204)
def remove_site(call: Asking, name: str) -> None:
    """No capture is deleted."""
    call.sites.remove(name)


@managing.post("/sites/{name}/pause", tags=["Sites"])
def pause_site(call: Asking, name: str) -> Site:
    call.sites.pause(name)
    return call.sites.site(name)


@managing.post("/sites/{name}/resume", tags=["Sites"])
def resume_site(call: Asking, name: str) -> Site:
    call.sites.resume(name)
    return call.sites.site(name)


@managing.get("/sites/{name}/settings", tags=["Settings"])
def get_settings(call: Asking, name: str) -> dict[str, Any]:
    return call.sites.settings(name)


@managing.patch("/sites/{name}/settings", tags=["Settings"])
def edit_settings(call: Asking, name: str, changes: Annotated[dict[str, Any], Body()]) -> dict[str, Any]:
    """Takes the keys that GET gives, except `secrets`. A null gives a key back to the folder's default."""
    call.sites.edit(name, **changes)
    return call.sites.settings(name)


@managing.post("/sites/{name}/excluded-families", tags=["Settings"])
def exclude_families(call: Asking, name: str, body: models.Families) -> dict[str, Any]:
    call.sites.exclude_families(name, body.examples)
    return call.sites.settings(name)


@managing.put("/sites/{name}/secrets/{kind}", tags=["Settings"], status_code=204)
def set_secret(call: Asking, name: str, kind: SecretKind, body: models.Secret) -> None:
    """It can never be read back."""
    call.sites.set_secret(name, kind, body.value)


@managing.delete("/sites/{name}/secrets/{kind}", tags=["Settings"], status_code=204)
def clear_secret(call: Asking, name: str, kind: SecretKind) -> None:
    call.sites.set_secret(name, kind, None)


@managing.get("/sites/{name}/noise-candidates", tags=["Noise"])
def noise_candidates(call: Asking, name: str, old: int, new: int) -> list[Candidate]:
    """Selectors for what differs between two versions, by their entry numbers."""
    return call.sites.noise_candidates(name, old, new)


@managing.post("/sites/{name}/noise-trials", tags=["Noise"], status_code=202)
def try_noise_rule(call: Asking, name: str, rule: models.NoiseRule) -> Job:
    return call.sites.start_noise_trial(name, rule.model_dump())


@managing.get("/jobs/{number}/effects", tags=["Noise"])
def noise_effects(call: Asking, number: int) -> list[dict[str, Any]]:
    return call.sites.noise_effects(number)


@managing.post("/sites/{name}/noise", tags=["Noise"])
def adopt_noise_rule(call: Asking, name: str, rule: models.NoiseRule) -> dict[str, Any]:
    call.sites.adopt_noise(name, rule.model_dump())
    return call.sites.settings(name)


@managing.post("/sites/{name}/preview", tags=["Jobs"], status_code=202)
def preview_site(call: Asking, name: str) -> Job:
    return call.sites.start_preview(name)


@managing.post("/sites/{name}/harvest", tags=["Jobs"], status_code=202)
def harvest_site(call: Asking, name: str) -> Job:
    return call.sites.start_harvest(name)


@managing.post("/sites/{name}/save", tags=["Jobs"], status_code=202)
def save_page(call: Asking, name: str, page: models.Page) -> Job:
    return call.sites.start_save(name, page.url)


@managing.post("/sites/{name}/qa", tags=["Jobs"], status_code=202)
def check_quality(call: Asking, name: str, check: models.Check) -> Job:
    return call.sites.start_qa(name, check.run, patch=check.patch)


@managing.post("/sites/{name}/exports", tags=["Jobs"], status_code=202)
def make_export(call: Asking, name: str, body: models.NewExport) -> Job:
    return call.sites.start_export(name, body.format, at=body.at, start=body.start, urls=body.urls)


@managing.get("/jobs", tags=["Jobs"])
def list_jobs(call: Asking, site: str | None = None, most: Most = 50) -> list[Job]:
    return call.sites.jobs(site, most=most)


@managing.get("/jobs/{number}", tags=["Jobs"])
def get_job(call: Asking, number: int) -> Job:
    return call.sites.job(number)


@managing.post("/jobs/{number}/stop", tags=["Jobs"])
def stop_job(call: Asking, number: int) -> Job:
    return call.sites.stop(number)


@managing.get("/jobs/{number}/file", tags=["Jobs"], response_class=FileResponse)
def download_export(call: Asking, number: int) -> Response:
    return job_screens.download(call, number)


@managing.get("/inbox", tags=["Inbox"])
def get_inbox(
    call: Asking,
    view: Literal["new", "important", "unsigned", "all"] = "new",
    site: str | None = None,
    tag: str | None = None,
    skip: Count = 0,
    most: Annotated[int, Query(ge=1, le=50)] = 10,
) -> models.Inbox:
    found = call.sites.inbox(view, site=site, tag=tag, skip=skip, most=most)
    return models.Inbox(total=found.total, reviews=list(map(models.RunReview.of, found.reviews)))


@managing.get("/sites/{name}/runs/{run}", tags=["Inbox"])
def get_review(call: Asking, name: str, run: str) -> models.RunReview:
    return models.RunReview.of(call.sites.review(name, run))


@managing.post("/sites/{name}/runs/{run}/marks", tags=["Inbox"])
def mark_changes(call: Asking, name: str, run: str, body: models.NewMark) -> models.RunReview:
    return models.RunReview.of(call.sites.mark(name, run, body.mark, body.lines, body.note))


@managing.post("/sites/{name}/runs/{run}/sign-off", tags=["Inbox"])
def sign_run_off(call: Asking, name: str, run: str, body: models.SignOff) -> models.RunReview:
    return models.RunReview.of(call.sites.sign_off(name, run, body.note))


@managing.get("/sites/{name}/orders", tags=["Orders"])
def list_orders(call: Asking, name: str) -> list[models.SiteOrder]:
    return [models.SiteOrder.of(order) for order in call.sites.orders(name)]


@managing.post("/sites/{name}/restrictions", tags=["Orders"], status_code=201)
def restrict_page(call: Asking, name: str, body: models.Restriction) -> models.SiteOrder:
    order, reach = call.sites.restrict(name, body.target, body.reason, all_addresses=body.all_addresses)
    return models.SiteOrder.of(order, [] if body.all_addresses else reach.others)


@managing.post("/sites/{name}/holds", tags=["Orders"], status_code=201)
def place_hold(call: Asking, name: str, body: models.Hold) -> models.SiteOrder:
    return models.SiteOrder.of(call.sites.hold(name, body.reason, body.target))


@managing.post("/sites/{name}/orders/{order}/lift", tags=["Orders"])
def lift_order(call: Asking, name: str, order: str) -> models.SiteOrder:
    return models.SiteOrder.of(call.sites.lift(name, order))


@managing.get("/users", tags=["Accounts"])
def list_users(call: Asking) -> list[User]:
    return call.sites.users()


@managing.put("/users/{name}", tags=["Accounts"])
def set_user(call: Asking, name: str, body: models.Account) -> User:
    return call.sites.add_user(name, body.role, body.tags, body.password)


@managing.delete("/users/{name}", tags=["Accounts"], status_code=204)
def remove_user(call: Asking, name: str) -> None:
    call.sites.remove_user(name)


@managing.get("/tokens", tags=["Accounts"])
def list_tokens(call: Asking) -> list[Token]:
    return call.sites.tokens()


@managing.post("/tokens", tags=["Accounts"], status_code=201)
def add_token(call: Asking, body: models.Label) -> models.NewToken:
    return models.NewToken(token=call.sites.add_token(body.label))


@managing.delete("/tokens/{number}", tags=["Accounts"], status_code=204)
def revoke_token(call: Asking, number: int) -> None:
    call.sites.revoke_token(number)


@managing.get("/private-hosts", tags=["Accounts"])
def get_private_hosts(call: Asking) -> models.Hosts:
    return models.Hosts(hosts=list(call.sites.private_hosts()))


@managing.put("/private-hosts", tags=["Accounts"])
def allow_private_hosts(call: Asking, body: models.Hosts) -> models.Hosts:
    call.sites.allow_private(body.hosts)
    return models.Hosts(hosts=list(call.sites.private_hosts()))


@managing.get("/log", tags=["Accounts"])
def list_actions(call: Asking, site: str | None = None, before: Count = 0, most: Most = 100) -> list[Action]:
    return call.sites.actions(site, before=before, most=most)
