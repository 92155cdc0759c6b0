"""Why replay could not give a page what it asked for."""

import re
from collections import deque
from contextlib import suppress
from datetime import datetime

from harvester.archive.index import Row
from harvester.archive.near_matches import hops, lost_parameters
from harvester.archive.quality import ANALYTICS, BROKEN, Lack
from harvester.archive.reader import Reader
from harvester.archive.records import How, Notes, Role
from harvester.archive.renderings import renderings_of, unstamped
from harvester.archive.views import Gap
from harvester.content.analytics import is_analytics
from harvester.content.links import links_of
from harvester.content.references import changes_the_site
from harvester.errors import DamageError
from harvester.harvest.scope import Scope
from harvester.qa.loading import Asked
from harvester.reports.why import last_settings

# Any other failure may be ours alone: a refusal, a key that was not sent, a certificate, a limit.
_FOR_EVERYONE = re.compile(r"HTTP 5\d\d(?!.*bot challenge)|the host name does not resolve|connection refused")
_TIME_OR_RANDOM = re.compile(r"(?:\w+=)?(?:0\.)?\d{10,}")
_SECONDS = re.compile(r"(?<!\d)\d{10}(?!\d)")
_LONGEST_LOAD_SECONDS = 600


class Causes:
    def __init__(self, reader: Reader, at: datetime) -> None:
        self._reader, self._at, self._settings = reader, at, last_settings(reader)
        self._scope = Scope(self._settings, reader.index.site().get("roots", {}))

    def lack(self, page: str, asked: Asked) -> Lack | None:
        """None if the page got it."""
        if asked.method != "GET":
            url, found = unstamped(asked.url), None if asked.is_answered else ("post", f"a {asked.method}")
        else:
            url, row = hops(self._reader.index, asked.url, self._at)[-1]
            url = unstamped(url)
            if row and asked.kind != "page" and _may_be_another(url, row):
                row = None
            if row and row.entry.kind != "deleted":
                failure = None if asked.is_answered and not asked.failure else self._damage(row) or asked.failure
                return Lack(unstamped(asked.url), asked.kind, "replay", failure) if failure else None
            if asked.kind == "page" and not self._scope.is_ours(url):
                return None  # It sends its visitor to another site.
            found = (BROKEN, "") if row else self._never_held(url, Role.PAGE if asked.kind == "page" else Role.EMBED)
        counts_visitors = any(is_analytics(each, page, is_sent=asked.method != "GET") for each in (url, asked.url))
        if found and (asked.kind == "beacon" or counts_visitors):
            found = ANALYTICS, ""
        return found and Lack(url, asked.kind, *found)

    def unfollowed(self, page: str, links: list[str]) -> list[Lack]:
        """The links that only scripts make, to pages of which no harvest knows. A rendering has followed its own."""
        index = self._reader.index
        notes, row = index.notes(page), index.at(page, self._at)
        if not (notes and row) or any(each.time >= row.entry.time for each in renderings_of(index, page)):
            return []
        way = Notes(Role.PAGE, notes.depth + 1)
        unknown = {url for url in set(links) if self._scope.tracks(url, way) and not index.notes(url)}
        with suppress(DamageError):  # Its replay has said so.
            unknown -= links_of(page, *self._reader.bodies.response(row)).keys() if unknown else set()
        unheld = (url for url in sorted(unknown) if not hops(index, url, self._at)[0][1])
        return [
            Lack(url, "link", "unfollowed", "") for url in unheld if self._never_held(url, Role.PAGE)[0] == "unseen"
        ]

    def _damage(self, row: Row) -> str | None:
        """A browser does not always pass on the error that it got for a file."""
        try:
            deque(self._reader.bodies.decoded(row), maxlen=0)
        except DamageError:
            return "its capture cannot be read; run `harvester verify`"
        return None

    def _never_held(self, url: str, role: Role) -> tuple[str, str]:
        index, now = self._reader.index, self._reader.time(None)
        if index.withholder(url, self._at) or any(order.names(url) for order in index.orders if order.end is None):
            return "withheld", ""
        if index.versions(url):
            return "later", ""
        if self._settings.seeds and not self._scope.tracks(url, Notes(role)):
            outside = "it is outside the scope" if self._scope.is_ours(url) else "it is on another host"
            return "scope", "it matches an exclude" if self._scope.excludes(url) else outside
        if changes_the_site(url) and not self._settings.follow_actions:
            return "excluded", "asking for it may change the site"
        gap = index.last_gap(url, now)
        return self._of_gap(gap) if gap else ("made up" if self._follows_the_clock(url) else "unseen", "")

    def _follows_the_clock(self, url: str) -> bool:
        """It has replay's time in seconds, which two loads share, and was asked for before with another."""
        start = int(self._at.timestamp())
        for found in _SECONDS.finditer(url):
            if start <= int(found[0]) <= start + _LONGEST_LOAD_SECONDS:
                before, after = url[: found.start()], url[found.end() :]
                queries = (f"SELECT url FROM {table} WHERE url >= ? AND url < ?" for table in ("entries", "gaps"))
                asked = (each for query in queries for (each,) in self._reader.index.ask(query, before, f"{before}:"))
                return any(each[found.end() :] == after and _SECONDS.match(each, found.start()) for each in asked)
        return False

    def _of_gap(self, gap: Gap) -> tuple[str, str]:
        if gap.how == How.ABSENT:
            return BROKEN, ""
        if gap.how == How.FAILED:
            # A patch comes too soon after its harvest to show that an outage lasts.
            is_lasting = self._reader.index.run_by(gap.first) != self._reader.index.run_by(gap.last)
            return (BROKEN, "") if is_lasting and _FOR_EVERYONE.match(gap.reason) else ("failed", gap.reason)
        if gap.how == How.EXCLUDED:
            return ("robots", "") if "robots.txt" in gap.reason else ("excluded", gap.reason)
        return "unseen", ""


def _may_be_another(url: str, match: Row) -> bool:
    """Replay guesses that a query does not matter. While the site is there, it can be asked."""
    return not all(map(_TIME_OR_RANDOM.fullmatch, lost_parameters(url, match)))
