"""Restricting, erasing and holding. Each is a run in the chain, with its reason."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from harvester.archive.commit import commit_finished, recover, remove_retired
from harvester.archive.index import Index, Row, open_index
from harvester.archive.layout import Layout, run_id
from harvester.archive.lock import writer_lock
from harvester.archive.manifest import read_head
from harvester.archive.reader import Reader, When
from harvester.archive.restrictions import KEY, Order, all_orders, in_force, is_pattern, to_log
from harvester.archive.run import RunWriter
from harvester.arguments import checking
from harvester.config.values import patterns
from harvester.errors import DamageError, HarvesterError, NotHeldError, UsageError
from harvester.exchange.erasure import replace_warcs
from harvester.times import TICK, stamp

_EVER = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Reach:
    """What an order covers."""

    captures: dict[str, int]
    """How many of each URL."""
    sharing: list[str]
    """Other URLs that have one of those bodies, and keep it."""


def _rows(index: Index, order: Order) -> list[Row]:
    """A row that shares a covered row's record is covered too."""
    named = [row for row in index.between(*_EVER) if order.names(row.entry.url) and not row.erased]
    records = {
        row.entry.record for row in named if order.covers(row.entry.url, row.entry.time, row.until, row.entry.sha256)
    }
    return [row for row in named if row.entry.record in records]


def _bodies(rows: list[Row]) -> set[str]:
    return {
        row.entry.sha256 for row in rows if row.entry.size and row.entry.kind != "deleted" and not row.entry.location
    }


def _reach(index: Index, rows: list[Row]) -> Reach:
    captures: dict[str, int] = {}
    for row in rows:
        captures[row.entry.url] = captures.get(row.entry.url, 0) + 1
    bodies = _bodies(rows)
    own = {row.entry.n for row in rows}
    others = (row for row in index.between(*_EVER) if row.entry.sha256 in bodies and row.entry.n not in own)
    return Reach(captures, sorted({row.entry.url for row in others if row.body_place}))


@contextmanager
def _writing(layout: Layout) -> Iterator[Index]:
    layout.require()
    read_head(layout)
    with writer_lock(layout):
        recover(layout)
        with closing(open_index(layout)) as index:
            if damage := index.damage():
                raise DamageError(f"{damage[0][1]}; run `harvester verify`")
            yield index
        open_index(layout).close()


def draft_order(reader: Reader, kind: str, target: str, reason: str, start: When, end: When) -> Order:
    if not reason.strip():
        raise UsageError("give a reason with --reason; it is kept in the log")
    with checking():
        target = patterns(target)[0] if is_pattern(target) else reader.held_url(target)
    first, last = reader.period(start or _EVER[0], end)
    # A version that ends with the instant before the span is not in it.
    return Order("", kind, target, reason.strip(), stamp(first + TICK) if start else None, stamp(last) if end else None)


def make_order(layout: Layout, draft: Order, confirm: Callable[[Reach], bool]) -> tuple[Order, Reach] | None:
    """`confirm` is asked before an erasure, and None is returned if it declines."""
    with _writing(layout) as index:
        if draft.start or draft.end:
            draft = replace(draft, bodies=sorted(_bodies(_rows(index, draft))))
        rows = _rows(index, draft)
        reach = _reach(index, rows)
        if not rows and draft.kind != "hold":
            raise NotHeldError(
                f"the archive holds no capture of {draft.target}" + " in that span" * bool(draft.start or draft.end)
            )
        if draft.kind == "erasure":
            for hold in in_force(index.site(), "hold"):
                if any(hold.covers(row.entry.url, row.entry.time, row.until) for row in rows):
                    raise HarvesterError(f'hold {hold.id} forbids erasure ("{hold.reason}"); nothing was removed')
            if not confirm(reach):
                return None
        run = RunWriter(layout, read_head(layout), draft.kind, {}, {})
        order = replace(draft, id=run_id(run.number))
        try:
            erasure = (
                replace_warcs(layout, index, run, rows) | {"reason": order.reason} if order.kind == "erasure" else None
            )
            run.log_site(KEY, to_log([*all_orders(index.site()), order]))
            if erasure:
                run.log_site("retired", index.site().get("retired", {}) | dict.fromkeys(erasure["retired"], order.id))
            run.end("complete", {}, [], erasure=erasure)
        except BaseException:
            run.abandon()
            raise
        remove_retired(layout, commit_finished(layout, run.folder)[0])
    return order, reach


def lift(layout: Layout, order_id: str, kind: str) -> Order:
    with _writing(layout) as index:
        orders = all_orders(index.site())
        order = next((each for each in in_force(index.site(), kind) if each.id == order_id), None)
        if order is None:
            raise UsageError(f'no {kind} "{order_id}" is in force' + "; an erasure cannot be lifted" * (kind != "hold"))
        run = RunWriter(layout, read_head(layout), "lift", {}, {})
        lifted = replace(order, lifted=run_id(run.number))
        run.log_site(KEY, to_log([lifted if each == order else each for each in orders]))
        run.end("complete", {}, [])
        commit_finished(layout, run.folder)
    return lifted
