"""Restricting, erasing and holding. Each is a run in the chain, with its reason."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from harvester.archive.bodies import Bodies
from harvester.archive.caches import cache_folders
from harvester.archive.commit import commit_finished, recover
from harvester.archive.disposable import discard
from harvester.archive.erasures import Erasures
from harvester.archive.index import Index, Row, open_index
from harvester.archive.layout import Layout, run_id
from harvester.archive.lock import writer_lock
from harvester.archive.manifest import read_head
from harvester.archive.reader import Reader, When
from harvester.archive.replacing import Replacer, damaged_among, retired_counts
from harvester.archive.restrictions import KEY, Order, all_orders, in_force, is_pattern, to_log, unread
from harvester.archive.run import RunWriter
from harvester.arguments import checking
from harvester.config.values import patterns
from harvester.database.erasing import RowErasure, conditions
from harvester.database.history import address_of
from harvester.errors import DamageError, HarvesterError, NotHeldError, UsageError
from harvester.exchange.addresses import has_body, other_addresses
from harvester.exchange.erased_notes import NotesErasure
from harvester.exchange.erasure import CaptureErasure, covered_answers
from harvester.times import TICK, stamp

_EVER = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Reach:
    """What an order covers."""

    captures: dict[str, int]
    """How many of each URL, with its stored answers to POSTs."""
    sharing: list[str]
    """Other URLs that have one of those bodies, and keep it."""
    addresses: dict[str, str] = field(default_factory=dict)
    """The page's other and former addresses, each with why it is taken for one, whether or not they are covered."""
    current: int = 0
    """How many of the captures are what the site was last seen to have."""
    given_up: list[str] = field(default_factory=list)
    """Damaged or missing files that an erasure retires, so that no backup can bring them back."""
    strays: list[str] = field(default_factory=list)
    """Files among the WARCs that are no part of the archive. An erasure leaves them, whatever they hold."""

    @property
    def others(self) -> list[str]:
        """Addresses of the same page or body that it does not cover."""
        return [url for url in dict.fromkeys((*self.addresses, *self.sharing)) if url not in self.captures]


@dataclass(frozen=True)
class RowReach:
    """What an erasure of a table's rows covers."""

    rows: int
    other_versions: int
    """Of rows with the same key. They do not meet the conditions, and stay."""
    given_up: list[str]
    strays: list[str]


def _rows(index: Index, order: Order) -> list[Row]:
    """A row that shares a covered row's record is covered too."""
    named = [
        row
        for row in index.between(*_EVER)
        if (order.names(row.entry.url) or row.entry.url in order.twins) and not row.erased
    ]
    records = {
        row.entry.record for row in named if order.covers(row.entry.url, row.entry.time, row.until, row.entry.sha256)
    }
    return [row for row in named if row.entry.record in records]


def _bodies(rows: list[Row]) -> set[str]:
    return {row.entry.sha256 for row in rows if has_body(row)}


def _sharing(index: Index, rows: list[Row]) -> list[str]:
    bodies, own = _bodies(rows), {row.entry.n for row in rows}
    others = (row for row in index.between(*_EVER) if row.entry.sha256 in bodies and row.entry.n not in own)
    return sorted({row.entry.url for row in others if row.body_place and has_body(row)})


def _counts(index: Index, order: Order, rows: list[Row]) -> dict[str, int]:
    return dict(
        Counter([*(row.entry.url for row in rows), *sorted(each.url for each in covered_answers(index, order))])
    )


def _widened(layout: Layout, index: Index, draft: Order, *, all_addresses: bool) -> tuple[Order, list[Row], Reach]:
    rows, answers = _rows(index, draft), covered_answers(index, draft)
    if not (rows or answers):
        span = " in that span" * bool(draft.start or draft.end)
        raise NotHeldError(f"the archive holds no capture of {draft.target}{span}")
    addresses = other_addresses(index, Bodies(layout.warcs), {row.entry.url for row in rows})
    if all_addresses:
        rows = _rows(index, draft := replace(draft, addresses=list(addresses)))
        draft = replace(draft, twins=[url for url in _sharing(index, rows) if not draft.names(url)])
    if draft.start or draft.end or draft.twins:
        bodies = _bodies(rows) | {each.part.sha256 for each in answers}
        rows = _rows(index, draft := replace(draft, bodies=sorted(bodies)))
    current = sum(row.until is None and has_body(row) for row in rows)
    return draft, rows, Reach(_counts(index, draft, rows), _sharing(index, rows), addresses, current)


