"""The states that the rules choose among, and the times that stay answerable."""

from bisect import bisect_left
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import accumulate

from harvester.archive.index import Index
from harvester.archive.layout import run_id, run_number
from harvester.retention.rules import Rules, kept
from harvester.times import EPOCH, from_micros, to_micros


@dataclass(frozen=True)
class State:
    """The site as a harvest left it, or as it stood after one day's imported captures."""

    run: str
    kind: str
    """harvest or import."""
    time: datetime
    end: datetime
    """That of its last patch, or else its time."""
    reasons: list[str] = field(default_factory=list)
    """The rules that keep it."""


class Kept:
    """Times are microseconds, as in the index."""

    def __init__(self, index: Index, rules: Rules) -> None:
        # Counted apart, or an import of old captures would take the place of harvests.
        series = _whole(index, _harvests(index)), _whole(index, _imported_days(index))
        newest = max((state.time for states in series for state in states), default=EPOCH)
        cutoff = rules.cutoff(min(newest, datetime.now(UTC)))
        self.states: list[State] = []
        for states in series:
            reasons = kept((state.time for state in states), rules, cutoff)
            self.states += [replace(state, reasons=reasons[state.time]) for state in states if state.time in reasons]
        self.states.sort(key=lambda state: state.time)
        self.dropped = sum(map(len, series)) - len(self.states)
        # From here on everything stays: failed runs since the last good one may have seen what no other has.
        last = next((states[-1].time for states in series if states), EPOCH)
        self._floor = to_micros(min([last, *(state.time for state in self.states if "within" in state.reasons)]))
        self._cutoff = to_micros(cutoff) if cutoff else None
        self._starts: list[int] = []
        self._ends: list[int] = []
        for state in self.states:
            self._starts.append(to_micros(state.time))
            self._ends.append(max([to_micros(state.end), *self._ends[-1:]]))

    def needs(self, time: int, until: int | None) -> bool:
        """Whether what stood from `time` up to `until` has to stay."""
        if until is None or until > self._floor or (self._cutoff is not None and time > self._cutoff):
            return True
        before = bisect_left(self._starts, until)
        return before > 0 and self._ends[before - 1] >= time


def _harvests(index: Index) -> list[State]:
    """One that failed or was interrupted must not use up a count, or a week's outage would leave a single state."""
    good = (run for run in index.runs() if run.is_good and not index.met_outage(run))
    return [
        State(run.run, "harvest", run.finished, index.patched_end(run_number(run.run) or 0) or run.finished)
        for run in good
    ]


def _imported_days(index: Index) -> list[State]:
    query = "SELECT max(time), run FROM entries WHERE source NOT NULL AND n > 0 GROUP BY time / 86400000000 ORDER BY 1"
    return [State(run_id(run), "import", from_micros(time), from_micros(time)) for time, run in index.ask(query)]


def _whole(index: Index, states: list[State]) -> list[State]:
    """A state that an earlier prune has cut into can no longer be kept, so it does not count."""
    times, changes = [to_micros(state.time) for state in states], [0] * (len(states) + 1)
    spans = (
        "SELECT time, until FROM entries WHERE pruned NOT NULL AND until NOT NULL"
        " UNION ALL SELECT time, until FROM pruned_renderings WHERE until NOT NULL"
    )
    for time, until in index.each(spans):
        changes[bisect_left(times, time)] += 1
        changes[bisect_left(times, until)] -= 1
    return [state for state, holes in zip(states, accumulate(changes), strict=False) if not holes]
