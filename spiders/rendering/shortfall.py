"""Whether a page got what a visitor's browser would have. One that did not may show "Sorry" where the site had text."""

from collections.abc import Mapping
from typing import NamedTuple

from playwright.async_api import Request

from harvester.archive.records import How
from harvester.harvest.scope import Scope
from spiders.fetch.failure import NOT_NOW
from spiders.rendering.resources import Reply


class Shortfall(NamedTuple):
    url: str
    reason: str
    is_outage: bool = False
    """Of the site itself. What the page then shows is no version of it."""
    may_pass: bool = False
    """Though no capture changes."""


def shortfall_of(request: Request, headers: Mapping[str, str], reply: Reply, scope: Scope) -> Shortfall | None:
    """`headers` are the script's."""
    problem, is_ours = reply.problem, bool(reply.url) and scope.is_ours(reply.url)
    if problem is None:
        is_page = reply.status == 200 and reply.headers.get("content-type", "").startswith("text/html")
        wanted_data = request.headers.get("accept", "").startswith("application/json")
        is_other = is_page and wanted_data and reply.body.lstrip().startswith(b"<")
        if is_other:
            return Shortfall(reply.url, "the script asked for JSON, and we got a page")
        varying = {name.strip().title() for name in reply.headers.get("vary", "").split(",")}
        differing = (name for name in sorted(varying - {"Accept"}) if headers.get(name) != reply.asked_with.get(name))
        name = next(differing, None)
        return Shortfall(reply.url, f"it is held as it answers to another {name}") if name else None
    if problem.how is How.FAILED:
        is_refusal = 400 <= (problem.status or 0) < 500 and problem.status not in NOT_NOW
        return Shortfall(reply.url, problem.reason, is_ours and not is_refusal, not is_refusal or bool(reply.body))
    # What is kept from other sites is mostly trackers, unless it is a query.
    is_query = any(word in request.headers.get("content-type", "") for word in ("json", "graphql"))
    return Shortfall(reply.url, problem.reason) if is_ours or is_query else None
