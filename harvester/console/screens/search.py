"""Search across sites."""

from fastapi import APIRouter
from starlette.responses import Response

from harvester.console.call import Asking
from harvester.console.refusals import message_of
from harvester.errors import UsageError

router = APIRouter()


@router.get("/search")
def search(call: Asking) -> Response:
    phrase, tags = call.given("q"), call.sites.tags()
    try:
        found = call.shared.searches.answer(call.sites, phrase, call.given("tag")) if phrase else None
    except UsageError as error:
        return call.screen("search_sites", 400, search=None, tags=tags, error=message_of(call, error))
    return call.screen("search_sites", 202 if found and not found.is_done else 200, search=found, tags=tags)
