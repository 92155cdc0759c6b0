"""A run's candidates: the sitemaps' URLs, every URL already known, and the links of what is captured."""

from collections.abc import Mapping

from harvester.archive.records import How, Notes, Role
from harvester.changes.policy import Action, Policy, decide
from harvester.content.references import Use
from harvester.harvest.context import Harvest
from harvester.harvest.ledger import Known
from sitemaps import Lastmod
from spiders.frontier import Frontier


class Planner:
    def __init__(self, harvest: Harvest, frontier: Frontier) -> None:
        self._harvest, self._frontier = harvest, frontier
        self._ledger, self._scope, self._settings = harvest.ledger, harvest.scope, harvest.settings
        self._policy = Policy(self._settings.lastmod, self._settings.full)

    def take_listings(self, pages: Mapping[str, Lastmod | None], *, whole: bool) -> None:
        outside = []
        for url, hint in pages.items():
            known = self._ledger.get(url)
            if not self._scope.contains(url):
                outside.append(url)
                continue
            known = known or self._ledger.add(url, Notes(listed=True))
            known.hint, known.listed = hint, True
            if not known.notes.listed or known.notes.depth:
                nearer = known.live and known.notes.depth > 0 and self._settings.depth is not None
                self._ledger.note(known, listed=True, depth=0, hops=0, asked=None, unread=known.notes.unread or nearer)
        if whole:
            for known in self._ledger:
                if known.notes.listed and known.url not in pages:
                    self._ledger.note(known, listed=False)
        if pages and len(outside) == len(pages) and not self._scope.is_ours(outside[0]):
            self._harvest.warn(f"the sitemaps list only URLs of another site, such as {outside[0]}; going by links")

    def plan_known(self) -> None:
        """What has waited longest goes first, so that a run that is stopped starves nothing."""
        if self._ledger.site("scope") != self._scope.signature():
            for known in self._ledger:
                if known.live and known.notes.role != Role.PLUMBING:
                    self._ledger.note(known, unread=True)
            self._ledger.note_site("scope", self._scope.signature())
        for known in sorted(self._ledger, key=lambda known: known.standing.confirmed if known.standing else 0):
            self._plan(known)

    def take_links(self, parent: Known, links: Mapping[str, Use]) -> None:
        """Outside the scope, only what a resource embeds is followed."""
        inside, depth = self._scope.contains(parent.url), parent.notes.depth
        limited = self._settings.depth is not None
        for url, use in links.items():
            known = self._ledger.get(url)
            if known and known.planned and not limited and (use is Use.LINK or known.notes.role != Role.PAGE):
                continue
            if use is Use.EMBED:
                self._found(url, Role.EMBED, depth, 0 if inside else parent.notes.hops + 1)
            elif inside:
                self._found(url, Role.PAGE, depth + 1, 0)

    def take_redirect(self, parent: Known, target: str) -> None:
        self._found(target, Role(parent.notes.role), parent.notes.depth, parent.notes.hops + 1)

    def _found(self, url: str, role: Role, depth: int, hops: int) -> None:
        known = self._ledger.get(url)
        if known is None:
            notes = Notes(role, depth, hops)
            if self._scope.tracks(url, notes):
                self._plan(self._ledger.add(url, notes))
            return
        notes = known.notes
        nearer = depth < notes.depth and self._settings.depth is not None
        if nearer or (role is Role.EMBED and notes.role == Role.PAGE):
            role = Role.EMBED if notes.role == Role.PAGE and role is Role.EMBED else Role(notes.role)
            self._ledger.note(known, role=role, depth=min(depth, notes.depth), unread=known.live)
        if not known.planned:
            self._ledger.note(known, asked=None, hops=min(hops, notes.hops))
            self._plan(known)

    def _plan(self, known: Known) -> None:
        if known.planned or not self._scope.tracks(known.url, known.notes):
            return
        now = self._harvest.run.clock.now()
        if reason := self._cut_off(known):
            known.planned = True
            self._harvest.check(known, How.EXCLUDED, now, reason)
            return
        action = decide(known.notes, known.live, known.hint, now, self._policy)
        if action is Action.ASK:
            self._frontier.add(known)
        elif action is Action.ASSUME:
            known.planned = True
            self._harvest.check(known, How.ASSUMED, now)

    def _cut_off(self, known: Known) -> str | None:
        limits = self._settings.limits
        if len(known.url) > limits.url_length:
            return f"the URL is longer than {limits.url_length:,} characters (limits.url_length)"
        if known.notes.hops > limits.redirects:
            return f"it lies more than {limits.redirects} redirects away (limits.redirects)"
        return None

    def defer_the_rest(self) -> None:
        now = self._harvest.run.clock.now()
        for known in self._ledger:
            if not known.settled and (known.planned or known.live) and self._scope.tracks(known.url, known.notes):
                self._harvest.check(known, How.DEFERRED, now)
