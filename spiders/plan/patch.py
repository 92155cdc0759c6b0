"""A patch: a run that asks only for what replay lacked, and for what that embeds. Later harvests check it all."""

from datetime import datetime

from harvester.archive.records import Notes, Role
from harvester.harvest.ledger import Known
from harvester.harvest.patch import Patch
from spiders.plan.hints.survey import Survey
from spiders.plan.hints.tokens import Hints
from spiders.plan.links.discovery import Discovery
from spiders.plan.planner import Planner


def no_listings() -> Survey:
    return Survey(Hints(), {}, is_stamped=False)


class PatchPlanner(Planner):
    """Other URLs that turn up become known, and wait for the next harvest."""

    def take_patch(self, patch: Patch, discovery: Discovery) -> None:
        self._wanted = set(patch)
        self._begin(discovery)
        for url, (page, headers, role) in patch.items():
            asker = self.ledger.get(page)
            if known := discovery.take_loaded(url, Notes(role, asker.notes.depth if asker else 0)):
                of = known.notes.of or (page if role == Role.EMBED else None)
                self.ledger.note(known, of=of, headers=dict(headers) or known.notes.headers)

    def _begin(self, discovery: Discovery) -> None:
        self._is_released = True
        # The site's pages are not asked for, so nothing is to be learned of it, or of whether it is up.
        discovery.platform.home, self.tally.reached = self.scope.seeds[0], True

    def _is_wanted(self, known: Known) -> bool:
        is_new_embed = known.notes.role == Role.EMBED and not (known.standing or known.last_asked)
        return known.url in self._wanted or is_new_embed

    def plan(self, known: Known, now: datetime | None = None, *, is_new: bool = False) -> None:
        if self._is_wanted(known):
            super().plan(known, now, is_new=True)

    def _decide(self, known: Known, now: datetime) -> None:
        self.schedule.send([known.id])
