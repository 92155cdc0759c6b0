"""Noise rules: trying one, from a diff or by hand, and adopting it."""

import re
from functools import partial

from fastapi import APIRouter
from starlette.responses import Response

from harvester.console.call import Asking, Call
from harvester.console.screens.forms import or_again
from harvester.console.screens.site import to_job
from harvester.errors import UnknownError, UsageError

router = APIRouter()


def _screen(call: Call, name: str, status: int = 200, error: str | None = None) -> Response:
    rules, old, new = call.sites.settings(name)["noise"], call.count("old"), call.count("new")
    candidates = call.sites.noise_candidates(name, old, new) if old and new else None
    return call.screen("noise", status, site=call.sites.site(name), rules=rules, candidates=candidates, error=error)


def _only(url: str) -> str:
    """As a pattern, a URL that ends in a slash or holds a star would take other pages too."""
    return f"re:^{re.escape(url)}$" if url.endswith("/") or "*" in url else url


@router.get("/manage/{name}/noise")
def noise(call: Asking, name: str) -> Response:
    return _screen(call, name)


@router.post("/manage/{name}/noise")
def try_rule(call: Asking, name: str) -> Response:
    def act() -> Response:
        own = call.given("own")
        kind, text = (call.given("kind"), own) if own else ("css", call.given("css"))
        if kind not in ("css", "xpath", "pattern") or not text:
            raise UsageError("choose a part of the page, or write a rule")
        urls = [_only(call.given("url"))] if call.given("only") else call.lines("urls")
        return to_job(call, call.sites.start_noise_trial(name, {kind: text, "urls": urls}))

    return or_again(call, act, partial(_screen, call, name))


@router.post("/jobs/{number}/adopt")
def adopt(call: Asking, number: int) -> Response:
    if (job := call.sites.job(number)).kind != "noise":
        raise UnknownError(f"job {number} is no trial of a noise rule")
    call.sites.adopt_noise(job.site, job.arguments)
    return call.done(call.manage(job.site, "noise"), "Adopted. From the next harvest on, such changes are not stored.")


@router.post("/manage/{name}/noise/drop")
def drop(call: Asking, name: str) -> Response:
    rules = call.sites.settings(name)["noise"]
    call.sites.edit(name, noise=[rule for rule in rules if str(rule) != call.exact("rule")])
    return call.done(call.manage(name, "noise"), "That rule no longer holds.")
