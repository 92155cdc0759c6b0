"""Hands the URLs that a run wants to the frontier, in stages: pages and their assets first, and tools last."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable

from harvester.archive.categories import OCCASIONAL, Category
from harvester.archive.records import Role
from harvester.changes.noise.addresses import is_signed
from harvester.harvest.context import Harvest
from harvester.harvest.ledger import Known
from spiders.categoriser import Categoriser
from spiders.frontier import Frontier
from spiders.plan.hints import LASTMOD, spoken
from spiders.plan.priority import Urgency, in_order
from spiders.spending import by_promise

# Doubtful URLs go a few at a time, so that what their answers show can spare the rest.
_AT_ONCE, _OF_A_FAMILY = 8, 3
# For a first guess at how many URLs a limit of time or bytes allows.
_A_SECOND, _TYPICAL_BYTES = 5, 30_000


class Schedule:
    """`sample` is shown what is about to be asked for. `leave_out` may drop a doubtful URL, and says if it has."""

    def __init__(
        self,
        harvest: Harvest,
        frontier: Frontier,
        categoriser: Categoriser,
        sample: Callable[[list[Known]], None],
        leave_out: Callable[[Known], bool],
    ) -> None:
        self._harvest, self._frontier, self._categoriser = harvest, frontier, categoriser
        self._sample, self._leave_out = sample, leave_out
        self._waiting: dict[Urgency, list[Known]] | None = defaultdict(list)
        self._found: list[Known] | None = None
        """New pages of the first stage, once that has begun."""
        self._occasional: list[Known] = []
        self._doubtful: dict[object, deque[Known]] = defaultdict(deque)

    def add(self, known: Known) -> None:
        known.planned, notes = True, known.notes
        is_new = not (known.standing or notes.listed) and notes.role == Role.PAGE
        if is_new and self._categoriser.is_doubtful(known.url, notes.of):
            self._doubtful[self._categoriser.kin(known.url)].append(known)
        elif notes.category in OCCASIONAL and not (notes.due and notes.category == Category.ALTERNATE):
            self._occasional.append(known)
        elif self._found is None and self._waiting is not None:
            self._waiting[self._urgency(known)].append(known)
        elif is_new and not notes.hops and self._found is not None and self._waiting is not None:
            self._found.append(known)
        else:
            # Under a limit a page should come with its assets, and a signature may not last.
            is_pressing = (self._harvest.settings.is_limited and not is_new) or is_signed(known.url)
            self._frontier.add(known, first=is_pressing)

    def _urgency(self, known: Known) -> Urgency:
        notes = known.notes
        if not (known.standing or known.last_asked):
            return Urgency.LISTED if notes.listed or known.hints or notes.role == Role.EMBED else Urgency.BACKLOG
        now, before = spoken(known.date, known.hints), spoken(notes.lastmod, notes.hints)
        is_redated = LASTMOD in now and LASTMOD in before and now[LASTMOD] != before[LASTMOD]
        has_news = any(now.get(name) != before.get(name) for name in self._harvest.sources) if known.live else False
        is_changed = (notes.due and notes.role == Role.PAGE and not notes.category) or has_news
        return Urgency.CHANGED if is_changed or (is_redated and not self._harvest.is_stamped) else Urgency.KNOWN

    def begin(self) -> None:
        """Under a limit, the first stage leaves a quarter for the audit, and takes no backlog that can wait."""
        assert self._waiting is not None
        waiting, room = self._waiting, self._room()
        for urgency in (Urgency.CHANGED, Urgency.KNOWN):
            waiting[urgency].sort(key=lambda known: known.last_asked)
        waiting[Urgency.BACKLOG].sort(key=lambda known: known.notes.depth)
        if self._harvest.settings.budget and room:
            waiting[Urgency.KNOWN] = by_promise(self._harvest, waiting[Urgency.KNOWN], room)
        wanted = in_order(waiting, room)
        if room is None:
            self._waiting = None
        else:
            backlog = set(waiting[Urgency.BACKLOG])
            last = max((at + 1 for at, known in enumerate(wanted) if known not in backlog), default=0)
            wanted = wanted[: max(len(waiting[Urgency.CHANGED]), min(last, room * 3 // 4))]
            sent, self._found = set(wanted), []
            self._waiting = {each: [known for known in waiting[each] if known not in sent] for each in Urgency}
        self.send(wanted)

    def _room(self) -> int | None:
        """About how many more URLs this run can take."""
        settings, progress, seeds = self._harvest.settings, self._harvest.progress, len(self._harvest.scope.entrances)
        if not settings.is_limited:
            return None
        last = next((run for run in reversed(self._harvest.index.runs(5)) if run.outcome == "stopped"), None)
        usual = last and last.added + last.modified + last.deleted + last.unchanged + last.broken + last.failed
        limits = [
            settings.max_pages,
            settings.max_time and (usual or settings.max_time * _A_SECOND),
            settings.max_bytes and (usual or settings.max_bytes / _TYPICAL_BYTES),
        ]
        rooms = [int(limit) - seeds - progress.done for limit in limits if limit]
        return max(1, min(rooms + ([settings.budget - progress.requests] if settings.budget else [])))

    def send(self, wanted: list[Known]) -> None:
        self._sample(wanted[: self._harvest.settings.budget])
        for known in wanted:
            self._frontier.add(known)

    def send_the_rest(self) -> bool:
        """The second stage of a run with a limit. Returns whether there was one."""
        if (waiting := self._waiting) is None:
            return False
        waiting[Urgency.BACKLOG][:0] = self._found or ()
        self._waiting = None
        self.send(in_order(waiting, self._room()))
        return True

    def send_doubtful(self) -> bool:
        """Returns whether there were any."""
        wanted: list[Known] = []
        for kin in list(self._doubtful):
            if len(wanted) >= _AT_ONCE:
                break
            queue = self._doubtful.pop(kin)
            wanted += self._next_of(queue)
            if queue:
                self._doubtful[kin] = queue
        self.send(wanted)
        return bool(wanted)

    def _next_of(self, queue: deque[Known]) -> Iterable[Known]:
        """All of a family that has proved to be pages, and else a few."""
        taken = 0
        while queue and taken < _OF_A_FAMILY:
            known = queue.popleft()
            if known.settled:
                continue
            if self._leave_out(known):
                known.planned = False
            else:
                taken += self._categoriser.is_doubtful(known.url, known.notes.of)
                yield known

    def send_occasional(self) -> bool:
        """Returns whether there were any."""
        wanted, self._occasional = self._occasional, []
        self.send(sorted(wanted, key=lambda known: known.notes.category == Category.TOOL))
        return bool(wanted)

    def spend_the_budget(self, spare: list[Known]) -> bool:
        """On pages that would have been assumed. Those that it does not reach still are."""
        settings = self._harvest.settings
        if not (settings.budget and settings.lastmod == "audit" and spare):
            return False
        for known in by_promise(self._harvest, spare, settings.budget - self._harvest.progress.requests):
            self._frontier.add(known)
        return True