@contextmanager
def writing(layout: Layout) -> Iterator[Index]:
    layout.require()
    read_head(layout)
    with writer_lock(layout):
        recover(layout)
        with closing(open_index(layout)) as index:
            if damage := index.damage():
                raise DamageError(f"{damage[0][1]}; run `harvester verify`")
            yield index
        open_index(layout).close()


def _given(reason: str) -> str:
    if not reason.strip():
        raise UsageError("give a reason with --reason; it is kept in the log")
    return reason.strip()


def draft_order(reader: Reader, kind: str, target: str, reason: str, start: When, end: When) -> Order:
    reason = _given(reason)
    with checking():
        target = patterns(target)[0] if is_pattern(target) else reader.held_url(target)
    first, last = reader.period(start or _EVER[0], end)
    # A version that ends with the instant before the span is not in it.
    return Order("", kind, target, reason, stamp(first + TICK) if start else None, stamp(last) if end else None)


def make_order(
    layout: Layout, draft: Order, confirm: Callable[[Reach], bool], *, all_addresses: bool = False
) -> tuple[Order, Reach] | None:
    """`confirm` is asked before an erasure, and None is returned if it declines."""
    with writing(layout) as index:
        if draft.kind == "hold":
            return _commit(layout, index, draft), Reach(_counts(index, draft, _rows(index, draft)), [])
        draft, rows, reach = _widened(layout, index, draft, all_addresses=all_addresses)
        if draft.kind != "erasure":
            return _commit(layout, index, draft), reach
        captures = CaptureErasure(erasures := Erasures(layout), index, draft, rows)
        touched = {*reach.captures, *(made.url for made in captures.renderings)}
        touched |= {answer.url for made in captures.renderings for answer in made.answers}
        _heed_holds(index, lambda hold: any(map(hold.names, touched)))
        notes = NotesErasure(erasures, index, rows)
        given_up = damaged_among(erasures, [*captures.files, *notes.files])
        reach = replace(reach, given_up=given_up, strays=erasures.strays())

        def erase(run: RunWriter) -> dict[str, Any]:
            captures.carry_out(replacer := Replacer(erasures, index, run))
            notes.carry_out(replacer, run)
            return replacer.finish(draft.reason, records=sorted(captures.records), promoted=sorted(captures.promoted))

        return (_commit(layout, index, draft, erase), reach) if confirm(reach) else None


def erase_rows(
    layout: Layout, table: str, where: Mapping[str, object], reason: str, confirm: Callable[[RowReach], bool]
) -> tuple[Order, RowReach] | None:
    draft = Order("", "erasure", address_of(table), _given(reason), where=conditions(where))
    with writing(layout) as index:
        _heed_holds(index, lambda hold: hold.target in ("*", draft.target))
        rows = RowErasure(erasures := Erasures(layout), table, draft)
        reach = RowReach(rows.rows, rows.others, damaged_among(erasures, rows.files), erasures.strays())

        def erase(run: RunWriter) -> dict[str, Any]:
            rows.carry_out(replacer := Replacer(erasures, index, run))
            return replacer.finish(draft.reason, rows=rows.rows)

        return (_commit(layout, index, draft, erase), reach) if confirm(reach) else None


def _heed_holds(index: Index, applies: Callable[[Order], bool]) -> None:
    for hold in filter(applies, in_force(index.site(), "hold")):
        [told] = unread([hold]) or [f'hold {hold.id} forbids erasure ("{hold.reason}")']
        raise HarvesterError(f"{told}; nothing was removed")


def _commit(
    layout: Layout, index: Index, draft: Order, erase: Callable[[RunWriter], dict[str, Any]] | None = None
) -> Order:
    run = RunWriter(layout, read_head(layout), draft.kind, {}, {})
    order = replace(draft, id=run_id(run.number))
    try:
        erasure = erase(run) if erase else None
        run.log_site(KEY, to_log([*all_orders(index.site()), order]))
        if erasure:
            run.log_site("retired", index.site().get("retired", {}) | dict.fromkeys(erasure["retired"], order.id))
        run.end("complete", retired_counts(layout, erasure), [], erasure=erasure)
    except BaseException:
        run.abandon()
        raise
    commit_finished(layout, run.folder)
    if erasure:
        remove_retired(layout)
    return order


def remove_retired(layout: Layout) -> None:
    Erasures(layout).remove_retired()
    with suppress(OSError):  # The index in the user's own folder may never be opened again, and so never be cleaned.
        discard(cache_folders(layout)[1] / "index.sqlite")


def lift(layout: Layout, order_id: str, kind: str) -> Order:
    with writing(layout) as index:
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
