"""Why replay could not give a page what it asked for."""

from collections import deque
from datetime import datetime

from harvester.archive.index import Row
from harvester.archive.near_matches import hops
from harvester.archive.quality import ANALYTICS, BROKEN, Lack
from harvester.archive.reader import Reader
from harvester.archive.records import How, Notes, Role
from harvester.archive.views import Gap
from harvester.content.analytics import is_analytics
from harvester.content.references import changes_the_site
from harvester.errors import DamageError
from harvester.harvest.scope import Scope
from harvester.qa.loading import Asked
from harvester.reports.why import last_settings

_ONLY_FOR_US = ("HTTP 401", "HTTP 403", "HTTP 429")


class Causes:
    def __init__(self, reader: Reader, at: datetime) -> None:
        self._reader, self._at, self._settings = reader, at, last_settings(reader)
        self._scope = Scope(self._settings, reader.index.site().get("roots", {}))

    def lack(self, asked: Asked) -> Lack | None:
        """None if the page got it."""
        if asked.method != "GET":
            url, found = asked.url, None if asked.is_answered else ("post", f"a {asked.method}")
        else:
            url, row = hops(self._reader.index, asked.url, self._at)[-1]
            if row and row.entry.kind != "deleted":
                failure = None if asked.is_answered and not asked.failure else self._damage(row) or asked.failure
                return Lack(asked.url, asked.kind, "replay", failure) if failure else None
            if asked.kind == "page" and not self._scope.is_ours(url):
                return None  # It sends its visitor to another site.
            found = (BROKEN, "") if row else self._never_held(url)
        if found and (asked.kind == "beacon" or is_analytics(url) or is_analytics(asked.url)):
            found = ANALYTICS, ""
        return found and Lack(url, asked.kind, *found)

    def _damage(self, row: Row) -> str | None:
        """A browser does not always pass on the error that it got for a file."""
        try:
            deque(self._reader.bodies.decoded(row), maxlen=0)
        except DamageError:
            return "its capture cannot be read; run `harvester verify`"
        return None

    def _never_held(self, url: str) -> tuple[str, str]:
        index, now = self._reader.index, self._reader.time(None)
        if index.withholder(url, self._at) or any(order.names(url) for order in index.orders if order.end is None):
            return "withheld", ""
        if index.versions(url):
            return "later", ""
        if self._settings.seeds and not self._scope.tracks(url, Notes(Role.EMBED)):
            return "scope", "it matches an exclude" if self._scope.excludes(url) else "it is on another host"
        if changes_the_site(url) and not self._settings.follow_actions:
            return "excluded", "asking for it may change the site"
        gap = index.last_gap(url, now)
        return _of_gap(gap) if gap else ("unseen", "")


def _of_gap(gap: Gap) -> tuple[str, str]:
    if gap.how == How.ABSENT:
        return BROKEN, ""
    if gap.how == How.FAILED:
        # An error that has lasted from one run to another is what visitors get too. A refusal may be meant for us.
        is_lasting = gap.first != gap.last and not any(sign in gap.reason for sign in _ONLY_FOR_US)
        return (BROKEN, "") if is_lasting else ("failed", gap.reason)
    if gap.how == How.EXCLUDED:
        return ("robots", "") if "robots.txt" in gap.reason else ("excluded", gap.reason)
    return "unseen", ""
