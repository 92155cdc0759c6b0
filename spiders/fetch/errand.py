"""The requests that are made on behalf of one URL."""

import re
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from harvester.changes.compare import GONE, REFUSED, Held, contradicts
from harvester.content.references import changes_the_site
from harvester.harvest.observation import Observation
from harvester.harvest.scope import Scope
from harvester.times import Clock
from harvester.urls import host_of, site_of, target_of
from spiders.fetch.cookies import Offer
from spiders.fetch.failure import FetchError, RefusedError
from spiders.fetch.fetcher import Fetcher
from spiders.fetch.firewalls import BlockedError
from spiders.fetch.task import Task

AFRESH = {"Cache-Control": "no-cache"}
_LOGOUT = re.compile(r"\b(?:log|sign)[_-]?(?:out|off)\b", re.IGNORECASE)


def logs_out(url: str) -> bool:
    return bool(_LOGOUT.search(target_of(url)))


@dataclass(eq=False)
class Errand:
    fetcher: Fetcher
    scope: Scope
    clock: Clock
    task: Task
    held: Held | None
    headers: dict[str, str]
    conditions: dict[str, str]
    is_harvested: bool
    """Unlike a probe, or a guess at a sitemap."""
    insists: bool
    offers: list[Offer] = field(default_factory=list)
    """The cookies that its answers have set, which its further requests carry."""
    is_blocked: bool = False

    async def ask(self) -> Observation:
        task, held = self.task, self.held
        try:
            received = await self.fetcher.fetch(task, self.headers | self.conditions, self.offers, insists=self.insists)
            if held and (
                received.status in GONE or (received.status == 304 and contradicts(held, received.exchange.head))
            ):
                received.exchange.close()
                received = await self.fetcher.fetch(replace(task, withdrawn=False), self.headers | AFRESH, self.offers)
        except FetchError as error:
            self.is_blocked = isinstance(error, BlockedError)
            was_asked = not isinstance(error, RefusedError)
            return Observation(task.url, self.clock.now(), held if was_asked else None, problem=error.problem)
        return Observation(task.url, received.exchange.time, held, received, soft_gone=received.status in REFUSED)

    async def look_at(self, url: str) -> Observation | None:
        """None if the URL may not be asked for."""
        if not self._may_follow(url):
            return None
        headers = {name: value for name, value in self.headers.items() if name == "Accept"}
        try:
            received = await self.fetcher.once(Task(url, is_exempt=self.task.is_exempt), headers, self.offers)
        except RefusedError:
            return None
        except FetchError as error:
            return Observation(url, self.clock.now(), problem=error.problem)
        return Observation(url, received.exchange.time, received=received)

    def _may_follow(self, url: str) -> bool:
        """Outside the scope, only a hop that knows the way back."""
        scope, own, query = self.scope, self.task.url, unquote(url.partition("?")[2])
        if scope.excludes(url) or changes_the_site(url) or logs_out(url):
            return False
        if site_of(url) == site_of(own) or scope.is_ours(url):
            return bool(scope.contains(url) or query or self.offers or self.held or own in scope.entrances)
        return self.fetcher.settings.external and host_of(own) in query
