"""The first screen: every site."""

from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from harvester.console.call import Asking
from harvester.sites.listing import HEALTH, Site

router = APIRouter()

_NEVER = datetime.max.replace(tzinfo=UTC)
_SORTS: dict[str, tuple[str, Callable[[Site], Any]]] = {
    "name": ("Site", lambda site: (site.title or site.name).casefold()),
    "health": ("Health", lambda site: list(HEALTH).index(site.health)),
    "last": ("Last run", lambda site: -site.last_run.timestamp() if site.last_run else 0),
    "changes": ("Changes", lambda site: -site.changes),
    "next": ("Next run", lambda site: site.next_run or _NEVER),
    "size": ("Size", lambda site: -site.size),
}


@router.api_route("/", methods=["GET", "HEAD"])
def all_sites(call: Asking) -> Response:
    every, tag, words = call.sites.sites(), call.given("tag").lower(), call.given("find").casefold().split()
    tagged = [site for site in every if tag in ("", *site.tags) and all(word in _text_of(site) for word in words)]
    sort, is_reversed = call.given("sort") if call.given("sort") in _SORTS else "health", bool(call.given("reverse"))
    shown = sorted((site for site in tagged if call.given("health") in ("", site.health)), key=_SORTS["name"][1])
    return call.screen(
        "sites",
        sites=sorted(shown, key=_SORTS[sort][1], reverse=is_reversed),
        total=len(every),
        size=sum(site.size for site in every),
        counts=Counter(site.health for site in tagged),
        tags=sorted({tag for site in every for tag in site.tags}),
        sorts={name: label for name, (label, _) in _SORTS.items()},
        sort=sort,
        is_reversed=is_reversed,
    )


def _text_of(site: Site) -> str:
    return " ".join(filter(None, (site.name, site.title, site.url, site.owner))).casefold()
