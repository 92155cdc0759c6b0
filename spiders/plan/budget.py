"""How much room a run's limits leave, and which URLs promise most for it."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass

from harvester.archive.index import Index
from harvester.archive.run import RunWriter
from harvester.changes.budget import Looks, chance_of_change, spending_order
from harvester.config.settings import Settings
from harvester.harvest.ledger import Known
from harvester.harvest.progress import Progress
from harvester.harvest.scope import Scope
from harvester.times import to_micros

# An unmoved lastmod is mostly right, and a dead URL mostly stays dead.
_DISCOUNT = 0.1
# For a first guess at how many URLs a limit of time or bytes allows.
_A_SECOND, _TYPICAL_BYTES = 5, 30_000


@dataclass(frozen=True)
class Budget:
    settings: Settings
    run: RunWriter
    index: Index
    scope: Scope
    progress: Progress
    is_stamped: bool

    def requests_left(self) -> int:
        return (self.settings.budget or 0) - self.progress.requests

    def room(self) -> int | None:
        """About how many more URLs this run can take."""
        settings = self.settings
        if not settings.is_limited:
            return None
        last = next((run for run in reversed(self.index.runs(5)) if run.outcome == "stopped"), None)
        usual = last and last.added + last.modified + last.deleted + last.unchanged + last.broken + last.failed
        limits = [
            settings.max_pages,
            settings.max_time and (usual or settings.max_time * _A_SECOND),
            settings.max_bytes and (usual or settings.max_bytes / _TYPICAL_BYTES),
        ]
        rooms = [int(limit) - len(self.scope.entrances) - self.progress.done for limit in limits if limit]
        return max(1, min(rooms + ([self.requests_left()] if settings.budget else [])))

    def by_promise(self, candidates: Iterable[Known], left: int) -> list[int]:
        """Their ids."""
        now, span = to_micros(self.run.started), self.index.span()
        interval = (self.run.started - span[0]).total_seconds() / (self.run.number - 1) if span else 1.0
        ids, ages, chances = array("q"), array("d"), array("d")
        for known in candidates:
            ids.append(known.id)
            ages.append((now - known.last_asked) / 1e6 if known.last_asked else 0.0)
            moved = known.date not in (None, known.notes.lastmod)
            if not known.last_asked or (moved and not self.is_stamped):
                chances.append(1.0)
            else:
                doubtful = not known.live or (known.date is not None and not moved and not known.notes.restless)
                chance = chance_of_change(Looks(*self.index.looks_at(known.url)), ages[-1], interval)
                chances.append(chance * (_DISCOUNT if doubtful else 1))
        return [ids[at] for at in spending_order(chances, ages, left)]
