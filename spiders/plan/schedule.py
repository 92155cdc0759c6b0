"""Hands the URLs that a run wants to the frontier, in stages: pages and their assets first, and tools last."""

from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import filterfalse

from harvester.archive.categories import OCCASIONAL, Category
from harvester.archive.records import Role
from harvester.changes.noise.addresses import is_signed
from harvester.config.settings import Settings
from harvester.harvest.ledger import Known, Ledger, Shelf
from spiders.plan.budget import Budget
from spiders.plan.categories.by_address import Categoriser
from spiders.plan.frontier import Frontier
from spiders.plan.hints.survey import Survey
from spiders.plan.hints.tokens import LASTMOD, spoken
from spiders.plan.priority import Urgency, in_order

# Doubtful URLs go a few at a time, so that what their answers show can spare the rest.
_AT_ONCE, _OF_A_FAMILY = 8, 3
_IDS = 1 << 36


@dataclass(eq=False)
class Schedule:
    """It keeps ids, since nearly all of a site may wait here."""

    settings: Settings
    ledger: Ledger
    survey: Survey
    budget: Budget
    frontier: Frontier
    categoriser: Categoriser
    sample: Callable[[Iterable[Known]], None]
    """Is shown what is about to be asked for."""
    leave_out: Callable[[Known], bool]
    """May drop a doubtful URL, and says if it has."""

    def __post_init__(self) -> None:
        self._ranked: dict[Urgency, list[int]] | None = defaultdict(list)
        """Until the first stage begins. Each id lies below its rank, in one number."""
        self._second_stage: dict[Urgency, Sequence[int]] | None = None
        self._found: list[int] = []
        """New pages of the first stage."""
        self._alternates, self._tools = list[int](), list[int]()
        self._doubtful: dict[object, deque[int]] = defaultdict(deque)

    def add(self, known: Known) -> None:
        notes = known.notes
        self.ledger.mark(known, planned=True, shelf=Shelf.NONE)
        is_new = not (known.standing or notes.listed) and notes.role == Role.PAGE
        if is_new and self.categoriser.is_doubtful(known.url, notes.of):
            self._doubtful[self.categoriser.kin(known.url)].append(known.id)
        elif notes.category in OCCASIONAL and not (notes.due and notes.category == Category.ALTERNATE):
            (self._tools if notes.category == Category.TOOL else self._alternates).append(known.id)
        elif self._ranked is not None:
            urgency = self._urgency(known)
            rank = notes.depth if urgency is Urgency.BACKLOG else known.last_asked
            self._ranked[urgency].append(rank * _IDS + known.id)
        elif is_new and not notes.hops and self._second_stage is not None:
            self._found.append(known.id)
        else:
            # Under a limit a page should come with its assets, and a signature may not last.
            self.frontier.add(known, first=(self.settings.is_limited and not is_new) or is_signed(known.url))

    def _urgency(self, known: Known) -> Urgency:
        notes = known.notes
        if not (known.standing or known.last_asked):
            return Urgency.LISTED if notes.listed or known.hints or notes.role == Role.EMBED else Urgency.BACKLOG
        now, before = spoken(known.date, known.hints), spoken(notes.lastmod, notes.hints)
        is_redated = LASTMOD in now and LASTMOD in before and now[LASTMOD] != before[LASTMOD]
        has_news = any(now.get(name) != before.get(name) for name in self.survey.sources) if known.live else False
        is_changed = (notes.due and notes.role == Role.PAGE and not notes.category) or has_news
        return Urgency.CHANGED if is_changed or (is_redated and not self.survey.is_stamped) else Urgency.KNOWN

    def begin(self) -> None:
        """Under a limit, the first stage leaves a quarter for the audit, and takes no backlog that can wait."""
        ranked, self._ranked, room = self._ranked or {}, None, self.budget.room()
        waiting: dict[Urgency, Sequence[int]] = {
            each: array("q", (number % _IDS for number in sorted(ranked.pop(each, ())))) for each in Urgency
        }
        if self.settings.budget and room:
            waiting[Urgency.KNOWN] = self.budget.by_promise(self.ledger.each(waiting[Urgency.KNOWN]), room)
        wanted = array("q", in_order(waiting, room))
        if room is not None:
            backlog = set(waiting[Urgency.BACKLOG])
            last = max((at + 1 for at, each in enumerate(wanted) if each not in backlog), default=0)
            wanted = wanted[: max(len(waiting[Urgency.CHANGED]), min(last, room * 3 // 4))]
            sent = set(wanted)
            self._second_stage = {each: array("q", filterfalse(sent.__contains__, waiting[each])) for each in Urgency}
        self.send(wanted)

    def send(self, ids: Sequence[int]) -> bool:
        """Also for URLs that are shelved or settled. Returns whether there were any."""
        self.sample(self.ledger.each(ids[: self.settings.budget]))
        for known in self.ledger.each(ids):
            if known.shelf or not known.planned:
                self.ledger.mark(known, planned=True, shelf=Shelf.NONE)
            self.frontier.add(known)
        return bool(ids)

    def send_again(self, ids: Sequence[int]) -> bool:
        for known in self.ledger.each(ids):
            self.ledger.mark(known, settled=False)
        return self.send(ids)

    def send_the_rest(self) -> bool:
        """The second stage of a run with a limit. Returns whether there was one."""
        waiting, self._second_stage = self._second_stage, None
        if waiting:
            backlog = [*self._found, *waiting[Urgency.BACKLOG]]
            self.send(in_order(waiting | {Urgency.BACKLOG: backlog}, self.budget.room()))
        return bool(waiting)

    def send_doubtful(self) -> bool:
        """Returns whether there were any."""
        wanted: list[int] = []
        for kin in list(self._doubtful):
            if len(wanted) >= _AT_ONCE:
                break
            queue = self._doubtful.pop(kin)
            wanted += self._next_of(queue)
            if queue:
                self._doubtful[kin] = queue
        return self.send(wanted)

    def _next_of(self, queue: deque[int]) -> Iterable[int]:
        """All of a family that has proved to be pages, and else a few."""
        taken = 0
        while queue and taken < _OF_A_FAMILY:
            [known] = self.ledger.each([queue.popleft()])
            if known.settled:
                continue
            if self.leave_out(known):
                self.ledger.mark(known, planned=False)
            else:
                taken += self.categoriser.is_doubtful(known.url, known.notes.of)
                yield known.id

    def send_occasional(self) -> bool:
        """Returns whether there were any."""
        wanted, self._alternates, self._tools = self._alternates + self._tools, [], []
        return self.send(wanted)

    def spend_the_budget(self) -> bool:
        """On pages that would have been assumed. Those that it does not reach still are."""
        if not (self.settings.budget and self.settings.lastmod == "audit"):
            return False
        spare = self.budget.by_promise(self.ledger.on(Shelf.SKIPPED), self.budget.requests_left())
        for known in self.ledger.each(spare):
            self.frontier.add(known)
        return bool(spare)
